"""Group `.att` buffers by dispatch, and give each dispatch its description and code."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from wavelane.capture.att.trace import Dispatch, RawEngine
from wavelane.codeobj.gpu import TracedGpu
from wavelane.diagnostics import Diagnostics, WavelaneError
from wavelane.readers.att.code import CodeFinder
from wavelane.readers.att.description import (
    CASE_FILE,
    V2_SUFFIX,
    Description,
    read_case,
    read_v2_kernel_file,
)
from wavelane.readers.att.documents import beside
from wavelane.readers.att.names import BufferName, parse_buffer_name
from wavelane.readers.att.targets import AGENTS_SUFFIX, stated_target
from wavelane.readers.att.ui_output.folders import Folders
from wavelane.readers.sources import File
from wavelane.sqtt.stream import Buffer


class RawDispatches:
    def __init__(self, code: CodeFinder, folders: Folders, diagnostics: Diagnostics) -> None:
        self._code, self._folders, self._diagnostics = code, folders, diagnostics
        self._dispatches: dict[tuple[object, ...], Dispatch] = {}
        self.stated: set[Dispatch] = set()
        """The dispatches whose id is from a description, and not from a file's name."""
        self._read = functools.cache(self._read_description)
        self._target = functools.cache(lambda path: stated_target([path] if path else []))

    @property
    def dispatches(self) -> Sequence[Dispatch]:
        return list(self._dispatches.values())

    def add(self, att: int, file: File, buffer: Buffer) -> None:
        written = parse_buffer_name(file.path.name)
        description = self._description_of(file, written)
        described, name = description.place(file.path.name, written)
        header = buffer.header
        key = (file.path.parent, name.prefix, name.agent, name.dispatch, header.layout)
        if key not in self._dispatches:
            agents = beside(file.path, f"{name.prefix}_{AGENTS_SUFFIX}")
            target = (description.target or "").lower() or self._target(agents)
            of_header = "gfx950" if header.says_gfx950 else None
            gpu = TracedGpu(header.layout.name, target or of_header)
            own_id = described.code_object_id  # It goes last, to win where addresses were reused.
            entries = sorted(description.code_objects, key=lambda entry: entry.id == own_id)
            code = self._code.beside(file, name, entries, gpu)
            listings = self._folders.listings_for(file, written)
            self._dispatches[key] = Dispatch(
                process=Path(file.name).with_name(name.prefix.strip(".") or "-").as_posix(),
                agent=name.agent,
                id=name.dispatch,
                library=self._code.library(code, gpu, described.kernel, listings),
                stated_kernel=described.kernel,
                stated_target=target and target.partition(":")[0],
                counter_names=self._folders.claim(file, written),
            )
        dispatch = self._dispatches[key]
        if described in description.dispatches:
            self.stated.add(dispatch)
        dispatch.engines.append(RawEngine(att, name.se or 0, buffer, dispatch, self._diagnostics))

    def _description_of(self, file: File, name: BufferName) -> Description:
        path = beside(file.path, CASE_FILE) or beside(file.path, name.prefix + V2_SUFFIX)
        return self._read(file.sibling(path)) if path else Description()

    def _read_description(self, file: File) -> Description:
        if file.path.name == CASE_FILE:
            return read_case(file)
        return read_v2_kernel_file(file, self._diagnostics)


def described_buffers(case: File) -> Iterator[File]:
    """The buffers that a `case.json` lists, whatever their names."""
    for dispatch in read_case(case).dispatches:
        for name in filter(None, dispatch.att):
            path = beside(case.path, name)
            if path and path.name == name:
                yield case.sibling(path)
            elif case.named:
                raise WavelaneError(
                    f"{case.name} lists the buffer {name}, which is not beside it.\n"
                    "Copy the whole capture, or name its folder to read the buffers that are there."
                )
