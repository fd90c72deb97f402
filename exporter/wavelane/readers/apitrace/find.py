"""Find the API traces among some files. Arrow and Numba are imported only if there is one."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from wavelane.capture.apitrace import problems
from wavelane.diagnostics import Diagnostics, WavelaneError
from wavelane.output import OutputError
from wavelane.readers.apitrace.files import READ_ERRORS, opened
from wavelane.readers.apitrace.recognise import HEAD_BYTES, SUMMARY, recognise
from wavelane.readers.apitrace.registry import Format, rank_of

if TYPE_CHECKING:
    from wavelane.capture.apitrace.run import TracedRun

_DATABASE_NAME = re.compile(r"(?!thumbs\.db).*\.db", re.IGNORECASE)
_COMMON_NAME = re.compile(r".*results\w*\.(json|csv|txt)(\.gz)?", re.IGNORECASE)
"""Benchmarks and training scripts name their own files like this too."""


@dataclass(frozen=True)
class Found:
    runs: "list[TracedRun]"
    refused: dict[Path, str]
    """A sentence for each file that looks like a trace, or lies among traces, but gave no run."""


def find_runs(files: Iterable[Path], diagnostics: Diagnostics) -> Found:
    """Read every API trace among `files`. Any other file with a profiler's name is reported."""
    paths = dict.fromkeys(files)
    sources: dict[tuple[Format, Path], list[Path]] = defaultdict(list)
    refused: dict[Path, str] = {}
    for path in paths:
        try:
            found = recognise(path)
            if isinstance(found, Format):
                sources[found, _source_of(path, found, paths)].append(path)
            elif cause := _note_no_trace(path, found, diagnostics):
                refused[path] = f"{path} {cause}"
        except OutputError:
            raise
        except (WavelaneError, *READ_ERRORS) as error:
            diagnostics.add(problems.UNREADABLE_FILE, str(path), detail=str(error))
            refused[path] = f"{path} cannot be read: {error}"
    if not sources:
        return Found([], refused)

    from wavelane.readers.apitrace.load import load

    listed = [(form, parts) for (form, _), parts in sources.items()]
    return Found(load(listed, paths, diagnostics, refused), refused)


def _source_of(path: Path, form: Format, paths: Collection[Path]) -> Path:
    """A path that is the same for all files of one process."""
    if not form.part:
        return path
    name = path.name.lower()
    if path.with_suffix("") not in paths:  # Beside its unpacked twin, it would double the records.
        name = name.removesuffix(".gz")
    return path.with_name(re.sub(form.part, "*", name))


def _note_no_trace(path: Path, what: str | None, diagnostics: Diagnostics) -> str | None:
    """Warn of a file whose name promises a trace. Return what is known of why it is none."""
    if rank_of(path.name) is None and (what or not _DATABASE_NAME.fullmatch(path.name)):
        return what
    if _COMMON_NAME.fullmatch(path.name) and what in (None, SUMMARY) and _is_whole_text(path):
        diagnostics.add(problems.OTHER_RESULTS, str(path))
        return what
    cause = what or "is empty or damaged, or in no known format. Copy or record it again."
    diagnostics.add(problems.UNREADABLE_FILE, str(path), detail=f"it {cause}")
    return cause


def _is_whole_text(path: Path) -> bool:
    with opened(path) as file:
        head = file.read(HEAD_BYTES)
    has_end = (
        len(head) == HEAD_BYTES or head.endswith((b"}", b"]")) or b"\n" in head.lstrip(b"{ \n")
    )
    return has_end and bool(head.strip()) and b"\0" not in head
