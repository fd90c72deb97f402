"""Draw waves by their starts and ends alone, and counters of how many are resident."""

from collections.abc import Sequence

import numpy as np

from wavelane.model import Column, Flags, Ints, Samples, Sink
from wavelane.readers.att.trace import Engine
from wavelane.timeline.att.labels import add_kernel_labels, wave_columns
from wavelane.timeline.att.rows import flat_regions
from wavelane.timeline.att.tracks import FlatTracks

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
    for _, rows in _by_unit(engine, chosen):
        stays = {name: column[rows] for name, column in engine.survey.stays.items()}
        kernels = engine.kernel_names(stays)
        first = add_kernel_labels(sink, kernels, np.arange(len(kernels.texts)))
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


def _by_unit(engine: Engine, chosen: Flags) -> list[tuple[int, Ints]]:
    cus = engine.survey.stays["cu"]
    used = np.flatnonzero(np.bincount(cus[chosen])).tolist()
    return [(cu, np.flatnonzero(chosen & (cus == cu))) for cu in used]


def _resident(track: int, begin: Ints, end: Ints) -> Samples:
    begin, end = np.sort(begin), np.sort(np.maximum(end, begin))
    time = np.sort(np.concatenate((begin, end)), kind="stable")
    time = time[np.diff(time, prepend=-1) != 0]
    waves = begin.searchsorted(time, "right") - end.searchsorted(time, "right")
    if len(time) > _MAX_SAMPLES:
        kept = np.unique(time.searchsorted(np.linspace(time[0], time[-1], _MAX_SAMPLES)))
        time, waves = time[kept], np.maximum.reduceat(waves, kept)
    return Samples(np.full(len(time), track), time, waves)
