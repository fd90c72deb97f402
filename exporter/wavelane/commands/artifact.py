"""A folder for CI: the trace, the reports, and a page that opens the trace in Perfetto."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wavelane.analysis.att.profiler import Profiler
from wavelane.capture.contents import Contents
from wavelane.capture.hosts import without_hosts
from wavelane.commands.report import REPORT_NAME, report_on
from wavelane.commands.trace import write_trace
from wavelane.diagnostics import WavelaneError
from wavelane.options.drawing import Drawing
from wavelane.output import is_foreign, replacing_files
from wavelane.report import layout
from wavelane.report.diff import layout as diff_layout
from wavelane.report.diff.compare import compare
from wavelane.report.diff.comparison import Comparison
from wavelane.report.diff.gate import Gate
from wavelane.report.document import TOP_ROWS, to_markdown
from wavelane.report.html.page import report_page
from wavelane.report.html.perfetto import SCRIPT_NAME, Artifact, trace_script
from wavelane.report.model import Report
from wavelane.report.render import render
from wavelane.signatures import is_own_output

TRACE_NAME, DIFF_NAME = "trace.pftrace", "diff.json"
PAGE_NAME, SUMMARY_NAME = "index.html", "summary.md"
_OCCASIONAL = (DIFF_NAME, "trace.manifest.json", "trace.part-[0-9]*.pftrace")
_PLAIN_TEXTS = ("report.md", "report.txt", SUMMARY_NAME)
_SUMMARY_KERNELS = 8
_SUMMARY_BYTES = 1_000_000
"""GitHub drops a job summary of more than 1 MiB."""


class Baseline(NamedTuple):
    reports: Sequence[Report]
    pairs: Mapping[str, str]
    gate: Gate


def write_artifact(
    contents: Contents,
    folder: Path,
    ui: str,
    source_root: Path | None,
    baseline: Baseline | None,
    drawing: Drawing,
    progress: Callable[[float], None],
) -> Comparison | None:
    """No file takes its name before all are written. Other files in `folder` are left alone."""
    _refuse_foreign_files(folder)
    contents = without_hosts(contents)
    profiler = Profiler(contents.dispatches, contents.jobs)
    with replacing_files(folder, contents.protected_files()) as scratch:
        path = scratch / TRACE_NAME
        parts = write_trace(contents, path, drawing, "perfetto", progress, profiler).parts
        report = report_on(contents, source_root, profiler=profiler)
        comparison = baseline and compare(baseline.reports, [report], baseline.pairs, baseline.gate)
        verdict = list(diff_layout.blocks(comparison, TOP_ROWS)) if comparison else []
        files = {
            REPORT_NAME: render(report, "json"),
            "report.md": render(report, "markdown"),
            "report.txt": render(report, "text"),
            SUMMARY_NAME: _capped(
                to_markdown([*verdict, *layout.opening(report, _SUMMARY_KERNELS)])
            ),
            **({DIFF_NAME: render(comparison, "json")} if comparison else {}),
        }
        with (
            path.open("rb") as trace,
            (scratch / SCRIPT_NAME).open("wb") as script,
        ):
            script.writelines(trace_script(trace))
        links = [TRACE_NAME, *(part.name for part in parts), *files]
        has_default_clock = drawing.clock == "auto" and drawing.shader_mhz is None
        beside = Artifact(ui, links, bool(parts), has_default_clock)
        files[PAGE_NAME] = report_page(report, TOP_ROWS, comparison, beside)
        for name, text in files.items():
            (scratch / name).write_bytes(text.encode())
        written = {file.name for file in scratch.iterdir()}
    for file in _existing(folder, _OCCASIONAL):
        if file.name not in written:
            file.unlink()
    return comparison


def _existing(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return [file for pattern in patterns for file in sorted(folder.glob(pattern))]


def _refuse_foreign_files(folder: Path) -> None:
    """Plain text has no signature, so it counts as ours only beside an artifact's own script."""
    names = [PAGE_NAME, TRACE_NAME, SCRIPT_NAME, REPORT_NAME, *_OCCASIONAL]
    if not is_own_output(folder / SCRIPT_NAME):
        names += _PLAIN_TEXTS
    if foreign := [file.name for file in _existing(folder, names) if is_foreign(file)]:
        raise WavelaneError(
            f"{folder} holds {', '.join(foreign)}, which wavelane did not write and would replace."
            "\nName a new folder, or that of an earlier artifact."
        )


def _capped(summary: str) -> str:
    if len(data := summary.encode()) <= _SUMMARY_BYTES:
        return summary
    kept = data[:_SUMMARY_BYTES].decode(errors="ignore").rpartition("\n")[0]
    return f"{kept}\n\nThis summary is cut short. The artifact's {PAGE_NAME} has all of it.\n"
