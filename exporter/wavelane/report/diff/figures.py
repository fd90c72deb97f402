"""Single figures of each kernel, which `--figure` gates in place of the time of the whole."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, median, stdev
from typing import NamedTuple

import numpy as np

from wavelane.report.diff.comparison import FIGURES, Change, Figure, Side
from wavelane.report.diff.kernels import Kernels
from wavelane.report.diff.noise import RUN_DEVIATION
from wavelane.report.model import Report
from wavelane.report.model.att import Kernel, Loop
from wavelane.report.model.spread import Spread

ALL_GPUS = "all GPU work"
_Z = 1.96
_FEWEST_SAMPLES = 6
"""With fewer, no two order statistics hold the median with 95% confidence."""
_ASSUMED_DEVIATION = 0.1
"""A sample's deviation, where there are too few to tell. A capture's workgroups span about 20%."""
_LEAST_PERCENT = 1.0


class Timings(NamedTuple):
    """The times of one run. `independent` is how many count as separate measurements. They are
    compared by their `mean` if that is given, and otherwise by their median."""

    samples: Sequence[int]
    independent: int
    mean: float | None = None


def loop_timings(loop: Loop, kernel: Kernel) -> Timings:
    """The iterations of one wave are much alike, so they count as one. Their median would drop the
    slow ones."""
    independent = min(loop.entries, kernel.traced_waves)
    return Timings(loop.iteration_cycles.samples, independent, loop.mean_cycles)


def _timings(reports: Sequence[Report], kernels: Kernels) -> dict[Figure, dict[str, list[Timings]]]:
    found: dict[Figure, dict[str, list[Timings]]] = {it: defaultdict(list) for it in FIGURES}
    for report in reports:
        for kernel in report.kernels:
            name = kernels.spelled(kernel.name)
            if cycles := kernel.workgroup_cycles:
                found["workgroup_cycles"][name].append(Timings(cycles.samples, cycles.count))
            for loop in (loop for loop in kernel.loops if loop.is_main):
                found["iteration_cycles"][name].append(loop_timings(loop, kernel))
        by_name: dict[str, list[Spread]] = {}
        for named in (named for run in report.runs for named in run.kernels):
            by_name.setdefault(kernels.spelled(named.name), []).append(named.ns)
        for name, ranks in by_name.items():  # How ranks differ is no noise between runs.
            samples = [sample for it in ranks for sample in it.samples]
            found["kernel_ns"][name].append(Timings(samples, sum(it.count for it in ranks)))
        if spans := [gpu.span_ns for run in report.runs for gpu in run.gpus]:
            found["gpu_span_ns"][ALL_GPUS].append(Timings([max(spans)], 1))
    return found


def figure_changes(base: Sequence[Report], new: Sequence[Report], kernels: Kernels) -> list[Change]:
    old, fresh = _timings(base, kernels), _timings(new, kernels)
    names = {ALL_GPUS: ALL_GPUS, **kernels.pairs}
    changes = [it for figure in old for it in changes_of(figure, old[figure], fresh[figure], names)]
    for side in (side for it in changes for side in (it.base, it.new) if side):
        side.label = kernels.label(side.name)
    return changes


def changes_of(
    figure: Figure,
    base: Mapping[str, Sequence[Timings]],
    new: Mapping[str, Sequence[Timings]],
    pairs: Mapping[str, str],
) -> Iterator[Change]:
    unmatched = dict(new)
    for name, timings in base.items():
        other = pairs.get(name, "")
        if unmatched.pop(other, None):
            yield _change(figure, name, timings, other, new[other])
        else:
            yield Change(figure, _side(name, timings)[0], None, "missing")
    for name, timings in unmatched.items():
        yield Change(figure, None, _side(name, timings)[0], "new")


def _change(
    figure: Figure, name: str, base: Sequence[Timings], other: str, new: Sequence[Timings]
) -> Change:
    (before, old_error), (after, new_error) = _side(name, base), _side(other, new)
    scale = 100 / max(before.value, 1)
    noise = max(_Z * math.hypot(old_error, new_error) * scale, _LEAST_PERCENT)
    if figure == "kernel_ns":
        noise = min(noise, _paired_noise(base, new))
    noise = round(noise, 2)
    percent = round((after.value - before.value) * scale, 2)
    change = Change(figure, before, after, "same", percent, noise)
    if abs(percent) > noise:
        change.verdict = "slower" if percent > 0 else "faster"
    return change


def _paired_noise(base: Sequence[Timings], new: Sequence[Timings]) -> float:
    """One name can cover many sizes. Then launches say more if paired by their place among them."""
    (old, *more_old), (fresh, *more_fresh) = base, new
    if more_old or more_fresh or not len(old.samples) == len(fresh.samples) > 2:
        return math.inf
    before, after = (np.log(np.maximum(sorted(it.samples), 1)) for it in (old, fresh))
    return 100 * math.expm1(_Z * math.hypot(RUN_DEVIATION, RUN_DEVIATION, (after - before).std()))


def _side(name: str, runs: Sequence[Timings]) -> tuple[Side, float]:
    """A side's figure, and its standard error: within the runs or between them, if that is more."""
    pooled = [sample for run in runs for sample in run.samples]
    count = max(sum(min(it.independent, len(it.samples)) for it in runs), 1)
    means = [it.mean for it in runs if it.mean is not None]
    samples = sum(it.independent for it in runs)
    mean = round(fmean(means), 1) if means else None
    side = Side(name, float(median(pooled)), samples, name, mean)
    if count < _FEWEST_SAMPLES:
        error = _ASSUMED_DEVIATION * side.value / math.sqrt(count)
    else:
        reach = _Z / 2 / math.sqrt(count)
        low, high = np.quantile(pooled, [0.5 - reach, 0.5 + reach])
        error = float(high - low) / (2 * _Z)
    if len(runs) > 1:
        centres = means or [median(run.samples) for run in runs]
        error = max(error, stdev(centres) / math.sqrt(len(runs)))
    return side, error
