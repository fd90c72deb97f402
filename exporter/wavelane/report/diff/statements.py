"""All that a comparison has to say about the gate. The weightiest of it is the verdict."""

from collections.abc import Iterator, Sequence
from typing import Final

from wavelane.report.diff.basis import Basis
from wavelane.report.diff.comparison import FIGURES, Change
from wavelane.report.diff.figures import ALL_GPUS
from wavelane.report.diff.gate import Gate
from wavelane.report.diff.kernels import Kernels
from wavelane.report.diff.times import MEAN_RANK
from wavelane.report.diff.verdict import Statement, label_of, statement_of, statement_of_figure
from wavelane.report.model import Report

PAIR_REMEDY = "If it was renamed, give --pair OLD=NEW."
_ONLY_TEXT_LOST = ("code_missing", "ambiguous_code_object")  # Every time is still there.
_NOTHING_TRACED = ("no_instructions", "no_waves")


def of_times(basis: Basis, kernels: Kernels) -> Iterator[Statement]:
    """A part speaks if a limit names it, or if it is slower where its whole is not."""
    slower = {it.time.rank for it in basis.wholes if it.time.outcome == "slower"}
    for whole in (*basis.wholes, *basis.explaining):
        is_repeat = whole.time.rank == MEAN_RANK and bool(slower - {MEAN_RANK})
        if whole in basis.wholes and whole.time.is_on_both_sides and not is_repeat:
            yield statement_of(whole.time, kernels)
        for part in whole.parts:
            is_alone = part.decides and part.outcome == "slower" != whole.time.outcome
            if is_alone or (part.is_named and part.judgement):
                yield statement_of(part, kernels)
            elif part.is_named:
                claim = f"{label_of(part, kernels)} runs on one side only, and a limit names it"
                yield Statement("incomplete", claim)


def of_figures(changes: Sequence[Change], gate: Gate, kernels: Kernels) -> Iterator[Statement]:
    for change in changes:
        if change.figure not in gate.figures or (gate and change.limit_percent is None):
            continue
        if change.base and change.new:
            yield statement_of_figure(change)
        elif gate and change.name in (*kernels.pairs, ALL_GPUS):
            claim = f"the new side has no {FIGURES[change.figure]} for {change.label}"
            yield Statement("incomplete", claim)


def of_losses(side: str, reports: Sequence[Report], needs_waves: bool) -> Iterator[Statement]:
    """`needs_waves` is whether the verdict rests on a thread trace."""
    lossy = {}
    for problem in (it for report in reports for it in report.diagnostics):
        counts = needs_waves if problem.name in _NOTHING_TRACED else problem.loses_data
        if counts and problem.name not in _ONLY_TEXT_LOST:
            lossy[problem.name] = problem
    for it in lossy.values():
        claim = f"the {side} is incomplete, in {it.file}: {it.message.removesuffix('.')}"
        yield Statement("incomplete", claim)


def of_nothing(gate: Gate, basis: Basis, kernels: Kernels) -> Statement:
    """What to say of sides that have nothing in common, or lack the figures that are asked for."""
    outcome: Final = "incomplete" if gate or kernels.base else "cannot_tell"
    gone = [it for it in kernels.base if it not in kernels.pairs and kernels.is_chosen(it)]
    if gone and not basis.has_like_work:
        claim = f"{kernels.label(gone[0])} is missing from the new side"
        return Statement(
            "incomplete", f"{claim}, and nothing is left to compare", remedy=PAIR_REMEDY
        )
    if "time" not in gate.figures:
        figures = " or ".join(FIGURES[it] for it in gate.figures)
        return Statement(outcome, f"the base has nothing to gate: no {figures}")
    claim = "there is nothing to compare: the sides share no steps, GPU work or traced dispatch"
    remedy = "Profile both builds with rocprofv3 --kernel-trace, or name their steps with --step."
    return Statement(outcome, claim, remedy=remedy)
