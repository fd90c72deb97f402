"""The tables that compare the ranks of a job."""

from collections.abc import Iterator, Sequence

from wavelane.report.apitrace.time_tables import PARTS, part_cells
from wavelane.report.apitrace.work_tables import rate_cell, size_cell
from wavelane.report.document import Cell, Column, Table, count_cell, duration_cell, table
from wavelane.report.model.apitrace import Run
from wavelane.report.model.collectives import Collectives
from wavelane.report.model.steps import Breakdown


def processes(runs: Sequence[Run]) -> Iterator[Table]:
    """A row for each process. Steps are compared only if all that use a GPU have some."""
    has_steps = all(it.step_kinds for it in runs if it.gpus) and any(it.gpus for it in runs)
    columns = (
        Column("Process", "Its rank, or its folder"),
        Column("Time", "Of its mean steady step, or else of its GPU's span"),
        *PARTS,
        Column("Origin", "Its host and pid, or its file"),
    )
    rows: list[Sequence[Cell | str]] = []
    for run in runs:
        if has_steps:
            times = [it.time for it in run.step_kinds]
            count = sum(it.ns.count for it in run.step_kinds)
        else:
            times = [it.whole for it in run.gpus if it.whole]
            count = len(times)
        time, count = _sum(times) if times else None, max(count, 1)
        whole_ns = sum(time.parts) / count if time else run.span_ns
        origin = "" if run.origin == run.name else run.origin
        rows.append((run.name, duration_cell(whole_ns), *part_cells(time, count), origin))
    return table(
        "The mean steady step of each process" if has_steps else "Processes", columns, rows
    )


def collectives(found: Collectives) -> Iterator[Table]:
    yield from table(
        "Arrival at matched collectives",
        (
            Column("Rank", "A process, or a GPU of one"),
            Column("Last", "At how many it is the last to arrive"),
            Column("Waiting", "Its time in them before the last rank has arrived", "waiting"),
            Column("Transfer", "Its time in them after that", "communication"),
        ),
        (
            (
                it.name,
                count_cell(it.times_last),
                *map(duration_cell, (it.waiting_ns, it.transfer_ns)),
            )
            for it in found.by_rank
        ),
    )
    yield from table(
        "Matched collectives",
        (
            Column("Collective", "Its name, if the trace gives it"),
            Column("Group", "The process group"),
            Column("Count", "How often it runs"),
            Column("Size", "The summed bytes that one rank puts in"),
            Column("Transfer", "The summed time of the shortest kernel of each"),
            Column("Bus GB/s", "The bus bandwidth in that time, as rccl-tests count it"),
            Column("Skew", "The summed time from the first rank's arrival to the last one's"),
            Column("Worst", "The largest such time"),
        ),
        (
            (
                it.name or "unnamed",
                it.group or "",
                count_cell(it.count),
                size_cell(it.bytes),
                duration_cell(it.shortest_total_ns),
                rate_cell(it.bus_gb_per_s),
                *map(duration_cell, (it.skew_total_ns, it.skew_max_ns)),
            )
            for it in found.by_name
        ),
    )


def _sum(times: Sequence[Breakdown]) -> Breakdown:
    compute, communication, copy, idle = map(sum, zip(*(it.parts for it in times), strict=True))
    return Breakdown(compute, communication, copy, idle, {})
