"""Find the thread traces among the input files, whatever form they have."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from wavelane.capture.att.trace import Dispatch
from wavelane.diagnostics import Diagnostics, WavelaneError, natural_key
from wavelane.readers.att.code import CodeFinder
from wavelane.readers.att.description import CASE_FILE, V2_SUFFIX
from wavelane.readers.att.names import parse_buffer_name
from wavelane.readers.att.raw import RawDispatches, described_buffers
from wavelane.readers.att.rgp.dispatches import is_rgp, read_rgp
from wavelane.readers.att.ui_output.engine import read_folder
from wavelane.readers.att.ui_output.folders import Folders, is_decoded_file
from wavelane.readers.sources import File
from wavelane.sqtt import problems
from wavelane.sqtt.header import HEADER_BYTES, recognise
from wavelane.sqtt.stream import Buffer


def is_att_input(file: File) -> bool:
    """Whether it is a thread trace, or a file that the reader of thread traces uses with one."""
    name = file.path.name
    is_description = name == CASE_FILE or name.endswith(V2_SUFFIX)
    return is_description or is_decoded_file(file) or is_rgp(file) or _is_raw(file)


def find_dispatches(
    files: Sequence[File], code_objects: Sequence[str], diagnostics: Diagnostics
) -> list[Dispatch]:
    """The dispatches of all files. An unreadable trace is counted, and raises only if alone."""
    code, folders = CodeFinder(files, code_objects, diagnostics), Folders(files, diagnostics)
    raw, failures = RawDispatches(code, folders, diagnostics), _Failures(diagnostics)
    buffers = _raw_files(files, failures)
    for att, file in enumerate(buffers):
        buffer = None
        with failures.of(file):
            buffer = Buffer.of(file.name, file.path)
        if buffer:
            raw.add(att, file, buffer)

    dispatches, numbers = list(raw.dispatches), itertools.count(len(buffers))
    for file in filter(is_rgp, files):
        with failures.of(file):
            dispatches += read_rgp(file, code, numbers, diagnostics)
    for file in folders.unclaimed():
        with failures.of(file):
            dispatches += read_folder(file, folders, raw.dispatches, numbers, diagnostics)
    if failures.errors and not dispatches:
        raise failures.errors[0]
    _number_regions(dispatches, raw.stated)
    processes = {
        name: rank for rank, name in enumerate(dict.fromkeys(d.process for d in dispatches))
    }
    return sorted(dispatches, key=lambda d: (processes[d.process], d.agent or 0, d.id or 0))


def _number_regions(dispatches: Sequence[Dispatch], stated: Collection[Dispatch]) -> None:
    """Take the numbers in file names for those of regions, if they run gapless from 0 or 1."""
    numbers: dict[str, set[int]] = defaultdict(set)
    for dispatch in dispatches:
        written = parse_buffer_name(Path(dispatch.engines[0].name).name).dispatch
        if (number := dispatch.id if written is None else written) is not None:
            numbers[dispatch.process].add(number)
    for dispatch in dispatches:
        own = numbers[dispatch.process]
        first = 0 if 0 in own else 1
        if (
            dispatch.id is not None
            and dispatch not in stated
            and own == {*range(first, first + len(own))}
        ):
            dispatch.region = dispatch.id - first


class _Failures:
    def __init__(self, diagnostics: Diagnostics) -> None:
        self._diagnostics = diagnostics
        self.errors: list[WavelaneError] = []

    @contextlib.contextmanager
    def of(self, file: File) -> Iterator[None]:
        try:
            yield
        except WavelaneError as error:
            self.errors.append(error)
            cause = str(error).partition("\n")[0].rstrip(".")
            if cause.startswith(f"{file.name} "):
                cause = "it" + cause.removeprefix(file.name)
            self._diagnostics.add(problems.UNREADABLE_BUFFER, file.name, detail=cause)


def _raw_files(files: Sequence[File], failures: _Failures) -> list[File]:
    found = {file.path.resolve(): file for file in files if _is_raw(file)}
    for case in (file for file in files if file.path.name == CASE_FILE):
        with failures.of(case):
            for file in described_buffers(case):
                found.setdefault(file.path.resolve(), file)
    return sorted(found.values(), key=lambda file: natural_key(file.name))


def _is_raw(file: File) -> bool:
    """Whether it is a raw buffer: by its suffix, or by its content if the user named it."""
    if file.path.suffix.lower() == ".att":
        return not is_rgp(file)
    return file.named and recognise(file.start(HEADER_BYTES)) is not None
