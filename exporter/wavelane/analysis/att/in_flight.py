"""The bytes of loads that are under way on a traced unit, and how long a load takes.

A load counts from its issue to the end of the wait that retires it. Its data may have come sooner,
so both figures are upper bounds.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.analysis.att.resources import wave_size_of
from wavelane.analysis.att.sites import LOCAL_QUEUES, SITE, Sites
from wavelane.analysis.att.stretches import STRETCH, Stretches, awaited
from wavelane.analysis.att.waits import LINK
from wavelane.capture.att.scope import FOREVER
from wavelane.capture.att.trace import Engine
from wavelane.intrinsics import prefetch_after, unsigned
from wavelane.model import IntGrid, Ints

BLOCKED_CYCLES = 16
"""A wait that finds nothing to wait for still takes a few cycles. A longer one has blocked."""
_MOST_BINS, _LEAST_SHIFT = 1 << 16, 4
_EXACT_CYCLES, _COARSE_CYCLES, _LATENCY_BINS = 8192, 64, 12288
"""Latencies have a bin for each cycle, and beyond that wider ones."""


class InFlight:
    """Follows the waves of one engine."""

    def __init__(self, sites: Sites, engine: Engine) -> None:
        self.engine, self._sites = engine, sites
        self.start, self.end = engine.span_of(awaited(engine))
        self._shift = max(((self.end - self.start) // _MOST_BINS).bit_length(), _LEAST_SHIFT)
        self.width = 1 << self._shift
        self._steps = np.zeros((((self.end - self.start) >> self._shift) + 1, 2), np.int64)
        """For each bin: by how many bytes the level changes in it, and the area that adds there."""
        self._lanes = wave_size_of(engine)
        self.waits = np.zeros(len(sites.kernels), np.int64)
        """By kernel: the waits that ended on a load."""
        self.latencies = np.zeros((len(sites.kernels), _LATENCY_BINS), np.int64)
        """By kernel: a histogram of the cycles of the loads on which a wait blocked."""
        self.until = FOREVER
        """Later cycles were not followed."""

    def add(self, stretches: Stretches, links: NDArray[Any]) -> None:
        sites, bins = self._sites.table, (self.start, self._shift, self._steps)
        _add(links, stretches.rows, sites, self._lanes, *bins, self.waits, self.latencies)

    @property
    def levels(self) -> NDArray[np.float64]:
        """The mean bytes in flight in each bin."""
        changes, areas = self._steps.T
        return np.asarray(np.cumsum(changes) - changes + areas / self.width)

    def mean_between(self, edges: Ints) -> NDArray[np.float64]:
        """The mean bytes in flight from each of some rising cycles to the next."""
        own = self.start + self.width * np.arange(len(self._steps) + 1)
        area = np.interp(edges, own, np.append(0, np.cumsum(self.levels)) * self.width)
        return np.asarray(np.diff(area) / np.maximum(np.diff(edges), 1))


def median_latency(histogram: Ints) -> int | None:
    if not (count := int(histogram.sum())):
        return None
    column = int(np.cumsum(histogram).searchsorted(count // 2, "right"))
    return min(column, _EXACT_CYCLES) + max(column - _EXACT_CYCLES, 0) * _COARSE_CYCLES


@jit.inline
def _step(steps: Ints, cycle: int, shift: int, change: int) -> None:
    cycle = min(max(cycle, 0), (len(steps) << shift) - 1)
    row = unsigned(cycle >> shift)
    steps[row, 0] += change
    steps[row, 1] += change * (((row + 1) << shift) - cycle)


@jit.kernel
def _add(
    links: Annotated[jit.Structs, LINK],
    stretches: Annotated[jit.Structs, STRETCH],
    sites: Annotated[jit.Structs, SITE],
    lanes: int,
    origin: int,
    shift: int,
    steps: IntGrid,
    waits: Ints,
    latencies: IntGrid,
) -> None:
    stretch = 0
    for row in range(len(links)):
        link = links[row]
        prefetch_after(link)
        size = lanes * sites[unsigned(link.site)].load_bytes
        if size == 0 or LOCAL_QUEUES >> link.queue & 1:  # A flat load is in two queues.
            continue
        _step(steps, link.issued - origin, shift, size)
        _step(steps, link.issued + link.lead + link.cycles - origin, shift, -size)
        if link.is_charged:
            while stretches[stretch].stop <= link.wait:
                stretch += 1
            kernel, cycles = stretches[stretch].kernel, max(link.lead + link.cycles, 0)
            waits[kernel] += 1
            if link.cycles > BLOCKED_CYCLES:
                coarse = _EXACT_CYCLES + (cycles - _EXACT_CYCLES) // _COARSE_CYCLES
                column = cycles if cycles < _EXACT_CYCLES else min(coarse, _LATENCY_BINS - 1)
                latencies[kernel, column] += 1
