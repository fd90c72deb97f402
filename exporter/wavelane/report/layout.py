"""What a report says, in which order: the findings first, and then the tables behind them."""

from collections.abc import Iterator

from wavelane.analysis.att.selection import PART_OF_SIMD
from wavelane.report.apitrace import layout as run_layout
from wavelane.report.document import Block, Paragraph, table
from wavelane.report.model import Report
from wavelane.report.model.apitrace import Run
from wavelane.report.model.att import Kernel
from wavelane.report.ruler import items_of
from wavelane.words import counted

_LEGEND = (
    "Time is that of the traced SIMDs while they hold a wave; it is lost while every pipe of the "
    "SIMD is idle. Shares of bubbles and of busy pipes overlap the others."
)
_OPENING = (
    "Times in the trace are those of Perfetto's ruler. If an Open command does not find its input, "
    "run it in the folder that holds the capture."
)


def opening(report: Report, most_kernels: int | None = None) -> Iterator[Block]:
    if any(it.name == PART_OF_SIMD.name for it in report.diagnostics):
        yield Paragraph(PART_OF_SIMD.message)
    for kernel in report.kernels[:most_kernels]:
        from wavelane.report.att import layout as kernel_layout  # An API trace does without it.

        yield from kernel_layout.opening(kernel)
    if more := len(report.kernels) - len(report.kernels[:most_kernels]):
        yield Paragraph(f"The full report has {counted(more, 'more kernel')}.")
    if any(kernel.findings for kernel in report.kernels):
        yield Paragraph(_LEGEND)
    yield from run_layout.job(report.runs, report.collectives)
    if report.runs:  # The first matters most. The JSON and the page have the others.
        yield from run_layout.conclusions(report.runs[0])
    subjects: list[Kernel | Run] = [*report.kernels[:most_kernels], *report.runs]
    if any(it.command for subject in subjects for it in items_of(subject)):
        yield Paragraph(_OPENING)
    problems = [(it.file, f"{it.count:,}", it.message) for it in report.diagnostics]
    yield from table("Problems", ("File", "Count", "Problem"), problems)


def blocks(report: Report, top: int) -> Iterator[Block]:
    """`top` is the most rows that a ranked table has."""
    yield from opening(report)
    for kernel in report.kernels:
        from wavelane.report.att import layout as kernel_layout

        yield from kernel_layout.details(kernel, top)
    if report.runs:
        yield from run_layout.details(report.runs[0], top)
