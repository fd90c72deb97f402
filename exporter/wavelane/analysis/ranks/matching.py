"""Match the communication kernels of several GPUs into collectives."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wavelane.analysis.ranks.arrivals import Arrivals
from wavelane.model import Ints, ints

_CLOCK_ERROR_NS = 100_000
"""The ranks of a collective end closer together than this, so hosts that do not disagree."""
_HAND_OVER_NS = 50_000


class Match(NamedTuple):
    """The collectives of one group. Each array has a row for each member, and a column for each
    collective. `rows` index the members' arrivals, and the times are on one clock."""

    group: str | None
    members: list[int]
    rows: Ints
    start: Ints
    end: Ints
    is_shifted: bool = False

    @property
    def lead(self) -> Ints:
        """How much earlier than the last one each member arrives."""
        return ints(self.start.max(axis=0) - self.start)

    @property
    def waiting(self) -> Ints:
        """The root of a broadcast may leave before the last rank comes, and waits no longer."""
        return ints(np.minimum(self.lead, self.end - self.start))

    @property
    def delay(self) -> Ints:
        """By how much the last member of each collective is later than all others."""
        return ints(np.sort(self.lead, axis=0)[1])

    def shifted(self, shifts: Ints) -> "Match":
        start, end = self.start + shifts[:, None], self.end + shifts[:, None]
        return self._replace(start=start, end=end, is_shifted=bool(np.ptp(shifts)))


def match(gpus: Sequence[Arrivals]) -> list[Match]:
    """The n-th kernels of a group are one collective, if all its members have equally many.

    Where no trace names a group, all GPUs are taken for one. Equal counts then prove little, so
    the kernels of each collective also have to overlap in time.
    """
    groups: dict[str | None, dict[int, Ints]] = defaultdict(dict)
    for member, gpu in enumerate(gpus):
        for group in {group for group, _ in gpu.keys}:
            codes = [code for code, key in enumerate(gpu.keys) if key[0] == group]
            groups[group][member] = np.flatnonzero(np.isin(gpu.key, codes))
    if len(groups) > 1:
        groups.pop(None, None)
    found = []
    for group, rows in sorted(groups.items(), key=lambda it: it[0] or ""):
        if len(rows) < 2 or len({len(it) for it in rows.values()}) > 1:
            continue
        start = np.stack([gpus[member].start[own] for member, own in rows.items()])
        end = np.stack([gpus[member].end[own] for member, own in rows.items()])
        stored = Match(group, list(rows), np.stack(list(rows.values())), start, end)
        plausible = filter(is_plausible, _on_one_clock(stored, [gpus[it] for it in rows]))
        if chosen := next(plausible, stored if group is not None else None):
            found.append(chosen)
    return found


def is_plausible(found: Match) -> bool:
    """Most collectives overlap. With no group, only a rank that hands over a small message may
    leave before the last has come, as the root of a broadcast does."""
    has_left = found.end < found.start.max(axis=0)
    if found.group is None and (found.end - found.start)[has_left].max(initial=0) > _HAND_OVER_NS:
        return False
    return bool(has_left.any(axis=0).mean() <= 1 / 2)


def _on_one_clock(stored: Match, gpus: Sequence[Arrivals]) -> Iterator[Match]:
    """Ways to line the clocks up, the likeliest first. The ranks of a collective end together."""
    by_ends = ints(np.median(stored.end[0] - stored.end, axis=1))
    hosts = np.array([it.host for it in gpus])
    if len(set(hosts) - {""}) > 1:
        by_host = {host: np.median(by_ends[hosts == host]) for host in set(hosts)}
        if np.ptp(shifts := ints([by_host[it] for it in hosts])) > _CLOCK_ERROR_NS:
            yield stored.shifted(shifts)
    yield stored
    yield stored.shifted(ints([it.aligned_ns for it in gpus]))
    if stored.group is not None:
        yield stored.shifted(by_ends)
