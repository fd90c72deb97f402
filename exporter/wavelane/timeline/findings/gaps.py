"""Draw the longest idle times of each GPU of an API trace."""

from wavelane.analysis.gaps import gpu_activity
from wavelane.model import Coded, Column, Sink, Track, ints
from wavelane.timeline.apitrace.draw import Drawn
from wavelane.timeline.att.labels import add_plain_labels
from wavelane.timeline.att.rows import flat_regions
from wavelane.timeline.att.styles import Colour

_DESCRIPTION = "Each is named by the call or range that the launching thread was in meanwhile."


def draw_gaps(sink: Sink, drawn: Drawn) -> None:
    """Add a row to each GPU that `drawn` has a group for."""
    for run, groups in drawn.gpu_tracks.items():
        for agent, activity in gpu_activity(run).items():
            if agent not in groups or not (gaps := activity.longest):
                continue
            track = sink.add_track(Track("Longest gaps", groups[agent], -1, None, _DESCRIPTION))
            names = [f"idle: {host[0]}" if (host := gap.host) else "idle" for gap in gaps]
            first = add_plain_labels(sink, "gpu_idle", names, [Colour.WAIT] * len(gaps))
            regions = flat_regions(
                track,
                ints([gap.start_ns for gap in gaps]) + drawn.shifts_ns[run],
                ints([gap.end_ns for gap in gaps]) + drawn.shifts_ns[run],
                ints(range(first, first + len(gaps))),
                Column("before", Coded.each([gap.before for gap in gaps])),
            )
            sink.add_regions(regions)
