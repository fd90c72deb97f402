"""Write some dispatches of a buffer as a buffer of their own, with the same records and times.

A dispatch reaches from the token that starts it to the one that starts the next. Those bytes are
copied. Of the rest only the tokens that they depend on remain, with leaps of the clock in between.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

from wavelane.diagnostics import Diagnostics, WavelaneError
from wavelane.model import Flags, Ints, ints
from wavelane.sqtt import inherit, registers
from wavelane.sqtt.decode import Decoder
from wavelane.sqtt.encode import form_of, leaps, to_bytes, word_of
from wavelane.sqtt.header import HEADER_BYTES
from wavelane.sqtt.layouts import GFX9, GFX9_DELTA_CYCLES, PHASE_STEP, SUBTYPE_ADVANCE
from wavelane.sqtt.program import Program
from wavelane.sqtt.raw_survey import RawSurvey
from wavelane.sqtt.stream import WINDOW_BYTES, Buffer
from wavelane.sqtt.tokens import Kind, Layout

_STAMP_NIBBLES = form_of(GFX9, Kind.TIMESTAMP).size_bits // 4
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_STAY_COLUMNS = "cu simd slot begin end has_start has_end code_object_id address me pipe workgroup"


@dataclass(frozen=True)
class Cut:
    """Stretches of a buffer, as positions in half bytes, and the clock as each starts and stops."""

    survey: RawSurvey
    chosen: Flags
    starts: Ints
    stops: Ints
    start_cycles: Ints
    stop_cycles: Ints

    @classmethod
    def of(cls, survey: RawSurvey, chosen: Flags) -> Self:
        """`chosen` has a flag per row of `survey.dispatches`."""
        layout, tokens = survey.layout, survey.tokens(*registers.KINDS)
        launches = registers.dispatch_starts(
            layout, tokens, registers.compute_writes(layout, tokens)
        )
        is_quiet = _nothing_runs(survey, launches)
        _refuse_overlaps(survey.buffer.name, chosen, is_quiet)
        edges = np.append(launches.position, 2 * survey.buffer.size_bytes)
        firsts = tokens[tokens["position"].searchsorted(launches.position)]
        clocks = np.append(inherit.clock_before(layout, firsts), survey.end_cycles)
        if not is_quiet[0]:
            edges[0], clocks[0] = 2 * HEADER_BYTES, 0
        first, after = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2).T
        return cls(survey, chosen, edges[first], edges[after], clocks[first], clocks[after])

    def write(self, file: BinaryIO) -> None:
        buffer, layout = self.survey.buffer, self.survey.layout
        needed = inherit.needed_tokens(self.survey, self.starts, self.stops)
        *before, after = np.split(needed, needed["position"].searchsorted(self.starts))
        restoring = inherit.builder_tokens(buffer, self.starts, self.stops)
        file.writelines([*_copied(buffer, 0, 2 * HEADER_BYTES), _signature(layout)])
        resets = stamps = ints([])
        origin = clock = 0
        if layout is GFX9:
            resets, stamps, stated = inherit.clock_resets(buffer)
            origin = GFX9_DELTA_CYCLES if stated is None else stated
            # The first reset fixes the origin, one step after its timestamp.
            file.write(to_bytes(*leaps(layout, ints([0]), ints([-GFX9_DELTA_CYCLES]), origin)))
        for row, tokens in enumerate(before):
            file.write(self._bridge(tokens, clock, self.start_cycles[row], origin) + restoring[row])
            for start, stop in _pieces(self.starts[row], self.stops[row], resets, stamps):
                file.writelines(_copied(buffer, start, stop))
            clock = self.stop_cycles[row]
        if len(after):
            file.write(self._bridge(after, clock, after["time"][-1], origin))

    def check(self, written: RawSurvey, program: Program) -> None:
        """Raise unless `written` decodes as the chosen dispatches did."""
        everything = ints([0]), ints([2 * written.buffer.size_bytes])
        theirs = _digests(self.survey, program, self.starts, self.stops, self.chosen)
        ours = _digests(written, program, *everything, slice(None))
        if differing := [name for name, digest in theirs.items() if ours[name] != digest]:
            raise WavelaneError(
                f"{self.survey.buffer.name} cannot be cut there: the {differing[0]} would change, "
                "because they depend on what is left out.\nCut one run of neighbouring dispatches "
                "at a time, or include those before it."
            )

    def _bridge(self, tokens: NDArray[Any], since: int, until: int, origin: int) -> bytes:
        """Some tokens at their own times, between two readings of the clock."""
        layout = self.survey.layout
        goals = np.append(inherit.clock_before(layout, tokens), until)
        words, sizes = leaps(layout, np.append(since, tokens["time"]), goals, origin)
        own_sizes = np.append(4 * layout.steps["nibbles"][tokens["word"] & 0xFF], 0)
        own_words = np.append(tokens["word"], 0)
        return to_bytes(np.column_stack((words, own_words)), np.column_stack((sizes, own_sizes)))


def _signature(layout: Layout) -> bytes:
    """Four tokens that together change nothing, and tell a cut from a profiler's buffer.

    On gfx9 they take the issue phase once around. Elsewhere each advances the clock by 0.
    """
    if layout is GFX9:
        return 4 * PHASE_STEP.to_bytes(2, "little")
    form = form_of(layout, Kind.TIMESTAMP)
    word = word_of(form, subtype=SUBTYPE_ADVANCE if "subtype" in form.fields else 0)
    return 4 * int(word).to_bytes(form.size_bits // 8, "little")


def _nothing_runs(survey: RawSurvey, launches: registers.Writes) -> Flags:
    """Whether all waves of earlier dispatches have ended as each one starts.

    A wave belongs to the latest dispatch on its pipe, and one whose start is unknown to none.
    """
    stays, count = survey.stays, len(launches.time)
    numbered = launches._replace(register=np.zeros(count, np.int64), value=np.arange(count) + 1)
    pipes = registers.pipe_index(stays["me"], stays["pipe"])
    owner = np.where(stays["has_start"], numbered.latest(0, stays["position"], pipes), 0)
    latest_end = np.full(count + 1, -1)
    np.maximum.at(latest_end, owner, stays["end"])
    return np.asarray(np.maximum.accumulate(latest_end)[:-1] < launches.time)


def _refuse_overlaps(name: str, chosen: Flags, is_quiet: Flags) -> None:
    if len(torn := np.flatnonzero((chosen[1:] != chosen[:-1]) & ~is_quiet[1:])):
        group = np.cumsum(is_quiet)
        first, last = np.flatnonzero(group == group[torn[0]])[[0, -1]]
        raise WavelaneError(
            f"{name} cannot be cut between dispatches {torn[0]} and {torn[0] + 1}: waves still run "
            f"there.\nTake them together with --index {first}-{last}, or capture with "
            "--att-serialize-all."
        )


def _pieces(start: int, stop: int, resets: Ints, stamps: Ints) -> list[tuple[int, int]]:
    """A stretch, but with each gfx9 timestamp on the same side of the cut as its reset."""
    pieces = [(start, stop)]
    for stamp in stamps[(resets < start) & (start <= stamps) & (stamps < stop)].tolist():
        pieces = [(start, stamp), (stamp + _STAMP_NIBBLES, stop)]
    late = stamps[(start <= resets) & (resets < stop) & (stop <= stamps)].tolist()
    return pieces + [(stamp, stamp + _STAMP_NIBBLES) for stamp in late]


def _copied(buffer: Buffer, start: int, stop: int) -> Iterator[bytearray]:
    """Whole bytes. Where a token starts or stops within one, the other half becomes a NOP."""
    first, after = start // 2, (stop + 1) // 2
    with buffer.open() as file:
        file.seek(buffer.offset + first)
        for at in range(first, after, WINDOW_BYTES):
            data = bytearray(file.read(min(WINDOW_BYTES, after - at)))
            if at == first and start % 2:
                data[0] &= 0xF0
            if at + WINDOW_BYTES >= after and stop % 2:
                data[-1] &= 0x0F
            yield data


def _digests(
    survey: RawSurvey, program: Program, starts: Ints, stops: Ints, chosen: Flags | slice
) -> dict[str, int]:
    """Checksums of the chosen dispatches, and of the waves that start within some stretches."""

    def is_inside(positions: Ints) -> Flags:
        return positions < np.append(0, stops)[starts.searchsorted(positions, "right")]

    instructions = 0
    for batch in Decoder(survey, program, Diagnostics()):
        waves = np.repeat(np.arange(len(batch.waves)), batch.pieces["records"])
        rows = is_inside(batch.waves["position"])[waves]
        records, waves = batch.records[rows], waves[rows]
        instructions += _digest(
            *(batch.waves[name][waves] for name in ("begin", "simd", "slot")),
            *(records[name] for name in ("time", "duration", "stall", "category", "instruction")),
        )
    stays, occupancy = survey.stays, survey.occupancy
    inside, unseen = is_inside(stays["position"]), np.count_nonzero(~stays["has_start"])
    clusters = occupancy["cluster"][occupancy["start"] == 1][unseen:]
    return {
        "dispatches": _digest(*(column[chosen] for column in survey.dispatches.values())),
        "waves": _digest(*(stays[name][inside] for name in _STAY_COLUMNS.split())),
        "clusters": _digest(clusters[inside[stays["has_start"]]]),
        "instructions": instructions % 2**64,
    }


def _digest(*columns: NDArray[Any]) -> int:
    """A sum over rows, so that their order and batching do not matter."""
    mixed = np.ones(len(columns[0]), np.uint64)
    for column in columns:
        mixed = (mixed ^ mixed >> np.uint64(29) ^ column.astype(np.uint64)) * _MIXER
    return int((mixed ^ mixed >> np.uint64(32)).sum())
