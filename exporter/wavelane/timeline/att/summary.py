"""The first screen: where the cycles of the traced waves go, in words and over time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wavelane import jit
from wavelane.codeobj.names import short_name
from wavelane.model import (
    Annotations,
    Coded,
    Column,
    Counter,
    Ints,
    Labels,
    Regions,
    Samples,
    Sink,
    Track,
    ints,
)
from wavelane.readers.att.trace import Dispatch, Engine
from wavelane.timeline.att.labels import add_plain_labels
from wavelane.timeline.att.slices import BINS
from wavelane.timeline.att.styles import Activity, Colour
from wavelane.timeline.att.tracks import ACTIVITIES, FlatTracks

_BINS = 200
_MIN_BIN_CYCLES = 16
_SHOWN = 5
_MIN_SHARE = 0.005
_NAMED_KERNELS = 3


@dataclass(frozen=True)
class Spending:
    """Wave-cycles by stretch of time and `Activity`."""

    bins: np.ndarray
    cycles: Ints
    end: int

    @classmethod
    def over(cls, engine: Engine) -> "Spending":
        survey = engine.survey
        begin = int(survey.stays["begin"][survey.is_traced].min(initial=survey.end_cycles))
        end = int(survey.stays["end"][survey.is_traced].max(initial=0))
        begin, end = (begin, end) if begin < end else (0, survey.end_cycles + 1)
        bins = jit.structs(1, BINS)
        bins["origin"], bins["width"] = begin, max(-(-(end - begin) // _BINS), _MIN_BIN_CYCLES)
        count = -(-(end - begin) // int(bins["width"][0]))
        return cls(bins, np.zeros((count, len(Activity)), np.int64), end)

    @property
    def edges(self) -> Ints:
        starts = self.bins["origin"] + self.bins["width"] * np.arange(len(self.cycles))
        return np.append(starts, self.end)


def largest(totals: Ints) -> list[tuple[Activity, float]]:
    shares = totals / max(totals.sum(), 1)
    order = np.argsort(-shares, kind="stable")[:_SHOWN]
    return [(Activity(row), shares[row]) for row in order if shares[row] >= _MIN_SHARE]


def draw_counters(sink: Sink, tracks: FlatTracks, engine: Engine, spending: Spending) -> None:
    """How many waves, on average, are in each of the largest activities."""
    edges, role = spending.edges, Counter(unit="waves", shared_axis="waves")
    for rank, (activity, _) in enumerate(largest(spending.cycles.sum(axis=0)), ACTIVITIES):
        track = tracks.child(
            tracks.traced(engine), Track(f"waves in: {activity.text}", 0, rank, role)
        )
        waves = np.append(spending.cycles[:, activity] / np.diff(edges), 0).round(2)
        sink.add_samples(Samples(np.full(len(edges), track), edges, waves))


def draw_summary(
    sink: Sink, track: int, dispatch: Dispatch, spendings: Sequence[Spending], clock_note: str
) -> None:
    """One sentence on a group's own track, where it shows even while the group is folded.

    Below it, for a single compute unit, a strip with the largest activity of each moment.
    """
    totals = sum(
        (spending.cycles.sum(axis=0) for spending in spendings), np.zeros(len(Activity), int)
    )
    shares = ", ".join(f"{activity.text} {share:.0%}" for activity, share in largest(totals))
    kernels = ", ".join(map(short_name, dispatch.kernels[:_NAMED_KERNELS]))
    kernels += ", …" * (len(dispatch.kernels) > _NAMED_KERNELS)
    name = f"{kernels or 'no waves'}: {shares or 'no instructions traced'} ({clock_note})"
    columns = [
        Column("kernel", Coded.each(["\n".join(dispatch.kernels)])),
        Column("target", Coded.each([dispatch.target or ""])),
        Column("clock", Coded.each([clock_note])),
        *(Column(f"{a.name.lower()}_cycles", totals[[a]]) for a in Activity if totals[a]),
    ]
    colour = Coded.each([Colour.WAVE])
    label = sink.add_labels(
        Labels(Coded.each([name]), Coded.each(["summary"]), colour, Annotations.of(1, columns))
    )
    begin, end = dispatch.span_cycles
    starts, ends, labels = ints([begin]), ints([end]), ints([label])
    if len(spendings) == 1:
        edges, cycles = spendings[0].edges, spendings[0].cycles
        top = np.where(cycles.any(axis=1), cycles.argmax(axis=1), -1)
        runs = np.flatnonzero(np.diff(top, prepend=-2, append=-2))
        shown = top[runs[:-1]] >= 0
        first = add_plain_labels(
            sink, "activity", [a.text for a in Activity], [a.colour for a in Activity]
        )
        starts = np.append(edges[0], edges[runs[:-1]][shown])
        ends = np.append(edges[-1], edges[runs[1:]][shown])
        labels = np.append(label, first + top[runs[:-1]][shown])
    depth = np.minimum(np.arange(len(starts)), 1)
    sink.add_regions(Regions(np.full(len(starts), track), starts, ends, depth, labels))
