"""The longest gaps of each GPU of an API trace, and what the host did meanwhile."""

import numpy as np
from msgspec import Struct

from wavelane.analysis.apitrace import host
from wavelane.analysis.apitrace.busy import Intervals
from wavelane.analysis.apitrace.profile import RunProfile
from wavelane.findings import Count

LONGEST = 10


class Gap(Struct):
    """before is the work that ends it. host is what the launching thread did for host_ns of it.

    short_name is that of the work.
    """

    start_ns: int
    length_ns: Count
    before: str
    host: str | None
    host_ns: Count
    short_name: str = ""

    @property
    def is_explained(self) -> bool:
        return bool(self.host) and 2 * self.host_ns >= self.length_ns


def longest_gaps(
    profile: RunProfile, within: Intervals | None = None
) -> dict[int | None, list[Gap]]:
    """The longest gaps of each agent, by falling length."""
    found, asked = {agent: list[Gap]() for agent in profile.gpus}, []
    for agent, gpu in profile.gpus.items():
        gaps = gpu.gaps.inside(within) if within else gpu.gaps
        names, threads = gpu.work.table["name"], gpu.work.numbers("tid")
        for at in np.argsort(gaps.start - gaps.end, kind="stable")[:LONGEST].tolist():
            start, end = int(gaps.start[at]), int(gaps.end[at])
            row = int(gpu.work.start.searchsorted(end))
            name = names[row].as_py()
            gap = Gap(start, end - start, name, None, 0, profile.view.run.short_name(name))
            found[agent].append(gap)
            asked.append((gap, host.HostActivity(gaps.where(slice(at, at + 1)), [threads[row]])))
    host.look_up(profile.view, [activity for _, activity in asked])
    for gap, activity in asked:
        gap.host, gap.host_ns = activity.narrowest() or (None, 0)
    return found
