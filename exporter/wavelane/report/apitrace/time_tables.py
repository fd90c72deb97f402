"""The tables of where one process's time goes: by step, by GPU, and by cause of idle time."""

from collections import Counter
from collections.abc import Iterator, Sequence

from wavelane.report.apitrace.headline import CAUSES
from wavelane.report.document import (
    Cell,
    Column,
    Rows,
    Table,
    count_cell,
    duration_cell,
    name_cell,
    share_cell,
    table,
    time_cell,
)
from wavelane.report.model.apitrace import Run
from wavelane.report.model.steps import Breakdown
from wavelane.words import clipped, duration

PARTS: Sequence[Column] = (
    Column("Compute", "Time in which a kernel other than a collective runs", "compute"),
    Column("Communication", "Time in collectives with no compute beside them", "communication"),
    Column("Copies", "Time in copies with no kernel beside them", "copy"),
    Column("Idle", "Time in which nothing of this process runs on the GPU", "idle"),
)
_LEAST_GAP_NS = 1000
_START = Column("Start", "When it begins, as Perfetto's ruler shows it")


def part_cells(time: Breakdown | None, count: int = 1) -> list[Cell]:
    return [duration_cell(it / count) for it in time.parts] if time else [Cell("")] * len(PARTS)


def tables(run: Run, top: int) -> Iterator[Table]:
    if len(run.step_kinds) > 1 or len(run.steps) > top:
        yield from _kinds(run)
    yield from _steps(run, top)
    yield from _gpus(run)
    yield from _causes(run)
    yield from _gaps(run, top)


def _kinds(run: Run) -> Iterator[Table]:
    columns = (
        Column("Kind", "Steps of one kind run the same kernels"),
        Column("Steps", "How many there are, without warm-up"),
        Column("Median", "The length of the median step"),
        Column("p90", "Nine steps in ten are no longer than this"),
        Column("Kernels", "The mean number in a step"),
        *PARTS,
    )
    rows: Rows = (
        (
            it.name or "all",
            count_cell(count := it.ns.count),
            *map(duration_cell, (it.ns.median, it.ns.p90)),
            count_cell(it.kernels / max(count, 1)),
            *part_cells(it.time, max(count, 1)),
        )
        for it in run.step_kinds
    )
    return table("The mean steady step", columns, rows)


def _steps(run: Run, top: int) -> Iterator[Table]:
    columns = (
        Column("Step", "Its range, or its number"),
        Column("Kind", "Its kind, or that it warms up"),
        _START,
        Column("Time", "From the end of the step before until its GPU work ends"),
        *PARTS,
    )
    rows: Rows = (
        (
            name_cell(it.name, clipped(it.name, 24)),
            "warm-up" if it.is_warmup else it.kind,
            time_cell(it.start_ns, it.ns, run.origin_ns),
            duration_cell(it.ns),
            *part_cells(it.time),
        )
        for it in run.steps[:top]
    )
    return table("Steps" if len(run.steps) <= top else "The first steps", columns, rows)


def _gpus(run: Run) -> Iterator[Table]:
    gpu = Column("GPU", "A device that this process gave work")
    if len(run.gpus) > 1:
        count = max(sum(it.ns.count for it in run.step_kinds), 1)
        steady: Rows = ((it.name, *part_cells(it.steady, count)) for it in run.gpus if it.steady)
        yield from table("The mean steady step on each GPU", (gpu, *PARTS), steady)
    span = Column("Span", "From its first work to its last")
    share = Column("Of span", "The share of the span that is idle")
    gaps = Column("Gaps", "How many stretches of idle time there are")
    if all(it.whole for it in run.gpus):
        columns, cells = PARTS, [part_cells(it.whole) for it in run.gpus]
    else:  # Version 1 does not divide the busy time.
        columns, cells = PARTS[-1:], [[duration_cell(it.idle_ns)] for it in run.gpus]
    rows: Rows = (
        (
            it.name,
            duration_cell(it.span_ns),
            *parts,
            share_cell(it.idle_ns / max(it.span_ns, 1)),
            count_cell(it.gaps),
        )
        for it, parts in zip(run.gpus, cells, strict=True)
    )
    yield from table("GPUs, from first work to last", (gpu, span, *columns, share, gaps), rows)


def _causes(run: Run) -> Iterator[Table]:
    times = [it.time for it in run.step_kinds] or [it.whole for it in run.gpus if it.whole]
    whole_ns = max(sum(sum(it.parts) for it in times), 1)
    causes = sum((Counter(it.idle_by_cause) for it in times), Counter[str]())
    columns = (
        Column("Idle", "The summed time"),
        Column("Share", "Of the steady steps, or with none of the span"),
        Column("Cause", "Judged by the call of the work that ends each gap"),
    )
    rows: Rows = (
        (duration_cell(ns), share_cell(ns / whole_ns), CAUSES.get(cause, cause))
        for cause, ns in causes.most_common()
    )
    return table("Idle time in the steady steps" if run.step_kinds else "Idle time", columns, rows)


def _gaps(run: Run, top: int) -> Iterator[Table]:
    has_ruler = all(it.whole for it in run.gpus)  # Version 1 does not say when the trace starts.
    gaps = [
        (gap, gpu.name)
        for gpu in run.gpus
        for gap in gpu.longest_gaps
        if gap.length_ns >= _LEAST_GAP_NS
    ]
    columns = (
        Column("Length", "How long the GPU is idle"),
        _START,
        Column("GPU", "The idle one"),
        Column("Before", "The work that ends the gap"),
        Column("Host", "The narrowest call or range of the launching thread that fills half of it"),
    )
    rows: Rows = (
        (
            duration_cell(gap.length_ns),
            time_cell(gap.start_ns, gap.length_ns, run.origin_ns)
            if has_ruler
            else f"{gap.start_ns:,} ns",
            gpu,
            name_cell(gap.before, gap.short_name),
            f"{clipped(gap.host)} for {duration(gap.host_ns)}" if gap.host else "",
        )
        for gap, gpu in sorted(gaps, key=lambda it: -it[0].length_ns)[:top]
    )
    return table("Longest gaps", columns, rows)
