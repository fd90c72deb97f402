"""Wave files, handed on in batches that advance in time as those of a raw buffer do."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.diagnostics import Diagnostics, FormatError, Problem
from wavelane.model import Ints, ints
from wavelane.readers.att.documents import read_json
from wavelane.readers.att.ui_output.folder import DecodedFolder
from wavelane.readers.att.ui_output.index import CUS, GFX9_SLOTS, MAX_CYCLES, ListedWave
from wavelane.readers.att.ui_output.matrix import NULL, check_range, read_matrix
from wavelane.readers.att.ui_output.survey import DecodedSurvey
from wavelane.sqtt.decode import BATCH_RECORDS, Batch
from wavelane.sqtt.lanes import NOWHERE, RECORD, STATE, WAVE
from wavelane.sqtt.layouts import GFX9
from wavelane.sqtt.program import Program
from wavelane.sqtt.records import Category, State
from wavelane.sqtt.stitch import PIECE

ROWS_MISSING = Problem(
    "rows_missing",
    "code.json has no row for some instructions, so they are named by class and have no PC. "
    "Copy the whole folder, or give the .att files and code objects.",
)


class _Wave(msgspec.Struct):
    instructions: msgspec.Raw
    timeline: msgspec.Raw = NULL
    cu: Annotated[int, msgspec.Meta(ge=0, lt=CUS)] | None = None


class _WaveFile(msgspec.Struct):
    wave: _Wave


def stated_cu(folder: DecodedFolder, waves: Sequence[ListedWave]) -> int | None:
    """The CU that the first readable wave file names. Decoding reports the unreadable ones."""
    for wave in waves:
        with contextlib.suppress(FormatError):
            return read_json(folder.path(wave.name), _WaveFile).wave.cu
    return None


class Numbering:
    """Translates the keys that wave files use into the instruction numbers of a program."""

    def __init__(self, folder: DecodedFolder, program: Program) -> None:
        lines, numbers = [ints([])], [ints([])]
        for function, keys in folder.listing.entries:
            lines.append(keys)
            numbers.append(program.include(function) + np.arange(len(keys)))
        self._lines, first = np.unique(np.concatenate(lines), return_index=True)
        self._numbers = np.append(np.concatenate(numbers)[first], NOWHERE)

    def __call__(self, lines: Ints) -> Ints:
        rows = self._lines.searchsorted(lines)
        return np.where(np.append(self._lines, -1)[rows] == lines, self._numbers[rows], NOWHERE)


@dataclass
class _OpenWave:
    """What is left of a wave. `wave` is its element of `WAVE`, with the totals so far."""

    wave: jit.Struct
    records: NDArray[Any]
    states: NDArray[Any]
    due: Ints
    """When each record is handed on: never before an earlier one, nor after its slot is reused."""

    def take(self, until: int) -> tuple[tuple[int, ...], NDArray[Any], NDArray[Any]]:
        """The fields of a `PIECE`, and its records and states."""
        wave, count = self.wave, int(self.due.searchsorted(until, "right"))
        is_first, is_last = wave.instructions == 0, count == len(self.due)
        ends = wave.states_end + np.cumsum(self.states["duration"])
        states, self.states = np.split(
            self.states, [len(ends) if is_last else ends.searchsorted(until, "right")]
        )
        (records, self.records), self.due = np.split(self.records, [count]), self.due[count:]
        is_context = records["category"] == Category.CONTEXT
        wave.instructions += count
        wave.contexts += np.count_nonzero(is_context)
        wave.unplaced += np.count_nonzero((records["instruction"] == NOWHERE) & ~is_context)
        wave.states_end += states["duration"].sum()
        next_time = -1 if is_last else self.records["time"][0]
        return (count, len(states), next_time, is_first, is_last), records, states


class WaveReader:
    """The batches of an engine, to be iterated once.

    It holds the waves that run at one time, and about a batch more.
    """

    def __init__(
        self, survey: DecodedSurvey, numbering: Numbering, diagnostics: Diagnostics, *, states: bool
    ) -> None:
        self._folder, self._listed = survey.folder, survey.listed
        self._other_simd, self._numbering = survey.other_simd, numbering
        self._diagnostics, self._keeps_states = diagnostics, states
        self._waves = waves = _waves_of(survey)
        self._open: list[_OpenWave] = []
        self._bytes_read = 0
        order = np.argsort(waves["lane"], kind="stable")
        same_lane = np.diff(waves["lane"][order]) == 0
        self._reused_at = np.full(len(waves), MAX_CYCLES)
        self._reused_at[order[:-1][same_lane]] = waves["begin"][order[1:][same_lane]]

    def __iter__(self) -> Iterator[Batch]:
        fresh = 0
        for number, listed in enumerate(self._listed):
            if fresh >= BATCH_RECORDS:
                yield from self._batches_until(listed.begin - 1)
                fresh = 0
            self._open.append(self._read(number))
            fresh += len(self._open[-1].records)
        yield from self._batches_until(MAX_CYCLES)
        self._diagnostics.add(ROWS_MISSING, self._folder.name, self._waves["unplaced"].sum())

    def _read(self, number: int) -> _OpenWave:
        wave, name = self._waves[number], self._listed[number].name
        records, states = jit.structs(0, RECORD), jit.structs(0, STATE)
        with self._folder.reading(name, self._diagnostics):
            content = read_json(self._folder.path(name), _WaveFile).wave
            records = self._records(read_matrix(content.instructions, 5))
            if self._keeps_states:
                states = _states(read_matrix(content.timeline, 2))
        self._bytes_read += self._folder.size_bytes(name)
        due = np.maximum.accumulate(records["time"]).clip(wave.begin, self._reused_at[number])
        return _OpenWave(wave, records, states, due)

    def _records(self, rows: Ints) -> NDArray[Any]:
        time, category, stall, duration, line = rows.T[:5]
        check_range("time", rows[:, [0, 2, 3]], MAX_CYCLES)
        records = jit.structs(len(rows), RECORD)
        records["time"], records["stall"], records["duration"] = time, stall, duration
        records["category"] = np.where(np.isin(category, list(Category)), category, Category.NONE)
        records["instruction"] = self._numbering(line)
        return records

    def _batches_until(self, end: int) -> Iterator[Batch]:
        due = np.sort(np.concatenate([ints([]), *(wave.due for wave in self._open)]))
        cuts = np.unique(due[BATCH_RECORDS::BATCH_RECORDS])
        for until in [*cuts[cuts < end].tolist(), end]:
            yield self._batch(until)

    def _batch(self, until: int) -> Batch:
        def is_due(it: _OpenWave) -> bool:
            return bool((it.due[0] if len(it.due) else it.wave.begin) <= until)

        taken = sorted(filter(is_due, self._open), key=lambda it: int(it.wave.lane))
        parts = [it.take(until) for it in taken]
        self._open = [it for it in self._open if len(it.due) or not is_due(it)]
        other_simd, self._other_simd = np.split(
            self._other_simd, [self._other_simd["time"].searchsorted(until, "right")]
        )
        return Batch(
            waves=self._waves[ints([it.wave.number for it in taken])],
            pieces=np.array([piece for piece, _, _ in parts], PIECE),
            records=np.concatenate([jit.structs(0, RECORD), *(p[1] for p in parts)], dtype=RECORD),
            states=np.concatenate([jit.structs(0, STATE), *(p[2] for p in parts)], dtype=STATE),
            other_simd=other_simd,
            bytes_read=self._bytes_read,
        )


def _waves_of(survey: DecodedSurvey) -> NDArray[Any]:
    """An element of `WAVE` for each wave that has a file."""
    table = {name: column[survey.listed_rows] for name, column in survey.stays.items()}
    waves = jit.structs(len(survey.listed), WAVE)
    for name in ("cu", "simd", "slot", "position", "begin", "end", "me", "pipe"):
        waves[name] = table[name]
    waves["lane"] = table["slot"]
    if survey.layout is GFX9:  # It traces all four SIMDs of a unit.
        waves["lane"] += GFX9_SLOTS * table["simd"]
    waves["number"], waves["states_end"] = np.arange(len(waves)), table["begin"]
    waves["complete"], waves["workgroup"] = table["has_end"], table["workgroup"].clip(0)
    return waves


def _states(rows: Ints) -> NDArray[Any]:
    check_range("state", rows[:, 0], len(State))
    check_range("time", rows[:, 1], MAX_CYCLES)
    states = jit.structs(len(rows), STATE)
    states["state"], states["duration"] = rows.T[:2]
    return states
