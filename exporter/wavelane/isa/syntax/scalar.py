"""Immediate operands of scalar instructions: numbers, waits, delays and hardware registers."""

from wavelane.isa.encoding import Field
from wavelane.isa.syntax.instruction import Instruction, term


def _layout(**ranges: str) -> dict[str, Field]:
    return {name: Field(bits) for name, bits in ranges.items()}


@term
def decimal(inst: Instruction, field: str) -> str:
    return str(inst[field])


@term
def optional_decimal(inst: Instruction, field: str) -> str:
    return str(inst[field] or "")


@term
def hexadecimal(inst: Instruction, field: str) -> str:
    return hex(inst[field])


@term
def signed_hexadecimal(inst: Instruction, field: str) -> str:
    return hex(inst.signed(field))


@term
def number(inst: Instruction, field: str) -> str:
    """Decimal within the range of inline constants."""
    return str(inst[field]) if inst[field] <= 64 else hex(inst[field])


_WAITCNT = {
    9: _layout(vmcnt="15:14,3:0", expcnt="6:4", lgkmcnt="11:8"),
    10: _layout(vmcnt="15:14,3:0", expcnt="6:4", lgkmcnt="13:8"),
    11: _layout(vmcnt="15:10", expcnt="2:0", lgkmcnt="9:4"),
}
_DEPCTR = _layout(
    depctr_hold_cnt="7",
    depctr_sa_sdst="0",
    depctr_va_vdst="15:12",
    depctr_va_sdst="11:9",
    depctr_va_ssrc="8",
    depctr_va_vcc="1",
    depctr_vm_vsrc="4:2",
)


def _counters(immediate: int, counters: dict[str, Field]) -> str:
    """A counter at its maximum is not waited for, and shows only if all are."""
    waited = {name: f for name, f in counters.items() if immediate & f.mask != f.mask}
    return " ".join(f"{name}({f.read(immediate)})" for name, f in (waited or counters).items())


@term
def waitcnt(inst: Instruction) -> str:
    return _counters(inst["simm16"], _WAITCNT[min(inst.dialect.generation, 11)])


@term
def depctr(inst: Instruction, has_hold_count: int) -> str:
    counters = dict(_DEPCTR)
    if not has_hold_count:
        del counters["depctr_hold_cnt"]
    if inst["simm16"] & ~sum(field.mask for field in counters.values()):
        return hex(inst["simm16"])
    return _counters(inst["simm16"], counters)


_DELAY = _layout(instid0="3:0", instskip="6:4", instid1="10:7")


@term
def delay(inst: Instruction) -> str:
    parts = []
    for name, field in _DELAY.items():
        if code := field.read(inst["simm16"]):
            parts.append(f"{name}({inst.name_of(name.rstrip('01'), code) or code})")
    return " | ".join(parts) or "0"


_HWREG = _layout(id="5:0", offset="10:6", last_bit="15:11")


@term
def hwreg(inst: Instruction) -> str:
    register, offset, last_bit = (field.read(inst["simm16"]) for field in _HWREG.values())
    name = inst.name_of("hwreg", register) or register
    whole = (offset, last_bit) == (0, 31)
    return f"hwreg({name})" if whole else f"hwreg({name}, {offset}, {last_bit + 1})"


_MESSAGE = _layout(id="3:0", operation="6:4", stream="9:8")


@term
def message(inst: Instruction, field: str) -> str:
    code = inst[field]
    parts = _MESSAGE.values() if inst.dialect.generation < 11 else [Field("7:0")]
    used = sum(part.mask for part in parts)
    if name := inst.name_of("message", code & used):
        return name
    if code & ~used:
        return str(code)
    numbers = [*(part.read(code) for part in parts), 0, 0][:3]
    return f"sendmsg({', '.join(map(str, numbers))})"


@term
def gpr_index_mode(inst: Instruction, field: str) -> str:
    operands = ("SRC0", "SRC1", "SRC2", "DST")
    if inst[field] >> len(operands):
        return hex(inst[field])
    return (
        f"gpr_idx({','.join(name for bit, name in enumerate(operands) if inst[field] >> bit & 1)})"
    )


_VERSION_FLAGS = {"UC_VERSION_W64_BIT": 13, "UC_VERSION_W32_BIT": 14, "UC_VERSION_MDP_BIT": 15}


@term
def version(inst: Instruction) -> str:
    code = inst["simm16"]
    if code & 0x1F00:  # Bits with no meaning.
        return hex(code)
    text = inst.name_of("version", code & 0xFF) or str(code & 0xFF)
    for name, bit in _VERSION_FLAGS.items():
        if code >> bit & 1:
            text = f"({text})|{name}" if "|" in text else f"{text}|{name}"
    return text
