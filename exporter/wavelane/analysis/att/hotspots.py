"""Hits, latency, stall and idle per site, as AMD's `code.json` counts them."""

from typing import Annotated, Any

from numpy.typing import NDArray

from wavelane import jit
from wavelane.analysis.att.sites import ARRIVES, IS_RELEASED, LOCAL_QUEUES, SITE, Sites
from wavelane.analysis.att.stretches import LANES, STRETCH, Stretches, site_of
from wavelane.intrinsics import prefetch_after, seldom, unsigned
from wavelane.isa.semantics.counters import Stores
from wavelane.sqtt.lanes import RECORD
from wavelane.sqtt.records import Category

COLUMNS = ("hits", "latency", "stall", "idle")
HELD_CYCLES = 64
"""A stall or wait this long is held up by memory. The widest memory instruction takes 16 cycles to
pass, so one from each SIMD takes no longer."""
_MIXED_HELD_CYCLES = 256
_SUMS = (*COLUMNS, "held", "held_passes", "drain")
_LONGEST = ("kernel", "longest", "longest_start", "longest_lane", "longest_att")
HOTSPOT = jit.struct(*_SUMS, *_LONGEST)
"""`held` counts the hits that memory held up; at a loop's header, `held_passes` counts the
iterations with such a hit. `drain` is the cycles in which an ending wave's stores were under way.
`longest` is the most idle and latency cycles of one record, and says where to look."""
COST = jit.struct(*COLUMNS)
"""What one record adds to its site."""
_LANE = jit.struct("latest arrived_at was_held is_storing local_queues")
_NOT_ARRIVED = -1


class Hotspots:
    def __init__(self, sites: Sites) -> None:
        self._sites, self._lanes = sites, jit.structs(LANES, _LANE)
        self.per_site = jit.structs(0, HOTSPOT)

    def add(self, stretches: Stretches, att: int, with_costs: bool) -> NDArray[Any]:
        """Return the `COST` of each record, if that is wanted."""
        self.per_site = self._sites.fit(self.per_site)
        costs = jit.structs(len(stretches.records) if with_costs else 0, COST)
        is_gfx9 = self._sites.program.generation == 9
        _add(*stretches, self._sites.table, is_gfx9, att, self._lanes, self.per_site, costs)
        return costs


def merge(total: NDArray[Any], more: NDArray[Any]) -> None:
    is_longer = (more["hits"] > 0) & (more["longest"] >= total["longest"])
    for name in _SUMS:
        total[name] += more[name]
    for name in _LONGEST:
        total[name][is_longer] = more[name][is_longer]


@jit.inline
def _follow_memory(lane: jit.Struct, site: jit.Struct, stall: int, hotspot: jit.Struct) -> None:
    if site.is_header:
        hotspot.held_passes += lane.was_held
        lane.was_held = False
    # A wait that also has LDS or scalar loads to wait for must last longer than those would.
    is_mixed = site.drains & lane.local_queues
    lane.local_queues = lane.local_queues & ~site.drains | site.joins & LOCAL_QUEUES
    if site.needs_memory and stall >= (_MIXED_HELD_CYCLES if is_mixed else HELD_CYCLES):
        hotspot.held += 1
        lane.was_held = True
    if site.stores:
        lane.is_storing = site.stores == Stores.BEGUN


@jit.kernel
def _add(
    stretches: Annotated[jit.Structs, STRETCH],
    records: Annotated[jit.Structs, RECORD],
    sites: Annotated[jit.Structs, SITE],
    is_gfx9: bool,
    att: int,
    lanes: Annotated[jit.Structs, _LANE],
    hotspots: Annotated[jit.Structs, HOTSPOT],
    costs: Annotated[jit.Structs, COST],
) -> None:
    for row in range(len(stretches)):
        stretch = stretches[row]
        lane = lanes[stretch.lane]
        if stretch.is_first:
            lane.latest, lane.arrived_at = stretch.begin, _NOT_ARRIVED
            lane.was_held = lane.is_storing = lane.local_queues = 0
        latest, arrived_at = lane.latest, lane.arrived_at
        final = stretch.stop - 1 if stretch.is_last else -1
        for index in range(stretch.first, stretch.stop):
            record = records[unsigned(index)]
            prefetch_after(record)
            at = site_of(stretch, record)
            site, hotspot = sites[at], hotspots[at]
            hits, latency, stall = 1, record.duration, record.stall
            idle = max(record.time - latest, 0)

            if is_gfx9 and site.barrier == ARRIVES | IS_RELEASED:
                seldom()  # Its arrival and its release are one hit, all of it a stall.
                if arrived_at == at and record.category == Category.IMMED:
                    hits = 0
                arrived_at = at if record.category == Category.MESSAGE else _NOT_ARRIVED
                if record.category == Category.MESSAGE:
                    total, idle = idle + latency, idle + stall if stall else 0
                    latency = stall = total - idle
            else:
                arrived_at = _NOT_ARRIVED

            hotspot.hits += hits
            hotspot.latency += latency
            hotspot.stall += stall
            hotspot.idle += idle
            if len(costs):
                seldom()
                cost = costs[index]
                cost.hits, cost.latency, cost.stall, cost.idle = hits, latency, stall, idle
            if idle + latency >= hotspot.longest:
                hotspot.longest, hotspot.longest_start = idle + latency, record.time
                hotspot.longest_lane, hotspot.longest_att = stretch.lane, att
                hotspot.kernel = stretch.kernel
            if index == final and site.may_end and lane.is_storing:
                hotspot.drain += max(stretch.end - latest, 0)
            if site.is_header | site.needs_memory | site.stores | site.joins | site.drains:
                _follow_memory(lane, site, record.stall, hotspot)
            latest = max(latest, record.time + record.duration)
        lane.latest, lane.arrived_at = latest, arrived_at
