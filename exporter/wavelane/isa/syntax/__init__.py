"""How each kind of operand and modifier is spelled. The tables call these functions by name."""

from wavelane.isa.syntax import image, memory, modifiers, registers, scalar, sources
from wavelane.isa.syntax.instruction import TERMS

__all__ = ["TERMS", "image", "memory", "modifiers", "registers", "scalar", "sources"]
