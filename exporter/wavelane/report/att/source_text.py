"""The source lines that a report quotes.

File names come from the capture, so they never choose what is read: text comes from the capture's
own snapshots, or from under a folder that the user names.
"""

import posixpath
from collections.abc import Iterable, Mapping
from pathlib import Path, PureWindowsPath

from wavelane.encoding import ENCODING
from wavelane.report.model.att import Line

_CONTEXT_LINES = 3
_MOST_BYTES = 16 << 20
_MOST_CHARACTERS = 400


def quote(
    lines: Iterable[Line], snapshots: Mapping[str, Path], root: Path | None
) -> dict[str, dict[int, str]]:
    wanted: dict[str, set[int]] = {}
    for line in lines:
        near = range(line.line - _CONTEXT_LINES, line.line + _CONTEXT_LINES + 1)
        wanted.setdefault(line.file, set()).update(near if line.line else ())
    quoted = {}
    for file, numbers in sorted(wanted.items()):
        path = snapshots.get(posixpath.normpath(file)) or (root and find_under(root, file))
        if path and path.stat().st_size <= _MOST_BYTES:
            text = path.read_bytes().decode(ENCODING, "replace")
            rows = text.replace("\r\n", "\n").split("\n")
            kept = sorted(number for number in numbers if 0 < number <= len(rows))
            quoted[file] = {n: rows[n - 1].expandtabs(4)[:_MOST_CHARACTERS] for n in kept}
    return quoted


def find_under(root: Path, file: str) -> Path | None:
    """The file under `root` that shares the longest tail with the name it was compiled under."""
    name, root = PureWindowsPath(file), root.resolve()
    parts = name.parts[1:] if name.anchor else name.parts
    for start in range(len(parts)):
        try:
            path = root.joinpath(*parts[start:]).resolve()
            if path.is_relative_to(root) and path.is_file():
                return path
        except (OSError, ValueError, RuntimeError):  # Too long, a NUL, or a loop of links.
            continue
    return None
