"""Cuts machine code into instructions and prints each."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from wavelane.diagnostics import WavelaneError
from wavelane.isa import pattern, table
from wavelane.isa.encoding import Encoding
from wavelane.isa.layouts import ARCHITECTURES
from wavelane.isa.pattern import Printer, Term
from wavelane.isa.syntax.instruction import Dialect
from wavelane.isa.syntax.sources import CONSTANT_SIZES, GENERAL_SOURCES, LITERAL, LITERAL64
from wavelane.isa.targets import FAMILY_OF, family_of

_MAX_SIZE_BYTES = 20
_SOURCE_FIELDS = ("ssrc0", "ssrc1", "src0", "src1", "src2")
# A scale load fuses with a matrix instruction after it, and raw words may have been cut short.
_CONTEXT_DEPENDENT = ("v_mfma_ld_scale", "v_wmma_ld_scale", ".")


@dataclass(frozen=True)
class Listing:
    """The instructions of a run of code, which cover it without gaps."""

    offsets: NDArray[np.int64]
    """Where each instruction starts, in bytes from the start of the code."""
    sizes: NDArray[np.int64]
    """The size of each in bytes."""
    texts: list[str]
    """The first word is the mnemonic, or `.long` or `.byte` for what is not an instruction."""


def disassemble(code: bytes, target: str, *, wave64: bool = False) -> Listing:
    """Decode `code` from its first byte to its last. No content of `code` is an error.

    `wave64` prints RDNA lane masks and matrix operands as a 64-lane wave uses them.
    """
    family = family_of(target)
    if family is None:
        raise WavelaneError(
            f"There is no instruction table for {target!r}. Known targets: {', '.join(FAMILY_OF)}."
        )
    sizes, texts = _decoder(family, wave64).sweep(bytes(code))
    column = np.array(sizes, dtype=np.int64)
    return Listing(np.cumsum(column) - column, column, texts)


_LiteralTest = tuple[int, int, int]
"""A mask, a value, and the size in bytes of the constant that follows a word that matches."""


@dataclass(frozen=True, slots=True)
class _Operation:
    """An opcode, ready to be measured and printed. An unknown opcode has no printer."""

    mnemonic: str
    printer: Printer | None
    literal_tests: list[_LiteralTest]


class _Operations(dict[int, _Operation]):
    """The opcodes of one encoding, keyed by their bits in place and prepared on first use."""

    def __init__(self, dialect: Dialect, wave64: bool) -> None:
        self._dialect = dialect
        self._wave64 = wave64
        self._term = cache(lambda source: Term(source, dialect))

    def __missing__(self, bits: int) -> _Operation:
        encoding = self._dialect.encoding
        entry = self._dialect.table[encoding.name].get(encoding.fields["op"].read(bits))
        if entry is None:
            sources = [name for name in _SOURCE_FIELDS if name in encoding.fields]
            operation = _Operation("", None, self._source_tests(sources))
        else:
            operation = self._prepare(*entry)
        self[bits] = operation
        return operation

    def _prepare(self, mnemonic: str, terms: str) -> _Operation:
        operands, modifiers = (
            [self._term(source) for source in part]
            for part in pattern.split(terms, wave64=self._wave64)
        )
        # A source field that the opcode does not read may hold anything, even the literal's code.
        sources = [str(term.arguments[0]) for term in operands if term.name in GENERAL_SOURCES]
        always = [(0, 0, CONSTANT_SIZES[t.name]) for t in operands if t.name in CONSTANT_SIZES]
        return _Operation(
            mnemonic, Printer(operands, modifiers), always + self._source_tests(sources)
        )

    def _source_tests(self, names: list[str]) -> list[_LiteralTest]:
        encoding = self._dialect.encoding
        if not encoding.literal:
            return []
        sizes = {LITERAL: 4, LITERAL64: 8} if self._dialect.has_literal64 else {LITERAL: 4}
        sources = [encoding.fields[name] for name in names if name in _SOURCE_FIELDS]
        return [(f.mask, f.write(0, code), size) for f in sources for code, size in sizes.items()]


class _Decoder:
    """The decoder of one family."""

    def __init__(self, family: str, wave64: bool) -> None:
        self._architecture = architecture = ARCHITECTURES[family]
        opcodes = table.load(family)
        self._parts = {
            name: [
                (part.fields["op"].mask, _Operations(Dialect(family, part, opcodes), wave64))
                for part in (encoding, encoding.second)
                if part
            ]
            for name, encoding in architecture.encodings.items()
        }

    def sweep(self, code: bytes) -> tuple[list[int], list[str]]:
        sizes: list[int] = []
        texts: list[str] = []
        # Code repeats itself. Two dwords settle any instruction that is no longer than that.
        seen: dict[bytes, tuple[int, str]] = {}
        offset = 0
        while offset < len(code):
            head = code[offset : offset + 8]
            decoded = seen.get(head) or seen.get(head[:4])
            if decoded is None:
                decoded = self._decode(code[offset : offset + _MAX_SIZE_BYTES])
                if decoded[0] <= 8 and not decoded[1].startswith(_CONTEXT_DEPENDENT):
                    seen[head[: decoded[0]]] = decoded
            sizes.append(decoded[0])
            texts.append(decoded[1])
            offset += decoded[0]
        return sizes, texts

    def _decode(self, data: bytes) -> tuple[int, str]:
        """The size and text of the instruction that `data` starts with."""
        word = int.from_bytes(data, "little")
        encoding = self._architecture.classify(word)
        if encoding is None:
            return _raw(data[:4])
        operations = [known[word & mask] for mask, known in self._parts[encoding.name]]
        size = _size_bytes(word, encoding, operations)
        word &= (1 << 8 * size) - 1
        halves = [op.printer.text(op.mnemonic, word) for op in operations if op.printer]
        if len(halves) < len(operations) or size > len(data):
            return _raw(data[:size])
        return size, " :: ".join(halves)


def _size_bytes(word: int, encoding: Encoding, operations: list[_Operation]) -> int:
    extra = 0
    for operation in operations:
        for mask, value, size in operation.literal_tests:
            if word & mask == value and size > extra:
                extra = size
    if "nsa" in encoding.fields:
        extra = 4 * encoding.fields["nsa"].read(word)
    return 4 * encoding.dwords + extra


def _raw(data: bytes) -> tuple[int, str]:
    if len(data) < 4:
        return len(data), ".byte " + ", ".join(f"{byte:#04x}" for byte in data)
    dwords = np.frombuffer(data, "<u4", len(data) // 4).tolist()
    return 4 * len(dwords), ".long " + ", ".join(f"{dword:#010x}" for dword in dwords)


_decoder = cache(_Decoder)
