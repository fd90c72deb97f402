"""The header and section table of a 64-bit little-endian ELF file.

A capture can hold thousands of code objects, and pyelftools takes milliseconds to open each.
"""

import mmap
import struct
from typing import NamedTuple

from wavelane.diagnostics import FormatError

ELF_MAGIC = b"\x7fELF"
EM_AMDGPU = 224
Image = bytes | mmap.mmap

_IDENTITY = ELF_MAGIC + b"\x02\x01"
_HEADER = struct.Struct("<16xHH20xQI6xHHH")
_SECTION = struct.Struct("<IIQQQQI20x")
_SHT_NOBITS = 8


class Section(NamedTuple):
    name_offset: int
    type: int
    flags: int
    address: int
    offset: int
    size_bytes: int
    link: int


class Elf:
    def __init__(self, image: Image) -> None:
        if len(image) < _HEADER.size or image[: len(_IDENTITY)] != _IDENTITY:
            raise FormatError("it is no 64-bit ELF file")
        self._image = image
        self.type, self.machine, start, self.flags, step, count, names = _HEADER.unpack_from(image)
        if step != _SECTION.size or names >= count or start + step * count > len(image):
            raise FormatError("its section table is missing or cut short")
        rows = _SECTION.iter_unpack(image[start : start + step * count])
        self.sections = [Section(*row) for row in rows]
        for section in self.sections:
            in_file = 0 if section.type == _SHT_NOBITS else section.size_bytes
            if section.offset + in_file > len(image) or section.address + section.size_bytes >> 48:
                raise FormatError("a section lies outside the file")
        self._names = self.data(self.sections[names])

    def find(self, name: bytes) -> Section | None:
        wanted = name + b"\0"
        return next(
            (s for s in self.sections if self._names.startswith(wanted, s.name_offset)), None
        )

    def data(self, section: Section) -> bytes:
        if section.type == _SHT_NOBITS:
            return b""
        return self._image[section.offset : section.offset + section.size_bytes]
