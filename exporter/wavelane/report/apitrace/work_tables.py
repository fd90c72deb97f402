"""The tables of what one process runs: operators, GEMMs, kernels, copies, calls and ranges."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from wavelane.analysis.apitrace.attribution import KernelTime
from wavelane.analysis.apitrace.traffic import Traffic
from wavelane.codeobj.short_names import ShortNames
from wavelane.report.document import (
    Block,
    Cell,
    Column,
    Paragraph,
    Rows,
    Table,
    count_cell,
    duration_cell,
    name_cell,
    share_cell,
    table,
)
from wavelane.report.model.apitrace import Named, Run
from wavelane.words import counted, duration, size

_OF_KERNELS = Column("Share", "Of the time of all kernels that the filters keep")
_OF_GPUS = Column("Share", "Of the time from the GPU's first work to its last")
_COUNT = Column("Count", "How often it runs")


def tables(run: Run, top: int) -> Iterator[Block]:
    yield from _kernel_times("kind of kernel", "Told from its name", run.kernels_by_kind, run, top)
    own = "The innermost operator around the launch"
    yield from _kernel_times("operator", own, run.operators, run, top)
    if (lacking := run.kernels_without_operator) and lacking.count and run.operators:
        kernels = counted(lacking.count, "kernel")
        text = f"No operator is known for {kernels}, which take {duration(lacking.total_ns)}."
        if lacking.in_graph:
            text += (
                f" Graphs launch {lacking.in_graph:,} of them: give a trace of their capture too."
            )
        if lacking.no_call:
            text += f" The trace has no call for {lacking.no_call:,} of them."
        yield Paragraph(text)
    nested = "It counts all that is launched in it, also in ranges inside it"
    yield from _kernel_times("range", nested, run.kernels_by_range, run, top)
    yield from _gemms(run, top)
    yield from _kernels(run, top)
    yield from _counters(run, top)
    gpu_ns = sum(it.span_ns for it in run.gpus)
    yield from _traffic("Collectives, with their waiting", run.communication[:top], gpu_ns)
    yield from _traffic("Copies", run.copies[:top], gpu_ns)
    copies = {it.name for it in run.copies}
    others = [it for it in run.transfers if it.name not in copies][:top]
    title = "Fills" if run.gpus and run.gpus[0].whole else "Copies and fills"
    yield from _named(title, others, _OF_GPUS, gpu_ns)
    of_span = Column("Share", "Of the time from the process's first record to its last")
    yield from _named("Calls", run.calls[:top], of_span, run.span_ns)
    yield from _named("Ranges", run.ranges[:top], of_span, run.span_ns)


def _share(ns: int, whole_ns: int) -> Cell:
    return share_cell(min(ns / whole_ns, 1) if whole_ns else None)


def _kernels(run: Run, top: int) -> Iterator[Table]:
    """A report of version 1 has no short names."""
    names = ShortNames(it.name for it in run.kernels)
    rows = [replace(it, short_name=it.short_name or names(it.name)) for it in run.kernels[:top]]
    return _named("Kernels", rows, _OF_KERNELS, sum(it.ns.total for it in run.kernels))


def _kernel_times(
    what: str, meaning: str, rows: Sequence[KernelTime], run: Run, top: int
) -> Iterator[Table]:
    whole_ns = sum(it.steady_ns for it in run.kernels_by_kind)
    steps = run.step_kinds[0].ns.count if len(run.step_kinds) == 1 else 0
    columns = (
        Column(
            "A step" if steps else "Time",
            "Kernel time in the mean steady step, or in all of several kinds",
        ),
        Column("Share", "Of the time of all those kernels"),
        Column("Kernels", "How many the whole trace has"),
        Column(what.capitalize(), meaning),
    )
    cells = (
        (
            duration_cell(it.steady_ns / max(steps, 1)),
            _share(it.steady_ns, whole_ns),
            count_cell(it.kernels),
            name_cell(it.name),
        )
        for it in sorted(rows, key=lambda it: -it.steady_ns)[:top]
    )
    return table(f"GPU time by {what}", columns, cells)


def _gemms(run: Run, top: int) -> Iterator[Table]:
    whole_ns = sum(it.ns.total for it in run.kernels)
    columns = (
        Column("Total", "The time of its kernels"),
        _OF_KERNELS,
        _COUNT,
        Column("TFLOP/s", "2 M N K for each product, over that time"),
        Column("Of peak", "Of the GPU's published dense peak for the type, where that is known"),
        Column("Batch", "How many products one call makes"),
        Column("M", "The rows of the result"),
        Column("N", "The columns of the result"),
        Column("K", "The length of each sum"),
        Column("Type", "That of the first matrix"),
        Column("Operator", "The one that PyTorch ran"),
    )
    rows: Rows = (
        (
            duration_cell(it.kernel_ns),
            _share(it.kernel_ns, whole_ns),
            count_cell(it.count),
            rate_cell(it.tflops),
            share_cell(it.peak_share),
            *map(count_cell, (it.batch, it.m, it.n, it.k)),
            it.dtype,
            it.operator,
        )
        for it in run.gemms[:top]
    )
    return table("GEMMs", columns, rows)


def rate_cell(rate: float | None) -> Cell:
    return Cell("") if rate is None else Cell(f"{rate:,.1f}", rate)


def size_cell(size_bytes: int | None) -> Cell:
    return Cell("") if size_bytes is None else Cell(size(size_bytes), size_bytes)


def _traffic(title: str, rows: Sequence[Traffic], gpu_ns: int) -> Iterator[Table]:
    columns = (
        Column("Total", "Their summed time"),
        _OF_GPUS,
        _COUNT,
        Column("Size", "Their summed bytes, where the trace states them"),
        Column("GB/s", "Those bytes over their time"),
        Column("Name", "The direction or the collective"),
    )
    cells = (
        (
            duration_cell(it.ns),
            _share(it.ns, gpu_ns),
            count_cell(it.count),
            size_cell(it.bytes),
            rate_cell(it.gb_per_s),
            it.name,
        )
        for it in rows
    )
    return table(title, columns, cells)


def _counters(run: Run, top: int) -> Iterator[Table]:
    """The counters of the costliest kernels come first."""
    order = defaultdict(
        lambda: len(run.kernels), {it.short_name: n for n, it in enumerate(run.kernels)}
    )
    columns = (
        Column("Mean", "The counter's value for one dispatch"),
        Column("Total", "Its sum"),
        Column("Dispatches", "How many have a value"),
        Column("Counter", "As the profiler names it"),
        Column("Kernel", "Its short name"),
    )
    rows: Rows = (
        (
            *(Cell(f"{n:,.6g}", n) for n in (it.total / max(it.dispatches, 1), it.total)),
            count_cell(it.dispatches),
            it.name,
            it.kernel,
        )
        for it in sorted(run.counters, key=lambda it: order[it.kernel])[:top]
    )
    return table("Counters by kernel", columns, rows)


def _named(title: str, rows: Sequence[Named], share: Column, whole_ns: int) -> Iterator[Table]:
    columns = (
        Column("Total", "The summed time. A record that holds others counts in full"),
        share,
        _COUNT,
        Column("Median", "The time of the median one"),
        Column("p90", "Nine in ten are no longer than this"),
        Column("Name", "As the trace has it, or for a kernel its short name"),
    )
    cells = (
        (
            duration_cell(it.ns.total),
            _share(it.ns.total, whole_ns),
            count_cell(it.ns.count),
            *map(duration_cell, (it.ns.median, it.ns.p90)),
            name_cell(it.name, it.short_name),
        )
        for it in rows
    )
    return table(title, columns, cells)
