"""Name what lies among the inputs, may hold a capture, and is not read."""

import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from wavelane.diagnostics import Diagnostics, Problem
from wavelane.readers.apitrace.registry import rank_of
from wavelane.readers.archives import member_names
from wavelane.readers.att.code import is_code_object
from wavelane.readers.att.find import is_att_input
from wavelane.readers.att.ui_output.index import INDEX_FILE
from wavelane.readers.sources import File, Sources

NOT_UNPACKED = Problem(
    "not_unpacked", "This file is packed, so the capture that it may hold is left out."
)
BROKEN_LINK = Problem("broken_link", "This link has a profiler's name, but leads to no file.")
EMPTY_INPUT = Problem("empty_input", "This folder or archive holds no capture that wavelane reads.")

_ARCHIVE = re.compile(r"(.*)\.(?:zip|tar|tgz|tbz2|txz|tar\.(?:gz|bz2|xz|zst))", re.IGNORECASE)
_COMPRESSED = re.compile(r"(.*)\.(gz|bz2|xz|zst|lz4)", re.IGNORECASE)
_SUFFIXES = (".att", ".rgp", ".db")


def note_unopened(sources: Sources, diagnostics: Diagnostics) -> None:
    """Warn of broken links and packed files. Only named archives and gzipped API traces open."""
    for file in sources.files:
        if not file.named and (step := _how_to_open(file.path)):
            diagnostics.add(NOT_UNPACKED, file.name, detail=step)
    for link in sources.broken_links:
        if _is_profilers_name(link.name):
            diagnostics.add(BROKEN_LINK, str(link))


def note_empty_inputs(
    sources: Sources, is_api_trace: Callable[[File], bool], diagnostics: Diagnostics
) -> None:
    for name, files in sources.folders.items():
        if not any(any(map(test, files)) for test in (is_att_input, is_api_trace, is_code_object)):
            diagnostics.add(EMPTY_INPUT, name)


def _is_profilers_name(name: str) -> bool:
    return rank_of(name) is not None or name == INDEX_FILE or name.lower().endswith(_SUFFIXES)


def _how_to_open(path: Path) -> str | None:
    """The advice for a packed capture. There is none if it lies unpacked beside itself."""
    if archive := _ARCHIVE.fullmatch(path.name):
        places = path.parent, path.parent / archive[1]
        names, is_complete = member_names(path)
        captures = [it for it in names if _may_be_capture(PurePosixPath(it).name)]
        is_unpacked = all(any(_holds(place, it) for place in places) for it in captures)
        if not is_unpacked or not (captures or is_complete):
            return "name it as an input, or unpack it"
    elif packed := _COMPRESSED.fullmatch(path.name):
        name, suffix = packed.groups()
        is_for_api_reader = suffix.lower() == "gz" and rank_of(name) is not None
        if _is_profilers_name(name) and not is_for_api_reader and not _holds(path.parent, name):
            return "unpack it"
    return None


def _may_be_capture(name: str) -> bool:
    return _is_profilers_name(name.removesuffix(".gz")) or bool(_ARCHIVE.fullmatch(name))


def _holds(folder: Path, name: str) -> bool:
    try:
        return (folder / name.lstrip("/")).is_file()
    except (OSError, ValueError):
        return False
