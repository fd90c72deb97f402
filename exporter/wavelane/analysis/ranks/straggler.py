"""Find the rank that holds the others up, and what it does meanwhile."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wavelane.analysis.apitrace import host, idle
from wavelane.analysis.apitrace.busy import Intervals, union
from wavelane.analysis.apitrace.gpu_time import COMMUNICATION, PARTS, GpuTime
from wavelane.analysis.apitrace.profile import RunProfile
from wavelane.analysis.ranks.arrivals import Arrivals
from wavelane.analysis.ranks.matching import Match, is_plausible
from wavelane.model import Ints

_LEAST_SHARE = 0.02
"""A straggler is late for this share of the steady time. Its worst delay is left out, since ranks
begin to record one by one."""
_CLEARLY = 2


class Straggler(NamedTuple):
    """A GPU that is late in the steady steps. The arrays have an entry for each GPU of the job."""

    member: int
    late: Intervals
    """When all others have arrived and it has not, in its stored times."""
    times_last: int
    collectives: int
    waiting_ns: Ints
    """How long each GPU waits for it."""
    cause: str
    """The one of `PARTS` of which it has the most beyond the median GPU that waits for it. It may
    well be computing while they wait, and have lost the time earlier."""
    excess_ns: int


class LateActivity(NamedTuple):
    """What a straggler does: kernels, or where its GPU is mostly idle, what its host is in."""

    parts: Ints
    """The time of its GPU in each of `PARTS` while the others wait."""
    meanwhile: dict[str, int]
    in_cause: dict[str, int]


def find_straggler(gpus: Sequence[Arrivals], matches: Sequence[Match]) -> Straggler | None:
    """The rank that is late by far more than it ever waits, and than any other such rank.

    A rank that is late only because it waited in another group is a victim, and not a cause.
    """
    matches = [_steady(it, gpus) for it in matches if is_plausible(it)]
    late_ns, worst_ns, lead_ns = np.zeros((3, len(gpus)), np.int64)
    for it in matches:
        last = np.array(it.members)[it.start.argmax(axis=0)]
        np.add.at(late_ns, last, it.delay)
        np.maximum.at(worst_ns, last, it.delay)
        lead_ns[it.members] += it.waiting.sum(axis=1)
    regular_ns = np.where(late_ns >= _CLEARLY * lead_ns, late_ns - worst_ns, 0)
    if not regular_ns.any():
        return None
    member, (second_ns, first_ns) = int(np.argmax(regular_ns)), np.sort(regular_ns)[-2:]
    if first_ns < max(_CLEARLY * second_ns, _LEAST_SHARE * gpus[member].steady_ns):
        return None

    late, waiting_ns, count = [], np.zeros(len(gpus), np.int64), 0
    for it in (it for it in matches if member in it.members):
        at = it.members.index(member)
        is_last = it.start.argmax(axis=0) == at
        arrived = gpus[member].start[it.rows[at, is_last]]
        late.append(Intervals(arrived - it.delay[is_last], arrived))
        waiting_ns[it.members] += it.waiting[:, is_last].sum(axis=1)
        count += len(is_last)
    own, peers = gpus[member], [gpus[it] for it in np.flatnonzero(waiting_ns).tolist()]
    if not peers:
        return None
    usual = np.median([it.parts / max(it.steady_ns, 1) for it in peers], axis=0)
    excess = own.parts - usual * own.steady_ns
    excess[PARTS.index(COMMUNICATION)] = 0
    cause, times_last = PARTS[np.argmax(excess)], sum(len(it.start) for it in late)
    return Straggler(member, union(late), times_last, count, waiting_ns, cause, int(excess.max()))


def late_activity(profile: RunProfile, agent: int | None, found: Straggler) -> LateActivity:
    gpu, shift_ns = profile.gpus[agent], profile.view.shift_ns
    late = Intervals(found.late.start + shift_ns, found.late.end + shift_ns)
    parts = gpu.parts(*late).sum(axis=1)
    is_idle = 2 * parts[-len(idle.CAUSES) :].sum() >= parts.sum()
    meanwhile = _on_host(profile, gpu, late) if is_idle else _on_gpu(profile, gpu, late)
    if found.cause in gpu.idle:
        in_cause = _on_host(profile, gpu, gpu.idle[found.cause].cut_to(profile.steady))
    else:
        in_cause = _on_gpu(profile, gpu, late)
    return LateActivity(parts, meanwhile, in_cause)


def _on_gpu(profile: RunProfile, gpu: GpuTime, times: Intervals) -> dict[str, int]:
    names, codes = gpu.work.texts("name")
    sums = host.sums_by(names, codes, times.within(gpu.work.start, gpu.work.end))
    return host.notable({profile.view.run.short_name(it): ns for (it,), ns in sums.items()}, times)


def _on_host(profile: RunProfile, gpu: GpuTime, times: Intervals) -> dict[str, int]:
    activity = host.HostActivity(times, gpu.work.threads)
    host.look_up(profile.view, [activity])
    return activity.largest(profile.step_names)


def _steady(found: Match, gpus: Sequence[Arrivals]) -> Match:
    pairs = zip(found.members, found.rows, strict=True)
    kept = np.all([gpus[member].is_steady[rows] for member, rows in pairs], axis=0)
    return found._replace(
        rows=found.rows[:, kept], start=found.start[:, kept], end=found.end[:, kept]
    )
