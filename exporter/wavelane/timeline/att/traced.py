"""Draw the waves of a traced compute unit, with their instructions."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.capture.att.trace import Engine
from wavelane.model import (
    LEAF,
    OPEN,
    Annotations,
    Column,
    Ints,
    Key,
    Kind,
    Regions,
    Sink,
    Table,
    ints,
)
from wavelane.options.drawing import Drawing
from wavelane.sqtt.decode import Batch
from wavelane.sqtt.records import State
from wavelane.sqtt.split import halves, state_ends
from wavelane.timeline.att import slices
from wavelane.timeline.att.arrows import no_arrows
from wavelane.timeline.att.labels import InstructionLabels, add_kernel_labels, wave_columns
from wavelane.timeline.att.overlay import Overlay
from wavelane.timeline.att.sources import SourceLines
from wavelane.timeline.att.spending import Spending
from wavelane.timeline.att.tracks import FlatTracks, Row
from wavelane.timeline.colours import Colour
from wavelane.timeline.regions import add_labels, flat_regions

_KEYS = [
    Key("stall_cycles", Kind.INT),
    Key("duration_cycles", Kind.INT),
    Key("", Kind.FLOW_IN),
    Key("", Kind.FLOW_OUT),
]
"""In the order of the keys of `slices`."""
_STATE_COLOURS = [Colour.NOP, Colour.IDLE, Colour.ISSUE, Colour.WAIT, Colour.STALL]
_MAX_LANES = 64


class DrawnUnit(NamedTuple):
    """What the rest of a timeline needs to know of the instructions that were drawn."""

    engine: Engine
    spending: Spending
    wave_numbers: Ints
    wave_positions: Ints
    instructions: int
    loop_cycles: int
    """The wave cycles of the hottest loop, or 0."""
    focus_cycles: tuple[int, int]
    """A few typical iterations of that loop, or else all waves."""
    loop_spans: dict[int, tuple[int, int]]
    """By loop: from its first iteration's start to its last one's end."""


class TracedUnit:
    """Takes batches in order. They need not start or end where the waves do."""

    def __init__(
        self,
        sink: Sink,
        tracks: FlatTracks,
        engine: Engine,
        options: Drawing,
        first_wave: int,
        arrow: int | None,
        packs_leaves: bool,
    ) -> None:
        self._spending = Spending.over(engine)
        self._instructions, self._first_wave = 0, first_wave
        self._launches = [np.zeros((2, 0), np.int64)]
        self._sink, self._tracks, self._engine = sink, tracks, engine
        self._labels = InstructionLabels(sink, engine.dispatch.program)
        self._options, self._arrow = options, arrow
        self._drawn_until = np.zeros(_MAX_LANES, np.int64)
        self._is_storing = np.zeros(_MAX_LANES, np.bool_)
        self._open_on = np.zeros(_MAX_LANES, np.int64)
        """The track of each lane whose wave has begun and not ended, else 0."""
        self._canvases = jit.RowPool(slices.CANVAS)
        self._leaves, self._packs_leaves = jit.RowPool(LEAF), packs_leaves
        self._source_lines = SourceLines(sink, engine.dispatch.program)
        self._overlay = None
        if options.analyses != "none":
            self._overlay = Overlay(sink, tracks, engine, detailed=options.analyses == "all")

    def add(self, batch: Batch) -> None:
        if not len(batch.waves):
            return
        if 2 * len(batch.records) + len(batch.waves) >= slices.CANVAS_ROWS:
            for half in halves(batch):
                self.add(half)
            return
        # The overlay goes first, since it needs the records in program order.
        arrows = self._overlay.add(batch) if self._overlay else no_arrows()
        self._draw_instructions(batch, arrows)
        if self._options.wave_states:
            self._draw_states(batch)
        if self._options.source_lines:
            self._sink.add_regions(self._source_lines.regions(batch, self._rows(batch, Row.SOURCE)))

    def finish(self) -> DrawnUnit:
        """End the waves that go on beyond what was drawn."""
        focus = 0, self._engine.chosen_span_cycles
        if self._overlay and (window := self._overlay.finish()):
            focus = self._overlay.loop_cycles, window
        spans = self._overlay.loop_spans if self._overlay else {}
        lanes = np.flatnonzero(self._open_on)
        zero = np.zeros(len(lanes), np.int64)
        self._sink.add_regions(
            Regions(self._open_on[lanes], zero + OPEN, self._drawn_until[lanes], zero, zero)
        )
        numbers, positions = np.concatenate(self._launches, axis=1)
        return DrawnUnit(
            self._engine, self._spending, numbers, positions, self._instructions, *focus, spans
        )

    def _draw_instructions(self, batch: Batch, arrows: NDArray[Any]) -> None:
        labels, lanes, tracks = self._labels, batch.waves["lane"], self._rows(batch, Row.WAVES)
        labels.grow()
        if slices.prepare(batch.pieces, batch.records, batch.records[:1].copy(), labels.looks):
            labels.add_wanted()
        opens = (batch.pieces["is_first"] == 1) | (self._open_on[lanes] == 0)
        canvases = self._canvases(1)
        leaves = self._leaves(len(batch.records) if self._packs_leaves else 0)
        rows, entries, packed = slices.lay_out(
            batch.waves,
            batch.pieces,
            opens,
            batch.records,
            arrows,
            labels.looks,
            tracks,
            self._wave_labels(batch),
            labels.stall,
            self._drawn_until,
            self._is_storing,
            self._spending.bins,
            self._spending.cycles,
            canvases,
            leaves,
        )
        self._open_on[lanes] = np.where(batch.pieces["is_last"], 0, tracks)
        numbers = self._first_wave + batch.waves["number"]
        self._launches.append(np.stack((numbers[opens], batch.waves["position"][opens])))
        self._instructions += len(batch.records)

        canvas = {name: canvases[name][0] for name in slices.CANVAS.names or ()}
        columns = (canvas[name][:rows] for name in ("track", "start", "end", "depth", "label"))
        track, start, end, depth, label = columns
        key, value = canvas["key"][:entries], canvas["value"][:entries]
        annotations = Annotations(_KEYS, canvas["first_entry"][: rows + 1], key, value)
        self._sink.add_regions(
            Regions(track, start, end, depth, label, annotations, leaves[:packed])
        )

    def _wave_labels(self, batch: Batch) -> Ints:
        engine, waves = self._engine, batch.waves
        stays = engine.survey.stays_at(waves["position"]) | _places(batch)
        kernels, continued = engine.kernel_names(stays), batch.pieces["is_first"] == 0
        columns = [
            Column("wave", self._first_wave + waves["number"]),
            *wave_columns(engine, stays),
            Column("continued", continued, present=continued),
        ]
        if self._arrow is not None:
            is_first = np.arange(len(waves)) == waves["begin"].argmin()
            columns.append(Column("", np.full(len(waves), self._arrow), Kind.FLOW_IN, is_first))
            self._arrow = None
        first = add_kernel_labels(self._sink, self._engine, kernels, kernels.codes, columns)
        return first + np.arange(len(waves))

    def _draw_states(self, batch: Batch) -> None:
        waves, sizes, end = batch.waves, batch.pieces["states"], state_ends(batch)
        # On gfx9 the intervals can add up to a few cycles more than the wave lives.
        limit = np.where(batch.pieces["is_last"], waves["end"], waves["states_end"])
        start, end = end - batch.states["duration"], np.minimum(end, np.repeat(limit, sizes))
        track, shown = np.repeat(self._rows(batch, Row.STATE), sizes), start < end
        label = self._first_state_label + batch.states["state"]
        self._sink.add_regions(flat_regions(track[shown], start[shown], end[shown], label[shown]))

    @functools.cached_property
    def _first_state_label(self) -> int:
        names = [state.name.lower() for state in State]
        return add_labels(self._sink, "wave_state", names, _STATE_COLOURS)

    def _rows(self, batch: Batch, row: Row) -> Ints:
        return self._tracks.slots(self._engine, _places(batch), traced=True, row=row)


def _places(batch: Batch) -> Table:
    return {name: ints(batch.waves[name]) for name in ("cu", "simd", "slot")}
