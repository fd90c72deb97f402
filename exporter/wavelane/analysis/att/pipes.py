"""Sweep each SIMD's time: what hides an instruction's cycles, and what they cost the SIMD.

An instruction owns its wave from the end of the one before until its own end. The waves of a SIMD
wait at the same time, so their cycles cannot be summed into a share of anything. Each cycle of the
SIMD is therefore split evenly among its waves, and those parts do add up.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.analysis.att.issues import BEGINS, ENDS, ISSUE
from wavelane.analysis.att.sites import Sites
from wavelane.analysis.att.stretches import SIMDS, SLOTS
from wavelane.intrinsics import prefetch_after, trailing_zeros, unsigned
from wavelane.isa.semantics.work import PIPES, Work

_SHARES = ("time", "bubble", "lost_launch", "lost_idle", "lost_stall")
USE = jit.struct("cycles hidden busy", **dict.fromkeys(_SHARES, np.float64))
"""Per site. `cycles` of its waves, of which `hidden` lay behind other work; `busy` of its pipe.
The rest are parts of SIMD cycles: all its `time`, that with the matrix pipe idle, and that with
every pipe idle, which is `lost` before the wave's first instruction, between two, or in one."""

# The sets of pipes whose busy cycles are counted: each tier alone, then from the top tier down.
_MATRIX, _VALU, _MEMORY, _SCALAR, _DOWN_TO_VALU, _DOWN_TO_MEMORY, _ANY, _NONE = range(8)
# By `Work`: the pipes of its own tier, and those of all higher ones.
_OWN = np.array([_MATRIX, _VALU, _MEMORY, _MEMORY, _SCALAR, *[_NONE] * (len(Work) - PIPES)])
_HIGHER = np.array(
    [_NONE, _MATRIX, _DOWN_TO_VALU, _DOWN_TO_VALU, _DOWN_TO_MEMORY, *[_ANY] * (len(Work) - PIPES)]
)

_METER = jit.struct(
    "now", busy=(np.int64, _NONE + 1), time=np.float64, bubble=np.float64, lost=np.float64
)
"""Running totals of a SIMD. The difference of two readings is what lay between them."""
_LANE = jit.struct("site work end hidden is_first", since=_METER)
_SIMD = jit.struct(
    "waves issuing", part=np.float64, meter=_METER, free_at=(np.int64, PIPES), slots=(_LANE, SLOTS)
)
"""`issuing` has a bit for each slot whose instruction has yet to end. `part` is 1 / `waves`."""


class Pipes:
    """Takes the issues of one engine."""

    def __init__(self, sites: Sites) -> None:
        self._sites = sites
        self.per_site = jit.structs(0, USE)
        self._simds = jit.structs(SIMDS, _SIMD)

    def add(self, issues: NDArray[Any]) -> None:
        self.per_site = self._sites.fit(self.per_site)
        _sweep(issues, self._simds, self.per_site)


@jit.inline
def _advance(simd: jit.Struct, time: int) -> None:
    meter, free_at = simd.meter, simd.free_at
    now, cycles = meter.now, time - meter.now
    if cycles <= 0:
        return
    matrix = min(max(free_at[Work.MATRIX.value] - now, 0), cycles)
    valu = min(max(free_at[Work.VALU.value] - now, 0), cycles)
    memory = min(max(max(free_at[Work.MEMORY.value], free_at[Work.LDS.value]) - now, 0), cycles)
    scalar = min(max(free_at[Work.SCALAR.value] - now, 0), cycles)
    vector = max(matrix, valu)
    busy = max(vector, memory, scalar)
    meter.now = time
    meter.busy[_MATRIX] += matrix
    meter.busy[_VALU] += valu
    meter.busy[_MEMORY] += memory
    meter.busy[_SCALAR] += scalar
    meter.busy[_DOWN_TO_VALU] += vector
    meter.busy[_DOWN_TO_MEMORY] += max(vector, memory)
    meter.busy[_ANY] += busy
    meter.time += cycles * simd.part
    meter.bubble += (cycles - matrix) * simd.part
    meter.lost += (cycles - busy) * simd.part


@jit.inline
def _covered(simd: jit.Struct, lane: jit.Struct, pipes: int) -> int:
    return int(simd.meter.busy[unsigned(pipes)] - lane.since.busy[unsigned(pipes)])


@jit.inline
def _issue(simd: jit.Struct, lane: jit.Struct, issue: jit.Struct, use: jit.Struct) -> None:
    """Account for the idle and stall cycles before an instruction."""
    waited, work = simd.meter.now - lane.since.now, issue.work
    lane.hidden = _covered(simd, lane, _OWN[work])
    if work == Work.MATRIX:  # Only a higher tier can hide the issue itself, and this is the top.
        lane.hidden = max(lane.hidden, _covered(simd, lane, _VALU))
    if simd.meter.lost != lane.since.lost:
        idle = (simd.meter.lost - lane.since.lost) * (1 - min(issue.stall, waited) / waited)
        lane.since.lost += idle
        if lane.is_first:
            use.lost_launch += idle
        else:
            use.lost_idle += idle
    lane.site, lane.work = issue.site, work
    lane.end, lane.is_first = simd.meter.now + issue.cycles, False
    if issue.busy:
        simd.free_at[work] = issue.time + issue.queued + issue.busy
        use.busy += issue.busy


@jit.inline
def _end(simd: jit.Struct, lane: jit.Struct, use: jit.Struct) -> None:
    """Give an instruction's site all the rest since the one before it ended."""
    meter, since = simd.meter, lane.since
    behind_higher = _covered(simd, lane, _HIGHER[unsigned(lane.work)])
    use.hidden += max(lane.hidden, behind_higher)
    use.cycles += meter.now - since.now
    use.time += meter.time - since.time
    use.bubble += meter.bubble - since.bubble
    use.lost_stall += meter.lost - since.lost
    lane.hidden = 0
    # Word by word, since a wider load would have to wait for the stores just before it.
    since.now, since.time, since.bubble, since.lost = (
        meter.now,
        meter.time,
        meter.bubble,
        meter.lost,
    )
    for pipes in range(_NONE):
        since.busy[pipes] = meter.busy[pipes]


@jit.kernel
def _sweep(
    issues: Annotated[jit.Structs, ISSUE],
    simds: Annotated[jit.Structs, _SIMD],
    uses: Annotated[jit.Structs, USE],
) -> None:
    for index in range(len(issues)):
        issue = issues[index]
        prefetch_after(issue)
        simd, bit = simds[issue.simd], 1 << int(issue.slot)
        slots = simd.slots
        lane = slots[issue.slot]
        lane.end = issue.time if issue.site == ENDS else min(lane.end, issue.time)
        if issue.site == ENDS and not lane.is_first:
            simd.issuing |= bit  # The rest of a wave's life belongs to its last instruction.

        while simd.issuing:
            earliest, others = trailing_zeros(simd.issuing), simd.issuing & simd.issuing - 1
            while others:
                slot, others = trailing_zeros(others), others & others - 1
                if slots[slot].end < slots[earliest].end:
                    earliest = slot
            ending = slots[earliest]
            if ending.end > issue.time:
                break
            _advance(simd, ending.end)
            _end(simd, ending, uses[unsigned(ending.site)])
            simd.issuing ^= 1 << earliest

        _advance(simd, issue.time)
        if issue.site >= 0:
            _issue(simd, lane, issue, uses[unsigned(issue.site)])
            simd.issuing |= bit
            continue
        simd.waves += 1 if issue.site == BEGINS else -1
        simd.part = 1 / simd.waves if simd.waves else 0.0
        if issue.site == BEGINS:
            lane.since, lane.is_first = simd.meter, True
