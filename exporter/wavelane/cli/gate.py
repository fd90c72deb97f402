"""The gate of `diff` and `artifact`: its options, and its verdict."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cyclopts import Group, Parameter

from wavelane.cli import console
from wavelane.diagnostics import WavelaneError
from wavelane.report.diff.comparison import Comparison, Figure
from wavelane.words import visible

if TYPE_CHECKING:
    from wavelane.report.diff.gate import Gate


@Parameter(name="*", group=Group("Gate", sort_key=0))
@dataclass
class Limits:
    fail_above: list[str] | None = None
    """PERCENT or NAME=PERCENT, repeatable: exit with 1 if slower by more than this."""
    figure: list[Figure] | None = None
    """What is gated. By default time: that of the steps, the GPU's work or the dispatch."""
    pair: list[str] | None = None
    """OLD=NEW: the two names of a renamed kernel. May be repeated."""

    def gate(self, only: str | None) -> "Gate":
        from wavelane.report.diff.gate import DEFAULT_FIGURES, Gate

        limits = {}
        for text in self.fail_above or ():
            kernel, _, percent = text.rpartition("=")
            try:
                limits[kernel] = float(percent.removesuffix("%"))
            except ValueError:
                raise WavelaneError(
                    f"--fail-above {text} is no limit.\nGive one like 5, or gemm=2.5."
                ) from None
        return Gate(self.figure or DEFAULT_FIGURES, limits.pop("", None), limits, only)

    def pairs(self) -> dict[str, str]:
        for text in self.pair or ():
            if not all(text.partition("=")):
                raise WavelaneError(f"--pair {text} is no pair.\nGive OLD=NEW.")
        return dict(text.partition("=")[::2] for text in self.pair or ())


def announce(comparison: Comparison) -> int:
    """Say the verdict on stderr, and what else fails or is notable. Return the exit status."""
    console.note(visible(f"{comparison.verdict} {comparison.reason}".strip()))
    for failure in comparison.failures[1:]:
        console.note(f"failed: {visible(failure)}")
    for warning in comparison.warnings:
        console.note(f"warning: {visible(warning)}")
    return int(bool(comparison.failures))
