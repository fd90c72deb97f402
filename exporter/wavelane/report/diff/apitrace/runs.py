"""The times of one rank of API traces: its whole, and the parts of that."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean, median

from wavelane.capture.apitrace import domains
from wavelane.report.diff.apitrace import chance, host, steps
from wavelane.report.diff.apitrace.sides import Sides
from wavelane.report.diff.apitrace.strays import FEW_AMONG
from wavelane.report.diff.kernels import REST, Kernels
from wavelane.report.diff.noise import (
    KERNEL_DEVIATION,
    STEP_DEVIATION,
    Doubt,
    Evidence,
    sampling_error,
)
from wavelane.report.diff.times import Time, Whole
from wavelane.report.model.apitrace import Run
from wavelane.words import duration

_COLD_SHARE, _COLD_NS, _LONE_SHARE = 0.2, 10_000, 0.03
"""A launch with too few like ones is taken to deviate by the first share, up to that time. A long
one deviates by the second."""
_NEARLY_ALL = 0.9
_MARK_STEPS = "Mark each step with a range, or run equally many on both sides."


def compare_rank(base: Sequence[Run], new: Sequence[Run], kernels: Kernels, by_step: bool) -> Whole:
    """Compare the steps if all runs have the same ones, and otherwise the GPU's total time."""
    sides = Sides(base, new, kernels, by_step)
    chance.remove_stray_launches(sides)
    if sides.steps:
        chance.remove_warm_up(sides)
        chance.remove_stray_pauses(sides)
        steps.scale_by_kind(sides)
    else:
        steps.scale_by_count(sides)
    parts = [_launches(sides, name) for name in sides.names]
    if sides.steps and not kernels.is_filtered:
        whole = _step_time(sides, sides.steps.name, parts)
        parts += [_all_kernels(sides, parts), _idle(sides), _between_steps(sides)]
    else:
        whole = _gpu_time(sides, parts)
    if any(REST in it.launches for it in sides.runs):  # What such a table lacks is not gone.
        parts = [it for it in parts if it.is_on_both_sides and it.name != REST]
    return Whole(whole, [*parts, *host.host_times(sides)], sides.notes)


def _launches(sides: Sides, name: str) -> Time:
    evidence = sides.evidence(lambda it: it.total_ns(name))
    counts = sides.evidence(lambda it: it.count(name))
    evidence.deviation, evidence.doubts = KERNEL_DEVIATION, sides.doubts_of[name]
    if counts.base and counts.new:
        runs = min(len(sides.base), len(sides.new))
        mean_ns = fmean((evidence.base, evidence.new))
        evidence.scatter = _scatter(sides, name) * mean_ns / math.sqrt(runs)
    category = next(it.launches[name].category for it in sides.runs if name in it.launches)
    time = Time("transfer", name, evidence, counts.base, counts.new)
    if category == domains.KERNEL:
        time.quantity, time.stands_alone = "kernel", sides.kernels.stands_alone(name)
    return time


def _scatter(sides: Sides, name: str) -> float:
    """The standard error of the ratio of a name's totals."""
    old, fresh = (
        next(it.launches[name] for it in side if name in it.launches)
        for side in (sides.base, sides.new)
    )
    counts = max(old.longest.among, 1), max(fresh.longest.among, 1)
    if min(counts) >= FEW_AMONG:
        return sampling_error(old.samples or [1], fresh.samples or [1], counts)
    each_ns = max(float(old.totals_ns.sum()) / counts[0], 1)
    share = max(min(_COLD_SHARE, _COLD_NS / each_ns), _LONE_SHARE)
    return share * math.sqrt(1 / counts[0] + 1 / counts[1])


def _step_time(sides: Sides, name: str, parts: Sequence[Time]) -> Time:
    evidence = sides.evidence(lambda it: it.over_steps(it.ns))
    runs = min(len(sides.base), len(sides.new))
    evidence.scatter = steps.scatter_ns(sides.base[0], sides.new[0]) / math.sqrt(runs)
    evidence.deviation, evidence.doubts = STEP_DEVIATION, [*sides.doubts]
    # A stray on a side stream may not have held up its step, and then taking it out is wrong.
    unbacked = evidence.new - evidence.base - sum(it.added for it in parts)
    if (shift := min(sides.taken_from_base_ns, unbacked)) > 0:
        evidence.doubts.append(Doubt(-shift, "the base has stray launches"))
    is_chosen = any(it.steps and it.steps.pattern for it in sides.runs)
    if not is_chosen and (grown := _between_steps(sides).added) > 0:
        cause = f"the time between the steps grew by {duration(grown)}"
        evidence.doubts.append(Doubt(grown, cause, "Name ranges that hold all of it with --step."))
    counts = sides.evidence(lambda it: it.steps.count if it.steps else 0)
    time = Time("steps", name, evidence, counts.base, counts.new, is_scaled=sides.is_scaled)
    time.counted = sides.base[0].counted_steps
    return time


def _all_kernels(sides: Sides, parts: Sequence[Time]) -> Time:
    """In steps that wait for the host, every kernel can slow down while the steps do not."""
    own = [it for it in parts if it.quantity == "kernel" and sides.kernels.is_programs(it.name)]
    evidence = sides.evidence(lambda it: sum(it.total_ns(part.name) for part in own))
    evidence.deviation = KERNEL_DEVIATION
    evidence.scatter = math.hypot(*(it.evidence.scatter for it in own))
    evidence.doubts = [doubt for it in own for doubt in it.evidence.doubts]
    counts = sum(it.base_count for it in own), sum(it.new_count for it in own)
    return Time("all_kernels", "", evidence, *counts, stands_alone=True)


def _idle(sides: Sides) -> Time:
    count = sides.base[0].counted_steps
    idle = sides.evidence(lambda it: it.over_steps(it.ns - it.busy_ns))
    return Time("idle", "", idle, count, count)


def _between_steps(sides: Sides) -> Time:
    gaps = sides.steps.count - 1 if sides.steps else 0
    evidence = sides.evidence(
        lambda it: it.steps.between_ns * gaps / max(it.steps.count - 1, 1) if it.steps else 0
    )
    return Time("between_steps", "", evidence, gaps, gaps)


def _gpu_time(sides: Sides, parts: Sequence[Time]) -> Time:
    total = sides.evidence(lambda it: sum(map(it.total_ns, sides.names)))
    total.scatter = math.hypot(*(it.evidence.scatter for it in parts))
    total.doubts = [*sides.doubts]
    if not sides.steps:
        if sides.is_scaled:
            total.doubts += _unlike_steps(sides, parts)
        else:
            total.doubts += _other_length(sides, parts, total)
        total.doubts += _overlap(sides, total)
    counts = sum(it.base_count for it in parts), sum(it.new_count for it in parts)
    return Time("gpu_time", "", total, *counts, is_scaled=sides.is_scaled)


def _unlike_steps(sides: Sides, parts: Sequence[Time]) -> Iterator[Doubt]:
    """Scaling by the number of steps is wrong if they are of several kinds. Then the medians of the
    launches disagree with it."""
    cause = "the numbers of steps differ, and a report of version 1 lacks their times"
    doubt, shifts = Doubt(0, cause, "Store the base again."), []
    for part in parts:
        old, fresh = (
            [ns for it in side if part.name in it.launches for ns in it.launches[part.name].samples]
            for side in (sides.base, sides.new)
        )
        if old and fresh:
            by_median = part.evidence.base * median(fresh) / max(median(old), 1)
            shifts.append(by_median - part.evidence.new)
            part.evidence.doubts.append(doubt._replace(shift=shifts[-1]))
    yield doubt._replace(shift=sum(shifts))


def _other_length(sides: Sides, parts: Sequence[Time], total: Evidence) -> Iterator[Doubt]:
    """Without steps, a shorter run looks like less work, and a longer one like more."""
    fewer = [it for it in parts if 0 < it.new_count < it.base_count]
    more = [it for it in parts if it.new_count > it.base_count]
    if sum(it.evidence.base for it in fewer) > _NEARLY_ALL * total.base:
        shift = sum(it.evidence.new * (it.base_count / it.new_count - 1) for it in fewer)
        cause = "the new side launches nearly everything less often, and its mean launch is longer"
        yield Doubt(shift, cause, _MARK_STEPS)
        sides.notes.append(f"The new side may only have run for less time. {_MARK_STEPS}")
    elif sum(it.evidence.base for it in more) > _NEARLY_ALL * total.base:
        sides.notes.append(f"The new side may only have run for longer. {_MARK_STEPS}")


def _overlap(sides: Sides, total: Evidence) -> Iterator[Doubt]:
    """Kernels that now run side by side each take longer, though the GPU is done sooner."""
    busy = sides.evidence(
        lambda it: float(it.weights[0]) * sum(gpu.span_ns - gpu.idle_ns for gpu in it.run.gpus)
    )
    summed = sides.evidence(lambda it: float(it.weights[0]) * it.gpu_ns)
    is_overlap = busy.new < busy.base and summed.new > summed.base
    if is_overlap and total.new > total.base and not sides.kernels.is_filtered:
        cause = "more of it overlaps, so that the GPU is busy for less time"
        doubt = Doubt(total.base - total.new, cause, "Mark each step with a range.")
        for name in sides.names:
            sides.doubts_of[name].append(doubt._replace(shift=-math.inf))
        yield doubt
