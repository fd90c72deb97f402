"""The page's part for API traces: the conclusions for the job, and then each process."""

from collections.abc import Iterator

from wavelane.report.apitrace import layout
from wavelane.report.html.blocks import flow
from wavelane.report.html.context import ALL_ROWS, Context
from wavelane.report.html.strip import strips
from wavelane.report.html.subject import Subject, Subsection, headed
from wavelane.report.model import Report


def run_subjects(report: Report, context: Context) -> Iterator[Subject]:
    """The process that matters most comes first, and the others are folded."""
    title, job = headed(layout.job(report.runs, report.collectives))
    if job:
        figures = list(strips(report.runs, context)) if len(report.runs) > 1 else []
        yield Subject("ranks", title, job, context, [], figures=figures)
    for number, run in enumerate(report.runs):
        title, conclusions = headed(layout.conclusions(run))
        _, details = headed(layout.details(run, ALL_ROWS))
        parts = [Subsection("Details", [flow(details, context)])]
        figures = list(strips([run], context))
        yield Subject(f"run-{number}", title, conclusions, context, parts, number > 0, figures)
