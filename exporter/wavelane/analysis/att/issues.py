"""Put the instructions of all waves in time order, and lay them out on their SIMD's pipes.

Waves arrive in pieces, so an instruction is held until every other wave has been heard up to it.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.analysis.att.sites import SITE, Sites
from wavelane.analysis.att.stretches import (
    LANES,
    NO_STAY,
    SIMDS,
    SLOTS,
    STRETCH,
    Stretches,
    awaited,
    site_of,
)
from wavelane.capture.att.trace import Engine
from wavelane.diagnostics import Problem
from wavelane.intrinsics import copy_record, prefetch_after, unsigned
from wavelane.isa.semantics.work import PIPES, Work
from wavelane.model import IntGrid, Ints, ints
from wavelane.sqtt.lanes import RECORD

MAX_HELD = 1 << 20
OUT_OF_WINDOW = Problem(
    "waves_far_apart",
    "Some waves ran over a million instructions ahead of another, so pipe use and hidden latency "
    "are inexact for the slow one.",
    loses_data=False,
)

BEGINS, ENDS = -1, -2
ISSUE = jit.struct(
    "time",
    **dict.fromkeys(["cycles", "stall", "site", "queued", "busy"], np.int32),
    **dict.fromkeys(["simd", "slot", "work"], np.uint8),
)
"""An instruction that issues at `time` and holds its wave for `cycles`. After it has `queued`, the
pipe of its `work` is `busy`. In place of a site, `BEGINS` and `ENDS` mark the wave's lifetime."""
_NEVER = 2**62
_MOST_CYCLES = 2**31 - 1


class Issues:
    """Follows the waves of one engine."""

    def __init__(self, sites: Sites, engine: Engine) -> None:
        self._sites, self._engine = sites, engine
        self._heard_until = np.where(awaited(engine), engine.survey.stays["begin"], _NEVER)
        self._held, self._forced_until = jit.structs(0, ISSUE), 0
        self._room = jit.RowPool(ISSUE)
        self._clocks, self._free_at = np.zeros(LANES, np.int64), np.zeros((SIMDS, PIPES), np.int64)

    def add(self, stretches: Stretches) -> NDArray[Any]:
        """The issues that nothing can precede any more."""
        rows, held = stretches.rows, len(self._held)
        issues = self._room(held + len(stretches.records) + 2 * len(rows))
        jit.as_bytes(issues)[:held] = jit.as_bytes(self._held)
        ends = np.full(len(rows) + 1, held)
        earliest = _list(*stretches, self._sites.table, self._clocks, issues, ends)
        if earliest < self._forced_until:
            self._engine.diagnostics.add(OUT_OF_WINDOW, self._engine.name)
        rows = rows[rows["stay"] != NO_STAY]
        self._heard_until[rows["stay"]] = np.where(rows["is_last"], _NEVER, rows["next_time"])
        return self._due(issues[: ends[-1]], ends, int(self._heard_until.min(initial=_NEVER)))

    def finish(self) -> NDArray[Any]:
        return self._due(self._held, ints([]), _NEVER)

    def _due(self, issues: NDArray[Any], ends: Ints, heard_until: int) -> NDArray[Any]:
        """Merge `issues`, which rise from each of `ends` to the next, and hold the late ones."""
        time, ends = issues["time"], ends[(ends > 0) & (ends < len(issues))]
        runs = np.unique([0, *ends[time[ends] < time[ends - 1]], len(issues)])
        tree = np.full(2 << max(len(runs) - 2, 0).bit_length(), _NEVER)
        merged, forced = self._room(len(issues)), len(issues) - MAX_HELD
        limits = heard_until, forced, self._free_at
        due = _merge(issues, runs[:-1].copy(), runs[1:], tree, *limits, merged)
        if due and merged["time"][due - 1] >= heard_until:
            self._forced_until = int(merged["time"][due - 1])
        self._held = merged[due:]
        return merged[:due]


@jit.inline
def _add(issues: NDArray[Any], count: int, time: int, site: int, simd: int, slot: int) -> int:
    issue = issues[unsigned(count)]
    issue.time, issue.site, issue.simd, issue.slot = time, site, simd, slot
    issue.cycles = issue.stall = issue.queued = issue.busy = 0
    return count + 1


@jit.kernel
def _list(
    stretches: Annotated[jit.Structs, STRETCH],
    records: Annotated[jit.Structs, RECORD],
    sites: Annotated[jit.Structs, SITE],
    clocks: Ints,
    issues: Annotated[jit.Structs, ISSUE],
    ends: Ints,
) -> int:
    """Append issues from row `ends[0]` on, and note where those of each stretch end.

    A lane's times never fall. Return the earliest of all.
    """
    count, earliest = ends[0], _NEVER
    for row in range(len(stretches)):
        stretch, first, ends[row + 1] = stretches[row], count, count
        if stretch.is_first and stretch.is_last and stretch.first == stretch.stop:
            continue  # Its SIMD was not traced.
        clock, (simd, slot) = clocks[stretch.lane], divmod(stretch.lane, SLOTS)
        if stretch.is_first:
            clock = max(stretch.begin, clock)
            count = _add(issues, count, clock, BEGINS, simd, slot)
        for index in range(stretch.first, stretch.stop):
            record, issue = records[unsigned(index)], issues[unsigned(count)]
            prefetch_after(record)
            at, clock = site_of(stretch, record), max(record.time + record.stall, clock)
            cycles, site = min(max(record.duration - record.stall, 0), _MOST_CYCLES), sites[at]
            count = _add(issues, count, clock, at, simd, slot)
            issue.stall, issue.cycles, issue.work = (
                min(record.stall, _MOST_CYCLES),
                cycles,
                site.work,
            )
            if site.work < PIPES:
                issue.busy = site.matrix_cycles if site.matrix_cycles else cycles
        if stretch.is_last:
            clock = max(stretch.end, clock)
            count = _add(issues, count, clock, ENDS, simd, slot)
        clocks[stretch.lane], ends[row + 1] = clock, count
        if count > first:
            earliest = min(earliest, issues[first].time)
    return earliest


@jit.inline
def _occupy(issue: jit.Struct, free_at: IntGrid) -> None:
    """Matrix instructions queue up. In the other pipes, uses that overlap run side by side: gfx950
    issues VALU instructions of two waves at once, and end to end those would outlast the kernel."""
    queued = min(max(free_at[issue.simd, issue.work] - issue.time, 0), _MOST_CYCLES)
    busy = issue.busy if issue.work == Work.MATRIX else max(issue.busy - queued, 0)
    issue.queued, issue.busy = queued, busy
    free_at[issue.simd, issue.work] = issue.time + queued + busy


@jit.inline
def _compete(tree: Ints, issues: NDArray[Any], heads: Ints, ends: Ints, run: int) -> int:
    """Enter a run's next issue, and return the winner. A key is a time above a run's number."""
    leaves = len(tree) >> 1
    key = issues[unsigned(heads[run])].time * leaves + run if heads[run] < ends[run] else _NEVER
    node = unsigned(leaves + run)
    while node > 1:
        tree[node] = key
        key, node = min(key, tree[node ^ 1]), node >> 1
    return int(key)


@jit.kernel
def _merge(
    issues: Annotated[jit.Structs, ISSUE],
    heads: Ints,
    ends: Ints,
    tree: Ints,
    heard_until: int,
    forced: int,
    free_at: IntGrid,
    out: Annotated[jit.Structs, ISSUE],
) -> int:
    """Merge sorted runs, stably, through a tournament `tree`. The issues before `heard_until`, and
    at least the first `forced`, take their pipes. Return their number."""
    winner = due = 0
    for run in range(len(heads)):
        winner = _compete(tree, issues, heads, ends, run)
    for row in range(len(out)):
        run = unsigned(winner & (len(tree) >> 1) - 1)
        source, issue = issues[unsigned(heads[run])], out[row]
        prefetch_after(source)
        heads[run] += 1
        winner = _compete(tree, issues, heads, ends, run)
        copy_record(source, issue)
        if source.time < heard_until or row < forced:
            due += 1
            if source.busy:
                _occupy(issue, free_at)
    return due
