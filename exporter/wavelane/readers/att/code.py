"""Gather the code that belongs to a set of buffers."""

import re
from collections.abc import Sequence
from pathlib import Path

from wavelane.codeobj.elf import ELF_MAGIC, CodeObject, Text, UnreadableCodeError
from wavelane.codeobj.library import Library, Placement
from wavelane.diagnostics import Diagnostics, WavelaneError
from wavelane.readers.att.description import Description, number
from wavelane.readers.att.listing import read_functions
from wavelane.readers.att.names import BufferName, parse_code_object_name
from wavelane.readers.sources import File

_CODE_SUFFIXES = (".out", ".co", ".hsaco")
_AT_ADDRESS = re.compile(r"(.+)@(0x[0-9a-f]{1,15}|[0-9]{1,18})", re.IGNORECASE)


class CodeFinder:
    """Chooses among the inputs, the files beside a buffer, and `FILE[@ADDRESS]` arguments."""

    def __init__(
        self, files: Sequence[File], arguments: Sequence[str], diagnostics: Diagnostics
    ) -> None:
        self._diagnostics = diagnostics
        self._objects: dict[Path, CodeObject] = {}
        self._numbered = [file for file in files if parse_code_object_name(file.path.name)]
        self._listings = [file for file in files if file.path.name == "code.json"]
        self._given = [(file, None) for file in files if file.named and is_code_object(file)]
        self._given += [_parse_argument(argument) for argument in arguments]  # type: ignore[misc]

    def library(
        self, buffer: File, name: BufferName, description: Description, own_id: int | None
    ) -> Library:
        """`own_id` is the code object of the dispatch: where addresses were reused, it wins."""
        target = description.target.lower() if description.target else None
        beside = [buffer.sibling(path) for path in sorted(buffer.path.parent.iterdir())]
        beside = [file for file in beside if file.path.suffix.lower() in _CODE_SUFFIXES]
        objects = self._of_process(self._numbered, name.prefix) | self._of_process(
            beside, name.prefix
        )
        placements = []
        for entry in sorted(description.code_objects, key=lambda entry: entry.id == own_id):
            path = buffer.path.parent / entry.file.replace("\\", "/")
            size = None if entry.text_size is None else number(entry.text_size)
            text = Text(
                entry.kernel, number(entry.text_vaddr), number(entry.text_offset), size or 0
            )
            if _is_file_inside(path, buffer.path.parent):
                objects[entry.id] = self._open(buffer.sibling(path), target, text if size else None)
            if entry.load_base is not None and (entry.load_size or entry.id in objects):
                size = number(entry.load_size or _load_size(objects[entry.id]))
                placements.append(Placement(entry.id, number(entry.load_base), size))

        unnumbered = [file for file in beside if not parse_code_object_name(file.path.name)]
        loose = [self._open(file, target) for file in unnumbered if is_code_object(file)]
        for file, base in self._given:
            code, parsed = self._open(file, target), parse_code_object_name(file.path.name)
            known = next((id_ for id_, other in objects.items() if other is code), None)
            id_ = known or (parsed.code_object_id if parsed else None)
            if base is not None:
                id_ = id_ or max(objects, default=0) + 1
                placements.append(Placement(id_, base, _load_size(code)))
            if id_ and (base is not None or id_ not in objects):
                objects[id_] = code
            else:
                loose.append(code)

        listings = self._listings_for(buffer, name)
        return Library(
            objects,
            self._diagnostics,
            placements,
            [code for code in dict.fromkeys(loose) if code not in objects.values()],
            lambda: read_functions(listings, self._diagnostics),
        )

    def _of_process(self, files: Sequence[File], prefix: str) -> dict[int, CodeObject]:
        names = ((file, parse_code_object_name(file.path.name)) for file in files)
        return {
            name.code_object_id: self._open(file, name.target)
            for file, name in names
            if name and name.prefix == prefix
        }

    def _listings_for(self, buffer: File, name: BufferName) -> list[File]:
        """The listing in the folder named after this dispatch, or else in any renamed one."""
        folder = f"ui_output_agent_{name.agent}_dispatch_{name.dispatch}"
        above = [buffer.path.parent, buffer.path.resolve().parent.parent]
        for path in (parent / folder / "code.json" for parent in above):
            if path.is_file():
                return [buffer.sibling(path)]
        return [
            file
            for file in self._listings
            if file.path.parent.name == folder
            or not re.fullmatch(r"ui_output_agent_\d+_dispatch_\d+|.*_ui", file.path.parent.name)
        ]

    def _open(self, file: File, target: str | None, text: Text | None = None) -> CodeObject:
        code = self._objects.setdefault(file.path.resolve(), CodeObject(file.name, file.path))
        code.stated_target, code.stated_text = (
            target or code.stated_target,
            text or code.stated_text,
        )
        return code


def is_code_object(file: File) -> bool:
    if not file.path.is_file():
        return False
    with file.path.open("rb") as stream:
        return stream.read(len(ELF_MAGIC)) == ELF_MAGIC


def _is_file_inside(path: Path, folder: Path) -> bool:
    """A description is part of the capture, so it must not pull in a file from elsewhere."""
    try:
        return path.is_file() and ".." not in path.relative_to(folder).parts
    except (ValueError, OSError):
        return False


def _parse_argument(argument: str) -> tuple[File, int | None]:
    match = None if Path(argument).is_file() else _AT_ADDRESS.fullmatch(argument)
    name, base = (match[1], number(match[2])) if match else (argument, None)
    if not Path(name).is_file():
        raise WavelaneError(
            f"the code object {name} does not exist.\n"
            "Give FILE, or FILE@ADDRESS with the load address as in kernel.out@0x7f0000010000."
        )
    return File(name, Path(name), named=True), base


def _load_size(code: CodeObject) -> int:
    try:
        return code.load_size_bytes
    except UnreadableCodeError as error:
        raise WavelaneError(
            f"{code.name} cannot be placed: {error}.\nDescribe it in case.json, with its load_size."
        ) from error
