"""How long each marked step lasts, as the gate counts it: without the time between the steps."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wavelane.analysis.apitrace.busy import Intervals, busy_intervals
from wavelane.analysis.apitrace.step_ranges import StepMarks
from wavelane.analysis.apitrace.work import GpuWork
from wavelane.model import Ints, ints

LONGEST = 8
"""How many of the longest launches of a name are kept, to tell strays from the rest."""
_MOST_KINDS = 8
_KIND_RATIO = 1.5


def kinds_of(lengths: ArrayLike) -> Ints:
    """Number the groups of like lengths from the shortest up. A wide gap separates two groups."""
    sizes = np.log(np.maximum(lengths, 1))
    rising = np.sort(sizes)
    gaps = np.diff(rising)
    widest = np.argsort(-gaps, kind="stable")[: _MOST_KINDS - 1]
    bounds = np.sort(rising[widest[gaps[widest] > np.log(_KIND_RATIO)]])
    return ints(bounds.searchsorted(sizes))


class StepLengths(NamedTuple):
    step: Ints
    """The step of each row of the work, or -1."""
    ns: Ints
    busy_ns: Ints
    between_ns: int


def step_lengths(ranges: StepMarks, work: GpuWork, launched: Ints) -> StepLengths:
    """`launched` is from `launch_times`. A step lasts until its GPU work ends.

    Where the host runs ahead of the GPU, a step counts from the end of the one before, and the
    first from the end of earlier work. Work with no known launch goes to the step that it runs in.
    """
    step, end = ranges.marks.index_of(launched), ranges.marks.end.copy()
    is_own = step >= 0
    np.maximum.at(end, step[is_own], work.end[is_own])
    end = np.maximum.accumulate(end)
    first_work = work.start[is_own].min(initial=end[0])
    ready = min(work.end[work.start < first_work].max(initial=0), first_work)
    start = np.maximum(ranges.marks.start, np.append(ready, end[:-1]))

    step = np.where(launched < 0, Intervals(start, end).index_of(work.start), step)
    busy_ns = busy_intervals(work.start, work.end).within(start, end)
    between_ns = int((start[1:] - end[:-1]).sum())
    return StepLengths(step, end - start, busy_ns, between_ns)
