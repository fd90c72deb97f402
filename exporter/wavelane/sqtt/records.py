"""The numbers that decoded records use. They are those of AMD's decoder."""

from enum import IntEnum


class Category(IntEnum):
    """What the hardware says that an instruction was."""

    NONE = 0
    SMEM = 1
    SALU = 2
    VMEM = 3
    FLAT = 4
    LDS = 5
    VALU = 6
    JUMP = 7
    NEXT = 8
    """A branch that was not taken."""
    IMMED = 9
    """Needs no execution unit: waits, `s_nop` and the like."""
    CONTEXT = 10
    """Time in a trap handler, or switched out."""
    MESSAGE = 11
    BVH = 12
    UNTYPED = 14
    """gfx9: issued, but the token that says what it was never came."""


class State(IntEnum):
    EMPTY = 0
    IDLE = 1
    EXEC = 2
    WAIT = 3
    STALL = 4


class Event(IntEnum):
    CS_PARTIAL_FLUSH = 1
    BOTTOM_OF_PIPE_TS = 2
    SAVE_CONTEXT = 3
    CACHE_FLUSH = 5
    PACKET_LOSS = 6
    CODE_OBJECT_LOAD = 7
    CODE_OBJECT_UNLOAD = 8
    TT_STALL_BEGIN = 9
    TT_STALL_END = 10
    TT_FLUSH = 11
    DIDT_STALL_BEGIN = 12
    DIDT_STALL_END = 13
    GC_RINSE = 16
    SPM_SAMPLE = 17
