"""Choose what a verdict rests on: the best evidence that both sides have."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from wavelane.report.diff.apitrace.ranks import compare_ranks, pair_ranks, workers
from wavelane.report.diff.att.dispatches import compare_dispatches
from wavelane.report.diff.kernels import Kernels
from wavelane.report.diff.times import KERNELS, Whole
from wavelane.report.model import Report

MANY_LAUNCHES = 10


@dataclass
class Basis:
    """The wholes decide. Of those that are `explaining`, only parts that a limit names do."""

    wholes: list[Whole] = field(default_factory=list)
    explaining: list[Whole] = field(default_factory=list)
    rests_on_waves: bool = False
    missing_ranks: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    outvoted: Whole | None = None
    """The thread traces, if timed launches decide in their place."""

    @property
    def has_like_work(self) -> bool:
        return any(map(_has_like_work, self.wholes))


def _has_like_work(whole: Whole) -> bool:
    """In an API trace, kernels that are launched equally often also stand for one another."""
    parts = [it for it in whole.parts if it.quantity in KERNELS]
    gone = {it.base_count for it in parts if it.base_count > 1 and it.quantity == "kernel"}
    if any(it.is_on_both_sides or it.new_count in gone for it in parts):
        return True
    if whole.time.quantity == "steps":
        return any(it.new_count for it in parts) or not parts
    return not parts and whole.time.is_on_both_sides and whole.time.quantity == "gpu_time"


def basis_of(
    base: Sequence[Report], new: Sequence[Report], kernels: Kernels, named: Collection[str]
) -> Basis:
    ranks = pair_ranks(base, new)
    timed = compare_ranks(ranks.paired, kernels)
    traced = compare_dispatches(base, new, kernels)
    basis = Basis(timed, [], False, ranks.missing, ranks.notes)
    if traced and not _timed_launches_decide(timed, traced):
        basis.wholes, basis.rests_on_waves = [traced], True
        if not timed and any(map(workers, (*base, *new))):
            basis.notes.append("Only one side has timed launches, so the thread traces decide.")
        basis.explaining = _only(timed, {*named} - _names([traced]))
    elif traced and _names([traced]).isdisjoint(_timed_names(base, kernels)):
        basis.wholes, basis.rests_on_waves = [*timed, traced], True
    elif traced:
        basis.outvoted = traced
        basis.explaining = _only([traced], {*named} - _names(timed))
    if outside_steps := {*named} - _names([*basis.wholes, *basis.explaining]):
        basis.explaining += _only(
            compare_ranks(ranks.paired, kernels, by_step=False), outside_steps
        )
    return basis


def _timed_launches_decide(timed: Sequence[Whole], traced: Whole) -> bool:
    """A profiler that traces a dispatch also times it, but that time is no better than its span."""
    own = _names([traced])
    for whole in timed:
        parts = [it for it in whole.parts if it.quantity == "kernel"]
        often = [it for it in parts if min(it.base_count, it.new_count) >= MANY_LAUNCHES]
        if whole.time.quantity == "steps" or own.isdisjoint(it.name for it in parts):
            return True
        if any(it.name in own for it in often):
            return True
        if 2 * sum(it.evidence.base for it in often) > whole.time.evidence.base:
            return True
    return False


def _timed_names(reports: Sequence[Report], kernels: Kernels) -> set[str]:
    runs = (run for report in reports for run in report.runs)
    return {kernels.spelled(it.name) for run in runs for it in run.kernels}


def _names(wholes: Sequence[Whole]) -> set[str]:
    return {part.name for whole in wholes for part in whole.parts}


def _only(wholes: Sequence[Whole], names: Collection[str]) -> list[Whole]:
    return [
        Whole(it.time, [part for part in it.parts if part.name in names], tries=it.tries)
        for it in wholes
    ]
