"""The host waits for the GPU, which then has nothing queued until the host has caught up."""

from collections.abc import Iterator

from wavelane.advice.apitrace.steady import Steady, joined
from wavelane.analysis.apitrace import idle
from wavelane.analysis.apitrace.busy import Intervals, union
from wavelane.findings import Advice


def advise(steady: Steady) -> Iterator[Advice]:
    gaps, syncs = steady.idle(idle.SYNC), steady.profile.syncs
    lost_ns = sum(it.total_ns for it in gaps)
    chosen = syncs.is_avoidable & (steady.time.within(syncs.start, syncs.end) > 0)
    if not steady.gain(lost_ns) or not chosen.any():
        return
    waits = union([Intervals(syncs.start[chosen], syncs.end[chosen])])
    path = steady.host_path(waits)
    where = f", mostly in {path[-1]}" if path else ""
    if syncs.ends_step[chosen].all() and steady.steps:
        change = (
            "Queue the next step before you wait for this one's result: schedule asynchronously "
            "in a server, or fetch the loss only every so many steps."
        )
    else:
        change = (
            "Do not wait for the GPU within a step. Keep values on the GPU in place of .item(), "
            ".cpu() or an `if` on a tensor, and copy with non_blocking=True from pinned memory."
        )
    text = (
        f"The host waits for the GPU in {steady.times(int(chosen.sum()), 'call')}{where}. "
        f"The queue is then empty, and the GPU is idle for {steady.each(lost_ns)} while the "
        f"host gets ahead again."
    )
    yield steady.about_gaps(gaps, text, change, joined(path) or "the calls that synchronize")
