"""One timeline of all that a capture holds: API traces, and thread traces under them."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wavelane import filters
from wavelane.analysis.att.profiler import Profiler
from wavelane.capture.att.trace import Dispatch, Engine, engines_of
from wavelane.capture.contents import Contents
from wavelane.capture.placement import Placed, beside_runs, on_own_clock
from wavelane.diagnostics import Diagnostic, Diagnostics
from wavelane.model import Sink, ints
from wavelane.options.drawing import Drawing
from wavelane.parallel import ahead
from wavelane.sqtt.decode import Batch
from wavelane.timeline.att import advice
from wavelane.timeline.att.axis import Axis
from wavelane.timeline.att.canvas import AttCanvas
from wavelane.timeline.att.others import untraced
from wavelane.timeline.att.traced import DrawnUnit

AddUnits = Callable[[AttCanvas], list[DrawnUnit]]
"""Puts the instructions of the traced units on a canvas."""


class Focus(NamedTuple):
    """A few iterations of the hottest loop, or else the first traced waves, and their groups."""

    start: int
    end: int
    groups: list[str]


@dataclass
class Counts:
    api_records: int = 0
    waves: int = 0
    traced_waves: int = 0
    instructions: int = 0
    focus: Focus | None = None


class Timeline:
    """With `runs`, or if `in_ns`, thread traces are drawn in nanoseconds.

    `progress` gets the fraction of the thread traces that is done. A `profiler` is shown each
    batch, so that a report needs no second decode.
    """

    def __init__(
        self,
        contents: Contents,
        options: Drawing,
        progress: Callable[[float], None],
        profiler: Profiler | None = None,
    ) -> None:
        self.contents, self.options, self.progress = contents, options, progress
        self.dispatches, self.runs = contents.dispatches, contents.runs
        self.in_ns = options.clock == "ns" or options.shader_mhz is not None
        self.diagnostics = contents.diagnostics.joined(Diagnostics())
        """Problems of this one timeline stay out of the diagnostics of `contents`."""
        self.engines, self.placed = engines_of(self.dispatches), self._place()
        self._bytes_read = dict.fromkeys(self.engines, 0)
        self._total_bytes = max(sum(engine.size_bytes for engine in self.engines), 1)
        self._advised = advice.worth_advising(self.dispatches, options)
        self._profiler = profiler or advice.sampler(self._advised)
        self._reporting = threading.Lock()

    def draw(self, sink: Sink, add_units: AddUnits | None = None) -> Counts:
        """The whole timeline. By default the instructions too are drawn here, one after another."""
        counts = Counts()
        canvas = self.begin(sink, self.contents.filters, counts)
        if canvas is None:
            if not counts.api_records:
                from wavelane.timeline.apitrace.draw import nothing_to_draw

                raise nothing_to_draw(self.runs)
            return counts
        units = (add_units or self._draw_units)(canvas)
        for engine in self.engines:
            canvas.add_engine(engine, self.options.detail)
        canvas.add_summaries(self.dispatches, [unit.spending for unit in units])
        self.add_advice(canvas, units)
        canvas.add_diagnostics(self.untimed_diagnostics())
        self.count_waves(units, counts)
        if units:
            hottest = max(units, key=lambda unit: unit.loop_cycles)
            counts.focus = Focus(*canvas.locate(hottest.engine, hottest.focus_cycles))
        return counts

    def add_advice(self, canvas: AttCanvas, units: Sequence[DrawnUnit]) -> None:
        """Call it once the instructions are drawn, by when the profiler has seen them."""
        for dispatch in self._advised:
            if any(unit.engine.dispatch is dispatch for unit in units):
                canvas.add_advice(self._profiler.profile(dispatch), units)

    def count_waves(self, units: Sequence[DrawnUnit], counts: Counts) -> None:
        counts.instructions = sum(unit.instructions for unit in units)
        counts.traced_waves = len(np.unique(np.hstack([[], *(it.wave_numbers for it in units)])))
        counts.waves = counts.traced_waves
        if self.options.detail != "occupancy":
            for engine in self.engines:
                as_lifetimes = untraced(engine) | (self.options.detail == "waves")
                counts.waves += int(np.count_nonzero(engine.chosen_stays & as_lifetimes))

    def begin(
        self, sink: Sink, api_options: filters.Options | None, counts: Counts
    ) -> AttCanvas | None:
        """Draw the API traces, unless their options are None. Return where thread traces go."""
        homes: dict[Dispatch, int] = {}
        arrows: dict[Engine, int] = {}
        covered: list[int] = []
        if self.runs and api_options is not None:
            from wavelane.timeline.apitrace import draw
            from wavelane.timeline.apitrace.arrows import DispatchArrows

            arrows = self.arrows
            by_run = {}
            for run in self.runs:
                own = [e for e in arrows if self.placed[e.dispatch].run is run]
                by_run[run] = DispatchArrows(
                    ints([e.dispatch.id or 0 for e in own]), ints([arrows[e] for e in own])
                )
            drawn = draw.draw(
                self.runs,
                sink,
                api_options,
                self.diagnostics,
                by_run if arrows else None,
                summaries=self.options.analyses != "none",
            )
            counts.api_records += sum(drawn.slices.values()) + drawn.samples
            covered = drawn.bounds_ns
            arrows = {engine: arrow for engine, arrow in arrows.items() if arrow in drawn.arrows}
            homes = {
                d: drawn.processes[p.run]
                for d, p in self.placed.items()
                if p.run in drawn.processes
            }
        if not self.dispatches:
            return None
        return AttCanvas(sink, self.dispatches, self.options, self.axis(arrows, covered), homes)

    def axis(self, arrows: Mapping[Engine, int], also_covering: Sequence[int] = ()) -> Axis:
        timings = {dispatch: placed.timing for dispatch, placed in self.placed.items()}
        return Axis(self.dispatches, timings, arrows, also_covering)

    def batches(self, engine: Engine, threaded: bool = False) -> Iterator[Batch]:
        """The batches with waves whose instructions are to be drawn. Any thread may take them."""
        batches = engine.batches(states=self.options.wave_states)
        for batch in ahead(self._profiler.watching(engine, batches), threaded):
            if len(batch.waves) and engine.survey.has_instructions:
                yield batch
            with self._reporting:
                self._bytes_read[engine] = max(self._bytes_read[engine], batch.bytes_read)
                self.progress(sum(self._bytes_read.values()) / self._total_bytes)

    def untimed_diagnostics(self) -> list[Diagnostic]:
        """The problems that no incident of a thread trace, and no slice of an API trace, shows."""
        timed = {
            incident.problem for engine in self.engines for incident in engine.survey.incidents
        }
        api_files = {str(file) for run in self.runs for file in run.files}
        return [
            it
            for it in self.contents.diagnostics.joined(self.diagnostics)
            if it.problem not in timed and it.file not in api_files
        ]

    def _draw_units(self, canvas: AttCanvas) -> list[DrawnUnit]:
        units = []
        for engine in self.engines if self.options.detail == "instructions" else ():
            unit = None
            for batch in self.batches(engine):
                unit = unit or canvas.unit(engine, engine.first_wave)
                unit.add(batch)
            if unit:
                units.append(unit.finish())
        return units

    def _place(self) -> dict[Dispatch, Placed]:
        if self.runs and self.dispatches:
            from wavelane.capture.apitrace.selection import views

            shown = views(self.runs, self.contents.filters, Diagnostics())
            shifts = {view.run: view.shift_ns for view in shown}
            return beside_runs(
                self.dispatches,
                shifts,
                self.options.shader_mhz,
                self.diagnostics,
                self.contents.as_named,
            )
        return on_own_clock(self.dispatches, self.options.shader_mhz) if self.in_ns else {}

    @property
    def arrows(self) -> dict[Engine, int]:
        """One to each traced unit of a placed dispatch or, if it has none, to each engine."""
        dispatches = [dispatch for dispatch, placed in self.placed.items() if placed.run]
        return {e: e.att + 1 for d in dispatches for e in d.traced_engines or d.engines}
