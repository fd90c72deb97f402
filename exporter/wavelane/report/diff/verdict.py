"""The verdict of a comparison, in one sentence, and what would settle an open one."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from wavelane.report.diff.comparison import FIGURES, Change, Outcome
from wavelane.report.diff.kernels import Kernels
from wavelane.report.diff.noise import Judgement, runs_to_settle
from wavelane.report.diff.times import KERNELS, Time
from wavelane.words import amount, clipped, counted

_ORDER = {"slower": 0, "incomplete": 1, "cannot_tell": 2, "not_slower": 3}
_LEADING_WORDS = ("the", "there", "a", "at", "on", "rank")
_MORE_RUNS = "diff --also-base, --also-new"


class Statement(NamedTuple):
    """`claim` is a clause, without the outcome that leads it. `remedy` is a sentence or none."""

    outcome: Outcome | Literal["incomplete"]
    claim: str
    percent: float | None = None
    is_gated: bool = False
    remedy: str = ""
    time: Time | None = None

    @property
    def fails(self) -> bool:
        return self.outcome == "incomplete" or (self.outcome == "slower" and self.is_gated)

    @property
    def lead(self) -> str:
        if self.outcome == "incomplete":
            return "FAILED"
        if self.outcome == "cannot_tell":
            return "Cannot tell"
        if self.outcome == "slower":
            return "FAILED, slower" if self.is_gated else "Slower, but not gated"
        return "Passed, not slower" if self.is_gated else "Not slower"

    @property
    def sentence(self) -> str:
        if self.outcome == "incomplete":
            return f"{self.lead}: {self.failure}"
        return f"{self.lead}: {self.claim}."

    @property
    def failure(self) -> str:
        """The claim as a sentence. A kernel's name keeps its case."""
        word, _, rest = self.claim.partition(" ")
        return f"{word.capitalize() if word in _LEADING_WORDS else word} {rest}."

    @property
    def title(self) -> str:
        change = "" if self.percent is None else f": {self.percent:+.1f}%"
        return self.lead.capitalize() + change


def by_weight(statements: Sequence[Statement]) -> list[Statement]:
    """What fails comes first, and what is gated, and then the worst outcome. Among equals a whole
    goes before a part, and then the largest change."""

    def weight(it: Statement) -> tuple[bool, bool, int, bool, float]:
        is_part = bool(it.time and (it.time.is_part or it.time.quantity == "range"))
        return not it.fails, not it.is_gated, _ORDER[it.outcome], is_part, -(it.percent or 0)

    return sorted(statements, key=weight)


def statement_of(time: Time, kernels: Kernels) -> Statement:
    judgement, limit = time.judgement, time.limit_percent
    assert judgement is not None
    ending = remedy = ""
    if judgement.outcome == "cannot_tell":
        ending, remedy = _why_open(time, judgement)
    elif judgement.outcome == "slower" and limit is None:
        remedy = "To fail on that, give --fail-above PERCENT."
    elif judgement.outcome == "slower":
        ending = f", over the limit of {limit:g}%"
    elif limit is not None and (time.percent or 0) > limit:
        ending = ", within the limits that name kernels"
    elif limit is not None and time.added > 0:
        ending = f", within the limit of {limit:g}%"
    claim = measured(time, kernels) + ending
    return Statement(judgement.outcome, claim, time.percent, limit is not None, remedy, time)


def _why_open(time: Time, judgement: Judgement) -> tuple[str, str]:
    """The end of the verdict's sentence, and a sentence on what would settle it."""
    limit, noise = time.limit_percent, f"{judgement.noise_percent:.1f}%"
    if doubt := judgement.doubt:
        again = f"A second run on each side ({_MORE_RUNS}) would show whether that comes again."
        return f", but {doubt.cause}", doubt.remedy or again
    if time.evidence.is_cold:
        return (
            f", and a traced launch with one round of workgroups can vary by {noise}",
            "Many timed launches of the kernel (rocprofv3 --kernel-trace) would settle it.",
        )
    if runs := runs_to_settle(time.evidence, limit):
        remedy = f"About {runs} runs a side ({_MORE_RUNS}) would settle it."
    else:
        remedy = f"It would take many runs a side ({_MORE_RUNS}), or longer ones, to settle it."
    if limit is None or (time.percent or 0) > limit:
        return f", and runs of one build can differ by {noise}", remedy
    return f", too near the limit of {limit:g}% for runs that can differ by {noise}", remedy


def measured(time: Time, kernels: Kernels) -> str:
    """A time on both sides, as a clause."""
    name, old, fresh = label_of(time, kernels), round(time.base_count), round(time.new_count)
    each, aside = 1.0, ""
    match time.quantity:
        case "steps" if time.is_scaled:
            what, each = f"a step ({name}) takes", time.counted
            aside = f", from {counted(fresh, 'step')} against {old:,}"
        case "steps" if time.counted == 1:
            what = f"the step ({name}) takes"
        case "steps":
            what = f"the {time.counted:,.0f} steps ({name}) take"
        case "gpu_time":
            what = "the chosen kernels take" if kernels.is_filtered else "the GPU's work takes"
            aside = ", for equally many steps" if time.is_scaled else ""
        case "all_kernels":
            what = "the kernels of the steps take"
        case "workgroup_total":
            what = f"the workgroups of {name or 'the traced dispatches'} add up to"
        case "simd_time":
            what = f"the traced SIMDs run {name or 'the kernels'} for"
        case "span" if not name:
            what = "the traced dispatches span"
        case "span" if max(old, fresh) > 1:
            what, each = f"a dispatch of {name} spans", time.base_count
            aside = f", from {counted(fresh, 'dispatch')} against {old:,}"
        case "span":
            what = f"the dispatch of {name} spans"
        case quantity:
            what = f"the {quantity} {name} takes"
            aside = f", with a count of {fresh:,} against {old:,}" if old != fresh else ""
    base, new = (amount(it / each, time.unit) for it in (time.evidence.base, time.evidence.new))
    place = f"on {time.rank}, " if time.rank else ""
    return f"{place}{what} {new} against {base} ({time.percent:+.1f}%{aside})"


def label_of(time: Time, kernels: Kernels) -> str:
    if time.name and time.quantity in KERNELS:
        return kernels.label(time.name)
    return clipped(time.name)


def statement_of_figure(change: Change) -> Statement:
    """What to say of a figure of `--figure` that both sides have."""
    percent, limit = change.percent or 0, change.limit_percent
    claim = f"{change.label} changes by {percent:+.1f}% in {FIGURES[change.figure]}"
    is_gated = limit is not None
    if percent <= (limit or 0) or (limit is None and change.verdict == "same"):
        return Statement("not_slower", f"at the worst, {claim}", percent, is_gated)
    if change.verdict == "slower":
        claim += f", over the limit of {limit:g}%" if is_gated else ""
        return Statement("slower", claim, percent, is_gated)
    claim += f", which is over the limit but within the noise of {change.noise_percent:.1f}%"
    return Statement("cannot_tell", claim, percent, is_gated, "More runs on each side would tell.")
