"""What the op of an INST token means, per generation."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.sqtt.header import Header
from wavelane.sqtt.layouts import GFX9, GFX10, GFX11, GFX12, MI400
from wavelane.sqtt.records import Category

OP = jit.struct(action=np.int32, category=np.int32, cycles=np.int32, original=np.int32)
"""On gfx9 `cycles` is the pipeline's bias, and a replay names its `original` op."""
_OPS = 512


class Action(IntEnum):
    NOTHING = 0
    EXECUTE = 1
    SET_PC = 2
    """Executes, and a NEW_PC token follows."""
    TRAP = 3
    TRAP_RETURN = 4
    BARRIER_WAIT = 5
    OTHER_SIMD = 6
    """An instruction of the neighbouring SIMD, which shares the memory pipe."""
    REPLAY = 7
    SCALE_LOAD = 8
    """The first half of a scaled matrix instruction."""


class _Op(NamedTuple):
    action: Action
    category: Category = Category.NONE
    cycles: int = 0
    original: int = 0


_Ops = dict[int, _Op]
_NOTHING = _Op(Action.NOTHING)
SMEM, SALU, VMEM, FLAT, LDS, VALU = map(Category, range(Category.SMEM, Category.VALU + 1))


def _run(first: int, category: Category, *cycles: int, action: Action = Action.EXECUTE) -> _Ops:
    """Consecutive ops of one category."""
    return {op: _Op(action, category, count) for op, count in enumerate(cycles, first)}


def _other(first: int, category: Category, *cycles: int) -> _Ops:
    return _run(first, category, *cycles, action=Action.OTHER_SIMD)


def _gfx9(_: Header) -> _Ops:
    units = {
        (SMEM, 5): (0, 16),
        (SALU, 5): (1, 17),
        (VMEM, 0): (2, 3),
        (FLAT, 0): (14, 4),
        (VALU, 2): (5, 18, 28),
        (LDS, 1): (6,),
        (Category.JUMP, 1): (12,),
        (Category.NEXT, 1): (13,),
        (Category.MESSAGE, 1): (15,),
    }
    replayed = (0, 16, 2, 3, 4, 14)
    return {
        **{op: _Op(Action.EXECUTE, *unit) for unit, ops in units.items() for op in ops},
        **{op: _Op(Action.REPLAY, original=of) for op, of in enumerate(replayed, 19)},
        7: _Op(Action.SET_PC, SALU),
        29: _Op(Action.TRAP, Category.CONTEXT),
    }


def _gfx10(header: Header) -> _Ops:
    double = header.double_precision_cycles
    return {
        **_run(0, SALU, 1),
        **_run(1, SMEM, 1, 1),
        **_run(3, Category.JUMP, 1),
        **_run(4, Category.NEXT, 1),
        5: _Op(Action.SET_PC, SALU, 1),
        6: _Op(Action.TRAP, Category.CONTEXT, 1),
        **_run(7, SALU, 1),  # not executed
        **_run(8, Category.CONTEXT, 1),  # fatal halt
        **_run(9, Category.MESSAGE, 1),
        **_run(10, VALU, 1, 4, *(double * n for n in (1, 2, 4, 16, 1, 1)), 1),
        19: _Op(Action.BARRIER_WAIT),
        **_run(30, FLAT, *range(1, 6)),
        **_run(35, VMEM, 1, *range(1, 6)),  # global and scratch
        **_run(41, LDS, 1, *range(1, 6)),
        **_run(47, VMEM, 1, 2, *range(1, 7)),  # buffer
        **_run(55, VMEM, *range(1, 13)),  # image sample
        **_run(68, VMEM, *range(1, 5), *range(2, 9)),  # image read, write
        **_run(103, Category.BVH, 8, 9, 11, 12),
        **_run(110, LDS, 1, 1),  # direct and parameter loads
        **_run(112, SALU, 1, 1),  # subvector loop
        117: _Op(Action.TRAP_RETURN),
    }


def _gfx11(header: Header) -> _Ops:
    double = header.double_precision_cycles
    return {
        **_gfx10(header),
        **_run(10, VALU, double, 4, 1, 2, 4, double, 1, 1),
        **_run(28, FLAT, *range(2, 7)),
        **_run(33, VMEM, 1, 2, 1, *range(2, 7)),  # global and scratch
        **_other(80, LDS, *range(1, 6)),
        **_other(85, FLAT, *range(2, 7)),
        **_other(90, VMEM, *range(1, 13)),
        **_run(114, SALU, 1),  # writes EXEC
        **_run(115, VALU, 1, 2),  # writes EXEC
        **_run(118, LDS, 6),  # ray stack
        **_other(119, LDS, 6),
    }


def _gfx12(header: Header) -> _Ops:
    double = header.double_precision_cycles
    return {
        **_gfx11(header),
        **dict.fromkeys([16, 17, *range(90, 102), 112, 113], _NOTHING),
        **_run(10, VALU, 1, 4, 1, 2, 4, 16),
        **_run(118, Category.BVH, 6),
        **_other(120, LDS, 10),
        **_run(121, Category.BVH, 10),
        **_run(122, Category.MESSAGE, 1),  # barrier signal
        **_run(135, SALU, 1, 1, 1),  # VGPR allocation, lock, unlock
        **_run(138, Category.MESSAGE, 1),  # barrier join
        **_run(140, VALU, 8, 16, 32, 64),  # matrix
        **_run(146, VALU, double, double * header.double_precision_derating),
        **_run(150, SMEM, 1, 1),  # prefetch
        **_run(152, SALU, 3),  # float
        **_run(153, VALU, 1),  # transcendental into a scalar
        **_run(155, SALU, 2, 5),
        **_other(188, VMEM, *range(1, 35)),
        **_run(222, VMEM, *range(1, 35)),  # block store
    }


def _mi400(header: Header) -> _Ops:
    return {
        **_gfx12(header),
        **dict.fromkeys([118, 121, *range(140, 148)], _NOTHING),
        **_run(11, VALU, 2 if header.fast_transcendentals else 4),
        **_run(16, VALU, 32, 8),
        **_run(26, FLAT, 1, 2),
        79: _Op(Action.REPLAY),
        **_run(157, VMEM, 1, 1, 1, 2, 2, 3, 5),  # multicast; asynchronous load, store
        **_run(169, VALU, 1),  # not executed
        **_run(170, VMEM, 1, 1),  # prefetch, tensor move
        **_run(173, LDS, 1),  # barrier arrival
        **_run(174, Category.MESSAGE, 1),  # cluster barrier signal
        **_run(175, VALU, 16, 32, 16, 8, 16, 1, 4, 2),
        183: _Op(Action.SCALE_LOAD),
        **_run(184, VALU, 4),
        **_run(187, VALU, 32),
        **_run(222, VMEM, *range(1, 291)),  # block store
    }


_DECLARATIONS = {GFX9: _gfx9, GFX10: _gfx10, GFX11: _gfx11, GFX12: _gfx12, MI400: _mi400}


def op_table(header: Header) -> NDArray[Any]:
    """`OP` by op."""
    ops = _DECLARATIONS[header.layout](header)
    table = jit.structs(_OPS, OP)
    table[list(ops)] = [tuple(op) for op in ops.values()]
    return table
