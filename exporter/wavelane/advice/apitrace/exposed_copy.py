"""Data is copied while the GPU computes nothing."""

from collections.abc import Iterator

import numpy as np

from wavelane.advice.apitrace.steady import Steady
from wavelane.analysis.apitrace import idle, traffic
from wavelane.findings import Advice
from wavelane.words import size


def advise(steady: Steady) -> Iterator[Advice]:
    work, exposed_ns = steady.work, 0
    chosen = work.is_copy & steady.is_critical
    for gpu in steady.gpus.values():
        copies = work.busy(chosen & gpu.rows)
        exposed_ns += copies.total_ns - gpu.kernels.shared_ns(copies)
    exposed_ns += sum(it.total_ns for it in steady.idle(idle.COPY_CALL))
    if not steady.gain(exposed_ns) or not chosen.any():
        return
    most, *_ = traffic.copies(work, chosen)
    chosen &= work.has("name", most.name.__eq__)
    direction = most.name.removeprefix("MEMORY_COPY_").replace("_", " ").lower()
    text = (
        f"Copies take {steady.each(exposed_ns)} with no compute beside them. Most is {direction}: "
        f"{steady.times(most.count, 'copy')}"
    )
    if most.bytes is not None:
        text += f", of {size(most.bytes / most.count)} on average, at {most.gb_per_s:,.1f} GB/s"
    blocks = work.holds_host[steady.longest(chosen)]
    text += ". The host waits for the longest, as it does for pageable memory." if blocks else "."
    if np.median(work.ns[chosen]) < idle.BULK_COPY_NS and most.count > 2 * max(steady.steps, 1):
        change = "Make fewer copies: gather small tensors into one, or use them where they are."
    elif "host" in direction:
        change = (
            "Copy beside the compute: use pinned memory and non_blocking=True on a second stream, "
            "a step ahead. Or copy less."
        )
    else:
        change = "Avoid the copy, or run it on a second stream beside the compute."
    yield steady.about_work(chosen, steady.gain(exposed_ns), text, change)
