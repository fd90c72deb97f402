"""Show where data is lost, as slices of category `diagnostic`."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from wavelane.capture.apitrace import problems
from wavelane.capture.apitrace.selection import View
from wavelane.diagnostics import Diagnostic, Diagnostics
from wavelane.model import INSTANT, Coded, Column, Regions, Sink, Track, ints
from wavelane.timeline.apitrace.tracks import Tracks
from wavelane.timeline.regions import add_labels

Loss = tuple[int, Diagnostic]
"""A time, and what was lost there."""


def draw_losses(sink: Sink, view: View, tracks: Tracks, undrawn: list[Loss]) -> None:
    """What a run lost as it was read, and what of it could not be drawn."""
    first, last = _bounds(view)
    found = list(undrawn)
    for it in view.run.damage:
        if it.problem.loses_data:
            time = min(max((it.time or 0) + view.shift_ns, first), last)
            found.append((time, Diagnostic(it.problem, str(it.file), it.count, it.detail)))
    if found:
        _add(sink, tracks.once(Track("Problems", tracks.process)), found, view)


def draw_unread_files(sink: Sink, views: Sequence[View], diagnostics: Diagnostics) -> None:
    """Mark the files that gave no run, on a track of problems."""
    shown = {str(it.file) for view in views for it in view.run.damage}
    unread = [it for it in diagnostics if it.problem == problems.UNREADABLE_FILE]
    if unread := [it for it in unread if it.file not in shown]:
        start = min(_bounds(view)[0] for view in views)
        _add(sink, sink.add_track(Track("Problems")), [(start, it) for it in unread], views[0])


def _bounds(view: View) -> tuple[int, int]:
    first, last = (time + view.shift_ns for time in view.run.span or ())
    return max(first, view.window[0]), min(last, view.window[1])


def _add(sink: Sink, track: int, found: list[Loss], view: View) -> None:
    times, entries = zip(*sorted(found, key=lambda it: it[0]), strict=True)
    rows = len(entries)
    files = [view.run.without_host(PurePath(it.file).name) for it in entries]
    names = Coded.each([it.problem.name for it in entries])
    notes = [
        Column("problem", names),
        Column("message", Coded.each([it.problem.message for it in entries])),
        Column("file", Coded.each(files)),
        Column("count", ints([it.count for it in entries])),
    ]
    label = add_labels(sink, "diagnostic", names, None, *notes) + np.arange(rows)
    end, depth = np.full(rows, INSTANT), np.zeros_like(label)
    sink.add_regions(Regions(np.full(rows, track), ints(times), end, depth, label))
