"""The limits of a comparison, and which times they apply to."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from wavelane.diagnostics import WavelaneError
from wavelane.report.diff.comparison import FIGURES, Figure
from wavelane.report.diff.noise import KERNEL_DEVIATION, RUN_DEVIATION, Doubt, judge
from wavelane.report.diff.times import LAUNCHED, Time, Whole

DEFAULT_FIGURES: tuple[Figure, ...] = ("time",)
REAL_SHARE = 0.01
"""A part that adds less than this to the whole is a trifle."""


@dataclass(frozen=True)
class Gate:
    """With no limit, nothing fails for being slower. `only` is the value of `--kernel`."""

    figures: Sequence[Figure] = DEFAULT_FIGURES
    percent: float | None = None
    percent_by_kernel: Mapping[str, float] = field(default_factory=dict)
    only: str | None = None

    def __post_init__(self) -> None:
        for limit in (self.percent or 0, *self.percent_by_kernel.values()):
            if not 0 <= limit < math.inf:
                raise WavelaneError(f"{limit} is no limit.\nGive a percentage of 0 or more.")
        for it in self.figures:
            if it not in FIGURES:
                raise WavelaneError(f"there is no figure {it}.\nChoose from: {', '.join(FIGURES)}.")

    def __bool__(self) -> bool:
        return self.percent is not None or bool(self.percent_by_kernel)


def apply_limits(whole: Whole, percent: float | None, by_name: Mapping[str, float]) -> None:
    """Give each time its limit, if one applies, and its judgement."""
    time, launched = whole.time, [it for it in whole.parts if it.quantity in LAUNCHED]
    allowed = _allowed(launched, percent, by_name)
    time.limit_percent = percent
    time.judgement = judge(time.evidence, percent, whole.tries, allowed)
    freed, noise = _freed(launched), time.judgement.noise_percent / 100
    for part in whole.parts:
        part.is_part, part.is_named = True, part.name in by_name
        if not part.is_on_both_sides:
            continue
        evidence, is_sum = part.evidence, part.quantity == "all_kernels"
        if part.is_named:
            part.limit_percent = by_name[part.name]
            if evidence.deviation == KERNEL_DEVIATION:  # It is no longer one chance of many.
                evidence = replace(evidence, deviation=RUN_DEVIATION)
        elif part.stands_alone and time.added >= 0:
            own = part.added - (allowed if is_sum else freed)
            part.decides = own >= REAL_SHARE * time.evidence.base
        if part.decides:
            part.limit_percent = percent
            drift = 0 if is_sum else min(_drift(part, launched), noise) * evidence.base
            doubt = Doubt(-drift, "the other kernels drifted too")
            evidence = replace(evidence, doubts=[*evidence.doubts, doubt])
        limit = percent if part.limit_percent is None else part.limit_percent
        part.judgement = judge(evidence, limit, whole.tries, allowed if is_sum else 0)


def _allowed(parts: Sequence[Time], percent: float | None, by_name: Mapping[str, float]) -> float:
    """What kernels add within wider limits of their own does not count against the whole."""
    return sum(
        min(max(it.added, 0), it.evidence.base * by_name[it.name] / 100)
        for it in parts
        if percent is not None and by_name.get(it.name, percent) > percent
    )


def _freed(parts: Sequence[Time]) -> float:
    """The time of launches that went, and that no new kernel took over. Others may have."""
    went = sum(
        it.evidence.base * (1 - it.new_count / it.base_count)
        for it in parts
        if it.new_count < it.base_count and not it.is_scaled
    )
    return max(went - sum(it.evidence.new for it in parts if not it.base_count), 0)


def _drift(part: Time, parts: Sequence[Time]) -> float:
    """How much the other kernels grew, as a share: the median by time. A slower clock slows all."""
    others = [it for it in parts if it is not part and it.stands_alone and it.is_on_both_sides]
    left_ns = sum(it.evidence.base for it in others) / 2
    for it in sorted(others, key=lambda it: it.percent or 0):
        if (left_ns := left_ns - it.evidence.base) <= 0:
            return max(it.percent or 0, 0) / 100
    return 0
