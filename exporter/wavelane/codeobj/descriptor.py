"""Kernel descriptors: what a kernel asks of the hardware, as LLVM's AMDGPUUsage lays it out."""

import functools
import struct
from typing import NamedTuple

from wavelane.codeobj.elf import CodeObject
from wavelane.codeobj.function import PRELOAD_HEADER_BYTES
from wavelane.codeobj.sections import Elf
from wavelane.diagnostics import FormatError

_LAYOUT = struct.Struct("<4xI8xq24xI4xH6x")
_WGP_MODE = 1 << 29
_WAVE32 = 1 << 10


class Descriptor(NamedTuple):
    scratch_bytes: int
    """The scratch of each lane. Recursion, or a call through a pointer, can take more."""
    wave_size: int
    wgp_mode: bool


def descriptor_at(code: CodeObject, address: int) -> Descriptor | None:
    """The descriptor of the kernel whose waves start at `address`, if the file has one."""
    starts = (address, address - PRELOAD_HEADER_BYTES)
    found = _by_entry(code)
    return next((found[start] for start in starts if start in found), None)


@functools.lru_cache(maxsize=8)
def _by_entry(code: CodeObject) -> dict[int, Descriptor]:
    """Each aligned block of the read-only data, taken as a descriptor, by the code it points at.

    Other data does not by chance hold the exact distance from itself to a kernel.
    """
    try:
        elf = Elf(code.image)
    except FormatError:
        return {}
    if (section := elf.find(b".rodata")) is None:
        return {}
    data, found = elf.data(section), {}
    first = -section.address % _LAYOUT.size
    for offset in range(first, len(data) - _LAYOUT.size + 1, _LAYOUT.size):
        scratch_bytes, to_code, rsrc1, properties = _LAYOUT.unpack_from(data, offset)
        wave_size = 32 if properties & _WAVE32 else 64
        entry = section.address + offset + to_code
        found[entry] = Descriptor(scratch_bytes, wave_size, bool(rsrc1 & _WGP_MODE))
    return found
