"""What a term of a pattern sees of an instruction, and the registry of terms."""

from collections.abc import Callable
from typing import TypeVar

from wavelane.isa.encoding import Encoding
from wavelane.isa.layouts import ARCHITECTURES
from wavelane.isa.table import Table

_Function = TypeVar("_Function", bound=Callable[..., str])

TERMS: dict[str, Callable[..., str]] = {}


def term(function: _Function) -> _Function:
    """Let patterns call `function`. It gives "" for an operand or modifier that is left out."""
    TERMS[function.__name__] = function
    return function


class Dialect:
    """An encoding as one family uses it."""

    def __init__(self, family: str, encoding: Encoding, table: Table) -> None:
        self.encoding = encoding
        self.table = table
        self.generation = ARCHITECTURES[family].generation
        self.has_literal64 = family == "gfx1250"


class Instruction:
    """The fields of an instruction by name. It notes which bits were looked at."""

    __slots__ = ("_word", "bits_read", "dialect")

    def __init__(self, word: int, dialect: Dialect) -> None:
        self._word = word
        self.dialect = dialect
        self.bits_read = 0

    def __contains__(self, name: str) -> bool:
        return name in self.dialect.encoding.fields

    def __getitem__(self, name: str) -> int:
        """A field that the encoding lacks reads as 0."""
        field = self.dialect.encoding.fields.get(name)
        if field is None:
            return 0
        self.bits_read |= field.mask
        return field.read(self._word)

    def signed(self, name: str) -> int:
        return sign_extend(self[name], self.dialect.encoding.fields[name].width)

    def literal(self, bits: int = 32) -> int:
        """The constant that follows the instruction."""
        start = 32 * self.dialect.encoding.dwords
        mask = ((1 << bits) - 1) << start
        self.bits_read |= mask
        return (self._word & mask) >> start

    def name_of(self, section: str, value: int) -> str | None:
        """What the family's table calls a value, such as a hardware register's number."""
        entry = self.dialect.table[section].get(value)
        return entry[0] if entry else None


def sign_extend(value: int, bits: int) -> int:
    sign = 1 << (bits - 1)
    return (value & (2 * sign - 1) ^ sign) - sign


@term
def verbatim(_: Instruction, text: str | int) -> str:
    return str(text)
