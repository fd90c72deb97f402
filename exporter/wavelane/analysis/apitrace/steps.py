"""The steps of a run, and the time that each takes from the GPU's point of view."""

import functools
from dataclasses import dataclass

import numpy as np

from wavelane.analysis.apitrace import repetition, step_kinds
from wavelane.analysis.apitrace.busy import Intervals
from wavelane.analysis.apitrace.idle import LONG_NS
from wavelane.analysis.apitrace.step_ranges import StepMarks, step_ranges
from wavelane.analysis.apitrace.work import GpuWork
from wavelane.capture.apitrace.selection import View
from wavelane.model import Flags, Ints

_PAUSE = 5
"""A wait between steps is a pause, and part of neither, if it is this many times the usual one
and longer than a step."""


@dataclass(frozen=True)
class Steps(StepMarks):
    """The steps in a window. Every array has an entry for each."""

    times: Intervals
    """A step lasts from the end of the one before until its range and its work have ended."""
    kinds: list[str]
    is_warmup: Flags

    def __len__(self) -> int:
        return len(self.kinds)

    @functools.cached_property
    def is_steady(self) -> Flags:
        return ~np.isin(self.kinds, (step_kinds.EMPTY, step_kinds.IRREGULAR)) & ~self.is_warmup


def find_steps(view: View, work: GpuWork) -> Steps | None:
    """The steps that lie wholly in the window. `work` is all of the run's."""
    if not (found := step_ranges(view) or _unmarked(work)):
        return None
    marks, step = found.marks, found.step_of(view, work.table)
    times = _times(marks, marks.end if found.source == "range" else marks.start, work, step)
    first = int(marks.start.searchsorted(view.window[0]))
    stop = int(times.end.searchsorted(view.window[1], "right"))
    if first >= stop:
        return None
    inside = slice(first, stop)
    marks, times, names = marks.where(inside), times.where(inside), found.names[inside]
    times.start[0] = max(times.start[0], view.window[0])
    step = np.where((first <= step) & (step < stop), step - first, -1)
    kinds = step_kinds.kinds_of_steps(work, step, names, stop - first)
    compute_ns = work.busy(work.is_compute).within(*times)
    is_warmup = step_kinds.warm_up(kinds, times.end - times.start, compute_ns)
    kinds = step_kinds.named(kinds, is_warmup, are_marked=found.source != "repetition")
    return Steps(found.source, marks, found.label, names, times, kinds, is_warmup)


def _unmarked(work: GpuWork) -> StepMarks | None:
    """Steps by what repeats on the GPU with the most work. A step may replay several graphs."""
    if not work.is_kernel.any():
        return None
    gpus, counts = np.unique(gpu := work.numbers("gpu"), return_counts=True)
    work = work.where(gpu == gpus[np.argmax(counts)])
    graphs, repeats = repetition.graph_bounds(work), repetition.repeated_bounds(work)
    if repeats and (not graphs or 2 * len(repeats.start) <= len(graphs.start)):
        return StepMarks("repetition", repeats, "", [])
    return StepMarks("graph", graphs, "", []) if graphs else None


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
