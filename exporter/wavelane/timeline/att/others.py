"""Draw waves by their starts and ends alone, and counters of how many are resident."""

from collections.abc import Iterator, Sequence

import numpy as np

from wavelane import jit
from wavelane.capture.att.trace import Engine
from wavelane.model import Column, Flags, Ints, Samples, Sink, ints, rows_of
from wavelane.timeline.att.labels import add_kernel_labels, wave_columns
from wavelane.timeline.att.tracks import FlatTracks
from wavelane.timeline.regions import flat_regions

_STAYS_AT_ONCE = 1 << 16
_MAX_SAMPLES = 4000
"""Per counter track. With more changes than that, a sample is the peak of its stretch."""


def untraced(engine: Engine) -> Flags:
    """The stays that have no instructions. RDNA's tokens are of no use without the wave's start."""
    survey = engine.survey
    return np.asarray(
        ~survey.is_traced | (~survey.stays["has_start"] & (survey.layout.generation > 9))
    )


def draw_lifetimes(
    sink: Sink,
    tracks: FlatTracks,
    engine: Engine,
    chosen: Flags,
    traced: bool,
    more: Sequence[Column] = (),
) -> None:
    """A slice for each chosen stay. `more` are further annotations, with a row for every stay."""
    for rows in _in_batches(engine, chosen):
        stays = rows_of(engine.survey.stays, rows)
        kernels = engine.kernel_names(stays)
        first = add_kernel_labels(sink, engine, kernels, np.arange(len(kernels.texts)))
        columns = [*wave_columns(engine, stays), *(column.take(rows) for column in more)]
        slots = tracks.slots(engine, stays, traced)
        sink.add_regions(
            flat_regions(slots, stays["begin"], stays["end"], first + kernels.codes, *columns)
        )


def draw_occupancy(
    sink: Sink, tracks: FlatTracks, engine: Engine, chosen: Flags, in_total: Flags
) -> None:
    """A counter of the `chosen` stays per compute unit, and one of those `in_total` above them."""
    begin, end = engine.survey.stays["begin"], engine.survey.stays["end"]
    for cu, rows in _by_unit(engine, chosen):
        sink.add_samples(_resident(tracks.unit(engine, cu), begin[rows], end[rows]))
    if in_total.any():
        sink.add_samples(_resident(tracks.others(engine), begin[in_total], end[in_total]))


def _by_unit(engine: Engine, chosen: Flags) -> Iterator[tuple[int, Ints]]:
    cus = engine.survey.stays["cu"]
    for cu in np.flatnonzero(np.bincount(cus[chosen])).tolist():
        yield cu, np.flatnonzero(chosen & (cus == cu))


def _in_batches(engine: Engine, chosen: Flags) -> Iterator[Ints]:
    """The stays of whole slots, a bounded number at a time."""
    stays = engine.survey.stays
    for _, rows in _by_unit(engine, chosen):
        slot = stays["simd"][rows] << 8 | stays["slot"][rows]
        batch = (np.cumsum(np.bincount(slot)) // _STAYS_AT_ONCE)[slot]
        for number in np.unique(batch):
            yield rows[batch == number]


def _resident(track: int, begin: Ints, end: Ints) -> Samples:
    """Resident waves over time. The columns are sorted in place, as they can hold millions."""
    np.maximum(end, begin, out=end).sort()
    begin.sort()
    time, waves = np.empty((2, min(2 * len(begin), _MAX_SAMPLES)), np.int64)
    count = _count_resident(begin, end, ints([]), time, waves)
    if count > _MAX_SAMPLES:
        edges = ints(np.ceil(np.linspace(begin[0], end[-1], _MAX_SAMPLES)))
        count = _count_resident(begin, end, edges, time, waves)
    return Samples(np.full(count, track), time[:count], waves[:count])


@jit.kernel
def _count_resident(begin: Ints, end: Ints, edges: Ints, time: Ints, waves: Ints) -> int:
    """Write a sample at each change or, with `edges`, the peak from the first change past each.

    Return their number. With no room for the next one, that is counted as the last.
    """
    begun = ended = edge = count = 0
    while ended < len(end):
        now = min(begin[begun], end[ended]) if begun < len(begin) else end[ended]
        while begun < len(begin) and begin[begun] == now:
            begun += 1
        while ended < len(end) and end[ended] == now:
            ended += 1
        if count and edge < len(edges) and now < edges[edge]:
            waves[count - 1] = max(waves[count - 1], begun - ended)
            continue
        if count == len(time):
            return count + 1
        time[count], waves[count], count = now, begun - ended, count + 1
        while edge < len(edges) and edges[edge] <= now:
            edge += 1
    return count
