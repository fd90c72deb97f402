"""Regions for rows that have no nesting."""

import numpy as np

from wavelane.model import Annotations, Column, Ints, Regions, ints


def flat_regions(
    track: Ints | int, start: Ints, end: Ints, label: Ints | int, *columns: Column, depth: int = 0
) -> Regions:
    """Sort spans by track and start, and end each no later than the next on its track begins."""
    track, start, end, label = np.broadcast_arrays(track, np.maximum(start, 0), end, label)
    order = np.lexsort((start, track))
    track, start, end, label = (ints(column[order]) for column in (track, start, end, label))
    follows = np.flatnonzero(track[1:] == track[:-1])
    end[follows] = np.minimum(end[follows], start[follows + 1])
    annotations = Annotations.of(len(order), [column.take(order) for column in columns])
    return Regions(
        track, start, np.maximum(end, start), np.full(len(order), depth), label, annotations
    )
