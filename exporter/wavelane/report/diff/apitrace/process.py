"""The launches and steps of one process in one run, from a report of either version."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from wavelane.analysis.apitrace.step_times import LONGEST
from wavelane.model import Ints, ints
from wavelane.report.diff.apitrace.strays import Longest
from wavelane.report.model.apitrace import Named, Run
from wavelane.report.model.spread import MOST_SAMPLES
from wavelane.report.model.timing import StepTimes, Timing

Floats = NDArray[np.float64]


def steps_of(run: Run) -> StepTimes | None:
    return run.timing.steps if run.timing else None


@dataclass
class Launches:
    """One kernel's launches, with an entry for each kind of step, or one for the whole run."""

    category: str
    counts: Floats
    totals_ns: Floats
    longest: Longest
    longest_steps: list[int] = field(default_factory=list)
    samples: list[int] = field(default_factory=list)


class ProcessTimes:
    """Without `timing` it reads the tables. With `by_step`, it holds only what steps launched.

    `name_of` gives kernels the base's names."""

    def __init__(
        self, run: Run, timing: Timing | None, by_step: bool, name_of: Callable[[str], str]
    ) -> None:
        steps = timing.steps if timing and by_step else None
        self.run, self.steps = run, steps
        self.ns: Floats = np.array(steps.ns if steps else [], np.float64)
        self.busy_ns: Floats = np.array(steps.busy_ns if steps else [], np.float64)
        self.kinds: Ints = ints(steps.kinds if steps else [0])
        self.steps_per_entry = steps.count / len(steps.ns) if steps else 1.0
        self.weights: Floats = np.ones(len(self.kinds))
        """How much each entry of the steps counts. Without steps, the run is one entry."""
        self.launches: dict[str, Launches] = {}
        for name, it in self._launches(timing):
            known = self.launches.setdefault(name_of(name), it)
            if known is not it:  # A kernel in two spellings, or the rest of both tables.
                known.counts += it.counts
                known.totals_ns += it.totals_ns
        self.gpu_ns = sum(map(self.total_ns, self.launches))
        """This and `launch_count` are as stored, before anything is taken out or scaled."""
        self.launch_count = sum(map(self.count, self.launches))

    def _launches(self, timing: Timing | None) -> Iterator[tuple[str, Launches]]:
        listed = [*self.run.kernels, *self.run.transfers]
        if not timing:
            yield from ((it.name, _from_samples(it)) for it in listed)
            return
        rows = {it.name: it for it in listed}
        for it in timing.work:
            samples = rows[it.name].ns.samples if it.name in rows else []
            if not self.steps:
                longest = Longest(it.longest_ns, it.count)
                counts, totals, places = [it.count], [it.total_ns], [0] * len(it.longest_ns)
            elif it.in_steps:
                longest = Longest(it.in_steps.longest_ns, sum(it.in_steps.counts))
                counts, totals = it.in_steps.counts, it.in_steps.totals_ns
                places = it.in_steps.longest_steps
            else:
                continue
            sums = np.array(counts, np.float64), np.array(totals, np.float64)
            yield it.name, Launches(it.category, *sums, longest, places, samples)

    def remove_launch_time(self, name: str, place: int, ns: float) -> float:
        """Shorten one of a name's longest launches. Return by how much the steps shrink."""
        launches = self.launches[name]
        entry = launches.longest_steps[place]
        launches.totals_ns[self.kinds[entry]] -= ns
        if not self.steps:
            return ns
        each = min(ns / self.steps_per_entry, self.busy_ns[entry])
        self.ns[entry] -= each
        self.busy_ns[entry] -= each
        return float(each * self.steps_per_entry)

    def weighted(self, by_kind: Floats) -> float:
        """A sum over the kinds of step, each with the mean weight of its steps."""
        sizes = np.maximum(np.bincount(self.kinds), 1)
        return float(by_kind @ (np.bincount(self.kinds, self.weights) / sizes))

    @property
    def counted_steps(self) -> float:
        return float(self.weights.sum()) * self.steps_per_entry

    def over_steps(self, by_entry: Floats) -> float:
        return float(by_entry @ self.weights) * self.steps_per_entry

    def total_ns(self, name: str) -> float:
        return self.weighted(self.launches[name].totals_ns) if name in self.launches else 0

    def count(self, name: str) -> float:
        return self.weighted(self.launches[name].counts) if name in self.launches else 0


def _from_samples(row: Named) -> Launches:
    """Version 1 has the longest launches only where it has all. Otherwise, whatever the samples do
    not account for may lie in one launch."""
    spread, samples = row.ns, row.ns.samples
    longest = Longest(sorted(samples, reverse=True)[:LONGEST], spread.count)
    if len(samples) < min(spread.count, MOST_SAMPLES):
        longest = Longest([], spread.count)
    elif len(samples) < spread.count:
        top, unseen = max(samples), max(spread.total - spread.count * fmean(samples), 0)
        longest = Longest([top + unseen, *[top] * (LONGEST - 1)], spread.count, is_exact=False)
    sums = np.array([spread.count], np.float64), np.array([spread.total], np.float64)
    return Launches(row.category, *sums, longest, [0] * LONGEST, samples)
