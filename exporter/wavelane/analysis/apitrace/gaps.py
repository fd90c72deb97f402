"""The longest gaps of each GPU of an API trace, and what the host did meanwhile."""

from typing import NamedTuple

import numpy as np

from wavelane.analysis.apitrace import host
from wavelane.analysis.apitrace.busy import Intervals
from wavelane.analysis.apitrace.profile import RunProfile
from wavelane.model import ints

LONGEST = 10


class Gap(NamedTuple):
    start_ns: int
    end_ns: int
    before: str
    """The name of the work that ends it."""
    activity: host.HostActivity
    """What the thread that launched that work was in."""


def longest_gaps(
    profile: RunProfile, within: Intervals | None = None
) -> dict[int | None, list[Gap]]:
    """The longest gaps of each agent, by falling length."""
    found: dict[int | None, list[Gap]] = {}
    for agent, gpu in profile.gpus.items():
        gaps = gpu.gaps.inside(within) if within else gpu.gaps
        names, threads, found[agent] = gpu.work.table["name"], gpu.work.numbers("tid"), []
        for at in np.argsort(gaps.start - gaps.end, kind="stable")[:LONGEST].tolist():
            start, end = int(gaps.start[at]), int(gaps.end[at])
            row = int(gpu.work.start.searchsorted(end))
            activity = host.HostActivity(Intervals(ints([start]), ints([end])), [threads[row]])
            found[agent].append(Gap(start, end, names[row].as_py(), activity))
    host.look_up(profile.view, [gap.activity for gaps in found.values() for gap in gaps])
    return found
