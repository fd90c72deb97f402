"""How long kernels take to start after the call that launched them."""

from wavelane.analysis.apitrace.profile import RunProfile
from wavelane.analysis.tally import Distribution, Lengths


def launch_latency(profile: RunProfile) -> tuple[Lengths | None, Lengths | None]:
    """The times from a call's start to its kernel's: on an idle GPU, and behind other work.

    Only the first is the cost of a launch. The second says how far ahead the host runs.
    """
    latency = Distribution()
    for gpu in profile.gpus.values():
        work, called = gpu.work, gpu.work.numbers("call_start")
        counted = work.is_kernel & work.is_selected & work.has_call & (called <= work.start)
        called, start = called[counted], work.start[counted]
        latency.add(gpu.busy.within(called, start) > 0, start - called)
    by_queued = dict(latency)
    return by_queued.get(False), by_queued.get(True)
