"""Addresses, data and cache policies of memory instructions, and exports."""

from wavelane.isa.syntax.instruction import Instruction, term
from wavelane.isa.syntax.registers import avgpr, scalar_name, span

_NO_SADDR = 0x7F


def _is_null(inst: Instruction, field: str) -> bool:
    return inst.dialect.generation >= 10 and inst.name_of("register", inst[field]) == "null"


def _smem_offsets(inst: Instruction, offset: int) -> tuple[str | None, int | None]:
    """The register offset and the immediate offset, where the instruction has them."""
    if inst.dialect.generation >= 10:
        immediate = offset if offset or inst.dialect.generation >= 12 else None
        if immediate is not None and _is_null(inst, "soffset"):
            return None, immediate
        return scalar_name(inst, inst["soffset"], 1), immediate
    register = scalar_name(inst, inst["soffset"], 1) if inst["soe"] else None
    if inst["imm"]:
        return register, offset
    return register or scalar_name(inst, offset & 0x7F, 1), None


@term
def smem_offset(inst: Instruction) -> str:
    register, immediate = _smem_offsets(inst, inst.signed("offset"))
    if immediate is None:
        return f"{register}"
    return f"{register} offset:{immediate:#x}" if register else hex(immediate)


def _has_saddr(inst: Instruction) -> bool:
    return inst["saddr"] != _NO_SADDR and not _is_null(inst, "saddr")


@term
def saddr(inst: Instruction, count: int) -> str:
    return scalar_name(inst, inst["saddr"], count) if _has_saddr(inst) else "off"


@term
def optional_saddr(inst: Instruction) -> str:
    return scalar_name(inst, inst["saddr"], 2) if _has_saddr(inst) else ""


@term
def global_address(inst: Instruction) -> str:
    """A whole address, or a 32-bit offset from the scalar base."""
    return span("v", inst["vaddr"], 1 if _has_saddr(inst) else 2)


@term
def scratch_address(inst: Instruction) -> str:
    if "sve" in inst:
        enabled = bool(inst["sve"])
    elif inst.dialect.generation == 10:  # There, only null asks for the vector address.
        enabled = _is_null(inst, "saddr")
    else:
        enabled = not _has_saddr(inst)
    return f"v{inst['vaddr']}" if enabled else "off"


@term
def returned(inst: Instruction, count: int) -> str:
    """The old value that an atomic gives back, if asked to."""
    return avgpr(inst, "vdst", count) if inst["returns"] else ""


@term
def loaded(inst: Instruction, field: str, count: int) -> str:
    """The destination of a load, unless the data goes straight to LDS."""
    return "" if inst["lds"] else buffer_data(inst, field, count)


@term
def buffer_data(inst: Instruction, field: str, count: int) -> str:
    """With `tfe`, one more register receives the fault status."""
    return avgpr(inst, field, count + inst["tfe"])


@term
def buffer_address(inst: Instruction) -> str:
    count = inst["idxen"] + inst["offen"]
    return span("v", inst["vaddr"], count) if count else "off"


@term
def optional_group(inst: Instruction, field: str) -> str:
    """A group of a tensor descriptor that only tensors of over two dimensions have."""
    both_null = _is_null(inst, "sgroup2") and _is_null(inst, "sgroup3")
    return "" if both_null else scalar_name(inst, inst[field], 4)


_SCOPES = ("", "scope:SCOPE_SE", "scope:SCOPE_DEV", "scope:SCOPE_SYS")
_SYSTEM_SCOPE = 3
_DEVICE_SCOPE = 2
_HINTS = {
    "load": {1: "NT", 2: "HT", 3: "LU", 4: "NT_RT", 5: "RT_NT", 6: "NT_HT"},
    "store": {1: "NT", 2: "HT", 3: "WB", 4: "NT_RT", 5: "RT_NT", 6: "NT_HT", 7: "NT_WB"},
    "atomic": {1: "RETURN", 2: "NT", 3: "NT_RETURN"},
}
_CASCADING_HINTS = {4: "CASCADE_RT", 5: "CASCADE_RT", 6: "CASCADE_NT", 7: "CASCADE_NT"}


@term
def temporal_hint(inst: Instruction, access: str) -> str:
    hint, names = inst["th"], _HINTS[access]
    if access == "atomic":
        if inst["scope"] >= _DEVICE_SCOPE:
            names = names | _CASCADING_HINTS
    elif inst["scope"] == _SYSTEM_SCOPE:
        names = names | {3: "BYPASS"}
    if hint in names:
        return f"th:TH_{access.upper()}_{names[hint]}"
    prefix = "TH_ATOMIC_" if access == "atomic" else ""
    return f"th:{prefix}{hint:#x}" if hint else ""


@term
def scope(inst: Instruction) -> str:
    return _SCOPES[inst["scope"]]


def _bitmask_swizzle(keep: int, set_: int, flip: int) -> str:
    """Lane `i` reads lane `(i & keep | set_) ^ flip`, within 32 lanes."""
    if keep == 31 and not set_ and flip:
        if flip.bit_count() == 1:
            return f"SWAP,{flip}"
        if (flip + 1).bit_count() == 1:
            return f"REVERSE,{flip + 1}"
    group = 32 - keep
    if group > 1 and group.bit_count() == 1 and set_ < group and not flip:
        return f"BROADCAST,{group},{set_}"
    from_zero, from_one = set_ ^ flip, (keep | set_) ^ flip
    letters = (
        "0pi1"[(from_zero >> bit & 1) * 2 + (from_one >> bit & 1)] for bit in range(4, -1, -1)
    )
    return f'BITMASK_PERM,"{"".join(letters)}"'


_FFT_MODE, _ROTATE_MODE, _QUAD_MODE = 0xE000, 0xC000, 0x8000


@term
def swizzle(inst: Instruction) -> str:
    code = inst["offset"]
    if code >= _FFT_MODE:
        mode = f"FFT,{code & 31}"
    elif code >= _ROTATE_MODE:
        mode = f"ROTATE,{code >> 10 & 1},{code >> 5 & 31}"
    elif code > _QUAD_MODE + 0xFF:
        return f"offset:{code}"
    elif code >= _QUAD_MODE:
        mode = f"QUAD_PERM,{','.join(str(code >> 2 * lane & 3) for lane in range(4))}"
    else:
        mode = _bitmask_swizzle(code & 31, code >> 5 & 31, code >> 10)
    return f"offset:swizzle({mode})" if code else ""


@term
def export(inst: Instruction) -> str:
    """The target and the four channels. Compressed, a register holds two channels."""
    registers = [inst[f"vsrc{channel >> inst['compr']}"] for channel in range(4)]
    channels = (f"v{r}" if inst["enable"] >> bit & 1 else "off" for bit, r in enumerate(registers))
    target = inst.name_of("target", inst["target"]) or f"invalid_target_{inst['target']}"
    return f"{target} {', '.join(channels)}"
