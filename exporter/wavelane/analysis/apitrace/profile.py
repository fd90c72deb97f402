"""The analyses of one process of an API trace, each computed once."""

import functools

import numpy as np
import pyarrow.compute as pc

from wavelane.analysis.apitrace import idle
from wavelane.analysis.apitrace.busy import Intervals
from wavelane.analysis.apitrace.gpu_time import PARTS, GpuTime
from wavelane.analysis.apitrace.steps import find_steps
from wavelane.analysis.apitrace.work import NO_AGENT, work_of
from wavelane.capture.apitrace.selection import View
from wavelane.model import Flags, Ints, ints

_IN_USE = 0.05
"""A GPU with less than this share of the busiest one's work takes no part in the steps."""


class RunProfile:
    """The analyses of all GPU work in a view's window, whatever the other filters say."""

    def __init__(self, view: View) -> None:
        self.view = view
        work = work_of(view)
        self.steps = find_steps(view, work)
        self.work = work.where(view.in_window(work.start, work.end))
        self.step = np.full(len(self.work), -1)
        """The step of each row of the work."""
        if self.steps:
            self.step = self.steps.step_of(view, self.work.table)

    @functools.cached_property
    def syncs(self) -> idle.Syncs:
        return idle.find_syncs(self.view, self.work, self.step)

    @functools.cached_property
    def gpus(self) -> dict[int | None, GpuTime]:
        """The time of each GPU that has work, by its agent."""
        if not len(work := self.work):
            return {}
        returns = np.sort(np.append(work.numbers("call_end")[work.has_call], self.syncs.end))
        times = self.steps.times if self.steps else self.steady
        extent = int(times.start[0]), int(times.end[-1])
        gpu, found = work.numbers("gpu"), {}
        for agent in sorted(pc.unique(work.table["gpu"]).to_pylist()):
            time = GpuTime(work, gpu == agent, self.step, extent, self.syncs, returns)
            found[None if agent == NO_AGENT else agent] = time
        return found

    @functools.cached_property
    def gpus_in_use(self) -> dict[int | None, GpuTime]:
        busy_ns = {key: it.busy.shared_ns(self.steady) for key, it in self.gpus.items()}
        least_ns = _IN_USE * max(busy_ns.values(), default=0)
        return {key: it for key, it in self.gpus.items() if busy_ns[key] >= least_ns}

    @functools.cached_property
    def steady_count(self) -> int:
        return int(self.steps.is_steady.sum()) if self.steps else 0

    @functools.cached_property
    def steady(self) -> Intervals:
        """The steady steps, or with none the time from the first work to the last."""
        if self.steps and self.steady_count:
            return self.steps.times.where(self.steps.is_steady)
        return Intervals(self.work.start[:1], np.sort(self.work.end)[-1:])

    @property
    def step_names(self) -> set[str]:
        return set(self.steps.names if self.steps else ())

    def is_steady(self, step: Ints) -> Flags:
        """Which work belongs to `steady`, given its steps."""
        if self.steps and self.steady_count:
            return np.append(self.steps.is_steady, False)[step]
        return np.ones(len(step), np.bool_)

    def parts(self, start: Ints, end: Ints) -> Ints:
        """`GpuTime.parts` of the average GPU in use. What rounding takes off goes to compute."""
        each = [it.parts(start, end) for it in self.gpus_in_use.values()]
        if not each:
            return np.zeros((len(PARTS), len(start)), np.int64)
        mean = ints(np.sum(each, axis=0) // len(each))
        mean[0] = end - start - mean[1:].sum(axis=0)
        return mean
