"""Link each memory instruction to the wait that retires it, and charge the wait's cycles to one."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.analysis.att.sites import SITE, Sites
from wavelane.analysis.att.stretches import LANES, STRETCH, Stretches, site_of
from wavelane.intrinsics import prefetch_after, trailing_zeros, unsigned
from wavelane.isa.semantics.counters import Queue
from wavelane.model import Ints, ints
from wavelane.sqtt.lanes import RECORD

LINK = jit.struct(
    **dict.fromkeys(["wait", "wait_site", "site"], np.int32),
    queue=np.int16,
    is_charged=np.bool_,
    **dict.fromkeys(["number", "issued", "lead", "cycles"], np.int64),
)
"""`wait` is a row of the batch and `number` that of the operation. The wait starts `lead` cycles
after that was `issued`, and lasts `cycles`. Of its links, one `is_charged` with those."""
SUM = jit.struct("wait_site site cycles charges lead")
"""Of some links between two sites. Only those that are charged count."""

_DEPTH = 256
"""No counter holds this many, so an older operation has returned without a wait."""
_OPERATION = jit.struct("site number issued")
_QUEUE = jit.struct("first top", operations=(_OPERATION, _DEPTH))

_TYPICAL_CYCLES = np.full(len(Queue), 512)
_TYPICAL_CYCLES[[Queue.LDS, Queue.PARAMETER]], _TYPICAL_CYCLES[Queue.SCALAR] = 64, 256
"""Rough round trips. They only choose between the counters of one wait; see `_link`."""


class Linked(NamedTuple):
    links: NDArray[Any]
    joined: Ints
    """The row of each new operation. They are numbered on from `first_number`."""
    first_number: int


class Waits:
    """Follows the waves of one engine."""

    def __init__(self, sites: Sites) -> None:
        self._sites, self._numbered = sites, 0
        self._links, self._joined = jit.RowPool(LINK), jit.RowPool(np.dtype(np.int64))
        self._queues = jit.sparse_structs(LANES * len(Queue), _QUEUE)

    def add(self, stretches: Stretches) -> Linked:
        joined, first = self._joined(2 * len(stretches.records)), self._numbered
        links = self._links(min(first, len(self._queues) * _DEPTH) + len(joined))
        tables = (self._sites.table, ints(_TYPICAL_CYCLES), self._queues)
        linked, added = _link(*stretches, *tables, first, links, joined)
        self._numbered += added
        return Linked(links[:linked], joined[:added], first)


def summed(links: NDArray[Any], sites: int) -> NDArray[Any]:
    """Far fewer rows with the same sums, since an operation mostly has the same wait."""
    sums = np.empty(len(links), SUM)
    return sums[: _sum(links, np.full(sites, -1), sums)]


@jit.kernel
def _sum(
    links: Annotated[jit.Structs, LINK], row_of_site: Ints, sums: Annotated[jit.Structs, SUM]
) -> int:
    count = 0
    for index in range(len(links)):
        link = links[index]
        if row_of_site[link.site] < 0 or sums[row_of_site[link.site]].wait_site != link.wait_site:
            new, row_of_site[link.site], count = sums[count], count, count + 1
            new.wait_site, new.site = link.wait_site, link.site
            new.cycles = new.charges = new.lead = 0
        if link.is_charged:
            total = sums[row_of_site[link.site]]
            total.cycles += link.cycles
            total.charges += 1
            total.lead += link.lead
    return count


@jit.inline
def _next_counted(
    stretch: jit.Struct, records: NDArray[Any], sites: NDArray[Any], index: int
) -> int:
    """The first record from `index` on that joins a queue or drains one."""
    while index < stretch.stop:
        record = records[unsigned(index)]
        prefetch_after(record)
        if sites[site_of(stretch, record)].joins | sites[site_of(stretch, record)].drains:
            break
        index += 1
    return index


@jit.kernel
def _link(
    stretches: Annotated[jit.Structs, STRETCH],
    records: Annotated[jit.Structs, RECORD],
    sites: Annotated[jit.Structs, SITE],
    typical_cycles: Ints,
    queues: Annotated[jit.Structs, _QUEUE],
    first_number: int,
    links: Annotated[jit.Structs, LINK],
    joined: Ints,
) -> tuple[int, int]:
    """A wait ends on the newest operation that it retires. With several queues the trace does not
    say which came last, so the one that is youngest for its kind is charged."""
    linked = added = 0
    for row in range(len(stretches)):
        stretch = stretches[row]
        base = stretch.lane * len(typical_cycles)
        if stretch.is_first:
            for kind in range(len(typical_cycles)):
                queues[base + kind].first = queues[base + kind].top
        index = stretch.first - 1
        while True:
            index = _next_counted(stretch, records, sites, index + 1)
            if index == stretch.stop:
                break
            record = records[unsigned(index)]
            at = site_of(stretch, record)
            site = sites[at]
            joins, drains, charged, least_age = site.joins, site.drains, -1, 0.0
            while joins:
                queue = queues[unsigned(base + trailing_zeros(joins))]
                operation = queue.operations[unsigned(queue.top) % _DEPTH]
                operation.site, operation.number = at, first_number + added
                operation.issued, joined[unsigned(added)] = record.time + record.stall, index
                queue.top += 1
                queue.first = max(queue.first, queue.top - _DEPTH)
                joins, added = joins & joins - 1, added + 1
            while drains:
                kind = trailing_zeros(drains)
                queue, drains = queues[unsigned(base + kind)], drains & drains - 1
                while queue.top - queue.first > site.limits[kind]:
                    operation = queue.operations[unsigned(queue.first) % _DEPTH]
                    link = links[unsigned(linked)]
                    link.wait, link.wait_site, link.queue = index, at, kind
                    link.site, link.number = operation.site, operation.number
                    link.issued, link.lead = operation.issued, record.time - operation.issued
                    link.cycles, link.is_charged = record.duration, False
                    age = (link.lead + record.duration) / typical_cycles[kind]
                    if charged < 0 or age <= least_age:
                        charged, least_age = linked, age
                    queue.first += 1
                    linked += 1
            if charged >= 0:
                links[charged].is_charged = True
    return linked, added
