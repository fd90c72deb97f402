"""`wavelane diff`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from wavelane.cli import console
from wavelane.cli.options import Selection
from wavelane.cli.report import Output, SourceRoot
from wavelane.diagnostics import WavelaneError

if TYPE_CHECKING:
    from wavelane.report.compare import Gate
    from wavelane.report.comparison import Comparison

_Figure = Literal["workgroup_cycles", "iteration_cycles", "kernel_ns", "gpu_span_ns"]


@Parameter(name="*", group=Group("Gate", sort_key=0))
@dataclass
class Limits:
    fail_above: list[str] | None = None
    """PERCENT or KERNEL=PERCENT, repeatable: exit with 1 if slower by more than this."""
    figure: list[_Figure] | None = None
    """What is gated. By default workgroup_cycles, and for API traces kernel_ns."""
    pair: list[str] | None = None
    """OLD=NEW: the two names of a renamed kernel. May be repeated."""

    def gate(self) -> "Gate":
        from wavelane.api.diff import gate_of

        limits = {}
        for text in self.fail_above or ():
            kernel, _, percent = text.rpartition("=")
            try:
                limits[kernel] = float(percent.removesuffix("%"))
            except ValueError:
                raise WavelaneError(
                    f"--fail-above {text} is no limit.\nGive one like 5, or gemm=2.5."
                ) from None
        return gate_of(limits.pop("", None), limits, self.figure or ())

    def pairs(self) -> dict[str, str]:
        for text in self.pair or ():
            if not all(text.partition("=")):
                raise WavelaneError(f"--pair {text} is no pair.\nGive OLD=NEW.")
        return dict(text.partition("=")[::2] for text in self.pair or ())


def diff(
    base: Path,
    new: Path,
    /,
    *,
    also_base: Annotated[list[Path] | None, Parameter(consume_multiple=True)] = None,
    also_new: Annotated[list[Path] | None, Parameter(consume_multiple=True)] = None,
    source_root: SourceRoot = None,
    limits: Limits | None = None,
    out: Output | None = None,
    selection: Selection | None = None,
) -> int:
    """Compare two builds, and fail if the new one is slower.

    A missing kernel, lost data or an empty traced CU exits with 1 even without --fail-above.

    Example: wavelane diff main.json att_output/ --fail-above 5

    Parameters
    ----------
    base
        A capture, a stored JSON report, or a folder that `artifact` wrote.
    new
        The same, of the new build.
    also_base
        Further runs of the base, which show how much runs differ.
    also_new
        Further runs of the new build.
    """
    from wavelane.api.diff import comparison_of

    limits, out, chosen = limits or Limits(), out or Output(), (selection or Selection()).keywords()
    old, fresh = [base, *(also_base or ())], [new, *(also_new or ())]
    with console.working():
        result = comparison_of(old, fresh, limits.gate(), limits.pairs(), source_root, chosen)
    out.write(result, old + fresh)
    is_on_screen = not out.output and out.format in (None, "text")
    return int(bool(result.failures)) if is_on_screen else announce(result)


def announce(comparison: "Comparison") -> int:
    """Say on stderr why the gate failed, or what it let pass. Return the exit status."""
    for warning in comparison.warnings:
        console.note(f"warning: {warning}")
    for failure in comparison.failures:
        console.note(f"failed: {failure}")
    return int(bool(comparison.failures))
