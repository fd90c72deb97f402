"""Put the instructions of all waves in time order, and lay them out on their SIMD's pipes.

Waves arrive in pieces, so an instruction is held until every other wave has been heard up to it.
"""

import bisect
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
from wavelane.model import IntGrid, Ints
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
        self._room, self._keys = jit.RowPool(ISSUE), jit.RowPool(np.dtype(np.int64))
        self._clocks, self._free_at = np.zeros(LANES, np.int64), np.zeros((SIMDS, PIPES), np.int64)

    def add(self, stretches: Stretches) -> NDArray[Any]:
        """The issues that nothing can precede any more."""
        rows, held = stretches.rows, len(self._held)
        issues = self._room(held + len(stretches.records) + 2 * len(rows))
        jit.as_bytes(issues)[:held] = jit.as_bytes(self._held)
        added, earliest = _list(*stretches, self._sites.table, self._clocks, issues[held:])
        if earliest < self._forced_until:
            self._engine.diagnostics.add(OUT_OF_WINDOW, self._engine.name)

        issues = self._sorted(issues[: held + added])
        rows = rows[rows["stay"] != NO_STAY]
        self._heard_until[rows["stay"]] = np.where(rows["is_last"], _NEVER, rows["next_time"])
        due = bisect.bisect_left(issues["time"], self._heard_until.min(initial=_NEVER))
        if len(issues) - due > MAX_HELD:
            due = len(issues) - MAX_HELD
            self._forced_until = int(issues["time"][due - 1])
        self._held = issues[due:]
        _occupy(issues[:due], self._free_at)
        return issues[:due]

    def finish(self) -> NDArray[Any]:
        _occupy(self._held, self._free_at)
        return self._held

    def _sorted(self, issues: NDArray[Any]) -> NDArray[Any]:
        """By time, and stably. NumPy sorts plain integers many times faster than it finds an
        order, so each time takes its row along in its low bits."""
        keys, row_bits = self._keys(len(issues)), len(issues).bit_length()
        if _make_keys(issues, row_bits, keys):
            keys.sort()
        else:
            keys[:] = np.argsort(issues["time"], kind="stable")
        _take(issues, keys, row_bits, in_order := self._room(len(issues)))
        return in_order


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
) -> tuple[int, int]:
    """Return their number and the earliest time. A lane's times never fall."""
    count, earliest = 0, _NEVER
    for row in range(len(stretches)):
        stretch, first = stretches[row], count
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
        clocks[stretch.lane] = clock
        if count > first:
            earliest = min(earliest, issues[first].time)
    return count, earliest


@jit.kernel
def _make_keys(issues: Annotated[jit.Structs, ISSUE], row_bits: int, keys: Ints) -> bool:
    """False if the times lie too far apart for a key."""
    distances = 0
    for row in range(len(issues)):
        elapsed = issues[row].time - issues[0].time
        keys[row], distances = elapsed << row_bits | row, distances | abs(elapsed)
    return distances >> (62 - row_bits) == 0


@jit.kernel
def _take(
    issues: Annotated[jit.Structs, ISSUE],
    keys: Ints,
    row_bits: int,
    out: Annotated[jit.Structs, ISSUE],
) -> None:
    for row in range(len(keys)):
        issue = issues[unsigned(keys[row] & ((1 << row_bits) - 1))]
        prefetch_after(issue)
        copy_record(issue, out[row])


@jit.kernel
def _occupy(issues: Annotated[jit.Structs, ISSUE], free_at: IntGrid) -> None:
    """Matrix instructions queue up. In the other pipes, uses that overlap run side by side: gfx950
    issues VALU instructions of two waves at once, and end to end those would outlast the kernel."""
    for index in range(len(issues)):
        issue = issues[index]
        prefetch_after(issue)
        if issue.busy:
            queued = min(max(free_at[issue.simd, issue.work] - issue.time, 0), _MOST_CYCLES)
            busy = issue.busy if issue.work == Work.MATRIX else max(issue.busy - queued, 0)
            issue.queued, issue.busy = queued, busy
            free_at[issue.simd, issue.work] = issue.time + queued + busy
