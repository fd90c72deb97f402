"""The files that a capture is read from, which no output may replace."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from wavelane.capture.apitrace.problems import UNREADABLE_FILE
from wavelane.capture.apitrace.stored.rocpd_schema import JOURNALS
from wavelane.diagnostics import Diagnostics
from wavelane.readers.att.description import CASE_FILE
from wavelane.readers.att.ui_output.index import INDEX_FILE
from wavelane.readers.captures import refuse_capture as refuse_capture
from wavelane.readers.sources import File

_FOUND_BESIDE = (".att", ".out", ".co", ".hsaco", ".hipfb")
_OUTPUT_SUFFIXES = (".pftrace", ".parquet", ".csv", ".html", ".md", ".db", ".json", ".js", ".txt")


def capture_files(files: Sequence[File]) -> Iterator[Path]:
    """A file that could be an earlier output is left to `refuse_capture`, which reads it."""
    for file in files:
        describes = file.path.name == CASE_FILE or file.path.with_name(INDEX_FILE).exists()
        if file.named or describes or file.path.suffix.lower() not in _OUTPUT_SUFFIXES:
            yield file.path
    for folder in {file.path.parent for file in files if file.named}:
        beside = folder.iterdir()
        yield from (
            it for it in beside if it.suffix.lower() in _FOUND_BESIDE or it.name == CASE_FILE
        )


def api_files(read: Iterable[Path], diagnostics: Diagnostics) -> Iterator[Path]:
    """A damaged trace counts too, as does the journal that holds a database's last records."""
    damaged = [Path(it.file) for it in diagnostics if it.problem == UNREADABLE_FILE]
    for path in (*read, *damaged):
        yield path
        yield from (Path(f"{path.resolve()}{suffix}") for suffix in JOURNALS)


def code_files(code_objects: Iterable[str]) -> list[Path]:
    """The file of each FILE[#ENTRY][@ADDRESS]. A file's own name may hold those signs."""
    return [Path(it) for given in code_objects for it in (given, re.split("[#@]", given)[0])]
