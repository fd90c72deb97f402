"""A folder for CI: the trace, the reports, and a page that opens the trace in Perfetto."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from wavelane.api.capture import Capture, reading
from wavelane.api.conversion import convert
from wavelane.api.report import REPORT_NAME, report_of
from wavelane.diagnostics import WavelaneError
from wavelane.output import replacing
from wavelane.report import diff_layout, layout
from wavelane.report.compare import Gate, compare
from wavelane.report.comparison import Comparison
from wavelane.report.document import to_markdown
from wavelane.report.html.elements import element_of
from wavelane.report.html.launcher import SCRIPT_NAME, launcher, trace_script
from wavelane.report.html.page import report_page
from wavelane.report.model import Report
from wavelane.report.render import TOP_ROWS, render

TRACE_NAME, DIFF_NAME = "trace.pftrace", "diff.json"
_SUMMARY_KERNELS = 8


class Baseline(NamedTuple):
    reports: Sequence[Report]
    pairs: Mapping[str, str]
    gate: Gate


def write_artifact(
    capture: Capture,
    folder: Path,
    ui: str,
    source_root: Path | None,
    baseline: Baseline | None,
    progress: Callable[[float], None],
    **look: Any,
) -> Comparison | None:
    """Each file is replaced whole, and the page last. Other files in `folder` are left alone."""
    if urlsplit(ui).scheme not in ("http", "https") or not urlsplit(ui).netloc:
        raise WavelaneError(f"{ui} is no web address.\nGive that of a Perfetto UI.")
    report = report_of(capture, source_root, {})
    comparison = baseline and compare(baseline.reports, [report], baseline.pairs, baseline.gate)
    verdict = list(diff_layout.blocks(comparison, TOP_ROWS)) if comparison else []

    parts = convert(capture, folder / TRACE_NAME, progress=progress, **look).parts
    with (
        reading(),
        replacing(folder / SCRIPT_NAME, capture._paths) as scratch,
        (folder / TRACE_NAME).open("rb") as trace,
        scratch.open("wb") as script,
    ):
        script.writelines(trace_script(trace))
        (folder / DIFF_NAME).unlink(missing_ok=True)

    files = {
        REPORT_NAME: render(report, "json"),
        "report.md": render(report, "markdown"),
        "report.txt": render(report, "text"),
        "summary.md": to_markdown([*verdict, *layout.opening(report, _SUMMARY_KERNELS)]),
        **({DIFF_NAME: render(comparison, "json")} if comparison else {}),
    }
    header = [
        *launcher(
            ui, ", ".join(report.inputs), [TRACE_NAME, *(part.name for part in parts), *files]
        ),
        *map(element_of, verdict),
    ]
    files["index.html"] = report_page(report, TOP_ROWS, header)
    for name, text in files.items():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(text.encode())
    return comparison
