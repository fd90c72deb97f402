"""One rank arrives last at the collectives, and the others wait for it."""

from collections.abc import Sequence

import numpy as np

from wavelane.advice.apitrace.steady import SPENT, each_step
from wavelane.analysis.apitrace import gpu_time, idle
from wavelane.analysis.ranks.arrivals import Arrivals
from wavelane.analysis.ranks.straggler import LateActivity, Straggler
from wavelane.findings import Advice
from wavelane.words import clipped

_CHANGES = {
    gpu_time.COMPUTE: "Even out the work of {}, or check its GPU's clock and power cap.",
    idle.LAUNCH: "Speed up the host thread of {}: check which cores and NUMA node it runs on, and "
    "what else runs there.",
    idle.HOST: "Take this host work off {}, or overlap it with the GPU's.",
}


def advise(gpus: Sequence[Arrivals], found: Straggler, late: LateActivity, name: str) -> Advice:
    """The gain is the time in which all others wait, as far as no compute hides their waiting."""
    gpu, late_ns = gpus[found.member], found.late.total_ns
    waiters = np.flatnonzero(found.waiting_ns).tolist()
    exposed_ns = max((gpus[it].exposed_ns for it in waiters), default=0)
    text = (
        f"Of {found.collectives:,} steady collectives, {name} is the last to arrive at "
        f"{found.times_last:,}, and all others wait {each_step(late_ns, gpu.steady_count)} for it. "
        f"Its GPU spends {each_step(found.excess_ns, gpu.steady_count)} more than theirs "
        f"{SPENT[found.cause]}."
    )
    places = map(clipped, late.in_cause)
    start, end = found.late.longest()
    return Advice(
        rule="straggler",
        gain=round(min(min(late_ns, exposed_ns) / gpu.steady_ns, 1), 6),
        text=text,
        change=_CHANGES.get(found.cause, "Find what {} does that the others do not.").format(name),
        place=f"{name}: {', '.join(places)}".removesuffix(": "),
        look=name,
        time_ns=start + gpu.shift_ns,
        length_ns=end - start,
    )
