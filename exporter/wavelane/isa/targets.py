"""GPU names: their ELF machine numbers, and the family whose table decodes each."""

_FAMILIES = {
    "gfx908": {
        "gfx900": 0x2C,
        "gfx902": 0x2D,
        "gfx904": 0x2E,
        "gfx906": 0x2F,
        "gfx908": 0x30,
        "gfx909": 0x31,
        "gfx90c": 0x32,
        "gfx9-generic": 0x51,
    },
    "gfx90a": {"gfx90a": 0x3F},
    "gfx942": {"gfx940": 0x40, "gfx941": 0x4B, "gfx942": 0x4C, "gfx9-4-generic": 0x5F},
    "gfx950": {"gfx950": 0x4F},
    "gfx1011": {"gfx1010": 0x33, "gfx1011": 0x34, "gfx1012": 0x35, "gfx10-1-generic": 0x52},
    "gfx1013": {"gfx1013": 0x42},
    "gfx1030": {
        "gfx1030": 0x36,
        "gfx1031": 0x37,
        "gfx1032": 0x38,
        "gfx1033": 0x39,
        "gfx1034": 0x3E,
        "gfx1035": 0x3D,
        "gfx1036": 0x45,
        "gfx10-3-generic": 0x53,
    },
    "gfx1100": {
        "gfx1100": 0x41,
        "gfx1101": 0x46,
        "gfx1102": 0x47,
        "gfx1103": 0x44,
        "gfx11-generic": 0x54,
    },
    "gfx1150": {"gfx1150": 0x43, "gfx1151": 0x4A, "gfx1152": 0x55, "gfx1153": 0x58},
    "gfx1200": {"gfx1200": 0x48, "gfx1201": 0x4E, "gfx12-generic": 0x59},
    "gfx1250": {"gfx1250": 0x49, "gfx1251": 0x5A},
}

FAMILY_OF = {target: family for family, members in _FAMILIES.items() for target in members}
"""A family is named after the member that its table is generated from."""

_BY_MACHINE = {code: target for members in _FAMILIES.values() for target, code in members.items()}
_EF_AMDGPU_MACH = 0xFF


def target_of(e_flags: int) -> str | None:
    """The GPU that an ELF header's `e_flags` names, or None if it is not one with a table."""
    return _BY_MACHINE.get(e_flags & _EF_AMDGPU_MACH)


def family_of(target: str) -> str | None:
    """Feature suffixes, as in `gfx942:sramecc+:xnack-`, do not change the encoding."""
    return FAMILY_OF.get(target.partition(":")[0])


def supports(target: str) -> bool:
    """Whether `disassemble` has a table for this GPU."""
    return family_of(target) is not None
