"""Which wave came last to each barrier, and what it had been doing."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.analysis.sites import IS_RELEASED, Sites, Work
from wavelane.analysis.stretches import LANES, NO_STAY, Room, Stretches, site_of
from wavelane.analysis.workgroups import Workgroups
from wavelane.intrinsics import unsigned
from wavelane.model import Flags, Ints
from wavelane.sqtt.records import Category

LATE_START = len(Work)
"""A reason beside those of `Work`: the wave was launched, or left the barrier before, later."""
REASONS = (
    *("matrix instructions", "VALU instructions", "memory instructions", "LDS instructions"),
    *("scalar instructions", "branches", "waits for memory", "barriers", "s_nop and s_sleep"),
    *("other instructions", "a later start"),
)

ARRIVAL = jit.struct(
    "stay lane ordinal site since time release",
    cycles=(np.int64, len(Work)),
    longest=(np.int64, len(Work)),
    longest_site=(np.int32, len(Work)),
)
"""A wave's way to its barrier number `ordinal`, and per kind of work what that took."""
_LANE = jit.struct("wave latest", way=ARRIVAL)
_ON_THE_WAY = -1
_FINISHED = 2**62


class Meetings(NamedTuple):
    """Barriers that two or more traced waves met at."""

    arrivals: NDArray[Any]
    """Those of a meeting are adjacent and in time order."""
    first: Ints
    last: Ints
    reason: Ints
    """On what the last wave spent the most cycles beyond those of the first."""
    culprit: Ints
    """The site of its longest instruction of that kind; for a late start, of the barrier."""


class Barriers:
    """Follows the waves of one engine. Arrivals are held until their whole workgroup is heard."""

    def __init__(self, sites: Sites, workgroups: Workgroups, awaited: Flags) -> None:
        self._sites, self._groups = sites, workgroups
        self._lanes, self._held = jit.structs(LANES, _LANE), jit.structs(0, ARRIVAL)
        self._lanes["wave"] = -1
        self._awaited = np.flatnonzero(awaited)
        self._passed = np.zeros(len(awaited), np.int64)
        self._room, self._none = Room(ARRIVAL), self.finish()

    def add(self, stretches: Stretches) -> Meetings:
        rows, sites = stretches.rows, self._sites
        self._passed[rows["stay"][(rows["is_last"] == 1) & (rows["stay"] != NO_STAY)]] = _FINISHED
        if not sites.table["barrier"].any():
            return self._none
        new = self._room(len(stretches.records))
        new = new[: _arrive(*stretches, sites.table, sites.program.generation, self._lanes, new)]
        np.maximum.at(self._passed, new["stay"], new["ordinal"] + 1)

        held = jit.joined((self._held, new))
        all_passed = np.full(len(self._groups.waves), _FINISHED)
        np.minimum.at(all_passed, self._groups.of_stay[self._awaited], self._passed[self._awaited])
        is_due = held["ordinal"] < all_passed[self._groups.of_stay[held["stay"]]]
        self._held = held.take(np.flatnonzero(~is_due))
        return self._meet(held, np.flatnonzero(is_due))

    def finish(self) -> Meetings:
        return self._meet(self._held, np.arange(len(self._held)))

    def _meet(self, held: NDArray[Any], rows: Ints) -> Meetings:
        key = self._groups.of_stay[held["stay"][rows]] << 32 | held["ordinal"][rows]
        order = np.lexsort((held["time"][rows], key))
        arrivals = held.take(rows[order])
        edges = np.flatnonzero(np.diff(key[order], prepend=-1, append=-1))
        first, last = edges[:-1], edges[1:] - 1
        # Waves that were only guessed to be one workgroup show it by leaving before the last came.
        waited = np.minimum.reduceat(arrivals["release"], first) >= arrivals["time"][last]
        first, last = first[waited & (first < last)], last[waited & (first < last)]

        excess = [arrivals[name][last] - arrivals[name][first] for name in ("cycles", "since")]
        reason = np.column_stack(excess).argmax(axis=1)
        sites = np.column_stack((arrivals["longest_site"][last], arrivals["site"][last]))
        return Meetings(arrivals, first, last, reason, sites[np.arange(len(last)), reason])


@jit.kernel
def _arrive(
    stretches: NDArray[Any],
    records: NDArray[Any],
    sites: NDArray[Any],
    generation: int,
    lanes: NDArray[Any],
    arrivals: NDArray[Any],
) -> int:
    count = 0
    for row in range(len(stretches)):
        stretch = stretches[row]
        if stretch.stay == NO_STAY:
            continue
        lane = lanes[stretch.lane]
        way, latest, starts_anew = lane.way, lane.latest, lane.wave != stretch.wave
        if starts_anew:
            lane.wave, latest = stretch.wave, stretch.begin
            way.stay, way.lane, way.ordinal = stretch.stay, stretch.lane, 0
        for index in range(stretch.first, stretch.stop + 1):
            if starts_anew:
                way.since, way.time, starts_anew = latest, _ON_THE_WAY, False
                for work in range(len(way.cycles)):
                    way.cycles[work] = way.longest[work] = 0
            if index == stretch.stop:
                break
            record = records[unsigned(index)]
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
                    way.ordinal, count, starts_anew = way.ordinal + 1, count + 1, True
        lane.latest = latest
    return count
