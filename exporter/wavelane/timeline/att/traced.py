"""Draw the waves of a traced compute unit, with their instructions."""

from collections.abc import Callable

import numpy as np

from wavelane.model import (
    Annotations,
    Column,
    Ints,
    Key,
    Kind,
    Regions,
    Sink,
    Table,
    ints,
    offsets_of,
)
from wavelane.readers.att.trace import Engine
from wavelane.sqtt.decode import Batch
from wavelane.sqtt.records import State
from wavelane.timeline.att import slices
from wavelane.timeline.att.labels import (
    InstructionLabels,
    add_kernel_labels,
    add_plain_labels,
    wave_columns,
)
from wavelane.timeline.att.rows import flat_regions
from wavelane.timeline.att.styles import Colour
from wavelane.timeline.att.summary import Spending
from wavelane.timeline.att.tracks import FlatTracks

_KEYS = {slices.STALL_KEY: "stall_cycles", slices.DURATION_KEY: "duration_cycles"}
_STATE_COLOURS = [Colour.NOP, Colour.IDLE, Colour.ISSUE, Colour.WAIT, Colour.STALL]
_MAX_LANES = 64


class TracedUnit:
    """`first_wave` is the number that the unit's first wave has in the whole capture."""

    def __init__(
        self,
        sink: Sink,
        tracks: FlatTracks,
        engine: Engine,
        labels: InstructionLabels,
        first_wave: int,
    ) -> None:
        self.spending = Spending.over(engine)
        self._sink, self._tracks, self._engine = sink, tracks, engine
        self._labels, self._first_wave = labels, first_wave
        self._drawn_until = np.zeros(_MAX_LANES, np.int64)
        self._regions, self._entries = np.empty((6, 0), np.int64), np.empty((2, 0), np.int64)

    def draw(self, states: bool, advance: Callable[[int], None]) -> None:
        names = [state.name.lower() for state in State]
        state_labels = (
            add_plain_labels(self._sink, "wave_state", names, _STATE_COLOURS) if states else 0
        )
        done = 0
        for batch in self._engine.batches(states=states):
            self._draw_instructions(batch)
            if states:
                self._draw_states(batch, state_labels)
            advance(batch.bytes_read - done)
            done = batch.bytes_read

    def _draw_instructions(self, batch: Batch) -> None:
        labels = self._labels
        labels.grow()
        if slices.prepare(batch.pieces, batch.records, batch.records[:1].copy(), labels.looks):
            labels.add_wanted()
        most = 2 * len(batch.records) + len(batch.waves) + 1
        if self._regions.shape[1] < most:
            self._regions, self._entries = (np.empty((n, 2 * most), np.int64) for n in (6, 2))
        rows, entries = slices.lay_out(
            batch.waves,
            batch.pieces,
            batch.records,
            labels.looks,
            self._tracks.slots(self._engine, _places(batch), traced=True),
            self._wave_labels(batch),
            labels.stall,
            self._drawn_until,
            self.spending.bins,
            self.spending.cycles,
            self._regions,
            self._entries,
        )
        track, start, end, depth, label, _ = self._regions[:, :rows]
        keys = [Key(name, Kind.INT) for name in _KEYS.values()]
        key, value = self._entries[:, :entries]
        annotations = Annotations(keys, self._regions[-1, : rows + 1], key, value)
        self._sink.add_regions(Regions(track, start, end, depth, label, annotations))

    def _wave_labels(self, batch: Batch) -> Ints:
        engine, waves = self._engine, batch.waves
        stays = engine.survey.stays_at(waves["position"]) | _places(batch)
        kernels = engine.kernel_names(stays)
        columns = [Column("wave", self._first_wave + waves["number"]), *wave_columns(engine, stays)]
        return add_kernel_labels(self._sink, kernels, kernels.codes, columns) + np.arange(
            len(waves)
        )

    def _draw_states(self, batch: Batch, first_label: int) -> None:
        waves, sizes, duration = batch.waves, batch.pieces["states"], batch.states["duration"]
        elapsed = offsets_of(duration)
        end = elapsed[1:] + np.repeat(waves["states_end"] - elapsed[np.cumsum(sizes)], sizes)
        # On gfx9 the intervals can add up to a few cycles more than the wave lives.
        limit = np.repeat(
            np.where(batch.pieces["is_last"], waves["end"], waves["states_end"]), sizes
        )
        track = np.repeat(
            self._tracks.slots(self._engine, _places(batch), True, states=True), sizes
        )
        start, end, label = (
            end - duration,
            np.minimum(end, limit),
            first_label + batch.states["state"],
        )
        shown = start < end
        self._sink.add_regions(flat_regions(track[shown], start[shown], end[shown], label[shown]))


def _places(batch: Batch) -> Table:
    return {name: ints(batch.waves[name]) for name in ("cu", "simd", "slot")}
