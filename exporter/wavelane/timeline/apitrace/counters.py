"""Counter tracks: samples as they were stored, counters of dispatches, and live bytes."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence

import numpy as np
import pyarrow as pa

from wavelane.capture.apitrace import arguments, columns, domains
from wavelane.capture.apitrace.columns import FLOAT, TEXT
from wavelane.capture.apitrace.selection import View
from wavelane.model import Ints, Samples
from wavelane.timeline.apitrace.tracks import Tracks

_LIVE_BYTES = {
    domains.ALLOCATION: ("Allocated bytes", ("address",)),
    domains.SCRATCH: ("Scratch bytes", ("agent", "queue")),
}
"""The name of a track, and the columns that say which block of memory a record is about."""
_TOTALS = {"total_allocated": "Allocated", "total_reserved": "Reserved"}


def stored_samples(table: pa.Table, tracks: Tracks) -> Samples:
    table = table.filter(columns.get(table, "value", FLOAT).is_valid())
    unit, value = columns.get(table, "unit", TEXT), columns.get(table, "value", FLOAT)
    track = tracks.counters(table["name"], unit, columns.get(table, "agent"))
    return Samples(track, columns.numbers(table["start"]), value.to_numpy())


def dispatch_samples(table: pa.Table, tracks: Tracks) -> Samples:
    """Each counter has its value while its kernel runs, and is zero between kernels."""
    found = arguments.of_type(table, arguments.COUNTER)
    row, value = columns.numbers(found["row"]), found["value"].cast(FLOAT).to_numpy()
    agent = columns.get(table, "agent").take(row)
    track = tracks.counters(found["name"], pa.nulls(len(row)), agent)
    end, start = (columns.numbers(table[name])[row] for name in ("end", "start"))
    values = np.concatenate((np.zeros(len(row)), value))  # At a tie, the later sample holds.
    return Samples(np.tile(track, 2), np.concatenate((end, start)), values)


def live_bytes(view: View, tracks: Tracks) -> Iterator[Samples]:
    """What each agent holds after each record. One that is filtered out still counts in that."""
    for category, (name, place) in _LIVE_BYTES.items():
        if category == domains.ALLOCATION and (yield from _stated_totals(view, tracks)):
            continue
        live, totals = list[pa.Table](), Counter[int]()
        for ended in _by_end(view, category, place):
            table = columns.joined([*live, ended])
            block = columns.distinct(*(table[it] for it in place))[1]
            agent, change = (it[-len(ended) :] for it in _changes(table, block))
            for key in np.unique(agent[change != 0]).tolist():
                rows = np.flatnonzero((agent == key) & (change != 0))
                total = totals[key] + change[rows].cumsum()
                shown = columns.flags(ended["shown"])[rows]
                totals[key] = total[-1]
                if shown.any():
                    track = tracks.counter(name, "bytes", key if key >= 0 else None)
                    time = columns.numbers(ended["end"])[rows]
                    yield Samples(np.full(shown.sum(), track), time[shown], total[shown])
            latest = table.take(len(table) - 1 - np.unique(block[::-1], return_index=True)[1])
            live = [latest.filter(~columns.flags(latest["frees"]))]


def _stated_totals(view: View, tracks: Tracks) -> Generator[Samples, None, bool]:
    """Return whether the records state totals, as those of PyTorch's allocator do."""
    for table in view.batches([domains.ALLOCATION]):
        if "total_allocated" not in table.column_names:
            return False
        table = table.filter(view.keeps(table)).sort_by("start")
        memories = columns.get(table, "agent"), columns.get(table, "device")
        for (agent, device), own in columns.groups(table, *memories):
            place = "host" if device is None else f"device {device}"
            for column, name in _TOTALS.items():
                if not columns.numbers(columns.get(own, column), 0).any():
                    continue
                rows = own.filter(own[column].is_valid())
                title = f"{name} {place} bytes" if agent is None else f"{name} bytes"
                track = np.full(len(rows), tracks.counter(title, "bytes", agent))
                yield Samples(track, columns.numbers(rows["start"]), columns.numbers(rows[column]))
    return True


def _by_end(view: View, category: str, place: Sequence[str]) -> Iterator[pa.Table]:
    """Records in the order of their ends. Each waits until no later one can end before it."""
    waiting: list[pa.Table] = []
    for batch in view.batches([category]):
        own = {it: columns.get(batch, it) for it in ("end", "agent", "bytes", *place)}
        own |= {"frees": columns.matching(batch["name"], _frees)}
        table = columns.joined([*waiting, pa.table({**own, "shown": view.keeps(batch)})])
        table = table.sort_by("end")
        cut = columns.numbers(table["end"]).searchsorted(columns.numbers(batch["start"]).max())
        yield from filter(len, [table[:cut]])
        waiting = [table[cut:]]
    yield from waiting


def _frees(name: str) -> bool:
    return name.upper().endswith(("FREE", "RECLAIM"))


def _changes(table: pa.Table, block: Ints) -> tuple[Ints, Ints]:
    """Whose memory each record changes, and by how much. A free states neither, and one of a
    block from before the trace changes nothing."""
    frees = columns.flags(table["frees"])
    size = np.where(frees, 0, columns.numbers(table["bytes"], 0))
    agent = columns.numbers(table["agent"])
    order = np.argsort(block, kind="stable")
    follows = block[order[1:]] == block[order[:-1]]
    later, earlier = order[1:][follows], order[:-1][follows]
    change, owner = size.copy(), agent.copy()
    change[later] -= size[earlier]
    owner[later] = np.where(frees[later], agent[earlier], agent[later])
    return owner, change
