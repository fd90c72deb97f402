"""The code objects in clang's offload bundles, alone or in a host binary's `.hip_fatbin`."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from wavelane.codeobj.sections import ELF_MAGIC, EM_AMDGPU, Elf, Image
from wavelane.codeobj.unpack import unpack
from wavelane.diagnostics import FormatError

PLAIN_MAGIC, COMPRESSED_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"
START_BYTES = len(PLAIN_MAGIC)
"""How much of a file's start `is_container` needs."""

_COUNT, _ENTRY, _FORM = struct.Struct("<Q"), struct.Struct("<QQQ"), struct.Struct("<4xHH")
_SIZES = {1: struct.Struct("<8xI8x"), 2: struct.Struct("<8xII8x"), 3: struct.Struct("<8xQQ8x")}
"""By version: the size of the compressed bundle, which version 1 lacks, and of its content."""
_ZLIB, _ZSTD = 0, 1
_MAX_ENTRIES, _MAX_ID_BYTES = 1024, 256
_TARGET = re.compile(rb"amdgcn.*?-(gfx[0-9a-z:+-]+)")
_NOT_PADDING = re.compile(rb"[^\0]")
_NEXT_BUNDLE = re.compile(rb"CCOB[\x01-\x03]\0[\0\x01]\0")
_ELF_MACHINE = slice(18, 20)


class Entry(NamedTuple):
    """A code object in a bundle. `number` counts those of the whole file, from 1."""

    number: int
    target: str
    bundle: Image
    offset: int
    size_bytes: int

    def read(self) -> bytes:
        return self.bundle[self.offset : self.offset + self.size_bytes]


def is_container(start: bytes) -> bool:
    """Whether it is a bundle or a host binary. tinygrad's code objects have ELF machine 0."""
    if start.startswith(ELF_MAGIC):
        return int.from_bytes(start[_ELF_MACHINE], "little") not in (0, EM_AMDGPU)
    return start.startswith((PLAIN_MAGIC, COMPRESSED_MAGIC))


def bundles(image: Image) -> Iterator[list[Entry]]:
    """The entries of each source file that was linked in, decompressed one file at a time."""
    at, end = _extent(image)
    count = 0
    try:
        while found := _NOT_PADDING.search(image, at, end):
            if image[found.start() : found.start() + len(COMPRESSED_MAGIC)] == COMPRESSED_MAGIC:
                content, at = _decompress(image, found.start(), end)
                entries, _ = _entries(content, 0, len(content), count)
            else:
                entries, at = _entries(image, found.start(), end, count)
            count += len(entries)
            yield entries
    except struct.error as error:
        raise FormatError("an offload bundle is cut short") from error


def _extent(image: Image) -> tuple[int, int]:
    if image[: len(ELF_MAGIC)] != ELF_MAGIC:
        return 0, len(image)
    section = Elf(image).find(b".hip_fatbin")
    if section is None:
        raise FormatError("it is a host binary with no .hip_fatbin section")
    return section.offset, min(section.offset + section.size_bytes, len(image))


def _decompress(image: Image, start: int, end: int) -> tuple[bytes, int]:
    """The plain bundle inside, and where the compressed one ends."""
    version, method = _FORM.unpack_from(image, start)
    if version not in _SIZES or method not in (_ZLIB, _ZSTD):
        raise FormatError(f"a bundle has the unknown version {version} or method {method}")
    *packed, size_bytes = _SIZES[version].unpack_from(image, start)
    body = start + _SIZES[version].size
    if packed:
        stop = start + packed[0]
    else:
        following = _NEXT_BUNDLE.search(image, body, end)
        stop = following.start() if following else end
    if not body < stop <= end:
        raise FormatError("an offload bundle is cut short")
    return unpack(image[body:stop], size_bytes, is_zstd=method == _ZSTD), stop


def _entries(image: Image, start: int, end: int, before: int) -> tuple[list[Entry], int]:
    """The AMD GPU entries of a plain bundle, and where it ends."""
    at = start + len(PLAIN_MAGIC)
    if image[start:at] != PLAIN_MAGIC:
        raise FormatError(f"there is no offload bundle at byte {start:,}")
    (count,) = _COUNT.unpack_from(image, at)
    if count > _MAX_ENTRIES:
        raise FormatError(f"an offload bundle has over {_MAX_ENTRIES:,} entries")
    at = stop = at + _COUNT.size
    entries: list[Entry] = []
    for _ in range(count):
        offset, size_bytes, id_bytes = _ENTRY.unpack_from(image, at)
        at += _ENTRY.size + id_bytes
        stop = max(stop, at, start + offset + size_bytes)
        if stop > end or not 0 < id_bytes <= _MAX_ID_BYTES:
            raise FormatError("an offload bundle is damaged or cut short")
        if target := _TARGET.search(image[at - id_bytes : at]):
            number = before + len(entries) + 1
            entries.append(Entry(number, target[1].decode(), image, start + offset, size_bytes))
    return entries, stop
