"""The row of an overview that says which part holds which stretch of time."""

from collections.abc import Sequence

from wavelane.model import Coded, Labels, Regions, Sink, Track, ints

Span = tuple[str, int, int]
"""A part's file name, start and end."""


def draw_contents(sink: Sink, track: Track, parts: Sequence[Span]) -> None:
    """Parts overlap in time, so each takes the first lane of `track` that is free."""
    names = Coded.each([name for name, _, _ in parts])
    first = sink.add_labels(Labels(names, Coded.repeat("part", len(parts)), names))
    free_from: dict[int, int] = {}
    for label, (_, start, end) in sorted(enumerate(parts, first), key=lambda it: it[1][1]):
        lane = next((it for it, time in free_from.items() if time <= start), 0) or sink.add_track(
            track
        )
        free_from[lane] = end
        sink.add_regions(
            Regions(ints([lane]), ints([start]), ints([end]), ints([0]), ints([label]))
        )
