"""Find steps where no range marks them: by graph launches, or by kernels that repeat.

Both take the work of one GPU, and give the times in which the work of each step starts.
"""

from typing import NamedTuple

import numpy as np

from wavelane.analysis.apitrace.busy import Intervals
from wavelane.analysis.apitrace.work import GpuWork
from wavelane.model import Flags, Ints, ints, offsets_of

_FEWEST_REPEATS = 3
_LEAST_COVERAGE = 0.6
"""The share of the kernels that has to repeat."""
_FEWEST_KERNELS = 10
_TOLERANCE = 0.02
"""By how much a repeat's number of kernels may differ from the usual one."""
_NEARLY = 0.9
_CLEAR_REST = 10
"""A gap of this many times the usual one."""
_MOST_CANDIDATES = 256
_QUORUM = 3
"""So many kernels that run once in a longer period show that the shorter one is only a layer."""


class _Repeater(NamedTuple):
    """A kernel that comes back every `period` kernels, and how many kernels that accounts for."""

    rows: Ints
    period: int
    covered: int


def graph_bounds(work: GpuWork) -> Intervals | None:
    """A step for each launch, if graphs run most kernels. It begins after the longest gap."""
    rows = np.flatnonzero(work.in_graph)
    if 2 * len(rows) <= work.is_kernel.sum():
        return None
    called = work.numbers("call_start")[rows]
    firsts = np.sort(rows[np.unique(called, return_index=True)[1]])
    lasts = np.sort(rows[::-1][np.unique(called[::-1], return_index=True)[1]])
    if len(firsts) == 1:
        return _times(work, [0, len(work)])
    gaps = _gaps_before(work)
    after = np.minimum(lasts[:-1] + 1, firsts[1:])
    between = zip(after.tolist(), firsts[1:].tolist(), strict=True)
    begins = ints([low + np.argmax(gaps[low : high + 1]) for low, high in between])
    lead, tail = int(np.median(firsts[1:] - begins)), int(np.median(begins - lasts[:-1]))
    return _times(work, [max(firsts[0] - lead, 0), *begins, lasts[-1] + max(tail, 1)])


def repeated_bounds(work: GpuWork) -> Intervals | None:
    """A step for each return of a kernel that runs once in the longest recurring sequence."""
    repeaters = _repeaters(work.texts("name")[1], work.is_kernel)
    best = max((it.covered for it in repeaters), default=0)
    if best < max(_LEAST_COVERAGE * len(work), _FEWEST_KERNELS):
        return None
    repeaters = [it for it in repeaters if it.covered >= _NEARLY * best]
    periods = ints([it.period for it in repeaters])
    agreed = [it for it in repeaters if (periods == it.period).sum() >= _QUORUM]
    widest = max(repeaters, key=lambda it: (it.covered, -it.period))
    repeater = max([widest, *agreed], key=lambda it: it.period)
    begins = _begins(repeater, _gaps_before(work))
    bounds = np.append(begins, begins[-1] + repeater.period)
    slack = (1 - _NEARLY) * repeater.period  # A step that the trace cuts short by more is none.
    bounds = np.maximum(bounds[(bounds >= -slack) & (bounds <= len(work) + slack)], 0)
    return _times(work, bounds) if len(bounds) > _FEWEST_REPEATS else None


def _repeaters(name: Ints, is_kernel: Flags) -> list[_Repeater]:
    counts = np.bincount(name)
    order, first = np.argsort(name, kind="stable"), offsets_of(counts)
    rarest = [it for it in np.argsort(counts, kind="stable") if counts[it] >= _FEWEST_REPEATS]
    repeaters = []
    for code in rarest[:_MOST_CANDIDATES]:
        rows = order[first[code] : first[code + 1]]
        distances = np.diff(rows)
        period = int(np.sort(distances)[len(distances) // 2])
        regular = distances[np.abs(distances - period) <= _TOLERANCE * period]
        if len(regular) + 1 >= _FEWEST_REPEATS and is_kernel[rows[0]]:
            repeaters.append(_Repeater(rows, period, min(int(regular.sum()) + period, len(name))))
    return repeaters


def _begins(repeater: _Repeater, gaps: Ints) -> Ints:
    """Where each step begins: at the place in the period before which the GPU rests longest."""
    distances = np.diff(repeater.rows)
    usual = repeater.rows[1:][distances == repeater.period][-64:]
    rest = np.median(gaps[usual[:, None] - np.arange(repeater.period)], axis=0)
    back = int(np.argmax(rest))
    # A place that leaves the first and the last step whole wins, if the GPU rests there too.
    whole = np.arange(max(repeater.rows[-1] + repeater.period - len(gaps), 0), repeater.rows[0] + 1)
    whole = whole[whole < repeater.period]
    least_rest = min(rest[back] / 2, _CLEAR_REST * max(np.median(rest), 1))
    if len(whole) and rest[whole].max() >= least_rest:
        back = int(whole[np.argmax(rest[whole])])
    begins = repeater.rows - back
    # A step of another length keeps what follows the kernel before it, if that is the shorter part.
    if 2 * back > repeater.period:
        begins[1:] = np.minimum(repeater.rows[:-1] + repeater.period - back, repeater.rows[1:])
    else:
        begins[1:] = np.maximum(begins[1:], repeater.rows[:-1] + 1)
    return begins


def _gaps_before(work: GpuWork) -> Ints:
    return ints(np.append(0, np.maximum(work.start[1:] - np.maximum.accumulate(work.end)[:-1], 0)))


def _times(work: GpuWork, rows: Ints | list[int]) -> Intervals | None:
    """Steps begin at these rows, and the last ends at one. Equal times leave no room for a step."""
    starts = np.append(work.start, work.start[-1] + 1)
    bounds = np.unique(starts[np.minimum(rows, len(work))])
    return Intervals(bounds[:-1], bounds[1:]) if len(bounds) > 1 else None
