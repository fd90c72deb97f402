"""Draw gfx9 performance counters per compute unit, and how busy they show its pipes to be."""

from collections.abc import Iterator, Mapping

import numpy as np

from wavelane.capture.att.trace import Engine
from wavelane.model import Counter, Ints, Samples, Sink, Table, Track, rows_of
from wavelane.sqtt.samples import COUNTERS_PER_BANK
from wavelane.timeline.att.tracks import COUNTERS, FlatTracks

UTILISATION = {
    "VALU": {"SQ_ACTIVE_INST_VALU": 1.0},
    "matrix": {"SQ_VALU_MFMA_BUSY_CYCLES": 0.25},
    "LDS": {"SQ_ACTIVE_INST_LDS": 2.0},
    "memory": {"SQ_ACTIVE_INST_VMEM": 2.0, "SQ_ACTIVE_INST_FLAT": 2.0},
}
"""A pipe's busy cycles as a weighted sum of counters. The weights are ROCprof Compute Viewer's."""
_PERCENT, _COUNT = Counter(unit="%", shared_axis="utilisation"), Counter()
_Steps = tuple[Ints, Ints]
"""Times, and the value that holds from each."""


def draw_performance_counters(sink: Sink, tracks: FlatTracks, engine: Engine) -> None:
    survey = engine.survey
    if not len(survey.counters["time"]):
        return
    counters = _measured(survey.counters)
    interval, is_chosen = _interval(counters), engine.dispatch.scope.keeps_rows(counters)
    counters = rows_of(counters, is_chosen)
    for cu in np.unique(counters["cu"]).tolist():
        is_traced = cu == survey.header.cu and survey.has_instructions
        parent = tracks.traced(engine) if is_traced else tracks.unit(engine, cu)
        series = list(_series(engine, counters, cu, interval))
        rows = [(name, _COUNT, "Count per sampling interval.", *steps) for name, steps in series]
        if interval:
            rows = [*_utilisations(dict(series), interval), *rows]
        for rank, (name, role, description, time, value) in enumerate(rows, COUNTERS):
            track = sink.add_track(Track(name, parent, rank, role, description))
            sink.add_samples(Samples(np.full(len(time), track), time, value))


def _measured(counters: Table) -> Table:
    """Without the rows of zeros, which the hardware never writes."""
    rows = np.any([counters[f"counter{i}"] for i in range(COUNTERS_PER_BANK)], axis=0)
    return rows_of(counters, rows)


def _interval(counters: Table) -> int:
    """The usual cycles between two samples of a bank, or 0. Few buffers state it."""
    order = np.lexsort((counters["time"], counters["bank"], counters["cu"]))
    time, bank, cu = (np.diff(counters[name][order]) for name in ("time", "bank", "cu"))
    gaps = time[(bank == 0) & (cu == 0) & (time > 0)]
    if not len(gaps):
        return 0
    # Where the count was zero a gap is a multiple of the interval.
    lengths, counts = np.unique(gaps, return_counts=True)
    return int(lengths[(2 * counts >= counts.max()).argmax()])


def _series(
    engine: Engine, counters: Table, cu: int, interval: int
) -> Iterator[tuple[str, _Steps]]:
    """A sample counts the interval before it, so that is where it is drawn."""
    names, on_cu = engine.dispatch.counter_names, counters["cu"] == cu
    for bank in np.unique(counters["bank"]).tolist():
        rows = np.flatnonzero(on_cu & (counters["bank"] == bank))
        rows = rows[np.argsort(counters["time"][rows], kind="stable")]
        end = counters["time"][rows]
        gaps = np.flatnonzero(np.diff(end, append=2**62) > interval * 3 // 2) + 1
        start = np.append(0, end)[:-1]
        firsts = np.append(0, gaps)[:-1] if len(rows) else gaps
        start[firsts] = end[firsts] - max(interval, 1)
        time = np.maximum(np.insert(start, gaps, end[gaps - 1]), 0)
        for index in range(COUNTERS_PER_BANK):
            number, values = COUNTERS_PER_BANK * bank + index, counters[f"counter{index}"]
            if len(rows) and (number < len(names) or values[counters["bank"] == bank].any()):
                name = names[number] if number < len(names) else f"counter {number}"
                yield name, (time, np.insert(values[rows], gaps, 0))


def _utilisations(
    series: Mapping[str, _Steps], interval: int
) -> Iterator[tuple[str, Counter, str, Ints, np.ndarray]]:
    for pipe, weights in UTILISATION.items():
        if weights.keys() <= series.keys():
            time = np.unique(np.concatenate([series[name][0] for name in weights]))
            busy = sum(weight * _at(series[name], time) for name, weight in weights.items())
            terms = " + ".join(f"{weight:g} * {name}" for name, weight in weights.items())
            percent = np.round(100 * busy / interval, 1)
            yield f"{pipe} busy", _PERCENT, f"({terms}) / {interval} cycles", time, percent


def _at(steps: _Steps, time: Ints) -> Ints:
    return np.append(0, steps[1])[steps[0].searchsorted(time, "right")]
