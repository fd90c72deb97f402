"""Why a GPU is idle, from what the host had done about the work that ends each gap."""

import re
from typing import NamedTuple

import numpy as np

from wavelane.analysis.apitrace.busy import Intervals, busy_intervals
from wavelane.analysis.apitrace.work import GpuWork
from wavelane.capture.apitrace import columns, domains
from wavelane.capture.apitrace.selection import View
from wavelane.model import Flags, Ints, ints, offsets_of

LAUNCH = "launch"
"""The host launches work, but more slowly than the GPU does it."""
SYNC = "sync"
"""The host waited for the GPU, and has not got ahead again."""
HOST = "host"
"""The host launches nothing for `LONG_NS` or more."""
GRAPH_LAUNCH = "graph_launch"
COPY_CALL = "copy_call"
"""The host prepares a large copy that it then waits for."""
QUEUED = "queued"
"""The work was launched in time, and waits to be dispatched or for another stream."""
UNKNOWN = "unknown"
"""The trace has no call for the work."""
CAUSES = (LAUNCH, SYNC, HOST, GRAPH_LAUNCH, COPY_CALL, QUEUED, UNKNOWN)

LONG_NS = 300_000
"""Launching through a framework takes 5 to 100 µs, and up to twice that with Python's frames."""
BULK_COPY_NS = 50_000
"""A shorter copy is mostly latency: it fetches a value, and moves no data to speak of."""
_DISPATCH_NS = 50_000
"""An idle GPU starts work within this time of its call, unless the work waits for something."""
_BLOCKING = re.compile(r"(hip|cuda|cu)(\w*Synchronize|Memcpy(?!\w*Async)\w*|Free(Host)?|HostFree)")
_LAUNCH, _SYNC, _HOST, _GRAPH_LAUNCH, _COPY_CALL, _QUEUED, _UNKNOWN = range(len(CAUSES))


class Syncs(NamedTuple):
    """The calls in which a launching thread waits for the GPU, by their ends."""

    start: Ints
    end: Ints
    ends_step: Flags
    """No kernel of its step is launched after it."""
    is_avoidable: Flags
    """Any wait is, except one for the whole device between steps, which is how they are timed."""


def find_syncs(view: View, work: GpuWork, step: Ints) -> Syncs:
    """The calls that wait for the GPU. An asynchronous copy does too, if its memory is pageable."""
    called, returned = work.numbers("call_start"), work.numbers("call_end")
    blocks = work.holds_host & (returned - called >= BULK_COPY_NS)
    blocks &= work.has("launched_by", lambda it: "Memcpy" in it and not _BLOCKING.fullmatch(it))
    parts = [np.stack((called[blocks], returned[blocks], np.zeros(blocks.sum(), np.int64)))]
    calls = [it for it in view.run.categories if domains.is_call(it)]
    for table in view.batches(calls, ("name", "tid")):
        table = table.filter(columns.matching(table["name"], _BLOCKING.fullmatch))
        start, end, tid = columns.numbers_of(table, "start", "end", "tid")
        whole = columns.among(table["name"], ["hipDeviceSynchronize", "cudaDeviceSynchronize"])
        own = np.isin(tid, work.threads) | (max(work.threads) <= 0)
        parts.append(np.stack((start, end, whole))[:, own])
    found = np.concatenate(parts, axis=1)
    start, end, whole = found[:, np.argsort(found[1], kind="stable")]
    rows = np.flatnonzero(work.is_kernel & work.has_call)
    rows = rows[np.argsort(called[rows], kind="stable")]
    steps, after = np.concatenate(([-2], step[rows], [-3])), called[rows].searchsorted(end)
    ends_step = steps[after] != steps[after + 1]
    return Syncs(start, end, ends_step, ~(ends_step & (whole > 0)))


def idle_by_cause(
    work: GpuWork, step: Ints, gaps: Intervals, syncs: Syncs, returns: Ints
) -> dict[str, Intervals]:
    """Divide the gaps of one GPU. `returns` are the sorted ends of all calls that launch or wait.

    A gap has up to four parts: what a wait caused, the time before the next work's call, the call,
    and the time after it. A gap after the last work belongs to the host.
    """
    row = work.start.searchsorted(gaps.end)
    is_last, row = row == len(work), np.minimum(row, len(work) - 1)
    called = np.where(is_last, gaps.end, work.numbers("call_start")[row])
    returned = np.where(is_last, gaps.end, work.numbers("call_end")[row])
    call_start, call_end = (np.clip(it, *gaps) for it in (called, returned))

    free_from = np.append(gaps.start[0], returns)[returns.searchsorted(called, "right")]
    # Only a wait that began before the GPU ran dry holds the host. A later one returns at once.
    by_start = np.argsort(syncs.start)
    held_until = np.append(0, np.maximum.accumulate(syncs.end[by_start]))
    woken = held_until[syncs.start[by_start].searchsorted(gaps.start)]
    woken = np.where(woken <= call_start, np.maximum(woken, gaps.start), gaps.start)
    before = np.where(np.maximum(called - free_from, call_start - woken) >= LONG_NS, _HOST, _LAUNCH)
    is_bulk_copy = (work.holds_host & (work.ns >= BULK_COPY_NS))[row]
    during = np.select(
        [work.in_graph[row], is_bulk_copy, call_end - call_start >= LONG_NS],
        [_GRAPH_LAUNCH, _COPY_CALL, _HOST],
        before,
    )
    was_in_time = (returned <= gaps.start) | (gaps.end - call_end >= _DISPATCH_NS)
    after = np.where(was_in_time, _QUEUED, during)

    # Work before the first that has a call was launched before the recording began.
    has_call = work.has_call[row]
    is_backlog = row < np.argmax(work.has_call)
    after = np.where(has_call, after, np.where(is_backlog, _QUEUED, _UNKNOWN))
    call_start, call_end, woken = (
        np.where(has_call, it, gaps.start) for it in (call_start, call_end, woken)
    )

    is_late = has_call & ~was_in_time & (during == before)
    late_ns = np.where(is_late, gaps.end, call_start) - woken
    caught_up = woken + _owed_to_syncs(late_ns, before == _HOST, called, step[row], syncs)

    edges = np.stack((gaps.start, caught_up, call_start, call_end, gaps.end), axis=1)
    edges = np.maximum.accumulate(edges, axis=1)
    start, end = edges[:, :-1].ravel(), edges[:, 1:].ravel()
    causes = np.full(len(row), _SYNC), before, during, after
    cause = np.stack(causes, axis=1, dtype=np.int8).ravel()
    cause[start == end] = -1
    return {
        it: busy_intervals(start[cause == at], end[cause == at]) for at, it in enumerate(CAUSES)
    }


def _owed_to_syncs(late_ns: Ints, is_long: Flags, called: Ints, step: Ints, syncs: Syncs) -> Ints:
    """Without a wait, the host would be ahead by the time that it waited, and by that of taking up
    its work again. So much of the idle time that follows in the step is the wait's.

    A long stretch of the host between two steps is a cost of its own, whatever comes before it.
    """
    passed = syncs.end.searchsorted(np.maximum.accumulate(called), "right")

    def waited_ns(chosen: Flags) -> Ints:
        lengths = np.where(chosen, syncs.end - syncs.start, 0)
        return ints(np.diff(offsets_of(lengths)[passed], prepend=0))

    lost_ns = waited_ns(syncs.is_avoidable)
    lost_ns += np.where((lost_ns > 0) & ~is_long, late_ns, 0)
    late_ns = np.where(is_long & (waited_ns(~syncs.ends_step) == 0), 0, late_ns)
    return _repaid(lost_ns, np.diff(step, prepend=-2) != 0, ints(late_ns))


def _repaid(lost_ns: Ints, new_step: Flags, late_ns: Ints) -> Ints:
    """Each gap adds `lost_ns` to a debt, and repays up to `late_ns` of it. A step starts with none.

    A running sum that stops at zero is the plain one, less the lowest value that it has had.
    """
    change = lost_ns - late_ns
    written_off = np.zeros_like(change)  # At least the debt that the step before can have left.
    written_off[new_step] = np.diff(offsets_of(np.maximum(change, 0))[:-1][new_step], prepend=0)
    total = np.stack((-written_off, change), axis=1).cumsum()
    debt = total - np.minimum.accumulate(np.minimum(total, 0))
    return ints(debt[::2] + lost_ns - debt[1::2])
