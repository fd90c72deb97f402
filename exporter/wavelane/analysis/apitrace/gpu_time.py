"""Where the time of one GPU goes: compute, exposed communication, exposed copies and idle time."""

import functools

import numpy as np

from wavelane.analysis.apitrace import idle
from wavelane.analysis.apitrace.busy import Intervals, busy_intervals
from wavelane.analysis.apitrace.work import GpuWork
from wavelane.model import Flags, Ints

COMPUTE, COMMUNICATION, COPY = "compute", "communication", "copy"
PARTS = (COMPUTE, COMMUNICATION, COPY, *idle.CAUSES)
"""At any moment a GPU is in the first of these that applies."""


class GpuTime:
    """The time of the GPU that ran the `rows` of a run's work. `extent` is the time to account
    for, where steps begin before the work or end after it."""

    def __init__(
        self,
        work: GpuWork,
        rows: Flags,
        step: Ints,
        extent: tuple[int, int],
        syncs: idle.Syncs,
        returns: Ints,
    ) -> None:
        work, step = work.where(rows), step[rows]
        self.work, self.rows = work, rows
        self.compute, self.kernels = work.busy(work.is_compute), work.busy(~work.is_copy)
        self.busy = busy_intervals(work.start, work.end)
        self.start_ns, self.end_ns = int(self.busy.start[0]), int(self.busy.end[-1])
        self.gaps = Intervals(self.busy.end[:-1], self.busy.start[1:])
        start = np.append(min(extent[0], self.start_ns), self.busy.end)
        end = np.append(self.busy.start, max(extent[1], self.end_ns))
        self.idle = idle.idle_by_cause(work, step, Intervals(start, end), syncs, returns)
        self._syncs = syncs

    def parts(self, start: Ints, end: Ints) -> Ints:
        """The time in each of `PARTS`, as rows, between each start and its end."""
        covered = [it.within(start, end) for it in (self.compute, self.kernels, self.busy)]
        idle_ns = [it.within(start, end) for it in self.idle.values()]
        return np.stack((*np.diff(covered, axis=0, prepend=0), *idle_ns))

    def stretches(self) -> tuple[Ints, Ints, Ints]:
        """The starts and ends of the stretches in one of `PARTS`, and which part that is."""
        nested = (self.compute, self.kernels, self.busy, *self.idle.values())
        edges = np.unique(np.concatenate([edge for it in nested for edge in it]))
        part = np.zeros(len(edges) - 1, np.int64)
        for code, intervals in reversed(list(enumerate(nested))):
            part[intervals.within(edges[:-1], edges[1:]) > 0] = code
        return edges[:-1], edges[1:], part

    @functools.cached_property
    def is_critical(self) -> Flags:
        """The work that the step would be shorter without. Where the GPU next waits for a host that
        is busy launching, faster work would only wait longer."""
        is_paced = self.idle[idle.LAUNCH].within(*self.gaps) > 0
        passed = self._syncs.end.searchsorted
        is_paced &= passed(self.gaps.end, "right") == passed(self.busy.start[:-1])
        stretch = self.busy.start.searchsorted(self.work.start, "right") - 1
        return ~np.append(is_paced, False)[stretch]
