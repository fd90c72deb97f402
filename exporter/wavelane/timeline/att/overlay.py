"""What the analyses add to the timeline of one traced unit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavelane.analysis.att.barriers import LATE_START, REASONS, Meetings
from wavelane.analysis.att.driver import Driver, Results
from wavelane.analysis.att.in_flight import InFlight
from wavelane.analysis.att.loops import Typical, main_loop
from wavelane.analysis.att.selection import PART_OF_SIMD, has_whole_simds
from wavelane.analysis.att.sites import sites_of
from wavelane.analysis.att.stretches import SLOTS
from wavelane.capture.att.scope import FOREVER
from wavelane.capture.att.trace import Engine
from wavelane.isa.semantics.work import PIPES, Work
from wavelane.model import Column, Kind, Samples, Sink, ints
from wavelane.sqtt.decode import Batch
from wavelane.timeline.att import arrows
from wavelane.timeline.att.overlay_rows import Rows
from wavelane.timeline.att.tracks import FlatTracks
from wavelane.timeline.colours import Colour
from wavelane.timeline.regions import flat_regions

_RECORDS_PER_SLICE = 256
"""In a large capture, iterations are joined until their slice holds this many instructions."""
_LEAST_LATENESS_CYCLES = 16
_ITERATIONS_IN_VIEW = 3
_RECORDS_PER_SAMPLE, _FEWEST_SAMPLES = 16, 1000
_LAP_COLOURS = (Colour.IDLE, Colour.NOP)
_PIPE_COLOURS = (Colour.MATRIX, Colour.VALU, Colour.VMEM, Colour.LDS, Colour.SALU)


class Overlay:
    """Loops, barrier verdicts, bytes in flight and arrows to the costliest waits. If it is
    `detailed`, it also has pipe lanes and an arrow to every wait."""

    def __init__(self, sink: Sink, tracks: FlatTracks, engine: Engine, detailed: bool) -> None:
        self._sink, self._engine, self._detailed = sink, engine, detailed
        self._rows, self._sites = Rows(sink, tracks, engine), sites_of(engine.dispatch)
        self._least_records = 1 if detailed else _RECORDS_PER_SLICE
        self._typical, self._records = Typical(), 0
        self._in_flight = InFlight(self._sites, engine)
        self.loop_spans: dict[int, tuple[int, int]] = {}
        has_pipes = detailed and has_whole_simds(engine)
        self._driver = Driver(engine, least_records=self._least_records, issues=has_pipes)

    def add(self, batch: Batch) -> NDArray[Any]:
        """Draw what a batch adds, and return the ends of its arrows for `slices.lay_out`."""
        results, att = self._driver.add(batch), self._engine.att
        self._records += len(batch.records)
        self._in_flight.add(results.stretches, results.waits.links)
        self._draw(results)
        if self._detailed:
            return arrows.to_all_waits(results.waits, att)
        return arrows.to_costliest_waits(results.waits, att, len(batch.records))

    def finish(self) -> tuple[int, int] | None:
        """The first and last cycle of a few typical iterations of the hottest loop, if any."""
        self._draw(self._driver.finish())
        self._draw_in_flight()
        if self._detailed and self._records and not has_whole_simds(self._engine):
            self._engine.note_once(PART_OF_SIMD)
        if (loop := main_loop(self._sites, self._typical.cycles)) is None:
            return None
        *_, start, end = self._typical.sightings[loop]
        margin = (end - start) * (_ITERATIONS_IN_VIEW - 1) // 2
        first, last = self._engine.chosen_span_cycles
        return max(start - margin, first), min(end + margin, last)

    @property
    def loop_cycles(self) -> int:
        """The wave cycles of the longest-running loop, to choose among engines."""
        return max(self._typical.cycles.values(), default=0)

    def _draw(self, results: Results) -> None:
        self._draw_laps(results.laps)
        self._draw_meetings(results.meetings)
        if results.issues is not None:
            self._draw_pipes(results.issues)

    def _draw_in_flight(self) -> None:
        in_flight = self._in_flight
        if not len(used := np.flatnonzero(in_flight.levels)):
            return
        step = -(-len(used) // max(self._records // _RECORDS_PER_SAMPLE, _FEWEST_SAMPLES))
        edges = in_flight.start + in_flight.width * np.arange(used[0], used[-1] + 1 + step, step)
        edges = np.unique(np.minimum(edges, max(in_flight.end, edges[0] + 1)))
        levels = np.append(in_flight.mean_between(edges).round(), 0)
        changes = np.flatnonzero(np.diff(levels, prepend=-1))
        track = np.full(len(changes), self._rows.in_flight())
        self._sink.add_samples(Samples(track, edges[changes], levels[changes]))

    def _draw_laps(self, laps: NDArray[Any]) -> None:
        is_whole_run = (laps["iteration"] == 0) & (laps["is_last"] == 1)
        is_trifle = (laps["iterations"] == 1) | (laps["records"] < self._least_records)
        laps = laps.take(np.flatnonzero(~(is_whole_run & is_trifle)))
        if not len(laps):
            return
        self._typical.add(laps, self._engine.att)
        for loop in np.flatnonzero(np.bincount(laps["loop"])).tolist():
            own = laps["loop"] == loop
            start, end = self.loop_spans.get(loop, (FOREVER, 0))
            self.loop_spans[loop] = (
                int(laps["start"].min(where=own, initial=start)),
                int(laps["end"].max(where=own, initial=end)),
            )
        alternation = laps["iteration"] // laps["iterations"] % 2

        def describe(key: int) -> tuple[str, str]:
            loop, is_odd = divmod(key, 2)
            header = int(self._sites.loops["header"][loop])
            return f"loop {self._sites.address(header):#x}", _LAP_COLOURS[is_odd]

        regions = flat_regions(
            self._rows.loops(laps["lane"], laps["depth"]),
            laps["start"],
            laps["end"],
            self._rows.labels("loop", 2 * laps["loop"] + alternation, describe),
            Column("iteration", laps["iteration"], present=laps["is_numbered"] == 1),
            Column("iterations", laps["iterations"]),
            Column("cycles", laps["end"] - laps["start"], present=laps["is_broken"] == 0),
        )
        self._sink.add_regions(regions)

    def _draw_meetings(self, meetings: Meetings) -> None:
        time, sites = meetings.arrivals["time"], self._sites
        shown = time[meetings.last] - time[meetings.first] >= _LEAST_LATENESS_CYCLES
        if not shown.any():
            return
        first, last, reason, culprit = (ints(column[shown]) for column in meetings[1:])
        lane = meetings.arrivals["lane"][last]

        def describe(key: int) -> tuple[str, str]:
            site, reason = divmod(key, len(REASONS))
            cause = REASONS[reason] if reason == LATE_START else sites.text(site)
            return f"late: {cause}", Colour.BARRIER

        pcs = np.append(np.zeros(sites.first_placed, np.int64), sites.program.addresses)
        regions = flat_regions(
            self._rows.verdicts(lane),
            time[first],
            time[last],
            self._rows.labels("barrier", culprit * len(REASONS) + reason, describe),
            Column("simd", lane // SLOTS),
            Column("slot", lane % SLOTS),
            Column("waves", last - first + 1),
            Column("cycles", time[last] - time[first]),
            Column("barrier_pc", pcs[meetings.arrivals["site"][last]], Kind.POINTER),
            Column("cause_pc", pcs[culprit], Kind.POINTER, reason != LATE_START),
        )
        self._sink.add_regions(regions)

    def _draw_pipes(self, issues: NDArray[Any]) -> None:
        """Uses of a pipe with no gap between them are one slice, so what shows is the bubbles."""
        issues = issues[issues["busy"] > 0]
        pipe = ints(issues["simd"]) * PIPES + issues["work"]
        order = np.argsort(pipe.astype(np.uint8), kind="stable")
        pipe, start = pipe[order], (issues["time"] + issues["queued"])[order]
        end = start + issues["busy"][order]
        is_new = (np.diff(pipe, prepend=-1) != 0) | (start != np.roll(end, 1))
        edges = np.append(np.flatnonzero(is_new), len(pipe))
        pipe = pipe[edges[:-1]]

        def describe(work: int) -> tuple[str, str]:
            return Work(work).text, _PIPE_COLOURS[work]

        regions = flat_regions(
            self._rows.pipes(pipe),
            start[edges[:-1]],
            end[edges[1:] - 1],
            self._rows.labels("pipe", pipe % PIPES, describe),
            Column("instructions", np.diff(edges)),
        )
        self._sink.add_regions(regions)
