"""The first screen: where the cycles of the traced waves go, in words and over time."""

from collections.abc import Sequence

import numpy as np

from wavelane.capture.att.trace import Dispatch
from wavelane.model import Coded, Column, Counter, Ints, Regions, Samples, Sink, Track, ints
from wavelane.timeline.att.axis import Axis
from wavelane.timeline.att.spending import Spending, largest
from wavelane.timeline.att.styles import Activity
from wavelane.timeline.att.tracks import ACTIVITIES, FlatTracks
from wavelane.timeline.colours import Colour
from wavelane.timeline.regions import add_labels

_NAMED_KERNELS = 3


def draw_counters(sink: Sink, tracks: FlatTracks, axis: Axis, spending: Spending) -> None:
    """How many waves, on average, are in each of the largest activities."""
    (edges, cycles), role = spending.over_time(), Counter(unit="waves", shared_axis="waves")
    group, times = tracks.traced(spending.engine), axis.times(spending.engine, edges)
    for rank, (activity, _) in enumerate(largest(cycles.sum(axis=0)), ACTIVITIES):
        track = tracks.child(group, Track(f"waves in: {activity.text}", 0, rank, role))
        waves = np.append(cycles[:, activity] / np.diff(edges), 0).round(2)
        sink.add_samples(Samples(np.full(len(edges), track), times, waves))


def draw_summary(
    sink: Sink,
    track: int,
    axis: Axis,
    dispatch: Dispatch,
    spendings: Sequence[Spending],
    bounds: tuple[int, int],
    strip: bool,
) -> None:
    """One sentence on a group's own track, where it shows even while the group is folded.

    It spans `bounds`, so that it can be read however short the kernel is. Below it is the time in
    which waves run: for a single compute unit, as a strip of the largest activity of each moment.
    """
    starts, ends = ints(bounds[:1]), ints(bounds[1:])
    labels = ints([_add_sentence(sink, axis, dispatch, spendings, is_whole=bounds == axis.bounds)])
    if strip and len(spendings) == 1:
        edges, top = _strip(spendings[0])
        edges, shown = axis.times(spendings[0].engine, edges), top >= 0
        names, colours = [a.text for a in Activity], [a.colour for a in Activity]
        starts = np.append(min(bounds[0], edges[0]), edges[:-1][shown])
        ends = np.append(max(bounds[1], edges[-1]), edges[1:][shown])
        labels = np.append(labels, add_labels(sink, "activity", names, colours) + top[shown])
    elif strip and (chosen := [it for it in dispatch.engines if it.chosen_stays.any()]):
        times = np.concatenate([axis.times(it, ints(it.chosen_span_cycles)) for it in chosen])
        starts = ints([min(bounds[0], times.min()), times.min()])
        ends = ints([max(bounds[1], times.max()), times.max()])
        labels = np.append(labels, add_labels(sink, "activity", ["waves run"], Colour.ISSUE))
    depth = np.minimum(np.arange(len(starts)), 1)
    sink.add_regions(Regions(np.full(len(starts), track), starts, ends, depth, labels))


def _strip(spending: Spending) -> tuple[Ints, Ints]:
    """The edges of the stretches in which one activity is the largest, and that one or -1."""
    edges, cycles = spending.over_time()
    top = np.where(cycles.any(axis=1), cycles.argmax(axis=1), -1)
    changes = np.flatnonzero(np.diff(top, prepend=-2, append=-2))
    return edges[changes], top[changes[:-1]]


def _add_sentence(
    sink: Sink, axis: Axis, dispatch: Dispatch, spendings: Sequence[Spending], is_whole: bool
) -> int:
    totals = sum((it.cycles.sum(axis=0) for it in spendings), np.zeros(len(Activity), np.int64))
    shares = ", ".join(f"{activity.text} {share:.0%}" for activity, share in largest(totals))
    shares = shares or f"no instructions {'shown' if dispatch.traced_engines else 'traced'}"
    kernels = ", ".join(map(dispatch.short_name, dispatch.chosen_kernels[:_NAMED_KERNELS]))
    if len(dispatch.chosen_kernels) > _NAMED_KERNELS:
        kernels += ", …"
    engines = [it.engine for it in spendings] if len(spendings) == 1 else dispatch.engines
    spans = [engine.chosen_span_cycles for engine in engines if engine.chosen_stays.any()]
    cycles = max((end - begin for begin, end in spans), default=0)
    extent = f"{cycles:,} cycles" if is_whole else "in this part"
    name = f"{kernels or 'no waves'}, {extent}: {shares} ({axis.note(dispatch)})"
    columns = [
        Column("kernel", Coded.each(["\n".join(dispatch.chosen_kernels)])),
        Column("target", Coded.each([dispatch.target or ""])),
        *axis.columns(dispatch),
        *(Column(f"{a.name.lower()}_cycles", totals[[a]]) for a in Activity if totals[a]),
    ]
    return add_labels(sink, "summary", [name], Colour.WAVE, *columns)
