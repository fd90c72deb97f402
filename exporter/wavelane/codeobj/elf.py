"""Read one AMDGPU code object: its target, its functions and their bytes."""

import functools
import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wavelane import isa
from wavelane.codeobj.function import Function
from wavelane.model import Ints, ints

if TYPE_CHECKING:
    from wavelane.codeobj.dwarf import DebugInfo

ELF_MAGIC = b"\x7fELF"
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
_STT_FUNC, _SHF_EXECINSTR = 2, 4


class UnreadableCodeError(Exception):
    """The file is no code object that wavelane can use. The message says why."""


class Text(NamedTuple):
    """Where the one function of a file lies, for producers whose files are not valid ELF."""

    symbol: str
    address: int
    offset: int
    size_bytes: int


@dataclass(frozen=True)
class _Index:
    """Functions in order of address."""

    target: str | None
    start: Ints
    size_bytes: Ints
    offset: Ints
    name: Ints
    names: bytes
    load_size_bytes: int
    has_lines: bool = False


@dataclass(eq=False)
class CodeObject:
    """A file that is opened only when something is asked of it."""

    name: str
    source: Path | bytes
    stated_target: str | None = None
    stated_text: Text | None = None
    _functions: dict[tuple[int, int], Function] = field(default_factory=dict, init=False)

    @functools.cached_property
    def image(self) -> bytes:
        return self.source if isinstance(self.source, bytes) else self.source.read_bytes()

    @property
    def target(self) -> str | None:
        return self._index.target or self.stated_target

    @property
    def starts(self) -> Ints:
        return self._index.start

    @property
    def load_size_bytes(self) -> int:
        return self._index.load_size_bytes

    @functools.cached_property
    def debug_info(self) -> "DebugInfo | None":
        if not self._index.has_lines:
            return None
        from wavelane.codeobj.dwarf import DebugInfo

        return DebugInfo(self.image)

    def symbol_at(self, address: int) -> str | None:
        row = self._row_at(address)
        if row is None:
            return None
        names, start = self._index.names, self._index.name[row]
        return names[start : names.find(0, start)].decode("utf-8", "replace")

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
            raise UnreadableCodeError(f"no instruction table for {self.target or 'its target'}")
        if index.size_bytes[row] > MAX_FUNCTION_BYTES:
            raise UnreadableCodeError(f"a function is over {MAX_FUNCTION_BYTES >> 20} MiB long")
        code = self.image[index.offset[row] : index.offset[row] + index.size_bytes[row]]
        listing = isa.disassemble(code, self.target)
        addresses = index.start[row] + listing.offsets
        symbol = self.symbol_at(int(index.start[row])) or ""
        return Function(symbol, code_object_id, addresses, listing.texts)

    def _row_at(self, address: int) -> int | None:
        index = self._index
        row = int(index.start.searchsorted(address, "right")) - 1
        return row if row >= 0 and address - index.start[row] < index.size_bytes[row] else None

    @functools.cached_property
    def _index(self) -> _Index:
        try:
            return _read_index(self.image)
        except UnreadableCodeError:
            if self.stated_text is None:
                raise
        symbol, address, offset, size_bytes = self.stated_text
        start, size, at, name = ints([[address], [size_bytes], [offset], [0]])
        return _Index(None, start, size, at, name, symbol.encode() + bytes(1), address + size_bytes)


def _read_index(image: bytes) -> _Index:
    from elftools.elf.elffile import ELFFile

    try:
        elf = ELFFile(io.BytesIO(image))
        if elf["e_machine"] != "EM_AMDGPU":
            raise UnreadableCodeError("it is an ELF file, but not for an AMD GPU")
        sections = list(elf.iter_sections())
        tables = {section["sh_type"]: section for section in sections}
        table = tables.get("SHT_SYMTAB") or tables.get("SHT_DYNSYM")
        if table is None:
            raise UnreadableCodeError("it has no symbols")
        # A library has thousands of symbols, and pyelftools takes 50 µs for each.
        symbols, names = np.frombuffer(table.data(), _SYMBOL), sections[table["sh_link"]].data()
        fields = ("sh_addr", "sh_offset", "sh_size", "sh_flags")
        address, offset, size, flags = ints([[s[field] for s in sections] for field in fields])
    except UnreadableCodeError:
        raise
    except Exception as error:  # On damaged files pyelftools raises more than its own errors.
        raise UnreadableCodeError(f"it is not a whole ELF file: {error}") from error

    symbols = symbols[(symbols["info"] & 0xF == _STT_FUNC) & (symbols["section"] < len(sections))]
    symbols = symbols[flags[symbols["section"]] & _SHF_EXECINSTR != 0]
    symbols = symbols[np.unique(symbols["value"], return_index=True)[1]]
    start, section = ints(symbols["value"]), symbols["section"]
    # Hand-written functions often have size 0: they end at the next one, or with their section.
    limit = np.minimum(np.append(start[1:], 2**62), (address + size)[section]) - start
    return _Index(
        target=isa.target_of(elf["e_flags"]),
        start=start,
        size_bytes=np.where(symbols["size"] > 0, symbols["size"], limit),
        offset=start - address[section] + offset[section],
        name=ints(symbols["name"]),
        names=names,
        load_size_bytes=int((address + size).max()),
        has_lines=elf["e_type"] != "ET_REL" and any(s.name == ".debug_line" for s in sections),
    )
