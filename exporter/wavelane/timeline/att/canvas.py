"""The thread traces of one output file."""

from collections.abc import Mapping, Sequence

import numpy as np

from wavelane.analysis.att.profile import Profile
from wavelane.capture.att.trace import Dispatch, Engine
from wavelane.diagnostics import Diagnostic
from wavelane.model import Column, Flags, Kind, Sink, Track, ints
from wavelane.options.drawing import Detail, Drawing
from wavelane.timeline.att.advice import draw_advice
from wavelane.timeline.att.axis import Axis
from wavelane.timeline.att.engine_tracks import draw_engine
from wavelane.timeline.att.incidents import draw_diagnostics, draw_incidents
from wavelane.timeline.att.markers import draw_markers
from wavelane.timeline.att.others import draw_lifetimes, draw_occupancy, untraced
from wavelane.timeline.att.spending import Spending
from wavelane.timeline.att.summary import draw_counters, draw_summary
from wavelane.timeline.att.traced import DrawnUnit, TracedUnit
from wavelane.timeline.att.tracks import DIAGNOSTICS, FlatTracks, TreeTracks
from wavelane.timeline.contents import Span, draw_contents


class AttCanvas:
    """`homes` are the tracks that dispatches hang under, where an API trace has one for them."""

    def __init__(
        self,
        sink: Sink,
        dispatches: Sequence[Dispatch],
        options: Drawing,
        axis: Axis,
        homes: Mapping[Dispatch, int] | None = None,
    ) -> None:
        self._sink, self._options, self._axis = sink, options, axis
        layout = TreeTracks if options.tree else FlatTracks
        self.tracks = layout(sink, dispatches, axis.description, homes or {})

    def unit(self, engine: Engine, first_wave: int, takes_leaves: bool = False) -> TracedUnit:
        sink, arrow = self._axis.taking_cycles(self._sink, engine), self._axis.arrows.get(engine)
        packs = takes_leaves and sink is self._sink  # The times of leaves are not converted.
        return TracedUnit(sink, self.tracks, engine, self._options, first_wave, arrow, packs)

    def add_engine(
        self, engine: Engine, detail: Detail, traced_columns: Sequence[Column] = ()
    ) -> None:
        """All but the instructions. At full `detail` the traced waves come with those."""
        sink, tracks = self._axis.taking_cycles(self._sink, engine), self.tracks
        chosen = engine.chosen_stays
        others, traced = chosen & untraced(engine), chosen & ~untraced(engine)
        if detail != "occupancy":
            has_traced = bool(traced.any())
            draw_lifetimes(
                sink, tracks, engine, others, False, self._arrow(engine, others & (not has_traced))
            )
            draw_markers(sink, tracks, engine)
        if detail == "waves":
            draw_lifetimes(
                sink, tracks, engine, traced, True, [*self._arrow(engine, traced), *traced_columns]
            )
        counted = chosen if detail == "occupancy" else others
        draw_occupancy(sink, tracks, engine, counted, chosen if self._options.tree else counted)
        draw_engine(sink, tracks, engine)
        draw_incidents(sink, tracks, engine)

    def add_summaries(
        self,
        dispatches: Sequence[Dispatch],
        spendings: Sequence[Spending],
        bounds: tuple[int, int] | None = None,
        strips: bool = True,
    ) -> None:
        sink, tracks, axis = self._sink, self.tracks, self._axis
        bounds = bounds or axis.bounds
        for dispatch in dispatches:
            own = [it for it in spendings if it.engine.dispatch is dispatch]
            for spending in own:
                draw_counters(sink, tracks, axis, spending)
                if (group := tracks.traced(spending.engine)) != tracks.dispatch(dispatch):
                    draw_summary(sink, group, axis, dispatch, [spending], bounds, strips)
            draw_summary(sink, tracks.dispatch(dispatch), axis, dispatch, own, bounds, strips)

    def add_advice(self, profile: Profile, units: Sequence[DrawnUnit]) -> None:
        draw_advice(self._sink, self.tracks, self._axis, profile, units)

    def locate(self, engine: Engine, cycles: tuple[int, int]) -> tuple[int, int, list[str]]:
        """A stretch of an engine's time on the axis, and the groups above its waves."""
        start, end = self._axis.times(engine, ints(cycles)).tolist()
        return start, end, self.tracks.path_to(self.tracks.traced(engine))

    def bounds_of(self, spendings: Sequence[Spending]) -> tuple[int, int]:
        times = np.concatenate([self._axis.times(it.engine, it.over_time()[0]) for it in spendings])
        return int(times.min()), int(times.max())

    def add_parts(self, parts: Sequence[Span]) -> None:
        draw_contents(self._sink, Track("parts", self.tracks.root(), DIAGNOSTICS), parts)

    def add_diagnostics(self, diagnostics: Sequence[Diagnostic]) -> None:
        draw_diagnostics(self._sink, self.tracks, diagnostics, self._axis.bounds)

    def _arrow(self, engine: Engine, among: Flags) -> list[Column]:
        """The arrow from the kernel, ending on the first of these stays."""
        if engine not in self._axis.arrows or not among.any():
            return []
        is_first = np.arange(len(among)) == among.argmax()
        return [Column("", np.full(len(among), self._axis.arrows[engine]), Kind.FLOW_IN, is_first)]
