"""Compare the reports of two builds."""

from collections.abc import Mapping, Sequence

from wavelane.report.diff import causes, statements
from wavelane.report.diff.att.details import details_of
from wavelane.report.diff.basis import Basis, basis_of
from wavelane.report.diff.comparison import Change, Comparison, Figure, Measure
from wavelane.report.diff.figures import figure_changes
from wavelane.report.diff.gate import Gate, apply_limits
from wavelane.report.diff.kernels import Kernels
from wavelane.report.diff.limits import named_limits
from wavelane.report.diff.noise import Evidence
from wavelane.report.diff.times import Time, Whole
from wavelane.report.diff.verdict import Statement, by_weight, label_of
from wavelane.report.model import Report

_MOST_PARTS = 200
_TRACED_FIGURES = {"workgroup_cycles", "iteration_cycles"}


def compare(
    base: Sequence[Report], new: Sequence[Report], by_hand: Mapping[str, str], gate: Gate
) -> Comparison:
    kernels = Kernels(base, new, by_hand, gate.only)
    by_name, absent = named_limits(gate.percent_by_kernel, kernels, base)
    basis = basis_of(base, new, kernels, by_name)
    changes = figure_changes(base, new, kernels)
    said = _judge(basis, changes, gate, by_name, kernels)

    needs_waves = not said or not _TRACED_FIGURES.isdisjoint(gate.figures)
    needs_waves |= basis.rests_on_waves and "time" in gate.figures
    faults = [
        *(Statement("incomplete", it) for it in basis.missing_ranks),
        *statements.of_losses("base", base, needs_waves),
        *statements.of_losses("new side", new, needs_waves),
        *(Statement("incomplete", it, remedy=statements.PAIR_REMEDY) for it in absent),
    ]
    if not said or not basis.has_like_work:
        said = [statements.of_nothing(gate, basis, kernels)]
    first, *others = said = by_weight([*faults, *said])

    shown = _shown(basis, first)
    moved = [it for it in shown.parts if it.added and it.quantity != "all_kernels"]
    moved.sort(key=lambda it: (-round(abs(it.added)), it.evidence.base))
    speaking = (it.time for it in said if it.time and it.time.is_part)
    gated: list[Figure] = ["time"] if gate and "time" in gate.figures and basis.wholes else []
    gated += dict.fromkeys(it.figure for it in changes if it.limit_percent is not None)
    ungated = [it.sentence for it in others if it.outcome == "slower" and not it.fails]
    ranks, where = causes.other_ranks(basis.wholes, first), causes.where(shown, first, kernels)
    return Comparison(
        format="wavelane-diff",
        version=1,
        outcome=first.outcome,
        verdict=first.sentence,
        title=first.title,
        reason=" ".join(filter(None, (ranks, first.remedy, where))),
        base=[name for report in base for name in report.inputs],
        new=[name for report in new for name in report.inputs],
        gated=gated,
        failures=[it.failure for it in said if it.fails],
        warnings=[
            *(ungated[:1] if first.outcome != "slower" else ()),
            *causes.slower_parts(shown, kernels),
            *causes.open_parts(shown, kernels),
            *causes.outvoted(basis.outvoted, kernels),
            *basis.notes,
            *(it for it in shown.notes if not first.remedy or first.remedy not in it),
        ],
        wholes=[
            _measure(it.time, kernels)
            for it in sorted(basis.wholes, key=lambda it: -abs(it.time.added))
        ],
        parts=[_measure(it, kernels) for it in dict.fromkeys([*moved[:_MOST_PARTS], *speaking])],
        replacements=causes.replacements(shown.parts, kernels),
        changes=changes,
        details=details_of(base, new, kernels),
    )


def _judge(
    basis: Basis,
    changes: Sequence[Change],
    gate: Gate,
    by_name: Mapping[str, float],
    kernels: Kernels,
) -> list[Statement]:
    """Apply the limits to the figures that the gate has."""
    for change in changes:
        if change.figure in gate.figures and change.base and kernels.is_chosen(change.name):
            change.limit_percent = by_name.get(change.name, gate.percent)
    said = list(statements.of_figures(changes, gate, kernels))
    if "time" not in gate.figures:
        for whole in basis.wholes:
            apply_limits(whole, None, {})
        return said
    for whole in (*basis.wholes, *basis.explaining):
        apply_limits(whole, gate.percent, by_name)
    return [*statements.of_times(basis, kernels), *said]


def _shown(basis: Basis, verdict: Statement) -> Whole:
    """The whole whose parts are listed: that of the verdict, or else the one that changed most."""

    def weight(it: Whole) -> tuple[bool, bool, float]:
        return bool(it.parts), verdict.time in (it.time, *it.parts), abs(it.time.added)

    nothing = Whole(Time("gpu_time", "", Evidence([0], [0]), 0, 0))
    return max(basis.wholes, key=weight, default=nothing)


def _measure(time: Time, kernels: Kernels) -> Measure:
    judgement = time.judgement
    return Measure(
        quantity=time.quantity,
        name=time.name,
        label=label_of(time, kernels),
        rank=time.rank,
        unit=time.unit,
        base=round(time.evidence.base, 1),
        new=round(time.evidence.new, 1),
        base_count=round(time.base_count, 2),
        new_count=round(time.new_count, 2),
        percent=time.percent,
        noise_percent=judgement.noise_percent if judgement else None,
        outcome=time.outcome,
        limit_percent=time.limit_percent,
    )
