"""Turns an operand pattern of the tables into a printer.

A pattern is the operands, then `;`, then the modifiers:

    vgpr(vdst,1) src(src0,f32,1) vgpr(vsrc1,1) ; flag(clamp) omod()

Each call names a function of `wavelane.isa.syntax`. Any other term prints as it stands. `a|b` is
`a` in wave32 code and `b` in wave64 code.
"""

from wavelane.isa.syntax import TERMS
from wavelane.isa.syntax.instruction import Dialect, Instruction

_MAX_REMEMBERED = 1 << 14


class Term:
    """One operand or modifier. Its text is remembered by the bits that it depends on."""

    def __init__(self, source: str, dialect: Dialect) -> None:
        self.source = source
        self._dialect = dialect
        name, _, arguments = source.removesuffix(")").partition("(")
        if not source.endswith(")"):
            name, arguments = "verbatim", source
        self.name = name
        self._print = TERMS[name]
        self.arguments = [int(a) if a.isdigit() else a for a in arguments.split(",") if a]
        self._memo: tuple[int, dict[int, str]] = (0, {})

    def text(self, word: int) -> str:
        mask, texts = self._memo
        text = texts.get(word & mask)
        if text is None:
            instruction = Instruction(word, self._dialect)
            text = self._print(instruction, *self.arguments)
            if instruction.bits_read & ~mask or len(texts) > _MAX_REMEMBERED:
                mask, texts = self._memo = (mask | instruction.bits_read, {})
            texts[word & mask] = text
        return text


def split(pattern: str, *, wave64: bool = False) -> tuple[list[str], list[str]]:
    """The operand terms and the modifier terms of a pattern."""
    operands, _, modifiers = pattern.partition(";")
    choice = -1 if wave64 else 0
    return [term.split("|")[choice] for term in operands.split()], modifiers.split()


def join(operands: list[str], modifiers: list[str]) -> str:
    return " ".join([*operands, ";", *modifiers] if modifiers else operands)


class Printer:
    """Prints what follows the mnemonic, for all opcodes of an encoding that share a pattern."""

    def __init__(self, operands: list[Term], modifiers: list[Term]) -> None:
        self._operands = [term.text for term in operands]
        self._modifiers = [term.text for term in modifiers]

    def text(self, mnemonic: str, word: int) -> str:
        operands = ", ".join([text for term in self._operands if (text := term(word))])
        parts = [mnemonic, operands] if operands else [mnemonic]
        for term in self._modifiers:
            if text := term(word):
                parts.append(text)
        return " ".join(parts)
