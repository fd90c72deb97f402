"""Regions and labels for tracks that have no nesting."""

from collections.abc import Sequence

import numpy as np

from wavelane.model import Annotations, Coded, Column, Ints, Labels, Regions, Sink, ints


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


def add_labels(
    sink: Sink,
    category: str,
    names: Sequence[str] | Coded,
    colours: str | Sequence[str] | None,
    *columns: Column,
) -> int:
    """Return the id of the first. `colours` is one key for all names, or one for each."""
    rows, name = len(names), names if isinstance(names, Coded) else Coded.each(names)
    colours = [colours] * rows if isinstance(colours, str) else colours
    colour = None if colours is None else Coded.each(colours)
    annotations = Annotations.of(rows, columns) if columns else None
    return sink.add_labels(Labels(name, Coded.repeat(category, rows), colour, annotations))
