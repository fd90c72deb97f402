"""Which records an instruction can produce, judged by its mnemonic."""

import functools
from enum import IntEnum, auto

from wavelane.sqtt.records import Category


class Class(IntEnum):
    """The first members are the category that the instruction's record has."""

    SMEM = Category.SMEM
    SALU = Category.SALU
    VMEM = Category.VMEM
    FLAT = Category.FLAT
    LDS = Category.LDS
    VALU = Category.VALU
    IMMED = Category.IMMED
    MESSAGE = Category.MESSAGE
    """Gives a MESSAGE record, or in some modes an IMMED one."""
    BVH = Category.BVH
    BRANCH = 16
    SILENT = auto()
    """Leaves no token."""
    BARRIER = auto()
    """gfx9: a MESSAGE record on arrival and an IMMED record on release."""
    BARRIER_WAIT = auto()
    """gfx12: may or may not leave a token."""
    SCALED = auto()
    """A matrix instruction whose scale load has no token."""
    MOV64 = auto()


MATRIX_PREFIXES = ("v_mfma", "v_smfma", "v_wmma", "v_swmma")

_ANY = (9, 10, 11, 12)
_PREFIXES: list[tuple[Class, tuple[int, ...], str]] = [
    (Class.BRANCH, _ANY, "s_branch s_cbranch"),
    (Class.SCALED, (9,), "v_mfma_scale_"),
    (Class.MOV64, (12,), "v_mov_b64"),
    (Class.BARRIER, (9,), "s_barrier"),
    (Class.BARRIER_WAIT, (12,), "s_barrier_wait"),
    (Class.BVH, (12,), "ds_bvh"),
    (Class.VALU, _ANY, "v_"),
    (Class.SILENT, _ANY, "s_delay s_wait_alu s_wait_dep s_set_vgpr buffer_nop"),
    (Class.SALU, _ANY, "s_setprio_inc"),
    (Class.MESSAGE, _ANY, "s_sendmsg s_endpgm s_barrier s_ttrace"),
    (Class.IMMED, _ANY, "s_wait s_nop s_sleep s_wakeup s_monitor s_trap s_clause s_version"),
    (Class.IMMED, _ANY, "s_setprio s_sethalt s_setkill s_setvskip s_set_inst s_inst_prefetch"),
    (Class.IMMED, _ANY, "s_icache_inv s_incperflevel s_decperflevel"),
    (Class.SMEM, _ANY, "s_load s_store s_buffer s_scratch s_atomic s_atc s_dcache s_prefetch"),
    (Class.SMEM, _ANY, "s_memrealtime s_memtime"),
    (Class.SALU, _ANY, "s_"),
    (Class.FLAT, _ANY, "flat_"),
    (Class.LDS, _ANY, "ds_ lds_"),
    (Class.BVH, _ANY, "image_bvh"),
    (Class.VMEM, _ANY, "global_ scratch_ buffer_ tbuffer_ image_ cluster_ tensor_ dds_"),
]

PLAIN_CATEGORIES = {
    **{kind: (Category(kind),) for kind in Class if kind < Class.BRANCH},
    Class.VMEM: (Category.VMEM, Category.FLAT),
    Class.IMMED: (Category.IMMED, Category.MESSAGE),
    Class.MESSAGE: (Category.IMMED, Category.MESSAGE),
    Class.BRANCH: (Category.JUMP, Category.NEXT),
    Class.BARRIER: (Category.IMMED,),
}
"""The records that fit an instruction with no more ado."""


@functools.cache
def class_of(mnemonic: str, generation: int) -> Class:
    """The first row that fits. Anything else, such as an export, gives no record."""
    for kind, generations, prefixes in _PREFIXES:
        if generation in generations and mnemonic.startswith(tuple(prefixes.split())):
            return kind
    return Class.SILENT
