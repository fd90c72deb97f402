"""The steps of a run, and the time that each takes from the GPU's point of view."""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from wavelane.analysis.apitrace import repetition, step_kinds
from wavelane.analysis.apitrace.busy import Intervals
from wavelane.analysis.apitrace.idle import LONG_NS
from wavelane.analysis.apitrace.step_ranges import launch_times, step_ranges
from wavelane.analysis.apitrace.work import GpuWork
from wavelane.capture.apitrace.selection import View
from wavelane.model import Flags, Ints, ints

Source = Literal["range", "graph", "repetition"]
_PAUSE = 5
"""A wait between steps is a pause, and part of neither, if it is this many times the usual one
and longer than a step."""


@dataclass(frozen=True)
class Steps:
    """Every array has an entry for each step."""

    source: Source
    label: str
    names: list[str]
    """Empty unless ranges mark the steps."""
    marks: Intervals
    """The ranges on the host, or else when the step's work starts on the GPU."""
    times: Intervals
    """From the end of the step before, until the range and the work that it launched have ended."""
    kinds: list[str]
    is_warmup: Flags

    def __len__(self) -> int:
        return len(self.kinds)

    def name(self, step: int) -> str:
        return self.names[step] if self.names else f"step {step + 1}"

    def step_of(self, launched: Ints, start: Ints) -> Ints:
        """The step of each kernel or copy, or -1. `launched` is from `launch_times`."""
        return _holding(self.marks, launched if self.source == "range" else start)

    @functools.cached_property
    def is_steady(self) -> Flags:
        return ~np.isin(self.kinds, (step_kinds.EMPTY, step_kinds.IRREGULAR)) & ~self.is_warmup


def find_steps(view: View, work: GpuWork) -> Steps | None:
    """The steps that lie wholly in the window. `work` is all of the run's."""
    ranges = step_ranges(view)
    source: Source
    if ranges:
        source, label, names = "range", ranges.label, ranges.names
        marks = Intervals(ranges.start, ranges.end)
        step = _holding(marks, launch_times(view, work.table))
    elif found := _unmarked(work):
        (source, bounds), label, names = found, "", []
        marks = Intervals(bounds[:-1], bounds[1:])
        step = _holding(marks, work.start)
    else:
        return None
    times = _times(marks, marks.end if ranges else marks.start, work, step)
    first = int(marks.start.searchsorted(view.window[0]))
    stop = int(times.end.searchsorted(view.window[1], "right"))
    if first >= stop:
        return None
    marks, times = (Intervals(it.start[first:stop], it.end[first:stop]) for it in (marks, times))
    times.start[0] = max(times.start[0], view.window[0])
    step = np.where((first <= step) & (step < stop), step - first, -1)
    kinds = step_kinds.kinds_of_steps(work, step, names[first:stop], stop - first)
    compute_ns = work.busy(work.is_compute).within(*times)
    is_warmup = step_kinds.warm_up(kinds, times.end - times.start, compute_ns)
    kinds = step_kinds.named(kinds, is_warmup, are_marked=source != "repetition")
    return Steps(source, label, names[first:stop], marks, times, kinds, is_warmup)


def _holding(marks: Intervals, times: Ints) -> Ints:
    step = marks.start.searchsorted(times, "right") - 1
    return ints(np.where(times < marks.end[step], step, -1))


def _unmarked(work: GpuWork) -> tuple[Source, Ints] | None:
    """The GPU with the most work sets the pace. A step may replay several graphs."""
    if not work.is_kernel.any():
        return None
    gpus, counts = np.unique(gpu := work.numbers("gpu"), return_counts=True)
    work = work.where(gpu == gpus[np.argmax(counts)])
    graphs, repeats = repetition.graph_bounds(work), repetition.repeated_bounds(work)
    if graphs is not None and len(graphs) == 2:
        return "graph", graphs
    if repeats is not None and (graphs is None or 2 * len(repeats) <= len(graphs) + 1):
        return "repetition", repeats
    return None if graphs is None else ("graph", graphs)


def _times(marks: Intervals, host_end: Ints, work: GpuWork, step: Ints) -> Intervals:
    rows = np.flatnonzero(step >= 0)
    end, first_work = host_end.copy(), marks.end.copy()
    np.maximum.at(end, step[rows], work.end[rows])
    first_work[step[rows]] = np.iinfo(np.int64).max
    np.minimum.at(first_work, step[rows], work.start[rows])
    end = np.maximum.accumulate(end)
    # A GPU that runs behind the host gets to a step only once it has done the earlier work.
    reached = np.append(0, np.maximum.accumulate(work.end))[work.start.searchsorted(first_work)]
    start = np.minimum(np.maximum(marks.start, np.minimum(reached, first_work)), end)
    if len(rows) and rows[0] == 0 and step[0] == 0:
        # If the trace's first work waited in its queue, the GPU was at work that is not shown.
        returned = work.numbers("call_end")[0]
        if 0 <= returned <= work.start[0] - LONG_NS:
            start[0] = work.start[0]
    if len(between := np.maximum(marks.start[1:] - end[:-1], 0)):
        is_pause = between > max(_PAUSE * np.median(between), np.median(end - start))
        start[1:] = np.where(is_pause, start[1:], end[:-1])
    return Intervals(start, end)
