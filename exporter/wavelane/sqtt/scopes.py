"""Turn marker records into regions that nest."""

import numpy as np

from wavelane.model import INSTANT, MAX_DEPTH, Ints, Table, ints, offsets_of, rows_of
from wavelane.sqtt.markers import NONE, POP, PUSH, Markers, place_of, wave_of


def marker_regions(markers: Markers, stays: Table) -> Table:
    """Scopes and points by slot and time, each scope followed by what it holds.

    A scope has a region in every stay of its wave that it spans. One that is not `closed` by a
    marker lasts until the wave ends or packets are lost.
    """
    records, waves = markers.records, wave_of(stays)
    limit = _limits(markers, stays)
    time = _in_order(records["time"], records["stay"], stays["begin"], limit)
    closer = np.full(len(time), NONE)
    closer[records["closes"][records["closes"] != NONE]] = np.flatnonzero(records["closes"] != NONE)

    is_scope = records["flags"] & PUSH != 0
    is_point = ~is_scope & ((records["flags"] & POP == 0) | (records["closes"] == NONE))
    rows = np.flatnonzero((is_scope | is_point) & (records["depth"] < MAX_DEPTH - 1))

    by_wave = np.argsort(waves, kind="stable")
    rank = np.argsort(by_wave)
    first = rank[records["stay"][rows]]
    final = waves[by_wave].searchsorted(waves[by_wave[first]], "right") - 1
    last = np.where(closer[rows] == NONE, final, rank[records["stay"][closer[rows]]])
    counts = np.where(is_scope[rows], last - first + 1, 1)
    nth = np.arange(counts.sum()) - np.repeat(offsets_of(counts)[:-1], counts)
    record, stay = np.repeat(rows, counts), by_wave[np.repeat(first, counts) + nth]

    ends_here = (closer[record] != NONE) & (records["stay"][closer[record]] == stay)
    end = np.where(ends_here, time[closer[record]], limit[stay])
    regions = {
        "record": record,
        "stay": stay,
        "start": np.where(nth == 0, time[record], stays["begin"][stay]),
        "end": np.where(is_scope[record], end, INSTANT),
        "depth": records["depth"][record],
        "closed": ~is_scope[record] | (closer[record] != NONE),
    }
    order = np.lexsort((record, stay, stays["begin"][stay], place_of(stays)[stay]))
    order = order[stays["begin"][stay[order]] < markers.lost_at[stay[order]]]
    return rows_of(regions, order)


def _limits(markers: Markers, stays: Table) -> Ints:
    """Until when each stay has its row: its end or its last marker, but not into the next stay."""
    limit = np.minimum(stays["end"], markers.lost_at)
    np.maximum.at(limit, markers.records["stay"], markers.records["time"])
    places = place_of(stays)
    order = np.lexsort((stays["begin"], places))
    follows = np.flatnonzero(np.diff(places[order]) == 0)
    before, after = order[follows], order[follows + 1]
    limit[before] = np.minimum(limit[before], stays["begin"][after])
    return np.maximum(limit, stays["begin"])


def _in_order(time: Ints, stay: Ints, begin: Ints, limit: Ints) -> Ints:
    """Times within their stay that never fall, as those corrected by clock samples might."""
    values, ranks = np.unique(np.clip(time, begin[stay], limit[stay]), return_inverse=True)
    floors = np.cumsum(np.diff(stay, prepend=NONE) != 0) * len(values)
    return ints(values[np.maximum.accumulate(floors + ranks) - floors])
