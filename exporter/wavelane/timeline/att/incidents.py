"""Show where data is lost or unsure."""

from collections.abc import Sequence

from wavelane.capture.att.trace import Engine
from wavelane.diagnostics import Diagnostic
from wavelane.model import INSTANT, Coded, Column, Sink, Track, ints
from wavelane.timeline.att.tracks import DIAGNOSTICS, FlatTracks
from wavelane.timeline.colours import Colour
from wavelane.timeline.regions import add_labels, flat_regions


def draw_incidents(sink: Sink, tracks: FlatTracks, engine: Engine) -> None:
    """Problems that have a time: a row for each kind, at the top of the dispatch."""
    for problem, start, end in engine.survey.incidents:
        name = f"SE{engine.se} {problem.name}"
        track = tracks.child(tracks.dispatch(engine.dispatch), Track(name, rank=DIAGNOSTICS))
        label = _add_label(sink, [Diagnostic(problem, engine.name, len(start))])
        regions = flat_regions(track, start, end, label)
        regions.end[regions.end == regions.start] = INSTANT
        sink.add_regions(regions)


def draw_diagnostics(
    sink: Sink, tracks: FlatTracks, diagnostics: Sequence[Diagnostic], bounds: tuple[int, int]
) -> None:
    """Problems that have no time: a bar for each kind across the whole trace."""
    for problem in dict.fromkeys(entry.problem for entry in diagnostics):
        track = tracks.child(tracks.root(), Track(problem.name, rank=DIAGNOSTICS))
        label = _add_label(sink, [entry for entry in diagnostics if entry.problem == problem])
        sink.add_regions(flat_regions(track, ints(bounds[:1]), ints(bounds[1:]), label))


def _add_label(sink: Sink, entries: Sequence[Diagnostic]) -> int:
    """Files are named without their folder, so a trace does not depend on where it was made."""
    problem = entries[0].problem
    files = "\n".join(entry.file.replace("\\", "/").rpartition("/")[2] for entry in entries)
    columns = [
        Column("problem", Coded.each([problem.name])),
        Column("message", Coded.each([problem.message])),
        Column("file", Coded.each([files])),
        Column("count", ints([sum(entry.count for entry in entries)])),
    ]
    return add_labels(sink, "diagnostic", [problem.message], Colour.DIAGNOSTIC, *columns)
