"""The largest costs of a kernel, in sentences. They state what was measured and give no advice."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from wavelane.advice.att import naming
from wavelane.advice.att.verdict import FULL_USE, Diagnosis
from wavelane.analysis.att.causes import by_cause, causes_at, lost_cycles
from wavelane.analysis.att.kernel_profile import KernelProfile
from wavelane.findings import Finding, largest
from wavelane.isa.semantics.work import PIPES, Work
from wavelane.report.att.places import point_at_site
from wavelane.report.model import att
from wavelane.words import percent

CAUSES = {
    "wait_load": "waits for memory loads",
    "wait_store": "waits for memory stores",
    "wait_lds": "waits for LDS",
    "wait_scalar": "waits for scalar loads",
    "wait_other": "waits with no known operation",
    "wait_unknown": "waits and barriers",
    "barrier": "barriers",
    "matrix": "matrix instructions",
    "valu": "VALU instructions",
    "memory": "memory instructions",
    "lds": "LDS instructions",
    "scalar": "scalar instructions",
    "branch": "branches",
    "pause": "s_nop and s_sleep",
    "drain": "stores draining at the ends of waves",
    "exit": "the ends of waves",
    "other": "messages and other instructions",
    "launch": "the starts of waves",
    "idle": "pauses between instructions",
}
_REMARKS = {
    "launch": "That is the time from a wave's launch to its first instruction.",
    "drain": "A wave cannot end until the stores that it did not wait for are done.",
    "idle": "The trace does not say whether that is instruction fetch, a register dependency or "
    "lost arbitration.",
    "wait_unknown": "The capture lacks the code that would tell them apart.",
}
_STALL_REMARK = "The wave is at the instruction, and the hardware does not yet take it."
_PIPE_NAMES = [Work(pipe).name.lower() for pipe in range(PIPES)]
_NAMED_BUBBLES, _LEAST_SHARE = 3, 0.02


def describe_cause(cause: str) -> str:
    """Time lost in an instruction that has a pipe is spent waiting for that pipe to take it."""
    return ("stalls of " if cause in _PIPE_NAMES else "") + CAUSES.get(cause, cause)


def kernel_findings(
    kernel: KernelProfile,
    verdict: Diagnosis,
    loops: Mapping[int, att.Loop],
    waits: Sequence[tuple[int, att.Wait]],
    barriers: Mapping[int, att.Barrier],
) -> list[Finding]:
    """A pipe's work is a cost only where it is the bound, and its idle time none beside memory."""
    if not len(kernel.rows):
        return []
    work: list[Finding] = []
    if kernel.main_loop is not None and verdict.bound not in ("memory_bandwidth", "memory_latency"):
        work += _bubbles(kernel, kernel.main_loop, loops[kernel.main_loop])
    if verdict.pipe is not None and not (work and verdict.pipe is Work.MATRIX):
        work.append(_busy(kernel, verdict.pipe))
    lost = (_lost(kernel, *cause, waits, barriers) for cause in lost_cycles(kernel).items())
    return largest([*work, *lost])


def _lost(
    kernel: KernelProfile,
    cause: str,
    cycles: Mapping[int, float],
    waits: Sequence[tuple[int, att.Wait]],
    barriers: Mapping[int, att.Barrier],
) -> Finding:
    share, site = kernel.share(list(cycles.values())), max(cycles, key=cycles.__getitem__)
    text = f"{percent(share)} of the time is lost to {describe_cause(cause)}."
    detail = _STALL_REMARK if cause in _PIPE_NAMES else _REMARKS.get(cause, "")
    if wait := next((it for at, it in waits if at == site and it.kind == cause), None):
        several = len(causes_at(kernel, site).keys() - {"wait_other"}) > 1
        ends = "most likely ends" if several else "ends"
        detail = (
            f"The costliest lasts {wait.cycles // wait.count:,} cycles on average and "
            f"{ends} on {wait.operation}, "
            f"issued {wait.lead_cycles:,} cycles before the wait begins."
        )
    elif site in barriers:
        detail = _lateness(barriers[site])
    before = "before " if cause in ("launch", "idle") else ""
    own = percent(kernel.share(cycles[site]))
    place = f"{before}{naming.place(kernel, site)}: {own} of the time"
    kind = f"stall_{cause}" if cause in _PIPE_NAMES else cause
    finding = Finding(kind, share, f"{text} {detail}".strip(), place, look="")
    point_at_site(finding, kernel, site)
    return finding


def _lateness(barrier: att.Barrier) -> str:
    if not barrier.judged_cycles:
        return "Too few of a workgroup's waves are seen to tell which comes last."
    if 2 * barrier.late_cycles < barrier.judged_cycles:
        return "At the costliest, most of the wait comes after the last traced wave has arrived."
    who = "the last wave varies. It"
    if barrier.last_wave_share > 0.5:
        share = percent(barrier.last_wave_share)
        who = f"{share} of the lateness is that of wave {barrier.last_wave} of the workgroup. "
        who += "The last wave"
    culprit = f", above all {barrier.culprit}" if barrier.culprit else ""
    return f"At the costliest, {who} falls behind through {barrier.reason}{culprit}."


def _busy(kernel: KernelProfile, pipe: Work) -> Finding:
    rows = kernel.rows[kernel.work[kernel.rows] == pipe]
    busy, mnemonics = kernel.use["busy"][rows], [kernel.sites.semantics(r).mnemonic for r in rows]
    names, codes = np.unique(mnemonics, return_inverse=True)
    by_name = np.bincount(codes, busy)
    top = by_name.argmax()
    site, share = int(rows[np.where(codes == top, busy, 0).argmax()]), kernel.share(busy)
    text = f"The {pipe.text} pipe is busy for {percent(share)} of the time"
    if site >= kernel.sites.first_placed:
        part = by_name.max() / max(by_name.sum(), 1)
        text += f", {percent(part)} of that with {names[top]}"
    kind = f"busy_{_PIPE_NAMES[pipe]}"
    finding = Finding(kind, share, f"{text}.", naming.place(kernel, site), look="")
    point_at_site(finding, kernel, site)
    return finding


def _bubbles(kernel: KernelProfile, number: int, loop: att.Loop) -> Iterator[Finding]:
    """The idle time of the matrix pipe, which is a cost only in a loop where it is the busiest."""
    rows = kernel.in_loop(number)
    busiest = np.bincount(kernel.work[rows], kernel.use["busy"][rows]).argmax()
    if loop.matrix_use is None or loop.matrix_use >= FULL_USE or busiest != Work.MATRIX:
        return
    bubbles = by_cause(kernel, "bubble", rows)
    totals = {cause: sum(cycles.values()) for cause, cycles in bubbles.items()}
    idle, causes = sum(totals.values()), sorted(totals, key=lambda it: -totals[it])
    named = ", ".join(
        f"{CAUSES[cause]} ({percent(totals[cause] / idle)})"
        for cause in causes[:_NAMED_BUBBLES]
        if totals[cause] >= _LEAST_SHARE * idle
    )
    share, worst = kernel.share(idle), bubbles[causes[0]]
    site = max(worst, key=worst.__getitem__)
    text = (
        f"{percent(share)} of the time goes to bubbles in the main loop, which keeps the matrix "
        f"pipe {percent(loop.matrix_use)} busy and takes {loop.mean_cycles:,.0f} cycles per "
        f"iteration on average. While the pipe is idle, the waves are in {named}."
    )
    place = f"the loop at {loop.place}, above all {naming.place(kernel, site)}"
    finding = Finding("matrix_bubbles", share, text, place, look="")
    point_at_site(finding, kernel, site, kernel.profile.typical.sightings[number])
    yield finding
