"""What the analyses know of each place in the code before it runs.

A site is an instruction of the program. Records with no PC have sites too, one per kernel and
category, so that a capture without its code still adds up.
"""

import functools
import threading
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.analysis.att.flow import NO_LOOP, can_leave, find_loops
from wavelane.capture.att.trace import UNKNOWN_KERNEL, Dispatch
from wavelane.isa.semantics import Semantics, describe
from wavelane.isa.semantics.counters import LOCAL, UNORDERED, Queue, Stores
from wavelane.isa.semantics.volume import lane_bytes
from wavelane.isa.semantics.work import Work
from wavelane.model import Coded, Ints, ints
from wavelane.sqtt.records import Category

CATEGORIES = 16
NO_FUNCTION = -1
ARRIVES, IS_RELEASED = 1, 2
LOCAL_QUEUES = sum(1 << queue for queue in LOCAL)

SITE = jit.struct(
    loop=np.int32,
    function=np.int32,
    is_header=np.bool_,
    work=np.int8,
    barrier=np.int8,
    may_meet=np.bool_,
    needs_memory=np.bool_,
    may_end=np.bool_,
    stores=np.int8,
    matrix_cycles=np.int16,
    load_bytes=np.int16,
    joins=np.int16,
    drains=np.int16,
    limits=(np.int8, len(Queue)),
)
"""`loop` is the innermost one. `joins` and `drains` have a bit per `Queue`. `barrier` has the bits
`ARRIVES` and `IS_RELEASED`: gfx12 has an instruction for each. `may_meet` is false in a function
that has no barrier and no way into another function. `needs_memory` is for vector memory
instructions and the waits for them. `stores` is a `Stores`. `load_bytes` are of one lane, from
vector memory."""

LOOP = jit.struct("header depth last function")
"""`header` is a site. The loops inside this one are numbered from it up to `last`."""

_WORK_OF_CATEGORY = {
    Category.VALU: Work.VALU,
    Category.VMEM: Work.MEMORY,
    Category.FLAT: Work.MEMORY,
    Category.BVH: Work.MEMORY,
    Category.LDS: Work.LDS,
    Category.SALU: Work.SCALAR,
    Category.SMEM: Work.SCALAR,
    Category.JUMP: Work.BRANCH,
    Category.NEXT: Work.BRANCH,
    Category.IMMED: Work.WAIT,
}
STORES_OF_CATEGORY = {
    Category.VMEM: Stores.BEGUN,
    Category.FLAT: Stores.BEGUN,
    Category.IMMED: Stores.AWAITED,
}
"""Without the code, any memory instruction may be a store, and any wait may be for it."""


class Sites:
    """The sites of one dispatch. They grow with its program."""

    def __init__(self, dispatch: Dispatch) -> None:
        self.program = dispatch.program
        self.kernels = list(dict.fromkeys([*dispatch.kernels, UNKNOWN_KERNEL]))
        self.first_placed = CATEGORIES * len(self.kernels)
        """The site of the program's instruction 0."""
        self._target = dispatch.target
        self._functions, self._growing = 0, threading.Lock()
        self.loops = jit.structs(0, LOOP)
        self.table = jit.structs(self.first_placed, SITE)
        self.table["loop"], self.table["function"] = NO_LOOP, NO_FUNCTION
        self.table["work"], self.table["may_meet"] = Work.OTHER, True
        for category, work in _WORK_OF_CATEGORY.items():
            self.table["work"][category::CATEGORIES] = work
        for category, effect in STORES_OF_CATEGORY.items():
            self.table["stores"][category::CATEGORIES] = effect
        self.table["needs_memory"], self.table["may_end"] = self.table["work"] == Work.MEMORY, True
        self.grow()

    def __len__(self) -> int:
        return len(self.table)

    def kernel_numbers(self, names: Coded) -> Ints:
        number = {name: row for row, name in enumerate(self.kernels)}
        known = [number.get(name, number[UNKNOWN_KERNEL]) for name in names.texts.tolist()]
        return ints(known)[names.codes]

    def text(self, site: int) -> str:
        if site >= self.first_placed:
            return self.program.texts[site - self.first_placed]
        return Category(site % CATEGORIES).name.lower()

    def semantics(self, site: int) -> Semantics:
        return describe(self.text(site), self.program.generation, self._target)

    def address(self, site: int) -> int:
        return int(self.program.addresses[site - self.first_placed])

    def grow(self) -> None:
        """Take in the functions that the program has loaded since the last call."""
        with self._growing:
            self._add_functions()

    def _add_functions(self) -> None:
        for first, function in self.program.functions[self._functions :]:
            code = [describe(it, self.program.generation, self._target) for it in function.texts]
            sites = (_site(it, self.program.generation, self._target) for it in function.texts)
            added = np.array(list(sites), SITE)
            linked = self.program.instructions[first:]
            edges = [ints(linked[name][: len(added)]) - first for name in ("following", "target")]
            loops, innermost = find_loops(code, *edges)
            added["function"] = self._functions
            added["may_meet"] = added["barrier"].any() or can_leave(code, edges[1])
            added["loop"] = np.where(innermost == NO_LOOP, NO_LOOP, innermost + len(self.loops))
            added["is_header"][[loop.header for loop in loops]] = True
            rows = [
                (len(self) + loop.header, loop.depth, number + loop.inner, self._functions)
                for number, loop in enumerate(loops, len(self.loops))
            ]
            self.loops = jit.joined((self.loops, np.array(rows, LOOP)))
            self.table = jit.joined((self.table, added))
            self._functions += 1

    def fit(self, per_site: NDArray[Any]) -> NDArray[Any]:
        """`per_site`, with zeroed rows for the sites that it lacks."""
        if missing := len(self) - len(per_site):
            zeros = jit.structs(missing, per_site.dtype)
            return jit.joined((per_site, zeros))
        return per_site


_OF_DISPATCH = weakref.WeakKeyDictionary[Dispatch, Sites]()


def sites_of(dispatch: Dispatch) -> Sites:
    """All analyses of a dispatch share them, on any thread."""
    return _OF_DISPATCH.get(dispatch) or _OF_DISPATCH.setdefault(dispatch, Sites(dispatch))


@functools.lru_cache(maxsize=1 << 16)
def _site(text: str, generation: int, target: str | None) -> tuple[Any, ...]:
    it = describe(text, generation, target)
    barrier = (ARRIVES if it.arrives else 0) | (IS_RELEASED if it.is_released else 0)
    drained = [queue for queue, count in it.limits.items() if count == 0 or queue not in UNORDERED]
    joins, drains = (sum(1 << queue for queue in queues) for queues in (it.joins, drained))
    allowed = [min(it.limits.get(queue, 0), 127) for queue in Queue]
    memory = it.work is Work.MEMORY or it.awaits_memory, it.ends_wave, it.stores
    sizes = (
        it.matrix_cycles,
        lane_bytes(text) if it.work is Work.MEMORY and not it.writes_only else 0,
    )
    return 0, 0, False, it.work, barrier, False, *memory, *sizes, joins, drains, allowed
