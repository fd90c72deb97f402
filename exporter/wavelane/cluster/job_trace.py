"""Draw all ranks in one small trace, whose slices name the traces that hold the detail."""

from collections.abc import Iterator, Sequence

import numpy as np

from wavelane import model
from wavelane.capture.apitrace import domains
from wavelane.cluster.job_report import as_text
from wavelane.cluster.summary import Outcome, ProcessSummary
from wavelane.model import INSTANT, Annotations, Coded, Column, Labels, Regions, Sink, Track, ints

_Slice = tuple[int, int, int, str, str]
"""A track, a start, an end, a name and a category."""
_Notes = tuple[str, str, int]
"""The trace of a slice's rank, its error and its shift."""


def draw_job(sink: Sink, outcomes: Sequence[Outcome], folder_name: str) -> None:
    """Each process has a group, and so has a rank with an error or with only thread traces."""
    first_ns = min((p.start_ns + p.shift_ns for it in outcomes for p in it.summaries), default=0)
    groups = [(it, summary) for it in outcomes for summary in it.summaries or (None,)]
    slices: list[_Slice] = []
    notes: list[_Notes] = []
    for pid, (outcome, summary) in enumerate(groups, 1):
        name, shift_ns = outcome.rank.name, summary.shift_ns if summary else 0
        if summary and len(outcome.summaries) > 1:
            name += f" ({summary.member.run.origin})"
        trace = "" if outcome.error else f"{folder_name}/{outcome.files[0]}"
        process = sink.add_track(Track(name, role=model.Process(pid), description=trace))
        track = sink.add_track(Track("Span", process))
        if summary:
            own = [(track, summary.start_ns + shift_ns, summary.end_ns + shift_ns, name, "rank")]
            own += sorted(_kernels(sink, process, summary))
            _add_busy(sink, process, summary)
        elif outcome.error:
            own = [(track, first_ns, INSTANT, "rank_failed", "diagnostic")]
        else:
            own = [(track, first_ns, INSTANT, name, "rank")]
        slices += own
        notes += [(trace, as_text(outcome.error or ""), shift_ns)] * len(own)
    _add_slices(sink, slices, notes)


def _kernels(sink: Sink, process: int, summary: ProcessSummary) -> Iterator[_Slice]:
    """A process's longest kernels, each on the first lane that is free."""
    free_from: dict[int, int] = {}
    for name, start, end in sorted(summary.longest, key=lambda it: it.start_ns):
        lane = next((it for it, time in free_from.items() if time <= start), 0)
        lane = lane or sink.add_track(Track("Longest kernels", process))
        free_from[lane] = end
        yield lane, start + summary.shift_ns, end + summary.shift_ns, name, domains.KERNEL


def _add_busy(sink: Sink, process: int, summary: ProcessSummary) -> None:
    if summary.busy:
        track = sink.add_track(Track("GPU busy", process, role=model.Counter("%", "busy")))
        times, values = zip(*summary.busy, strict=True)
        tracks = np.full(len(times), track)
        sink.add_samples(model.Samples(tracks, ints(times) + summary.shift_ns, np.array(values)))


def _add_slices(sink: Sink, slices: Sequence[_Slice], notes: Sequence[_Notes]) -> None:
    track, start, end, name, category = zip(*slices, strict=True)
    trace, error, shift_ns = zip(*notes, strict=True)
    columns = [
        Column("trace", Coded.each(trace)),
        Column("message", Coded.each(error)),
        Column("clock_shift_ns", ints(shift_ns), present=ints(shift_ns) != 0),
    ]
    label = sink.add_labels(Labels(Coded.each(name), Coded.each(category))) + np.arange(len(slices))
    depth, annotations = np.zeros_like(label), Annotations.of(len(slices), columns)
    sink.add_regions(Regions(ints(track), ints(start), ints(end), depth, label, annotations))
