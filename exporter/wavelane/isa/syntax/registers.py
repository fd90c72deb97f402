"""Operands that are always registers. `count` is the number of consecutive ones."""

from wavelane.isa.syntax.instruction import Instruction, term

FIRST_VGPR = 256
"""Where vector registers start in a nine-bit source field."""
_FIRST_TTMP = 108
_AFTER_TTMP = 124
_HIGH_HALF = 0x80


def span(file: str, first: int, count: int) -> str:
    return f"{file}{first}" if count == 1 else f"{file}[{first}:{first + count - 1}]"


def scalar_name(inst: Instruction, code: int, count: int) -> str:
    """Scalar operand `code`, which is not a constant."""
    if special := inst.name_of("register" if count == 1 else "register_pair", code):
        return special
    # The hardware ignores the low bits of a tuple's number.
    aligned = code & -(count if count <= 2 else 4)
    if _FIRST_TTMP <= code < _AFTER_TTMP:
        return span("ttmp", aligned - _FIRST_TTMP, count)
    return span("s", aligned, count) if code < _FIRST_TTMP else f"reserved{code}"


@term
def sgpr(inst: Instruction, field: str, count: int) -> str:
    return scalar_name(inst, inst[field], count)


@term
def vgpr(inst: Instruction, field: str, count: int) -> str:
    return span("v", inst[field] % FIRST_VGPR, count)


@term
def agpr(inst: Instruction, field: str, count: int) -> str:
    return span("a", inst[field] % FIRST_VGPR, count)


@term
def avgpr(inst: Instruction, field: str, count: int) -> str:
    """An accumulation register if the field's `_acc` bit is set, and else a vector register."""
    return span("a" if inst[f"{field}_acc"] else "v", inst[field] % FIRST_VGPR, count)


@term
def half(inst: Instruction, field: str) -> str:
    """Half a register. Long encodings pick it with op_sel, short ones with the number's top bit."""
    number = inst[field] % FIRST_VGPR
    if f"{field}_half" in inst:
        return f"v{number}.{'lh'[inst[f'{field}_half']]}"
    return f"v{number % _HIGH_HALF}.{'lh'[number // _HIGH_HALF]}"


@term
def paired_vgpr(inst: Instruction) -> str:
    """The second result of a dual-issue pair, whose parity is not the first one's."""
    return f"v{inst['vdst_pair'] | ~inst['vdst'] & 1}"


@term
def sdwa_mask(inst: Instruction, count: int) -> str:
    """The result of an SDWA comparison."""
    if inst["sdst_given"]:
        return sgpr(inst, "sdst", count)
    return "vcc_lo" if count == 1 else "vcc"


_REGISTERS_BY_FORMAT = {2: 6, 3: 6, 4: 4}  # FP6, BF6 and FP4; the 8-bit formats take 8.


@term
def matrix(inst: Instruction, field: str, format_field: str, scale: int) -> str:
    """An F8F6F4 matrix, whose size follows its element format."""
    return avgpr(inst, field, scale * _REGISTERS_BY_FORMAT.get(inst[format_field], 8))


@term
def attribute(inst: Instruction) -> str:
    return f"attr{inst['attr']}.{'xyzw'[inst['attr_chan']]}"


@term
def parameter(inst: Instruction, field: str) -> str:
    """Which vertex parameter `v_interp_mov` copies."""
    return {0: "p10", 1: "p20", 2: "p0"}.get(inst[field], f"invalid_param_{inst[field]}")
