"""Gather the code that belongs to a set of buffers."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from wavelane.codeobj import bundle
from wavelane.codeobj.containers import extract
from wavelane.codeobj.elf import CodeObject, StatedFunction
from wavelane.codeobj.gpu import TracedGpu
from wavelane.codeobj.library import CodeListing, Library, Placement, free_id
from wavelane.codeobj.sections import ELF_MAGIC
from wavelane.diagnostics import Diagnostics, FormatError, WavelaneError
from wavelane.readers.att.description import DescribedCode, number
from wavelane.readers.att.documents import beside
from wavelane.readers.att.names import BufferName, parse_buffer_name, parse_code_object_name
from wavelane.readers.sources import File

_CODE_SUFFIXES = (".out", ".co", ".hsaco", ".hipfb")
_ARGUMENT = re.compile(
    r"(?P<file>.+?)(?:#(?P<entry>[0-9]{1,9}))?(?:@(?P<base>0x[0-9a-f]{1,15}|[0-9]{1,18}))?",
    re.IGNORECASE | re.DOTALL,
)


class _Given(NamedTuple):
    """`FILE[#ENTRY][@ADDRESS]`, or a code object among the inputs."""

    file: File
    entry: int | None = None
    base: int | None = None


@dataclass
class Code:
    """The code objects of a dispatch and their addresses, before they become a `Library`."""

    objects: dict[int, CodeObject] = field(default_factory=dict)
    placements: list[Placement] = field(default_factory=list)
    unnumbered: Iterable[CodeObject] = ()


class CodeFinder:
    """Chooses among the inputs, the files beside a buffer, and `--code-object` arguments.

    A file is opened once, so dispatches share its disassembly.
    """

    def __init__(
        self, files: Sequence[File], arguments: Sequence[str], diagnostics: Diagnostics
    ) -> None:
        self._diagnostics = diagnostics
        self._opened: dict[Path, CodeObject] = {}
        self._folders: dict[Path, list[File]] = {}
        self._offers: dict[str, dict[Path, list[File]]] = {}
        """Numbered code objects among the inputs, by prefix and folder."""
        for file in files:
            if name := parse_code_object_name(file.path.name):
                self._offers.setdefault(name.prefix, {}).setdefault(_folder(file), []).append(file)
        runs = {
            (_folder(file), self._prefix(file, parse_buffer_name(file.path.name)))
            for file in files
            if file.path.suffix.lower() == ".att"
        }
        self._taken = {
            file for folder, prefix in runs for file in self._offers.get(prefix, {}).get(folder, ())
        }
        """The code objects that have their own buffers beside them. Prefixes recur among runs."""
        named = (file for file in files if file.named and file not in self._taken)
        self._given = [_Given(file) for file in named if is_code_object(file)]
        self._given += map(_parse_argument, arguments)
        self._unpack = functools.cache(self._objects_in)

    def beside(
        self, buffer: File, name: BufferName, described: Iterable[DescribedCode], gpu: TracedGpu
    ) -> Code:
        """The code beside a buffer. At a reused address, the last of `described` wins."""
        files, prefix = self._code_files(buffer), self._prefix(buffer, name)
        code = Code(self._of_process([*self._borrowed(prefix), *files], prefix))
        for entry in described:
            self._add_described(code, entry, buffer, gpu)
        code.unnumbered = self._unnumbered(files, gpu)
        return code

    def library(
        self, code: Code, gpu: TracedGpu, kernel: str = "", listings: Sequence[CodeListing] = ()
    ) -> Library:
        """Complete `code` with what the user named. That is preferred to files merely found."""
        given = [found for it in self._given for found in self._add_given(code, it, gpu)]
        return Library(
            code.objects,
            self._diagnostics,
            code.placements,
            given or code.unnumbered,
            listings,
            generation=gpu.generation,
            kernel=kernel,
        )

    def _code_files(self, buffer: File) -> list[File]:
        folder = buffer.path.parent
        if folder not in self._folders:
            paths = (path for path in folder.iterdir() if path.suffix.lower() in _CODE_SUFFIXES)
            self._folders[folder] = [buffer.sibling(path) for path in sorted(paths)]
        return self._folders[folder]

    def _prefix(self, buffer: File, name: BufferName) -> str:
        """The prefix in a buffer's name, or else that of the only process with code beside it."""
        if name.names_process:
            return name.prefix
        names = (parse_code_object_name(file.path.name) for file in self._code_files(buffer))
        prefixes = {found.prefix for found in names if found}
        return prefixes.pop() if len(prefixes) == 1 else name.prefix

    def _borrowed(self, prefix: str) -> list[File]:
        """The code objects of a process from another folder, unless they may be another run's."""
        offers = list(self._offers.get(prefix, {}).values())
        return offers[0] if len(offers) == 1 and self._taken.isdisjoint(offers[0]) else []

    def _of_process(self, files: Sequence[File], prefix: str) -> dict[int, CodeObject]:
        names = ((file, parse_code_object_name(file.path.name)) for file in files)
        return {
            name.code_object_id: self._open(file, name.target)
            for file, name in names
            if name and name.prefix == prefix
        }

    def _unnumbered(self, files: Sequence[File], gpu: TracedGpu) -> Iterator[CodeObject]:
        loose = (file for file in files if not parse_code_object_name(file.path.name))
        return itertools.chain.from_iterable(
            self._unpack(file, gpu, None) for file in loose if is_code_object(file)
        )

    def _add_described(
        self, code: Code, entry: DescribedCode, buffer: File, gpu: TracedGpu
    ) -> None:
        if path := beside(buffer.path, entry.file):
            found = self._unpack(buffer.sibling(path), gpu, None)
            if len(found) == 1:
                code.objects[entry.id] = found[0]
                if entry.text_size:
                    extent = map(number, (entry.text_vaddr, entry.text_offset, entry.text_size))
                    found[0].stated_function = StatedFunction(entry.kernel, *extent)
        if entry.load_base is not None and (entry.load_size or entry.id in code.objects):
            size_bytes = number(entry.load_size or _load_size(code.objects[entry.id]))
            code.placements.append(Placement(entry.id, number(entry.load_base), size_bytes))

    def _add_given(self, code: Code, given: _Given, gpu: TracedGpu) -> list[CodeObject]:
        """Add what the user named to `code`. Return the objects whose id is left open."""
        found = self._unpack(given.file, gpu, given.entry)
        if len(found) > 1 and given.base is not None:
            raise WavelaneError(
                f"{given.file.name} holds {len(found)} code objects for this GPU, and an address "
                f"places one.\nChoose it, as in {found[0].name}@{given.base:#x}."
            )
        if len(found) != 1:
            return found
        name = parse_code_object_name(given.file.path.name)
        known = next((id_ for id_, other in code.objects.items() if other is found[0]), None)
        id_ = known or (name.code_object_id if name else None)
        if given.base is not None:
            id_ = id_ or free_id(code.objects, code.placements)
            code.placements.append(Placement(id_, given.base, _load_size(found[0])))
        elif not id_ or (id_ in code.objects and not known):
            return found
        code.objects[id_] = found[0]
        return []

    def _objects_in(self, file: File, gpu: TracedGpu, entry: int | None) -> list[CodeObject]:
        if bundle.is_container(file.start(bundle.START_BYTES)):
            return list(extract(file.name, file.path, gpu, entry, self._diagnostics))
        return [self._open(file, gpu.target)]

    def _open(self, file: File, target: str | None) -> CodeObject:
        code = self._opened.setdefault(file.path.resolve(), CodeObject(file.name, file.path))
        code.stated_target = code.stated_target or target
        return code


def is_code_object(file: File) -> bool:
    """Whether it is an ELF file or an offload bundle."""
    start = file.start(bundle.START_BYTES) if file.path.is_file() else b""
    return start.startswith(ELF_MAGIC) or bundle.is_container(start)


def _folder(file: File) -> Path:
    return file.path.parent.resolve()


def _parse_argument(argument: str) -> _Given:
    match = None if Path(argument).is_file() else _ARGUMENT.fullmatch(argument)
    name, entry, base = match.groups() if match else (argument, None, None)
    if not Path(name).is_file():
        raise WavelaneError(
            f"the code object {name} does not exist.\n"
            "Give FILE, or FILE@ADDRESS with the load address as in kernel.out@0x7f0000010000."
        )
    file = File(name, Path(name), named=True)
    return _Given(file, int(entry) if entry else None, number(base) if base else None)


def _load_size(code: CodeObject) -> int:
    try:
        return code.load_size_bytes
    except FormatError as error:
        raise WavelaneError(
            f"{code.name} cannot be placed: {error}.\nDescribe it in case.json, with its load_size."
        ) from error
