"""Which wave came last to each barrier, and what it had been doing."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.analysis.att.selection import PART_OF_WORKGROUP
from wavelane.analysis.att.sites import IS_RELEASED, SITE, Sites
from wavelane.analysis.att.stretches import LANES, NO_STAY, STRETCH, Stretches, site_of
from wavelane.analysis.att.workgroups import traced_workgroups
from wavelane.capture.att.trace import Engine
from wavelane.intrinsics import prefetch_after, unsigned
from wavelane.isa.semantics.work import Work
from wavelane.model import Ints, ints, offsets_of
from wavelane.sqtt.lanes import RECORD
from wavelane.sqtt.records import Category

LATE_START = len(Work)
"""A reason beside those of `Work`: the wave was launched, or left the barrier before, later."""
REASONS = (
    *("matrix instructions", "VALU instructions", "memory instructions", "LDS instructions"),
    *("scalar instructions", "branches", "waits for memory", "barriers", "s_nop and s_sleep"),
    *("other instructions", "a later start"),
)

ARRIVAL = jit.struct(
    "stay lane is_cut site since time release",
    cycles=(np.int64, len(Work)),
    longest=(np.int64, len(Work)),
    longest_site=(np.int32, len(Work)),
)
"""A wave's way to a barrier, and per kind of work what that took. If `is_cut`, it began unseen."""
_LANE = jit.struct("wave latest", way=ARRIVAL)
_ON_THE_WAY = _NOT_YET = _NO_WAVE = -1
_FINISHED = 2**62
_HELD, _INCOMPLETE, _SKIPPED, _FIRST, _LAST = range(5)
"""What becomes of an arrival."""


class Meetings(NamedTuple):
    """Barriers at which all traced waves of a workgroup, two or more, were seen to meet."""

    arrivals: NDArray[Any]
    """The arrivals of a meeting are adjacent and in time order."""
    first: Ints
    last: Ints
    reason: Ints
    """On what the last wave spent the most cycles beyond those of the first."""
    culprit: Ints
    """The site of its longest instruction of that kind; for a late start, of the barrier."""


class Barriers:
    """Follows the waves of one engine. Arrivals are held until their whole workgroup is heard.

    They are matched by time and not by count, which a wave that was cut does not know.
    """

    def __init__(self, sites: Sites, engine: Engine) -> None:
        workgroups = traced_workgroups(engine.survey)
        self._sites, self._engine, self._group_of = sites, engine, workgroups.of_stay
        self._lanes, self._held = jit.structs(LANES, _LANE), jit.structs(0, ARRIVAL)
        self._lanes["wave"] = _NO_WAVE
        self._room, self._none = jit.RowPool(ARRIVAL), self._judged(self._held, ints([]), ints([]))

        stays, scope = engine.survey.stays, engine.dispatch.scope
        traced = np.flatnonzero(engine.survey.is_traced & stays["has_start"])
        sizes = np.bincount(self._group_of[traced], minlength=len(workgroups.waves))
        self._members = offsets_of(sizes), traced[np.argsort(self._group_of[traced], kind="stable")]
        is_left_out = ~scope.keeps_rows({"cu": stays["cu"], "simd": stays["simd"]})
        self._is_selective = bool(scope.waves) or bool(is_left_out[traced].any())
        if scope.waves:
            is_left_out[traced] |= sizes[self._group_of[traced]] > len(scope.waves)
        self._arrived_at = np.where(is_left_out, _FINISHED, _NOT_YET)
        """By stay: the time of its latest arrival, or `_FINISHED` if none is to come."""

    def add(self, stretches: Stretches) -> Meetings:
        new, sites = self._room(len(stretches.records)), self._sites
        state = self._lanes, self._arrived_at
        new = new[: _arrive(*stretches, sites.table, sites.program.generation, *state, new)]
        if not len(new):
            return self._none
        arrivals = jit.joined((self._held, new))
        groups = ints(self._group_of[arrivals["stay"]])
        order = np.lexsort((arrivals["time"], groups))
        arrivals, ends = arrivals.take(order), self._engine.survey.stays["end"]
        fates, scratch = np.empty(len(order), np.int64), np.full(LANES, -1, np.int64)
        _meet(arrivals, groups[order], *self._members, ends, self._arrived_at, scratch, fates)
        self._held = arrivals.take(np.flatnonzero(fates == _HELD))
        self._note_unjudged(bool((fates == _INCOMPLETE).any()))
        return self._judged(
            arrivals, np.flatnonzero(fates == _FIRST), np.flatnonzero(fates == _LAST)
        )

    def finish(self) -> None:
        self._note_unjudged(len(self._held) > 0)

    def _note_unjudged(self, are_any: bool) -> None:
        if are_any and self._is_selective:
            self._engine.note_once(PART_OF_WORKGROUP)

    @staticmethod
    def _judged(arrivals: NDArray[Any], first: Ints, last: Ints) -> Meetings:
        excess = [arrivals[name][last] - arrivals[name][first] for name in ("cycles", "since")]
        reason = np.column_stack(excess).argmax(axis=1)
        sites = np.column_stack((arrivals["longest_site"][last], arrivals["site"][last]))
        return Meetings(arrivals, first, last, reason, sites[np.arange(len(last)), reason])


@jit.kernel
def _meet(
    arrivals: Annotated[jit.Structs, ARRIVAL],
    groups: Ints,
    offsets: Ints,
    members: Ints,
    ends: Ints,
    arrived_at: Ints,
    meeting_of_lane: Ints,
    fates: Ints,
) -> None:
    """`arrivals` are by workgroup and time. A meeting lasts until the first of its waves leaves."""
    first = 0
    while first < len(arrivals):
        group, stop, release, is_cut = groups[first], first, _FINISHED, False
        while stop < len(arrivals) and groups[stop] == group:
            arrival = arrivals[stop]
            if arrival.time > release or meeting_of_lane[arrival.lane] == first:
                break
            meeting_of_lane[arrival.lane], stop = first, stop + 1
            release, is_cut = min(release, arrival.release), is_cut or arrival.is_cut != 0

        alive, more_may_come = 0, False
        for member in range(offsets[group], offsets[group + 1]):
            stay = members[member]
            if ends[stay] >= arrivals[stop - 1].time:  # A wave that has ended is not waited for.
                alive += 1
                more_may_come |= arrived_at[stay] < arrivals[first].time
        is_complete = stop - first >= alive
        for row in range(first, stop):
            fates[row] = _SKIPPED if is_complete else _HELD if more_may_come else _INCOMPLETE
        if is_complete and stop - first > 1 and not is_cut:
            fates[first], fates[stop - 1] = _FIRST, _LAST
        first = stop


@jit.inline
def _may_meet(stretch: jit.Struct, records: NDArray[Any], sites: NDArray[Any]) -> bool:
    if stretch.first == stretch.stop:
        return True
    first, last = records[stretch.first], records[stretch.stop - 1]
    return bool(sites[site_of(stretch, first)].may_meet or sites[site_of(stretch, last)].may_meet)


@jit.kernel
def _arrive(
    stretches: Annotated[jit.Structs, STRETCH],
    records: Annotated[jit.Structs, RECORD],
    sites: Annotated[jit.Structs, SITE],
    generation: int,
    lanes: Annotated[jit.Structs, _LANE],
    arrived_at: Ints,
    arrivals: Annotated[jit.Structs, ARRIVAL],
) -> int:
    count = 0
    for row in range(len(stretches)):
        stretch = stretches[row]
        if stretch.stay == NO_STAY:
            continue
        lane = lanes[stretch.lane]
        if not _may_meet(stretch, records, sites):
            lane.wave = _NO_WAVE
            continue
        way, latest, starts_anew = lane.way, lane.latest, lane.wave != stretch.wave
        if starts_anew:
            lane.wave, latest = stretch.wave, stretch.begin
            way.stay, way.lane = stretch.stay, stretch.lane
            way.is_cut = stretch.is_cut or not stretch.is_first
        for index in range(stretch.first, stretch.stop + 1):
            if starts_anew:
                way.since, way.time, starts_anew = latest, _ON_THE_WAY, False
                for work in range(len(way.cycles)):
                    way.cycles[work] = way.longest[work] = 0
            if index == stretch.stop:
                break
            record = records[unsigned(index)]
            prefetch_after(record)
            at = site_of(stretch, record)
            site, cycles = sites[at], max(record.time + record.duration - latest, 0)
            latest += cycles
            if not site.barrier and way.time == _ON_THE_WAY:
                kind = unsigned(site.work)
                way.cycles[kind] += cycles
                if cycles > way.longest[kind]:
                    way.longest[kind], way.longest_site[kind] = cycles, at
            elif site.barrier:
                if way.time == _ON_THE_WAY:
                    way.time = record.time
                only_arrives = generation == 9 and record.category == Category.MESSAGE
                if site.barrier & IS_RELEASED and not only_arrives:
                    way.site, way.release = at, latest
                    arrivals[count] = way
                    arrived_at[stretch.stay] = max(arrived_at[stretch.stay], way.time)
                    way.is_cut, count, starts_anew = False, count + 1, True
        lane.latest = latest
        if stretch.is_last:
            arrived_at[stretch.stay] = _FINISHED
    return count
