"""ALU sources, which may be a register, an inline constant or a literal."""

import struct
from functools import cache

from wavelane.isa.syntax.instruction import Instruction, sign_extend, term
from wavelane.isa.syntax.registers import FIRST_VGPR, agpr, avgpr, half, scalar_name, vgpr

LITERAL = 255
LITERAL64 = 254

_ZERO = 128
_INLINE_INTEGERS = {_ZERO + n: n for n in range(65)} | {_ZERO + 64 + n: -n for n in range(1, 17)}
_INVERSE_TWO_PI = 248
_INLINE_FLOATS = dict(enumerate((0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.15915494), 240))
_FLOAT_LAYOUTS = {"f16": ("<e", 0), "bf16": ("<f", 16), "f64": ("<d", 32)}
"""The `struct` format of a type, and how many of its low bits a literal does not hold."""

TYPES = ("b32", "f16", "bf16", "i16", "v2f16", "v2bf16", "splat_f16", "no_inline", "i64", "f64")
"""Operand types, as far as they differ in how constants print.

An inline constant fills the low half of a `v2` operand, and both halves of a `splat` one.
A `no_inline` operand takes even small numbers as literals.
"""
CONSTANT_SIZES = {"constant": 4, "constant_number": 4, "constant64": 8}
"""The terms that always stand for a literal, with its size in bytes."""
GENERAL_SOURCES = ("src", "half_src", "av_src", "acc_src")
"""The terms whose field can ask for a literal."""


@cache
def _float_bits(type: str) -> dict[int, int]:
    """The bit pattern of each inline float in an operand of this type, by operand code."""
    layout, dropped = _FLOAT_LAYOUTS.get(type.removeprefix("v2"), ("<f", 0))
    return {
        code: int.from_bytes(struct.pack(layout, value), "little") >> dropped
        for code, value in _INLINE_FLOATS.items()
    }


def _is_small(value: int, bits: int = 32) -> bool:
    return sign_extend(value, bits) in _INLINE_INTEGERS.values()


def _is_inline(value: int, type: str) -> bool:
    if type == "i64":
        return value <= 64
    if type == "splat_f16":
        return _is_small(value) or value in (bits * 0x10001 for bits in _float_bits("f16").values())
    bits = 16 if type in ("f16", "bf16") else 32
    value &= (1 << bits) - 1
    return _is_small(value, bits) or value in _float_bits(type).values()


def _literal(value: int, type: str) -> str:
    if type == "f64":  # The literal is the high dword.
        names = {0: "0"} | {
            bits: str(_INLINE_FLOATS[code])
            for code, bits in _float_bits(type).items()
            if code != _INVERSE_TWO_PI
        }
        return names.get(value, hex(value))
    if type == "no_inline":
        return str(sign_extend(value, 32)) if _is_small(value) else hex(value)
    if _is_inline(value, type):  # Marked, or it would assemble to the shorter form.
        return f"lit({value:#x})"
    return hex(value & 0xFFFF if type in ("f16", "i16") else value)


def _literal64(value: int, type: str) -> str:
    fits_short_literal = value & 0xFFFFFFFF == 0 if type == "f64" else value >> 32 == 0
    return f"lit64({value:#x})" if fits_short_literal else hex(value)


def _constant(inst: Instruction, code: int, type: str) -> str | None:
    if code in _INLINE_INTEGERS:
        return str(_INLINE_INTEGERS[code])
    if code in _INLINE_FLOATS:
        if type == "i16":
            return hex(_float_bits("f16")[code])
        if code == _INVERSE_TWO_PI and type in ("i64", "f64"):
            return "0.15915494309189532"
        return str(_INLINE_FLOATS[code])
    if code == LITERAL and inst.dialect.encoding.literal:
        return _literal(inst.literal(), type)
    if code == LITERAL64 and inst.dialect.has_literal64:
        return _literal64(inst.literal(64), type)
    return None


def _code(inst: Instruction, field: str) -> int:
    """The field's value in the nine-bit numbering of sources.

    A field named `v...` holds a vector register. One named `x...` does unless it is marked scalar.
    """
    is_vector = field.startswith("v") or (field.startswith("x") and not inst[f"{field}_scalar"])
    return inst[field] + FIRST_VGPR if is_vector else inst[field]


def _modified(inst: Instruction, field: str, text: str, modifiers: str, is_constant: bool) -> str:
    if modifiers == "sext":
        extends = inst[f"{field}_sext" if f"{field}_sext" in inst else f"{field}_neg"]
        return f"sext({text})" if extends else text
    absolute = modifiers == "negabs" and inst[f"{field}_abs"]
    if absolute:
        text = f"|{text}|"
    if modifiers and inst[f"{field}_neg"]:
        # "-1" would be another constant.
        return f"neg({text})" if is_constant and not absolute else f"-{text}"
    return text


def _source(
    inst: Instruction, field: str, type: str, count: int, modifiers: str, vector: str
) -> str:
    code = _code(inst, field)
    if code >= FIRST_VGPR:
        return _modified(inst, field, vector, modifiers, False)
    constant = _constant(inst, code, type)
    text = constant or scalar_name(inst, code, count)
    return _modified(inst, field, text, modifiers, constant is not None and "lit" not in constant)


@term
def src(inst: Instruction, field: str, type: str, count: int, modifiers: str = "") -> str:
    """`modifiers` says what the field's modifier bits mean: `negabs`, `neg`, `sext` or nothing."""
    return _source(inst, field, type, count, modifiers, vgpr(inst, field, count))


@term
def half_src(inst: Instruction, field: str, type: str, modifiers: str = "") -> str:
    return _source(inst, field, type, 1, modifiers, half(inst, field))


@term
def av_src(inst: Instruction, field: str, type: str, count: int) -> str:
    """An MFMA source, in the register file that its `_acc` bit picks."""
    return _source(inst, field, type, count, "", avgpr(inst, field, count))


@term
def acc_src(inst: Instruction, field: str, type: str, count: int) -> str:
    """A source whose vector registers are always accumulation registers."""
    return _source(inst, field, type, count, "", agpr(inst, field, count))


@term
def constant(inst: Instruction) -> str:
    """A literal that the opcode always has."""
    return hex(inst.literal())


@term
def constant64(inst: Instruction) -> str:
    return _literal64(inst.literal(64), "f64")


@term
def constant_number(inst: Instruction) -> str:
    """A literal that the opcode always has, spelled as an inline constant where there is one."""
    value = inst.literal()
    if _is_small(value):
        return str(sign_extend(value, 32))
    floats = {bits: str(_INLINE_FLOATS[code]) for code, bits in _float_bits("b32").items()}
    return floats.get(value, hex(value))
