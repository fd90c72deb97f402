"""`wavelane.compare`: whether a new build is slower than a base."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from wavelane.commands.capture import StrPath, Subject
from wavelane.commands.report import as_dict, report_of
from wavelane.diagnostics import WavelaneError
from wavelane.options.selection import Selection
from wavelane.report.diff import compare as comparing
from wavelane.report.diff.comparison import Figure
from wavelane.report.diff.gate import DEFAULT_FIGURES, Gate
from wavelane.report.model import Report


def compare(
    base: Subject | list[Subject],
    new: Subject | list[Subject],
    *,
    fail_above: float | None = None,
    fail_above_by_kernel: Mapping[str, float] | None = None,
    figures: Sequence[Figure] = (),
    pairs: Mapping[str, str] | None = None,
    source_root: StrPath | None = None,
    **selection: Any,
) -> dict[str, Any]:
    """What `wavelane diff --format json` prints; schemas/diff.schema.json describes it.

    A side is a capture or a stored report, or a list of them for repeated runs. The limits are in
    percent, and apply to the time of the whole unless `figures` names others. The gate has failed
    if the result has `failures`. `pairs` gives the new names of renamed kernels. Further keywords
    are those of `load`.
    """
    chosen = Selection.of(**selection)
    by_kernel = fail_above_by_kernel or {}
    gate = Gate(tuple(figures) or DEFAULT_FIGURES, fail_above, by_kernel, chosen.kernel)
    old, fresh = (reports_of(side, source_root, chosen, None) for side in (base, new))
    return as_dict(comparing.compare(old, fresh, pairs or {}, gate))


def reports_of(
    side: Subject | Sequence[Subject],
    source_root: StrPath | None,
    selection: Selection,
    output: Path | None,
) -> list[Report]:
    subjects: Sequence[Any] = side if isinstance(side, list | tuple) else [side]
    if not subjects:
        raise WavelaneError("one side of the comparison is empty.\nName a capture or a report.")
    return [report_of(subject, source_root, selection, output) for subject in subjects]
