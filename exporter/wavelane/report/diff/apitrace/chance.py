"""Take out of the times what a few launches or steps add by chance, and note the doubts."""

from statistics import fmean

import numpy as np

from wavelane.analysis.apitrace.step_times import LONGEST
from wavelane.model import Ints, ints
from wavelane.report.diff.apitrace.process import Launches, ProcessTimes
from wavelane.report.diff.apitrace.sides import Sides
from wavelane.report.diff.apitrace.strays import FEW_AMONG, Longest, far_out, find_strays
from wavelane.report.diff.noise import Doubt
from wavelane.words import counted, duration

_MOST_LONE_LAUNCHES = 3
"""A change that shows in one launch each of more kernels than this does not rest on a few."""
_NOTABLE_SHARE = 0.01
_RARE_SHARE = 0.05


def remove_stray_launches(sides: Sides) -> None:
    lone = []
    for name in sides.names:
        if not all(name in it.launches for it in sides.runs):
            continue
        base, new = ([it.launches[name] for it in side] for side in (sides.base, sides.new))
        if sorted(it.totals_ns.sum() for it in base) == sorted(it.totals_ns.sum() for it in new):
            continue
        growth = fmean(map(_ordinary_ns, new)) / max(fmean(map(_ordinary_ns, base)), 1)
        strays = find_strays([it.longest for it in base], [it.longest for it in new], growth)
        label = sides.kernels.label(name)
        for process, found in zip(sides.runs, strays.excesses, strict=True):
            is_new = process in sides.new
            excesses = _down_to_mean(process.launches[name], found) if is_new else found
            taken = sum(process.remove_launch_time(name, *it) for it in enumerate(excesses))
            if not is_new:
                sides.taken_from_base_ns += taken / len(sides.base)
            if excesses:
                what = f"{counted(len(excesses), 'stray launch')} of {label}"
                sides.doubts_of[name] += _note(sides, process, what, sum(excesses))
        count, change = 1, strays.lone_change
        if not change and not any(strays.excesses):
            count, change = _rare_change(sides, name)
        if change:
            launches = "one launch" if count == 1 else f"{count} launches"
            lone.append(Doubt(-change, f"much of that rests on {launches} of {label}"))
            sides.doubts_of[name].append(lone[-1])
    sides.doubts += sorted(lone, key=lambda it: -abs(it.shift))[:_MOST_LONE_LAUNCHES]


def _ordinary_ns(launches: Launches) -> float:
    total_ns = float(launches.totals_ns.sum()) - sum(launches.longest.excesses())
    return total_ns / max(launches.longest.among, 1)


def _down_to_mean(launches: Launches, excesses: list[float]) -> list[float]:
    """How long a stray should have been is not known. Assume what does not make the gate fail: in
    the base the longest ordinary launch, and on the new side the mean one."""
    strays = launches.longest.lengths[: len(excesses)]
    others = max(launches.longest.among - len(strays), 1)
    mean_ns = (float(launches.totals_ns.sum()) - sum(strays)) / others
    return [max(ns - mean_ns, excess) for ns, excess in zip(strays, excesses, strict=True)]


def _rare_change(sides: Sides, name: str) -> tuple[int, float]:
    """How many launches hold the change of a name that has too few to tell strays, and what they
    add. It counts only for a minor name, such as that of a first upload, among many launches."""
    base, new = sides.base[0], sides.new[0]
    count = round(base.count(name))
    if min(len(sides.base), len(sides.new)) > 1 or not count or count != new.count(name):
        return 0, 0
    if sides.steps and count * FEW_AMONG > sides.steps.count:
        return 0, 0
    rare = _RARE_SHARE * base.launch_count
    for sign, usual, other in ((1, base, new), (-1, new, base)):
        totals = usual.total_ns(name), other.total_ns(name)
        few, excess = far_out(usual.launches[name].longest, other.launches[name].longest, *totals)
        if 0 < few < rare and _is_minor(usual, name):
            return few, sign * excess
    if count < min(FEW_AMONG, rare) and _is_minor(base, name):
        return 1, (new.total_ns(name) - base.total_ns(name)) / count
    return 0, 0


def _is_minor(process: ProcessTimes, name: str) -> bool:
    return 2 * process.total_ns(name) < process.gpu_ns


def _note(sides: Sides, process: ProcessTimes, what: str, ns: float) -> list[Doubt]:
    """A stray of the new side may be a rare regression, unless another run shows that it is not."""
    is_new = process in sides.new
    left_out = f"{duration(ns)} in {what} on the {'new side' if is_new else 'base'}"
    if ns > _NOTABLE_SHARE * process.gpu_ns:
        sides.notes.append(f"The times leave out {left_out}.")
    if not is_new or len(sides.new) > 1:
        return []
    sides.doubts.append(Doubt(ns, f"that leaves out {left_out}"))
    return sides.doubts[-1:]


def remove_warm_up(sides: Sides) -> None:
    if all(map(_has_warm_up, sides.runs)):
        first = sides.evidence(lambda it: float(it.ns[0]))
        sides.notes.append(
            f"The first step is left out as a warm-up: it takes {duration(first.new)} against "
            f"{duration(first.base)}, mostly on the host."
        )
        for process in sides.runs:
            process.weights[0] = 0


def _has_warm_up(process: ProcessTimes) -> bool:
    """Whether the first step stands out for its idle time, and consists mostly of that."""
    longest, steps = _longest_idle(process)
    standing_out = zip(steps, longest.excesses(), strict=False)
    return any(step == 0 and excess > process.busy_ns[0] for step, excess in standing_out)


def _longest_idle(process: ProcessTimes) -> tuple[Longest, Ints]:
    """The longest idle times of the steps that count, and which steps have them."""
    idle = np.where(process.weights > 0, process.ns - process.busy_ns, 0)
    order = ints(np.argsort(-idle, kind="stable")[:LONGEST])
    return Longest(idle[order].tolist(), int(np.count_nonzero(process.weights))), order


def remove_stray_pauses(sides: Sides) -> None:
    found, split = [_longest_idle(it) for it in sides.runs], len(sides.base)
    longest = [it for it, _ in found]
    strays = find_strays(longest[:split], longest[split:], growth=1)
    for process, (_, steps), excesses in zip(sides.runs, found, strays.excesses, strict=True):
        other = sides.new[0] if process in sides.base else sides.base[0]
        pauses = {
            step: min(excess, _longer_than_like(process, step, other))
            for step, excess in zip(steps.tolist(), excesses, strict=False)
        }
        if pauses := {step: ns for step, ns in pauses.items() if ns > 0}:
            process.ns[list(pauses)] -= list(pauses.values())
            what = f"stray pauses of {counted(len(pauses), 'step')}"
            _note(sides, process, what, sum(pauses.values()) * process.steps_per_entry)
    if strays.lone_change:
        shift = -strays.lone_change * sides.base[0].steps_per_entry
        sides.doubts.append(Doubt(shift, "much of that rests on the idle time of one step"))


def _longer_than_like(process: ProcessTimes, step: int, other: ProcessTimes) -> float:
    """A GPU that is done sooner and then waits for the host has made no step longer."""
    like = np.abs(other.busy_ns - process.busy_ns[step]).argmin()
    return float(process.ns[step] - other.ns[like])
