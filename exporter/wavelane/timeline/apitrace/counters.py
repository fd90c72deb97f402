"""Counter tracks: samples as they were stored, counters of dispatches, and live bytes."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from wavelane.model import Ints, Samples
from wavelane.readers.apitrace import arguments, columns, domains
from wavelane.readers.apitrace.columns import FLOAT, TEXT
from wavelane.readers.apitrace.selection import View
from wavelane.timeline.apitrace.tracks import Tracks

_LIVE_BYTES = {
    domains.ALLOCATION: ("Allocated bytes", ("address",)),
    domains.SCRATCH: ("Scratch bytes", ("agent", "queue")),
}
"""The name of a track, and the columns that say which block of memory a record is about."""


def stored_samples(table: pa.Table, tracks: Tracks) -> Samples:
    table = table.filter(columns.get(table, "value", FLOAT).is_valid())
    track = tracks.counters(
        table["name"], columns.get(table, "unit", TEXT), columns.get(table, "agent")
    )
    return Samples(
        track, columns.numbers(table["start"]), columns.get(table, "value", FLOAT).to_numpy()
    )


def dispatch_samples(table: pa.Table, tracks: Tracks) -> Samples:
    """Each counter has its value while its kernel runs, and is zero between kernels."""
    found = arguments.of_type(table, arguments.COUNTER)
    row, value = columns.numbers(found["row"]), found["value"].cast(FLOAT).to_numpy()
    track = tracks.counters(
        found["name"], pa.nulls(len(row)), columns.get(table, "agent").take(row)
    )
    end, start = (columns.numbers(table[name])[row] for name in ("end", "start"))
    values = np.concatenate((np.zeros(len(row)), value))  # At a tie, the later sample holds.
    return Samples(np.tile(track, 2), np.concatenate((end, start)), values)


def live_bytes(view: View, tracks: Tracks) -> Iterator[Samples]:
    """What each agent holds after each record. One that is filtered out still counts in that."""
    for category, (name, place) in _LIVE_BYTES.items():
        parts = [
            pa.table(
                {
                    **{it: columns.get(table, it) for it in {"end", "agent", "bytes", *place}},
                    "frees": columns.per_text(table["name"], _frees, pa.bool_()),
                    "shown": view.keeps(table),
                }
            )
            for table in view.batches([category])
        ]
        if not parts:
            continue
        table = columns.joined(parts)
        table = table.take(np.argsort(columns.numbers(table["end"]), kind="stable"))
        agent, change = _changes(table, columns.distinct(*(table[it] for it in place))[1])
        for key in np.unique(agent[change != 0]).tolist():
            rows = np.flatnonzero((agent == key) & (change != 0))
            shown = columns.flags(table["shown"])[rows]
            if shown.any():
                track = tracks.counter(name, "bytes", key if key >= 0 else None)
                time, total = columns.numbers(table["end"])[rows], change[rows].cumsum()
                yield Samples(np.full(shown.sum(), track), time[shown], total[shown])


def _frees(name: str) -> bool:
    return name.upper().endswith(("FREE", "RECLAIM"))


def _changes(table: pa.Table, block: Ints) -> tuple[Ints, Ints]:
    """Whose memory each record changes, and by how much. A free states neither, and one of a
    block from before the trace changes nothing."""
    frees = columns.flags(table["frees"])
    size, agent = columns.numbers(table["bytes"], 0) * ~frees, columns.numbers(table["agent"])
    order = np.argsort(block, kind="stable")
    follows = block[order[1:]] == block[order[:-1]]
    later, earlier = order[1:][follows], order[:-1][follows]
    change, owner = size.copy(), agent.copy()
    change[later] -= size[earlier]
    owner[later] = np.where(frees[later], agent[earlier], agent[later])
    return owner, change
