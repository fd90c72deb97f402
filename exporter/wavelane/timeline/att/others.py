"""Draw the waves of which only the start and the end were traced."""

import numpy as np

from wavelane.model import Ints, Samples, Sink
from wavelane.readers.att.trace import Engine
from wavelane.timeline.att.labels import add_kernel_labels, wave_columns
from wavelane.timeline.att.rows import flat_regions
from wavelane.timeline.att.tracks import FlatTracks, TreeTracks

_MAX_SAMPLES = 4000
"""Per counter track. With more changes than that, a sample is the peak of its stretch."""


def draw_other_waves(sink: Sink, tracks: FlatTracks, engine: Engine) -> int:
    """Return how many there are."""
    survey = engine.survey
    # The decoder knows nothing of a wave on the traced SIMD whose start it has not seen.
    is_other = ~survey.is_traced | (~survey.stays["has_start"] & (survey.layout.generation > 9))
    cus = survey.stays["cu"]
    for cu in np.unique(cus[is_other]).tolist():
        rows = np.flatnonzero(is_other & (cus == cu))
        stays = {name: column[rows] for name, column in survey.stays.items()}
        kernels = engine.kernel_names(stays)
        first = add_kernel_labels(sink, kernels, np.arange(len(kernels.texts)))
        slots, columns = tracks.slots(engine, stays, traced=False), wave_columns(engine, stays)
        sink.add_regions(
            flat_regions(slots, stays["begin"], stays["end"], first + kernels.codes, *columns)
        )
        sink.add_samples(_resident(tracks.unit(engine, cu), stays["begin"], stays["end"]))
    counted = is_other | isinstance(tracks, TreeTracks)
    if counted.any():
        begin, end = (survey.stays[name][counted] for name in ("begin", "end"))
        sink.add_samples(_resident(tracks.others(engine), begin, end))
    return int(np.count_nonzero(is_other))


def _resident(track: int, begin: Ints, end: Ints) -> Samples:
    begin, end = np.sort(begin), np.sort(np.maximum(end, begin))
    time = np.sort(np.concatenate((begin, end)), kind="stable")
    time = time[np.diff(time, prepend=-1) != 0]
    waves = begin.searchsorted(time, "right") - end.searchsorted(time, "right")
    if len(time) > _MAX_SAMPLES:
        kept = np.unique(time.searchsorted(np.linspace(time[0], time[-1], _MAX_SAMPLES)))
        time, waves = time[kept], np.maximum.reduceat(waves, kept)
    return Samples(np.full(len(time), track), time, waves)
