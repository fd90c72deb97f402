"""Modifiers that are plain fields, and those of the vector ALU."""

from wavelane.isa.syntax.instruction import Instruction, term


@term
def flag(inst: Instruction, field: str) -> str:
    return field if inst[field] else ""


@term
def value(inst: Instruction, field: str) -> str:
    return f"{field}:{inst[field]}" if inst[field] else ""


@term
def value_always(inst: Instruction, field: str) -> str:
    return f"{field}:{inst[field]}"


@term
def signed_value(inst: Instruction, field: str) -> str:
    return f"{field}:{inst.signed(field)}" if inst[field] else ""


@term
def hex_value(inst: Instruction, field: str) -> str:
    return f"{field}:{inst[field]:#x}" if inst[field] else ""


@term
def hex_always(inst: Instruction, field: str) -> str:
    return f"{field}:{inst[field]:#x}"


@term
def subfield(inst: Instruction, field: str, *bits: int) -> str:
    """A number made of some bits of the field, lowest first."""
    number = sum((inst[field] >> bit & 1) << place for place, bit in enumerate(bits))
    return f"{field}:{number}" if number else ""


@term
def named(inst: Instruction, field: str) -> str:
    """A value that the table spells out in full."""
    return inst.name_of(field, inst[field]) or ""


def _bit_list(name: str, bits: list[int], usual: int) -> str:
    return "" if set(bits) == {usual} else f"{name}:[{','.join(map(str, bits))}]"


def _picked(inst: Instruction, field: str, picks: tuple[int | str, ...]) -> list[int]:
    return [inst[field] >> pick & 1 if isinstance(pick, int) else 0 for pick in picks]


@term
def bits(inst: Instruction, field: str, *picks: int | str) -> str:
    """One bit of the field for each operand; `_` stands for an operand that has none."""
    return _bit_list(field, _picked(inst, field, picks), 0)


@term
def bits_unless_set(inst: Instruction, field: str, *picks: int | str) -> str:
    """As `bits`, for the high halves of packed operands, where 1 is the usual choice."""
    return _bit_list(field, _picked(inst, field, picks), 1)


@term
def matrix_neg(inst: Instruction) -> str:
    """Double-precision MFMA negates its inputs with the bits that elsewhere permute lanes."""
    return _bit_list("neg", _picked(inst, "blgp", (0, 1, 2)), 0)


@term
def omod(inst: Instruction) -> str:
    return ("", "mul:2", "mul:4", "div:2")[inst["omod"]]


@term
def bitop3(inst: Instruction) -> str:
    truth_table = inst["bitop3"]
    if not truth_table:
        return ""
    return f"bitop3:{truth_table}" if truth_table <= 10 else f"bitop3:{truth_table:#x}"


_SDWA_PARTS = ("BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD", "7")


@term
def sdwa_select(inst: Instruction, field: str) -> str:
    return f"{field}:{_SDWA_PARTS[inst[field]]}"


@term
def sdwa_unused(inst: Instruction) -> str:
    return f"dst_unused:UNUSED_{('PAD', 'SEXT', 'PRESERVE', 'PAD')[inst['dst_unused']]}"


@term
def dpp16(inst: Instruction) -> str:
    control = inst["dpp_ctrl"]
    if control <= 0xFF:
        return f"quad_perm:[{','.join(str(control >> 2 * lane & 3) for lane in range(4))}]"
    return inst.name_of("dpp_ctrl", control) or f"dpp_ctrl:{control:#x}"


@term
def dpp8(inst: Instruction) -> str:
    return f"dpp8:[{','.join(str(inst['dpp8'] >> 3 * lane & 7) for lane in range(8))}]"
