"""Draw the instructions of each buffer on a core of its own, as fragments of a trace.

A buffer with more slices than a file may hold becomes several fragments. A wave that runs at the
border ends there, and goes on in the next one, marked `continued`.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wavelane import parallel
from wavelane.capture.att.trace import Engine, jobs_for
from wavelane.options.drawing import Drawing
from wavelane.pftrace.fragments import Fragment
from wavelane.pftrace.writer import FragmentWriter, TraceWriter
from wavelane.scratch import Scratch
from wavelane.sqtt.decode import Batch
from wavelane.sqtt.split import split_at
from wavelane.timeline.att.canvas import AttCanvas
from wavelane.timeline.att.styles import LONG_STALL_CYCLES
from wavelane.timeline.att.traced import DrawnUnit
from wavelane.timeline.compose import Timeline

SUMMARIES_PER_UNIT = 2
"""The slices that a file adds for each fragment: a sentence on its group, and on its dispatch."""
_RECORDS_PER_FINDING = 16
_AIM = 0.97
"""Of the room that is left. Slices are not spread evenly, and a miss takes another split."""


class Shard(NamedTuple):
    """The instructions of one buffer, or of a stretch of its time."""

    unit: DrawnUnit
    fragment: Fragment
    group: int
    """The track in the fragment that stands for the traced unit."""

    def add_to(self, canvas: AttCanvas, writer: TraceWriter) -> DrawnUnit:
        tracks = canvas.tracks.adopt(self.unit.engine, self.group, self.fragment.tracks)
        writer.append(self.fragment, tracks)
        return self.unit


def draw_shards(
    timeline: Timeline, scratch: Scratch, max_slices: int, relative_times: bool
) -> list[Shard]:
    """In the order of buffers, and then of time. The bytes do not depend on the number of jobs."""
    engines, jobs = timeline.engines, timeline.contents.jobs
    if timeline.options.detail != "instructions" or not engines:
        return []
    side_by_side = jobs_for(engines, jobs)
    # With a spare job, decoding and writing each get a thread: no two stages alone are balanced.
    # With three, compression is split off from writing.
    is_large = any(engine.is_worth_a_thread for engine in engines)
    spare_jobs = jobs // side_by_side - 1 if is_large else 0
    threads = 2 if spare_jobs >= 3 else min(spare_jobs, 1)
    traced = [engine for engine in engines if engine.survey.has_instructions]
    axis = timeline.axis(timeline.arrows)

    def draw(engine: Engine) -> list[Shard]:
        batches, shards = timeline.batches(engine, threaded=spare_jobs > 0), []
        waiting = list(itertools.islice(batches, 1))
        while waiting:
            shards.append(fill(engine, waiting, batches))
        return shards

    def fill(engine: Engine, waiting: list[Batch], batches: Iterator[Batch]) -> Shard:
        """Draw one fragment, from the `waiting` batch on. What does not fit is left waiting."""
        fragment = Fragment(scratch, itertools.count(traced.index(engine) + 1, len(traced)))
        with FragmentWriter(fragment, relative_times=relative_times, threads=threads) as writer:
            canvas = AttCanvas(writer, [engine.dispatch], timeline.options, axis)
            unit = canvas.unit(engine, first_waves[engine], relative_times)
            while batch := (waiting.pop() if waiting else next(batches, None)):
                if max_slices:
                    room = max_slices - SUMMARIES_PER_UNIT - writer.slices
                    batch, waiting[:] = _fitting(batch, room, timeline.options, not writer.slices)
                unit.add(batch)
                if waiting:
                    break
            return Shard(unit.finish(), fragment, canvas.tracks.traced(engine))

    while True:
        # Waves are numbered across buffers, and the first pass can miss one that neither starts
        # nor ends in the trace. After decoding the counts are exact, so this repeats at most once.
        first_waves = _first_waves(engines)
        shards = list(itertools.chain(*parallel.in_order(draw, engines, side_by_side)))
        if first_waves == _first_waves(engines):
            return shards


def _first_waves(engines: list[Engine]) -> dict[Engine, int]:
    counts = (engine.expected_waves for engine in engines)
    return dict(zip(engines, itertools.accumulate(counts, initial=0), strict=False))


def _fitting(
    batch: Batch, room: int, options: Drawing, at_least_one: bool
) -> tuple[Batch, list[Batch]]:
    """The earliest stretch of a batch that makes at most `room` slices, and any rest."""
    if _most_slices(batch, options, stalls=len(batch.records)) <= room:  # That spares counting.
        return batch, []
    if (needed := _most_slices(batch, options)) <= room:
        return batch, []
    times = np.append(batch.records["time"], batch.waves["begin"][batch.pieces["records"] == 0])
    count = len(times)
    while True:
        count = min(int(_AIM * count * max(room, 0) / needed), count - 1)
        times.partition(count)
        time = int(times[count])
        head, tail = split_at(batch, time + 1 if count == 0 and at_least_one else time)
        if (needed := _most_slices(head, options)) <= room or count == 0:
            return head, [tail] if len(tail.waves) else []


def _most_slices(batch: Batch, options: Drawing, stalls: int | None = None) -> int:
    if stalls is None:
        stalls = int(np.count_nonzero(batch.records["stall"] >= LONG_STALL_CYCLES))
    records = len(batch.records)
    slices = len(batch.waves) + records + stalls + len(batch.states)
    if options.source_lines:
        slices += records
    if options.analyses == "all":
        slices += 2 * records
    return int(slices + records // _RECORDS_PER_FINDING)
