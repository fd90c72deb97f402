"""The times of the dispatches of thread traces, over the runs of both sides."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from wavelane.report.diff.att.clocks import TraceClock, best_clock
from wavelane.report.diff.kernels import Kernels
from wavelane.report.diff.noise import (
    COLD_DEVIATION,
    RUN_DEVIATION,
    Doubt,
    Evidence,
    sampling_error,
)
from wavelane.report.diff.times import Time, Whole
from wavelane.report.model import Report
from wavelane.report.model.att import Kernel

_SECOND_ROUND = 1.5
"""A traced CU that is busy for this many times the longest workgroup ran a second one."""
_Runs = list[list[Kernel]]
"""For each run of a side, its traces of one kernel."""


def compare_dispatches(
    base: Sequence[Report], new: Sequence[Report], kernels: Kernels
) -> Whole | None:
    """The whole is the sum over the traced kernels. It is None if a side has none."""
    before, after = ([it for report in side for it in report.kernels] for side in (base, new))
    clock = best_clock(before, after)
    old, fresh = _by_name(base, kernels.spelled, clock), _by_name(new, kernels.in_base, clock)
    if not old or not fresh:
        return None
    parts = [_time(name, old[name], fresh[name], clock) for name in old | fresh]
    for part in parts:
        part.stands_alone = kernels.stands_alone(part.name)
    notes = [f"{clock.caveat} Store the base again."] if clock.caveat else []
    targets = [sorted({it.target for it in side if it.target}) for side in (before, after)]
    if all(targets) and targets[0] != targets[1]:
        notes.append("The base ran on {}, and the new side on {}.".format(*map(", ".join, targets)))
    return Whole(_sum(parts, clock), parts, notes)


def _by_name(
    reports: Sequence[Report], name_of: Callable[[str], str], clock: TraceClock
) -> defaultdict[str, _Runs]:
    found = defaultdict[str, _Runs](lambda: [[] for _ in reports])
    for number, report in enumerate(reports):
        for kernel in filter(clock.read, report.kernels):
            found[name_of(kernel.name)][number].append(kernel)
    return found


def _sum(parts: Sequence[Time], clock: TraceClock) -> Time:
    every = [it.evidence for it in parts]
    deviation = math.hypot(*(it.deviation * (it.base or it.new) for it in every))
    evidence = Evidence(
        [sum(run) for run in zip(*(it.base_runs for it in every), strict=True)],
        [sum(run) for run in zip(*(it.new_runs for it in every), strict=True)],
        deviation=max(deviation / sum(it.base or it.new for it in every), RUN_DEVIATION),
        scatter=math.hypot(*(it.scatter for it in every)),
        doubts=[doubt for it in every for doubt in it.doubts],
    )
    counts = sum(it.base_count for it in parts), sum(it.new_count for it in parts)
    name = parts[0].name if len(parts) == 1 else ""
    return Time(clock.quantity, name, evidence, *counts, unit=clock.unit)


def _time(name: str, base: _Runs, new: _Runs, clock: TraceClock) -> Time:
    """A run that did not trace the kernel counts with the mean of its side."""
    old, fresh = _like_with_like([it for it in base if it], [it for it in new if it])
    wanted = _grids(old[0] if old else fresh[0], clock)
    totals, counts = [], []
    for side, runs in ((old, base), (fresh, new)):
        own = [_total(run, wanted, clock) for run in side]
        totals.append(own + [fmean(own or [0])] * (len(runs) - len(own)))
        counts.append(fmean([_grids(run, clock).total() for run in side] or [0]))
    evidence = Evidence(totals[0], totals[1])
    if any(_is_one_round(it) for run in (*old, *fresh) for it in run):
        cold = COLD_DEVIATION / math.sqrt(min(filter(None, counts)))
        evidence.deviation = max(cold, RUN_DEVIATION)
    if old and fresh:
        before, after = ([clock.read(it) or 0 for it in side[0]] for side in (old, fresh))
        share = sampling_error(before, after, (len(before), len(after)))
        evidence.scatter = share * evidence.base / math.sqrt(min(len(old), len(fresh)))
    if evidence.base != evidence.new:
        evidence.doubts = list(_cut_off(old, fresh))
    time = Time(clock.quantity, name, evidence, counts[0], counts[1], unit=clock.unit)
    time.is_scaled = time.is_on_both_sides and counts[0] != counts[1]
    return time


def _grid(kernel: Kernel) -> int:
    return kernel.launch.workgroups if kernel.launch else 0


def _grids(run: Sequence[Kernel], clock: TraceClock) -> Counter[int]:
    """How many launches each grid has."""
    found = Counter[int]()
    for kernel in run:
        found[_grid(kernel)] += clock.launches(kernel)
    return found


def _like_with_like(base: _Runs, new: _Runs) -> tuple[_Runs, _Runs]:
    """Where the runs traced different numbers of dispatches, keep the grids that all have."""
    runs = [*base, *new]
    shared = set.intersection(*({*map(_grid, run)} for run in runs))
    if not shared or len({len(run) for run in runs}) == 1:
        return base, new
    old, fresh = (
        [[it for it in run if _grid(it) in shared] for run in side] for side in (base, new)
    )
    return old, fresh


def _total(run: Sequence[Kernel], wanted: Counter[int], clock: TraceClock) -> float:
    """Scaled to the `wanted` number of launches: of each grid, if this run has the same grids."""

    def mean(traces: Sequence[Kernel]) -> float:
        return fmean([clock.read(it) or 0 for it in traces], [*map(clock.launches, traces)])

    if _grids(run, clock).keys() != wanted.keys():
        return mean(run) * wanted.total()
    return sum(mean([it for it in run if _grid(it) == grid]) * n for grid, n in wanted.items())


def _is_one_round(kernel: Kernel) -> bool:
    if launch := kernel.launch:
        return launch.workgroups <= launch.cus * launch.most_resident
    longest = max(kernel.workgroup_cycles.samples) if kernel.workgroup_cycles else 0
    return all(it.bin_cycles * len(it.waves) < _SECOND_ROUND * longest for it in kernel.plots)


def _cut_off(base: _Runs, new: _Runs) -> Iterator[Doubt]:
    for side, runs, shift in (("base", base, -math.inf), ("new side", new, math.inf)):
        if any(it.launch and not it.launch.is_whole for run in runs for it in run):
            cause = f"the trace of the {side} lacks the start or the end of some waves"
            yield Doubt(shift, cause, "Trace the whole dispatch, or time it with --kernel-trace.")
