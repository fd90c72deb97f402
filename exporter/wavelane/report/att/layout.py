"""What a report says of one traced kernel: the verdict, the advice, and then the figures."""

from collections.abc import Iterator

from wavelane.advice.att.advise import LEAST_GAIN
from wavelane.advice.att.verdict import FULL_USE
from wavelane.report.att.launch import launch_facts
from wavelane.report.att.tables import tables
from wavelane.report.att.throughput import throughput_facts
from wavelane.report.document import Block, Findings, Heading, Paragraph, Proposals, Tone, Verdict
from wavelane.report.model.att import Kernel
from wavelane.report.origin import origin_blocks
from wavelane.words import counted


def opening(kernel: Kernel) -> Iterator[Block]:
    yield Heading(1, _title(kernel))
    if kernel.verdict:
        title = kernel.verdict.rstrip(".") if kernel.bound else "Bound unknown"
        yield Verdict(kernel.verdict, _tone(kernel), kernel.evidence, title)
    if kernel.advice:
        yield Proposals(kernel.advice, "the span")
    if outlook := _outlook(kernel):
        yield Paragraph(outlook)
    elif not kernel.advice and kernel.verdict and _has_code(kernel):
        yield Paragraph(f"No rule finds a change that could gain {LEAST_GAIN:.0%} of the span.")
    yield from origin_blocks(kernel)
    yield from launch_facts(kernel)
    yield from throughput_facts(kernel)
    yield Paragraph(_size(kernel))
    if kernel.findings:
        yield Findings(kernel.findings)


def details(kernel: Kernel, top: int) -> Iterator[Block]:
    if kernel.instructions:
        yield Heading(2, f"Details of {_title(kernel)}")
        yield from tables(kernel, top)


def _title(kernel: Kernel) -> str:
    dispatch = None if kernel.dispatch is None else f"dispatch {kernel.dispatch}"
    return ", ".join(filter(None, (kernel.short_name, dispatch, kernel.target)))


def _has_code(kernel: Kernel) -> bool:
    return any(it.address is not None for it in kernel.instructions)


def _outlook(kernel: Kernel) -> str:
    """The way past a bound that no rule addresses, since the trace cannot size its gain."""
    rules = {it.rule for it in kernel.advice}
    if kernel.bound == "too_little_work" and "small_grid" not in rules:
        return (
            "To get past this bound, give a launch more work: batch its inputs, or fuse the kernel "
            "with the one before or after it."
        )
    if kernel.bound == "memory_bandwidth" and "narrow_loads" not in rules:
        return (
            "To get past this bound, move fewer bytes: reuse data in larger tiles, use narrower "
            "types, or fuse kernels. Accesses that are scattered waste bandwidth too."
        )
    return ""


def _tone(kernel: Kernel) -> Tone:
    if kernel.bound is None:
        return "undecided"
    fills_matrix_pipe = kernel.bound == "matrix" and kernel.pipes.get("matrix", 0) >= FULL_USE
    return "good" if fills_matrix_pipe else "neutral"


def _size(kernel: Kernel) -> str:
    instructions = counted(sum(it.cost.hits for it in kernel.instructions), "instruction")
    text = f"{instructions} of {counted(kernel.traced_waves, 'traced wave')}."
    if (cycles := kernel.workgroup_cycles) and not kernel.launch:
        text += (
            f" A workgroup takes {cycles.median:,} cycles (median of {cycles.count:,}; "
            f"p10 {cycles.p10:,}, p90 {cycles.p90:,})."
        )
    return text + (" Where their time goes:" if kernel.findings else "")
