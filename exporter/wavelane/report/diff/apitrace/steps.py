"""Compare steps like with like, however many of each kind the runs have."""

import math
from collections.abc import Sequence
from operator import methodcaller
from statistics import fmean

import numpy as np

from wavelane.analysis.apitrace.step_times import kinds_of
from wavelane.model import Ints, ints
from wavelane.report.diff.apitrace.host import step_count
from wavelane.report.diff.apitrace.process import Floats, ProcessTimes, steps_of
from wavelane.report.diff.apitrace.sides import Sides
from wavelane.report.diff.noise import Doubt
from wavelane.words import duration

_FARTHEST_LIKE = math.log(4)
"""Kinds of step whose GPU times differ by more than this factor are not each other's."""
_NEAREST_LIKE = math.log(1.25)
"""Kinds whose ratios to one another differ by less than this are surely the same on both sides."""
_SAME_STEPS = "Trace the same steps on both sides."
_LONE_DEVIATION = 0.05
"""The assumed deviation of the host's part of a step that has no like one to compare with."""


def scale_by_kind(sides: Sides) -> None:
    sides.is_scaled = len({it.steps.count for it in sides.runs if it.steps}) > 1
    if not sides.is_scaled:
        _doubt_other_mix(sides)
        return
    before = [it.weights.copy() for it in sides.runs]
    left_out, split = _weigh(sides.runs), len(sides.base)
    old, fresh = fmean(left_out[:split]), fmean(left_out[split:])
    if not sides.base[0].weights.any():
        wanted = before[0].sum() * sides.base[0].steps_per_entry
        for process, weights in zip(sides.runs, before, strict=True):
            process.weights = weights * wanted / (weights.sum() * process.steps_per_entry)
        cause = "no step of one side is like a step of the other"
        for doubts in (sides.doubts, *(sides.doubts_of[name] for name in sides.names)):
            doubts.extend(Doubt(shift, cause, _SAME_STEPS) for shift in (math.inf, -math.inf))
    elif old or fresh:
        sides.notes.append(
            "Steps that have no like on the other side are left out: "
            f"{duration(old)} of the base, and {duration(fresh)} of the new side."
        )
        cause = f"that leaves out {duration(fresh)} in steps that have no like in the base"
        sides.doubts.append(Doubt(fresh, cause, _SAME_STEPS))


def _doubt_other_mix(sides: Sides) -> None:
    """Equally many steps may hold more prefills, say. That is other work, or else a regression that
    makes some steps just as long as another kind, and the times cannot tell which."""
    sizes = [_sizes(it.busy_ns, it.kinds) for it in sides.runs]
    mixes = {(*np.bincount(it.kinds),) for it in sides.runs}
    if len(mixes) == 1 or len({len(it) for it in sizes}) > 1:
        return
    if any(np.ptp(it - sizes[0]) > _NEAREST_LIKE for it in sizes):
        return

    def changes() -> list[float]:
        times = [sides.evidence(lambda it: it.over_steps(it.ns))]
        times += [sides.evidence(methodcaller("total_ns", name)) for name in sides.names]
        return [it.new - it.base for it in times]

    as_run, weights = changes(), [it.weights.copy() for it in sides.runs]
    _weigh(sides.runs)
    cause = "the sides ran other numbers of long and short steps"
    lists = (sides.doubts, *(sides.doubts_of[name] for name in sides.names))
    for doubts, scaled, change in zip(lists, changes(), as_run, strict=True):
        doubts.append(Doubt(scaled - change, cause, _SAME_STEPS))
    for process, own in zip(sides.runs, weights, strict=True):
        process.weights = own


def scale_by_count(sides: Sides) -> None:
    """One side may know the steps, and the other, of version 1, how often their range ran."""
    known = next(filter(None, (steps_of(it.run) for it in sides.runs)), None)
    if not known:
        return
    counts = [step_count(it.run, known.name) for it in sides.runs]
    if not all(counts):
        sides.notes.append(
            f"Not every run has the steps {known.name}, so total GPU time decides, and time on "
            "the host does not count. Give the same --step for both sides."
        )
    elif len(set(counts)) > 1:
        sides.is_scaled = True
        for process, count in zip(sides.runs, counts, strict=True):
            process.weights *= counts[0] / count


def _weigh(runs: Sequence[ProcessTimes]) -> list[float]:
    """Scale each kind of step to the number that the first run has of it.

    Return for each run the time of the steps that are left out, since some run has none like them.
    """
    counted = [it.weights > 0 for it in runs]
    kinds = [kinds_of(it.busy_ns[rows]) for it, rows in zip(runs, counted, strict=True)]
    sizes = [
        _sizes(it.busy_ns[rows], own) for it, rows, own in zip(runs, counted, kinds, strict=True)
    ]
    matched = [_match(it, sizes[0])[own] for it, own in zip(sizes, kinds, strict=True)]
    shared = set.intersection(*({*it.tolist()} for it in matched)) - {-1}
    wanted = np.bincount(matched[0]) * runs[0].steps_per_entry
    left_out = []
    for process, rows, kind in zip(runs, counted, matched, strict=True):
        weights = np.zeros(len(kind))
        for number in shared:
            own = kind == number
            weights[own] = wanted[number] / (own.sum() * process.steps_per_entry)
        left_out.append(float(process.ns[rows][weights == 0].sum()) * process.steps_per_entry)
        process.weights[rows] = weights
    return left_out


def _sizes(busy_ns: Floats, kinds: Ints) -> Floats:
    return np.log(np.maximum(np.bincount(kinds, busy_ns) / np.bincount(kinds), 1))


def _match(sizes: Floats, wanted: Floats) -> Ints:
    """For each kind of a run, the kind of the first run that it is like, or -1."""
    if len(sizes) == len(wanted) and np.ptp(sizes - wanted) <= _FARTHEST_LIKE:
        return ints(np.arange(len(sizes)))
    distances = np.abs(sizes[:, None] - wanted)
    return ints(np.where(distances.min(axis=1) <= _FARTHEST_LIKE, distances.argmin(axis=1), -1))


def scatter_ns(base: ProcessTimes, new: ProcessTimes) -> float:
    """The standard error of the difference of the steps' sums, from how like steps differ.

    Steps that vary alike on both sides, such as those of growing sequences, pair by their order.
    """
    (old, old_lone), (fresh, fresh_lone) = _variances(base), _variances(new)
    variance = old + fresh
    if len(base.ns) == len(new.ns) > 2:
        before, after = (it.ns * it.weights * it.steps_per_entry for it in (base, new))
        residuals = after - before * after.sum() / max(before.sum(), 1)
        variance = min(variance, float(len(residuals) * residuals.var(ddof=1)))
    return math.sqrt(variance + old_lone + fresh_lone)


def _variances(process: ProcessTimes) -> tuple[float, float]:
    """The variance of the steps' sum: seen in kinds with several steps, and assumed for others."""
    seen = assumed = 0.0
    kinds = kinds_of(process.busy_ns)
    for kind in np.unique(kinds):
        rows = (kinds == kind) & (process.weights > 0)
        weights = process.weights[rows] * process.steps_per_entry
        if len(weights) > 1:
            seen += float(process.ns[rows].var(ddof=1) * (weights**2).sum())
        else:
            idle = (process.ns - process.busy_ns)[rows]
            assumed += float(((_LONE_DEVIATION * idle * weights) ** 2).sum())
    return seen, assumed
