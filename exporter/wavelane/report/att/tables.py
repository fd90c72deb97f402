"""The tables that stand behind a traced kernel's verdict."""

from collections.abc import Iterator, Sequence

from wavelane.report.att.findings import describe_cause
from wavelane.report.document import Cell, Column, Table, count_cell, name_cell, share_cell, table
from wavelane.report.model.att import Cost, Kernel, Region, Wait
from wavelane.words import base_name, percent

_Rows = Iterator[Sequence[Cell | str]]
_TIME = Column("Time", "Share of the time in which the traced SIMDs hold a wave")
_LOST = Column("Lost", "Share of the time, counting only cycles in which every pipe is idle")
_COUNTS = (
    Column("Hits", "Instructions that the traced waves ran"),
    Column("Latency", "Cycles from a wave's first try to issue to the instruction's end"),
    Column("Stall", "Those cycles of the latency in which the instruction could not issue"),
    Column("Idle", "Cycles since the end of the wave's instruction before"),
)
_LOOPS = (
    Column("Header", "Where each iteration starts"),
    _TIME,
    Column("Iterations", "Whole iterations of all traced waves"),
    Column("Mean cycles", "Of one iteration of one wave"),
    Column("p10", "A tenth of the iterations take fewer cycles"),
    Column("p90", "A tenth of the iterations take more cycles"),
    Column("Matrix use", "Share of the loop's time in which the matrix pipe is busy"),
    Column("Mix per iteration", "Instructions of each kind, on average"),
)
_WAITS = (
    _LOST,
    Column("Count", "How often the wait ended on this operation"),
    Column("Cycles each", "The mean length of the wait"),
    Column("Lead", "Mean cycles from the operation's issue to the start of the wait"),
    Column("Wait", "The instruction that waits"),
    Column("Charged to", "The newest operation that it retires"),
)
_DEPENDENCES = (
    Column("Wait", "The address of the wait"),
    Column("Operation", "The address of the operation that it ends on"),
    Column("Address from", "The last instruction that computes the operation's address"),
    Column("First use", "The first instruction that needs what the wait retires"),
    Column("Could rise", "Cycles of other instructions that the operation could be issued before"),
    Column("Could sink", "Cycles of other instructions that could run before the wait"),
    Column("Retired", "Operations that the wait retires"),
    Column("Needed", "Those of them that are used before the next wait"),
)
_BARRIERS = (
    _LOST,
    Column("Cycles", "That all traced waves spent at the barrier"),
    Column("For a late wave", "Those cycles that passed before the last wave arrived"),
    Column("Barrier", "Its place in the code"),
    Column("Last wave", "Its place in the workgroup, and its share of the lateness"),
    Column("Held by", "What the last wave spent more cycles on than the first"),
)


def tables(kernel: Kernel, top: int) -> Iterator[Table]:
    for tables_of in (_time, _loops, _waits, _barriers, _hotspots):
        yield from tables_of(kernel, top)


def _time(kernel: Kernel, top: int) -> Iterator[Table]:
    busy = [(f"{pipe} pipe busy", share) for pipe, share in kernel.pipes.items() if share]
    lost = [(f"lost to {describe_cause(cause)}", share) for cause, share in kernel.lost.items()]
    columns = (Column("", "Pipes work side by side; time is lost while none does"), _TIME)
    return table("Time", columns, ((name, share_cell(it)) for name, it in (*busy, *lost[:top])))


def _loops(kernel: Kernel, top: int) -> Iterator[Table]:
    rows: _Rows = (
        (
            it.place + (", main" if it.is_main else ""),
            share_cell(it.share),
            *map(count_cell, (it.iteration_cycles.count, it.mean_cycles)),
            *map(count_cell, (it.iteration_cycles.p10, it.iteration_cycles.p90)),
            share_cell(it.matrix_use),
            ", ".join(f"{count:g} {work}" for work, count in it.mix.items()),
        )
        for it in kernel.loops[:top]
    )
    return table("Loops", _LOOPS, rows)


def _waits(kernel: Kernel, top: int) -> Iterator[Table]:
    rows: _Rows = (
        (
            share_cell(it.lost_share),
            *map(count_cell, (it.count, it.cycles // max(it.count, 1), it.lead_cycles)),
            it.wait,
            it.operation,
        )
        for it in kernel.waits[:top]
    )
    yield from table("Waits", _WAITS, rows)
    followed = filter(None, map(_dependence, kernel.waits[:top]))
    yield from table("The same waits, from address to use", _DEPENDENCES, followed)


def _dependence(wait: Wait) -> list[Cell]:
    if (tied := wait.dependence) is None:
        return []
    addresses = (wait.address, wait.operation_address, tied.address_source, tied.first_use)
    counts = (tied.rise_cycles, tied.sink_cycles, tied.retired, tied.needed)
    return [*map(_address_cell, addresses), *map(count_cell, counts)]


def _barriers(kernel: Kernel, top: int) -> Iterator[Table]:
    rows: _Rows = (
        (
            share_cell(it.lost_share),
            count_cell(it.cycles),
            count_cell(it.late_cycles if it.judged_cycles else None),
            it.place,
            "" if it.last_wave is None else f"{it.last_wave} ({percent(it.last_wave_share)})",
            it.culprit or it.reason,
        )
        for it in kernel.barriers[:top]
    )
    return table("Barriers", _BARRIERS, rows)


def _hotspots(kernel: Kernel, top: int) -> Iterator[Table]:
    yield from table(
        "Marker regions",
        (Column("Region", "Its name"), Column("Entries", "How often a wave entered it"), *_COUNTS),
        (
            (it.name, count_cell(it.entries), *_counts(it))
            for it in sorted(kernel.regions, key=lambda it: -it.latency - it.idle)[:top]
        ),
    )
    yield from table(
        "Source lines, with what was inlined there",
        (_TIME, "Own", _LOST, *_COUNTS, "Line"),
        (
            (
                *map(share_cell, (it.total.share, it.own.share, it.total.lost_share)),
                *_counts(it.total),
                f"{base_name(it.file)}:{it.line}",
            )
            for it in sorted(kernel.lines, key=lambda it: -it.total.share)[:top]
        ),
        is_drawn=True,
    )
    yield from table(
        "Instructions",
        (_TIME, _LOST, *_COUNTS, "Exposed", "Address", "Instruction"),
        (
            (
                *map(share_cell, (it.cost.share, it.cost.lost_share)),
                *_counts(it.cost),
                count_cell(it.cost.exposed),
                _address_cell(it.address),
                name_cell(it.text),
            )
            for it in sorted(kernel.instructions, key=lambda it: -it.cost.share)[:top]
        ),
        is_drawn=True,
    )


def _counts(cost: Cost | Region) -> list[Cell]:
    return [count_cell(it) for it in (cost.hits, cost.latency, cost.stall, cost.idle)]


def _address_cell(address: int | None) -> Cell:
    return Cell("" if address is None else f"{address:#x}")
