"""What a report says of API traces: the job, the process that matters most, and its tables."""

from collections.abc import Iterator, Sequence

from wavelane.advice.apitrace.steady import LEAST_GAIN
from wavelane.report.apitrace import job_tables, time_tables, work_tables
from wavelane.report.apitrace.headline import job_verdict, run_verdict
from wavelane.report.document import Block, Findings, Heading, Paragraph, Proposals
from wavelane.report.model.apitrace import Run
from wavelane.report.model.collectives import Collectives
from wavelane.words import duration


def job(runs: Sequence[Run], collectives: Collectives | None) -> Iterator[Block]:
    """How the processes or GPUs of a job compare. One process with one GPU has no such part."""
    matched = collectives if collectives and collectives.by_name else None
    if len(runs) > 1 or matched:
        yield Heading(1, "Ranks" if matched else "Processes")
        yield job_verdict(runs, collectives)
    if len(runs) > 1:
        yield from job_tables.processes(runs)
    if matched:
        yield from job_tables.collectives(matched)


def conclusions(run: Run) -> Iterator[Block]:
    yield Heading(1, f"API trace of {run.name}")
    if verdict := run_verdict(run):
        yield verdict
    if run.advice:
        yield Proposals(run.advice, "a step" if run.step_kinds else "the time")
        yield Paragraph("The largest costs:")
    elif run.step_kinds:
        yield Paragraph(f"No rule finds a change that could gain {LEAST_GAIN:.0%} of a step.")
    yield Findings(run.findings) if run.findings else Paragraph("No record has a duration.")


def details(run: Run, top: int) -> Iterator[Block]:
    yield Heading(2, f"Details of {run.name}")
    yield from time_tables.tables(run, top)
    for spread, case in ((run.launch_ns, "on an idle GPU"), (run.queued_ns, "behind another")):
        if spread:
            yield Paragraph(
                f"A kernel that is launched {case} starts {duration(spread.median)} after its "
                f"call begins (median of {spread.count:,}; p90 {duration(spread.p90)})."
            )
    yield from work_tables.tables(run, top)
