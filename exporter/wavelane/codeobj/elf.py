"""Read one AMDGPU code object: its target, its functions and their bytes."""

import functools
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wavelane import isa
from wavelane.codeobj.function import Function
from wavelane.codeobj.sections import EM_AMDGPU, Elf
from wavelane.diagnostics import FormatError
from wavelane.model import Ints, ints

if TYPE_CHECKING:
    from wavelane.codeobj.dwarf import DebugInfo

MAX_FUNCTION_BYTES = 16 << 20
_SYMBOL = np.dtype(
    [
        ("name", "<u4"),
        ("info", "u1"),
        ("other", "u1"),
        ("section", "<u2"),
        ("value", "<i8"),
        ("size", "<i8"),
    ]
)
_ET_REL, _STT_FUNC = 1, 2
_SHT_SYMTAB, _SHT_DYNSYM = 2, 11
_SHF_ALLOC, _SHF_EXECINSTR = 2, 4


class StatedFunction(NamedTuple):
    """Where the one function of a file lies, for producers whose files are not valid ELF."""

    symbol: str
    address: int
    offset: int
    size_bytes: int


@dataclass(frozen=True)
class _FunctionTable:
    """Functions in order of address."""

    target: str | None
    start: Ints
    size_bytes: Ints
    offset: Ints
    name: Ints
    names: bytes
    load_size_bytes: int
    elf: Elf | None = None


@dataclass(eq=False)
class CodeObject:
    """A file that is opened only when something is asked of it.

    All members but `name` can raise `FormatError`.
    """

    name: str
    source: Path | bytes
    stated_target: str | None = None
    stated_function: StatedFunction | None = None
    _functions: dict[tuple[int, int], Function] = field(default_factory=dict, init=False)

    @functools.cached_property
    def image(self) -> bytes:
        try:
            return self.source if isinstance(self.source, bytes) else self.source.read_bytes()
        except OSError as error:
            raise FormatError(error.strerror) from error

    @property
    def target(self) -> str | None:
        return self._index.target or self.stated_target

    @property
    def starts(self) -> Ints:
        return self._index.start

    @property
    def load_size_bytes(self) -> int:
        return self._index.load_size_bytes

    def section(self, name: str) -> bytes:
        """The bytes of a section, which are empty if there is none of that name."""
        elf = self._index.elf
        found = elf.find(name.encode()) if elf else None
        return elf.data(found) if elf and found else b""

    @functools.cached_property
    def debug_info(self) -> "DebugInfo | None":
        """The DWARF, if any. That of an unlinked object is unusable: it awaits relocation."""
        elf = self._index.elf
        if elf is None or elf.type == _ET_REL or not elf.find(b".debug_line"):
            return None
        from wavelane.codeobj.dwarf import DebugInfo

        return DebugInfo(elf)

    def symbol_at(self, address: int) -> str | None:
        row = self._row_at(address)
        return None if row is None else self._symbol(row)

    def function_at(self, address: int, code_object_id: int) -> Function | None:
        row = self._row_at(address)
        if row is None:
            return None
        if (row, code_object_id) not in self._functions:
            self._functions[row, code_object_id] = self._disassemble(row, code_object_id)
        return self._functions[row, code_object_id]

    def _disassemble(self, row: int, code_object_id: int) -> Function:
        index = self._index
        if self.target is None or not isa.supports(self.target):
            raise FormatError(f"no instruction table for {self.target or 'its target'}")
        if index.size_bytes[row] > MAX_FUNCTION_BYTES:
            raise FormatError(f"a function is over {MAX_FUNCTION_BYTES >> 20} MiB long")
        code = self.image[index.offset[row] : index.offset[row] + index.size_bytes[row]]
        listing = isa.disassemble(code, self.target)
        if not len(listing.offsets):
            raise FormatError("a function holds no instruction")
        addresses = index.start[row] + listing.offsets
        return Function(self._symbol(row), code_object_id, addresses, listing.texts)

    def _symbol(self, row: int) -> str:
        names, start = self._index.names, self._index.name[row]
        return names[start : names.find(0, start)].decode("utf-8", "replace")

    def _row_at(self, address: int) -> int | None:
        index = self._index
        row = int(index.start.searchsorted(address, "right")) - 1
        return row if row >= 0 and address - index.start[row] < index.size_bytes[row] else None

    @functools.cached_property
    def _index(self) -> _FunctionTable:
        try:
            return _read_index(Elf(self.image))
        except FormatError:
            if self.stated_function is None:
                raise
        symbol, address, offset, size_bytes = self.stated_function
        if offset + size_bytes > len(self.image):
            raise FormatError("it is shorter than its description says")
        start, size, at, name = ints([[address], [size_bytes], [offset], [0]])
        names = symbol.encode() + b"\0"
        return _FunctionTable(None, start, size, at, name, names, address + size_bytes)


def _read_index(elf: Elf) -> _FunctionTable:
    if elf.machine != EM_AMDGPU:
        raise FormatError("it is an ELF file, but not for an AMD GPU")
    sections = elf.sections
    tables = {section.type: section for section in sections}
    table = tables.get(_SHT_SYMTAB) or tables.get(_SHT_DYNSYM)
    if table is None or table.link >= len(sections):
        raise FormatError("it has no symbols")
    symbols = np.frombuffer(elf.data(table), _SYMBOL, table.size_bytes // _SYMBOL.itemsize)
    address, offset, size = ints([(s.address, s.offset, s.size_bytes) for s in sections]).T
    is_code = np.array([bool(s.flags & _SHF_EXECINSTR) for s in sections])
    is_loaded = is_code | np.array([bool(s.flags & _SHF_ALLOC) for s in sections])

    symbols = symbols[(symbols["info"] & 0xF == _STT_FUNC) & (symbols["section"] < len(sections))]
    start, section = symbols["value"], symbols["section"]
    is_inside = (start >= address[section]) & (start < (address + size)[section])
    symbols = symbols[is_code[section] & is_inside]
    symbols = symbols[np.unique(symbols["value"], return_index=True)[1]]
    start, section = ints(symbols["value"]), symbols["section"]
    room = (address + size)[section] - start
    # Hand-written functions often have size 0: they end at the next one, or with their section.
    size_bytes = np.where(symbols["size"] > 0, symbols["size"], np.diff(start, append=2**62))
    return _FunctionTable(
        target=isa.target_of(elf.flags),
        start=start,
        size_bytes=np.minimum(size_bytes, room),
        offset=start - address[section] + offset[section],
        name=ints(symbols["name"]),
        names=elf.data(sections[table.link]),
        load_size_bytes=int((address + size)[is_loaded].max(initial=0)),
        elf=elf,
    )
