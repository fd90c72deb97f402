"""What is compared, before any limit applies: a whole, and the parts that explain its change."""

from dataclasses import dataclass, field
from typing import Literal

from wavelane.report.diff.comparison import Outcome, Quantity
from wavelane.report.diff.noise import Evidence, Judgement

MEAN_RANK = "the mean rank"
KERNELS = ("kernel", "span", "workgroup_total", "simd_time")
LAUNCHED = (*KERNELS, "transfer")
"""The quantities of parts that add up to the GPU's time."""


@dataclass(eq=False)
class Time:
    """`name` is the base's, and the counts are of launches, steps or ranges."""

    quantity: Quantity
    name: str
    evidence: Evidence
    base_count: float
    new_count: float
    rank: str | None = None
    unit: Literal["ns", "cycles"] = "ns"
    is_scaled: bool = False
    """The sides ran different numbers of these, and the new time is scaled to the base's."""
    counted: float = 0
    """For steps, how many of them the time covers."""
    stands_alone: bool = False
    """Whether this part may fail the general limit by itself."""
    decides: bool = False
    """Whether it does come under the general limit: it adds a real share of the whole."""
    is_part: bool = False
    is_named: bool = False
    """Whether a limit names it."""
    limit_percent: float | None = None
    judgement: Judgement | None = None

    @property
    def added(self) -> float:
        return self.evidence.new - self.evidence.base

    @property
    def is_on_both_sides(self) -> bool:
        return bool(self.base_count and self.new_count)

    @property
    def percent(self) -> float | None:
        if not self.is_on_both_sides:
            return None
        return round(100 * self.added / max(self.evidence.base, 1), 2)

    @property
    def outcome(self) -> Outcome | None:
        return self.judgement.outcome if self.judgement else None


@dataclass(eq=False)
class Whole:
    """A time and its parts. `tries` is how many like it are judged, as the ranks of a job are."""

    time: Time
    parts: list[Time] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tries: int = 1
