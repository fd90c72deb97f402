"""The row of an overview that says which part holds which stretch of time."""

from collections.abc import Sequence

from wavelane.model import Sink, Track, ints
from wavelane.timeline.regions import add_labels, flat_regions

Span = tuple[str, int, int]
"""A part's file name, start and end."""


def draw_contents(sink: Sink, track: Track, parts: Sequence[Span]) -> None:
    """Parts overlap in time, so each takes the first lane of `track` that is free."""
    names = [name for name, _, _ in parts]
    first = add_labels(sink, "part", names, names)
    free_from: dict[int, int] = {}
    for label, (_, start, end) in sorted(enumerate(parts, first), key=lambda it: it[1][1]):
        free = [lane for lane, time in free_from.items() if time <= start]
        lane = free[0] if free else sink.add_track(track)
        free_from[lane] = end
        sink.add_regions(flat_regions(lane, ints([start]), ints([end]), label))
