"""What a report says, in which order: the findings first, and then the tables behind them."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from wavelane.analysis.selection import PART_OF_SIMD
from wavelane.codeobj.names import short_name
from wavelane.report.document import Block, Findings, Heading, Paragraph, Table
from wavelane.report.findings import describe_cause
from wavelane.report.model import Kernel, Named, Report, Run
from wavelane.report.words import base_name, clipped, counted, duration, percent

_LEGEND = (
    "Time is that of the traced SIMDs while they hold a wave; it is lost while every pipe of the "
    "SIMD is idle. Shares of bubbles and of busy pipes overlap the others."
)


def opening(report: Report, most_kernels: int | None = None) -> Iterator[Block]:
    if any(it.name == PART_OF_SIMD.name for it in report.diagnostics):
        yield Paragraph(PART_OF_SIMD.message)
    for kernel in report.kernels[:most_kernels]:
        yield Heading(1, title(kernel))
        yield Paragraph(_size(kernel))
        if kernel.findings:
            yield Findings(kernel.findings)
    if more := len(report.kernels) - len(report.kernels[:most_kernels]):
        yield Paragraph(f"The full report has {counted(more, 'more kernel')}.")
    if any(kernel.findings for kernel in report.kernels):
        yield Paragraph(_LEGEND)
    if len(report.runs) > 1:
        yield from _ranks(report.runs)
    for run in report.runs[:1]:
        yield Heading(1, f"API trace of {run.name}")
        yield Findings(run.findings) if run.findings else Paragraph("No record has a duration.")
    problems = [(it.file, f"{it.count:,}", it.message) for it in report.diagnostics]
    yield from table("Problems", ("File", "Count", "Problem"), problems)


def blocks(report: Report, top: int) -> Iterator[Block]:
    """`top` is the most rows that a ranked table has."""
    yield from opening(report)
    for kernel in report.kernels:
        yield from kernel_tables(kernel, top)
    yield from run_tables(report, top)


def title(kernel: Kernel) -> str:
    dispatch = None if kernel.dispatch is None else f"dispatch {kernel.dispatch}"
    return ", ".join(filter(None, (short_name(kernel.name), dispatch, kernel.target)))


def table(name: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[Table]:
    if listed := list(rows):
        yield Table(name, header, listed)


def _numbers(*numbers: int) -> list[str]:
    return [f"{number:,}" for number in numbers]


def _size(kernel: Kernel) -> str:
    instructions = counted(sum(it.cost.hits for it in kernel.instructions), "instruction")
    text = f"{instructions} of {counted(kernel.traced_waves, 'traced wave')}."
    if cycles := kernel.workgroup_cycles:
        text += (
            f" A workgroup takes {cycles.median:,} cycles (median of {cycles.count:,}; "
            f"p10 {cycles.p10:,}, p90 {cycles.p90:,})."
        )
    return text


def kernel_tables(kernel: Kernel, top: int) -> Iterator[Block]:
    if not kernel.instructions:
        return
    yield Heading(2, f"Details of {title(kernel)}")
    busy = [(f"{pipe} pipe busy", percent(share)) for pipe, share in kernel.pipes.items() if share]
    lost = [(f"lost to {describe_cause(it)}", percent(share)) for it, share in kernel.lost.items()]
    yield Table("Time", ("", "Share"), [*busy, *lost[:top]])
    yield from table(
        "Loops",
        ("Header", "Time", "Iterations", "Cycles", "p10", "p90", "Matrix use", "Mix per iteration"),
        (
            (
                it.place + ", main" * it.is_main,
                percent(it.share),
                *_numbers(cycles.count, cycles.median, cycles.p10, cycles.p90),
                "" if it.matrix_use is None else percent(it.matrix_use),
                ", ".join(f"{count:g} {work}" for work, count in it.mix.items()),
            )
            for it in kernel.loops[:top]
            for cycles in [it.iteration_cycles]
        ),
    )
    yield from table(
        "Waits",
        ("Lost", "Count", "Cycles each", "Lead", "Wait", "Charged to"),
        (
            (
                percent(it.lost_share),
                *_numbers(it.count, it.cycles // max(it.count, 1), it.lead_cycles),
                it.wait,
                it.operation,
            )
            for it in kernel.waits[:top]
        ),
    )
    yield from table(
        "Barriers",
        ("Lost", "Cycles", "For a late wave", "Barrier", "Last wave", "Held by"),
        (
            (
                percent(it.lost_share),
                *_numbers(it.cycles),
                f"{it.late_cycles:,}" if it.judged_cycles else "",
                it.place,
                "" if it.last_wave is None else f"{it.last_wave} ({percent(it.last_wave_share)})",
                it.culprit or it.reason,
            )
            for it in kernel.barriers[:top]
        ),
    )
    yield from _hotspots(kernel, top)


def _hotspots(kernel: Kernel, top: int) -> Iterator[Table]:
    costs = ("Hits", "Latency", "Stall", "Idle")
    yield from table(
        "Marker regions",
        ("Region", "Entries", *costs),
        (
            (it.name, *_numbers(it.entries, it.hits, it.latency, it.stall, it.idle))
            for it in sorted(kernel.regions, key=lambda it: -it.latency - it.idle)[:top]
        ),
    )
    yield from table(
        "Source lines, with what was inlined there",
        ("Time", "Own", "Lost", *costs, "Line"),
        (
            (
                *map(percent, (it.total.share, it.own.share, it.total.lost_share)),
                *_numbers(it.total.hits, it.total.latency, it.total.stall, it.total.idle),
                f"{base_name(it.file)}:{it.line}",
            )
            for it in sorted(kernel.lines, key=lambda it: -it.total.share)[:top]
        ),
    )
    yield from table(
        "Instructions",
        ("Time", "Lost", *costs, "Exposed", "Address", "Instruction"),
        (
            (
                *map(percent, (it.cost.share, it.cost.lost_share)),
                *_numbers(it.cost.hits, it.cost.latency, it.cost.stall, it.cost.idle),
                *_numbers(it.cost.exposed),
                "" if it.address is None else f"{it.address:#x}",
                clipped(it.text),
            )
            for it in sorted(kernel.instructions, key=lambda it: -it.cost.share)[:top]
        ),
    )


def _ranks(runs: Sequence[Run]) -> Iterator[Block]:
    yield Heading(1, "Ranks")
    yield Paragraph(
        f"The slowest of {len(runs)} processes is {runs[0].name}: it spends "
        f"{duration(runs[0].own_ns)} outside collective kernels, against a median of "
        f"{duration(median(run.own_ns for run in runs[1:]))} for the others."
    )
    yield from table(
        "Processes",
        ("Process", "Span", "Outside collectives", "Kernels", "GPU idle"),
        (
            (
                run.name,
                *map(duration, (run.span_ns, run.own_ns)),
                duration(sum(kernel.ns.total for kernel in run.kernels)),
                duration(sum(gpu.idle_ns for gpu in run.gpus)),
            )
            for run in runs
        ),
    )


def run_tables(report: Report, top: int) -> Iterator[Block]:
    """Of the slowest run. The JSON has the others."""
    for run in report.runs[:1]:
        yield Heading(2, f"Details of {run.name}")
        for spread, case in ((run.launch_ns, "on an idle GPU"), (run.queued_ns, "behind another")):
            if spread:
                yield Paragraph(
                    f"A kernel that is launched {case} starts {duration(spread.median)} after its "
                    f"call begins (median of {spread.count:,}; p90 {duration(spread.p90)})."
                )
        yield from _gpu_tables(run, top)
        yield from _named("Kernels", run.kernels[:top])
        yield from _named("Copies and fills", run.transfers[:top])
        yield from _named("Calls", run.calls[:top])
        yield from _named("Ranges", run.ranges[:top])


def _gpu_tables(run: Run, top: int) -> Iterator[Table]:
    yield from table(
        "GPUs",
        ("GPU", "Span", "Busy", "Idle", "Gaps"),
        (
            (
                it.name,
                *map(duration, (it.span_ns, it.span_ns - it.idle_ns, it.idle_ns)),
                f"{it.gaps:,}",
            )
            for it in run.gpus
        ),
    )
    gaps = [(gap, gpu.name) for gpu in run.gpus for gap in gpu.longest_gaps]
    yield from table(
        "Longest gaps",
        ("Length", "Start (ns)", "GPU", "Before", "Host"),
        (
            (
                duration(gap.length_ns),
                f"{gap.start_ns:,}",
                gpu,
                short_name(gap.before),
                f"{clipped(gap.host)} for {duration(gap.host_ns)}" if gap.host else "",
            )
            for gap, gpu in sorted(gaps, key=lambda it: -it[0].length_ns)[:top]
        ),
    )


def _named(name: str, rows: Sequence[Named]) -> Iterator[Table]:
    return table(
        name,
        ("Total", "Count", "Median", "p90", "Name"),
        (
            (
                duration(it.ns.total),
                f"{it.ns.count:,}",
                *map(duration, (it.ns.median, it.ns.p90)),
                clipped(it.name),
            )
            for it in rows
        ),
    )
