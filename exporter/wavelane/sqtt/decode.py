"""The second pass over a buffer: its traced waves and their instructions, in batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.diagnostics import Diagnostics
from wavelane.model import Ints, ints
from wavelane.sqtt import lanes, problems, waves_gfx9, waves_rdna
from wavelane.sqtt.header import Header
from wavelane.sqtt.layouts import GFX9
from wavelane.sqtt.ops import op_table
from wavelane.sqtt.program import Program
from wavelane.sqtt.raw_survey import RawSurvey
from wavelane.sqtt.records import Event
from wavelane.sqtt.states import release_states
from wavelane.sqtt.stitch import PIECE, stitch
from wavelane.sqtt.stream import BLOCK_TOKENS, TokenStream

BATCH_RECORDS = 400_000
PROBATION_RECORDS = 1024
"""Code that fails a wave within this many records is not its code, and names none of them."""
_STATES_PER_TOKEN = 4


@dataclass(frozen=True)
class Batch:
    """Pieces of waves. The records and states of each piece follow those of the piece before.

    A long wave comes in several pieces, in order; its `end` and totals are final in the last.
    Pieces of one lane are adjacent and in time order.
    """

    waves: NDArray[Any]
    pieces: NDArray[Any]
    records: NDArray[Any]
    states: NDArray[Any]
    other_simd: NDArray[Any]
    bytes_read: int


def new_builders(header: Header) -> NDArray[Any]:
    """One `lanes.BUILDER`, as it is at the start of a buffer."""
    builders, layout = jit.structs(1, lanes.BUILDER), header.layout
    builder, flag = builders[0], {event: 1 << bit for bit, event in layout.misc_events.items()}
    builder.traced_cu, builder.traced_simd = header.cu, header.simds[0]
    builder.phase, builder.recent[:] = waves_gfx9.FIRST_PHASE, waves_rdna.UNUSED_SLOT
    builder.barriers_release_late = layout.generation < 12
    builder.save_flag, builder.loss_flag = flag[Event.SAVE_CONTEXT], flag.get(Event.PACKET_LOSS, 0)
    return builders


class Decoder:
    """Iterate it once. Waves are numbered from 0 by begin, SIMD and slot."""

    def __init__(
        self, survey: RawSurvey, program: Program, diagnostics: Diagnostics, *, states: bool = False
    ) -> None:
        self._survey, self._program, self._diagnostics = survey, program, diagnostics
        self._keeps_states = states
        self._family = waves_gfx9 if survey.layout is GFX9 else waves_rdna
        self._stream = TokenStream(survey.buffer, *self._family.KINDS, in_effect_order=True)
        self._numbered = 0

        self._lanes = jit.sparse_structs(self._family.LANES, lanes.LANE)
        self._lanes["keeps_states"] = states
        self._current = self._lanes["wave"]
        self._current["lane"] = np.arange(len(self._lanes))
        self._released = np.zeros((2, len(self._lanes)), np.int64)
        self._retired = jit.sparse_structs(2 * BLOCK_TOKENS, lanes.WAVE)
        self._jumps = jit.sparse_structs(2 * BLOCK_TOKENS, lanes.JUMP)
        self._records = jit.RowPool(lanes.RECORD)
        self._other_room = jit.RowPool(waves_rdna.OTHER_SIMD)
        self._other_simd = self._other_room(BATCH_RECORDS + BLOCK_TOKENS)

        self._builders = new_builders(survey.header)
        self._builder = self._builders[0]

    def __iter__(self) -> Iterator[Batch]:
        build: Callable[..., None] = self._family.build
        arguments = (
            *(self._survey.layout.fields, op_table(self._survey.header), self._builders),
            *(self._lanes, self._retired, self._jumps),
        )
        for tokens in self._stream:
            build(tokens, *arguments, self._other_simd)
            if _is_due(self._builders, self._lanes, self._released, BATCH_RECORDS):
                yield self._hand_on(now=int(tokens["time"].max(initial=0)))
        yield self._hand_on(now=None)

    def _hand_on(self, now: int | None) -> Batch:
        """Release what is settled at cycle `now`, or at the end of the buffer everything."""
        self._look_up_jumps()
        live = np.flatnonzero(self._lanes["live"])
        retired = self._retired[: self._builder.retired]
        waves = jit.joined((retired, self._current[live]))
        is_last = (np.arange(len(waves)) < len(retired)) | (now is None)
        held = waves["records"]["top"] - waves["records"]["first"]
        least = np.where(waves["instructions"] == 0, PROBATION_RECORDS, 0)
        settled = np.where(held - lanes.REACH >= least, held - lanes.REACH, 0)
        due = np.where(is_last, held, settled)
        # A wave that has only just begun waits for its number, since a tie may yet follow.
        self._number(waves, is_last | (due > 0) | (waves["begin"] < (now or 0)))

        rows = np.flatnonzero(is_last | (due > 0))
        rows = rows[np.argsort(waves["lane"][rows], kind="stable")]
        pieces = jit.structs(len(rows), PIECE)
        pieces["records"], pieces["is_last"] = due[rows], is_last[rows]
        pieces["is_first"] = waves["instructions"][rows] == 0
        batch = self._finish(waves.take(rows), pieces)

        waves.put(rows, batch.waves)
        self._current[live] = waves[len(retired) :]
        self._builder.retired = self._builder.other_simd = 0
        lanes.rewind(self._lanes)
        for released, ring in zip(self._released, ("records", "states"), strict=True):
            span = self._current[ring]
            released[:] = np.where(self._lanes["live"], span["first"], span["top"])
        return batch

    def _look_up_jumps(self) -> None:
        jumps = self._jumps[: self._builder.jumps]
        ids, addresses = self._survey.addresses.translate(jumps["position"], ints(jumps["address"]))
        at_entry = jumps["address"] == lanes.AT_ENTRY
        launched = self._survey.stays_at(jumps["position"][at_entry], "code_object_id", "address")
        ids[at_entry], addresses[at_entry] = launched.values()
        instructions = self._lanes["anchors"]["instruction"]
        instructions[jumps["lane"], jumps["anchor"]] = self._program.locate(ids, addresses)
        self._builder.jumps = 0

    def _number(self, waves: NDArray[Any], ready: NDArray[np.bool_]) -> None:
        rows = np.flatnonzero((waves["number"] < 0) & ready)
        rows = rows[np.lexsort([waves[name][rows] for name in ("slot", "simd", "begin")])]
        waves["number"][rows] = self._numbered + np.arange(len(rows))
        self._numbered += len(rows)

    def _finish(self, waves: NDArray[Any], pieces: NDArray[Any]) -> Batch:
        survey, is_last = self._survey, pieces["is_last"] == 1
        records = self._records(2 * pieces["records"].sum() + 1)
        count = stitch(
            waves,
            pieces,
            self._lanes,
            self._program.instructions,
            survey.layout is GFX9,
            survey.header.barrier_waits_may_be_silent,
            records,
        )
        records, states = records[:count], np.empty(0, lanes.STATE)
        is_foreign = (waves["misfit"] > 0) & (waves["misfit"] <= PROBATION_RECORDS)
        if is_foreign.any():
            records["instruction"][np.repeat(is_foreign, pieces["records"])] = lanes.NOWHERE
        if self._keeps_states:
            held = (waves["states"]["top"] - waves["states"]["first"]).sum()
            states = np.empty(held + 2 * np.count_nonzero(records["inferred"]), lanes.STATE)
            states = states[: release_states(waves, pieces, self._lanes, records, states)]

        self._report(waves.compress(is_last))
        other_simd = self._other_simd[: self._builder.other_simd]
        self._other_simd = self._other_room(len(self._other_simd))
        return Batch(waves, pieces, records, states, other_simd, self._stream.bytes_read)

    def _report(self, waves: NDArray[Any]) -> None:
        name, astray = self._survey.buffer.name, waves["misfit"] > 0
        self._diagnostics.add(problems.CODE_MISMATCH, name, astray.sum())
        without_code = waves["unplaced"] - waves["adrift"]
        self._diagnostics.add(problems.CODE_MISSING, name, without_code[~astray].sum())


@jit.kernel
def _is_due(builders: NDArray[Any], lanes_: NDArray[Any], released: Ints, records: int) -> bool:
    """Whether there is a batch to hand on, or another block of tokens might not fit.

    A token adds at most one record to a lane.
    """
    builder, total = builders[0], builders[0].other_simd
    for index in range(len(lanes_)):
        wave = lanes_[index].wave
        waiting = wave.records.top - released[0, index]
        total += waiting
        if (
            waiting + BLOCK_TOKENS + lanes.REACH > lanes.RECORD_RING
            or wave.states.top - released[1, index] + _STATES_PER_TOKEN * BLOCK_TOKENS
            > lanes.STATE_RING
        ):
            return True
    return bool(total >= records or max(builder.retired, builder.jumps) > BLOCK_TOKENS // 4)
