"""Kernels that turn a batch of waves into nested slices, and add up where its cycles go."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.analysis.att.sites import CATEGORIES
from wavelane.intrinsics import prefetch_after, unsigned
from wavelane.isa.semantics.counters import Stores
from wavelane.model import LEAF, LEAF_LIMIT, MAX_RUN, OPEN, Flags, IntGrid, Ints
from wavelane.sqtt.lanes import RECORD, WAVE
from wavelane.sqtt.stitch import PIECE
from wavelane.timeline.att.labels import LOOK, UNUSED, WANTED
from wavelane.timeline.att.styles import LONG_STALL_CYCLES, Activity

STALL_KEY, DURATION_KEY, FLOW_IN_KEY, FLOW_OUT_KEY = range(4)
_WAVE_DEPTH, _INSTRUCTION_DEPTH, _STALL_DEPTH = range(3)

CANVAS_ROWS = (1 << 20) + 72  # Not a power of two, or all columns would share their cache sets.
_CANVAS_ENTRIES = 4 * CANVAS_ROWS
"""A record has two annotations and two arrows at most, and an arrow has two ends. That leaves room
for the arrows that earlier batches began."""
CANVAS = jit.struct(
    **dict.fromkeys(
        ["track", "start", "end", "depth", "label", "first_entry"], (np.int64, CANVAS_ROWS)
    ),
    **dict.fromkeys(["key", "value"], (np.int64, _CANVAS_ENTRIES)),
)
"""The columns of `Regions` and of their annotations. In one record, they take one register."""

BINS = jit.struct("origin end width current edge")
"""Equal stretches of time from `origin`, up to `end`. The `current` one ends at `edge`."""
ARROW = jit.struct("record key flow")
"""One end of an arrow, at a record of the batch."""


@jit.inline
def _look(looks: NDArray[Any], record: jit.Struct) -> jit.Struct:
    return looks[unsigned((record.instruction + 1) * CATEGORIES + record.category)]


@jit.kernel
def prepare(
    pieces: Annotated[jit.Structs, PIECE],
    records: Annotated[jit.Structs, RECORD],
    spare: Annotated[jit.Structs, RECORD],
    looks: Annotated[jit.Structs, LOOK],
) -> int:
    """Put crossed neighbours in time order, and mark the looks that lack a label. Count those."""
    first = wanted = 0
    for row in range(len(pieces)):
        own, first, latest = (
            records[first : first + pieces[row].records],
            first + pieces[row].records,
            0,
        )
        for index in range(len(own)):
            look = _look(looks, own[index])
            prefetch_after(own[index])
            if look.label == UNUSED:
                look.label = WANTED
                wanted += 1
            if own[index].time >= latest:
                latest = own[index].time
            elif index:
                spare[0] = own[index]
                own[index] = own[index - 1]
                own[index - 1] = spare[0]
    return wanted


@jit.inline
def _spend(bins: jit.Struct, cycles: Ints, activity: int, start: int, end: int) -> None:
    """Add a stretch to the bins, as far as they reach. A choice of cycles cuts instructions."""
    start, end = max(start, bins.origin), min(end, bins.end)
    while end > bins.edge:
        cycles[bins.current, activity] += max(bins.edge - start, 0)
        start = max(start, bins.edge)
        bins.current += 1
        bins.edge = min(bins.edge + bins.width, bins.end)
    cycles[bins.current, activity] += max(end - start, 0)


@jit.inline
def _put(
    canvas: jit.Struct, row: int, start: int, end: int, depth: int, label: int, entry: int
) -> int:
    row = unsigned(row)
    canvas.start[row], canvas.end[row], canvas.depth[row] = start, end, depth
    canvas.label[row], canvas.first_entry[row] = label, entry
    return row + 1


@jit.inline
def _annotate(canvas: jit.Struct, entry: int, key: int, value: int) -> int:
    entry = unsigned(entry)
    canvas.key[entry], canvas.value[entry] = key, value
    return entry + 1


@jit.inline
def _pack(
    records: NDArray[Any],
    looks: NDArray[Any],
    spent: Ints,
    edge: int,
    clock: int,
    leaves: NDArray[Any],
) -> tuple[int, int]:
    """Make leaves of records while they are short, end by `edge` and show no stall, as most do.

    Return their number and their end. The last record only says where the one before it must end.
    """
    count = 0
    while count < len(records) - 1:
        record, following = records[unsigned(count)], records[unsigned(count + 1)]
        look, begins = _look(looks, record), max(record.time, clock)
        ends = max(min(record.time + record.duration, following.time), begins)
        gap, length, duration, stall = begins - clock, ends - begins, record.duration, record.stall
        if ends > edge or (gap | duration | stall) & -LEAF_LIMIT:
            break
        if stall >= LONG_STALL_CYCLES and look.shows_stall:
            break
        prefetch_after(record)
        leaf = leaves[unsigned(count)]
        leaf.label, leaf.gap, leaf.length = look.label, gap, length
        leaf.first, leaf.second = stall, duration if duration != length else 0
        spent[Activity.IDLE.value] += gap
        spent[look.stalled] += min(stall, length)
        spent[look.issuing] += length - min(stall, length)
        count, clock = count + 1, ends
    return count, clock


@jit.inline
def _leaves_stores(looks: NDArray[Any], records: NDArray[Any], before: bool) -> bool:
    """Whether stores that nothing has waited for are under way after these records."""
    for index in range(len(records) - 1, -1, -1):
        stores = _look(looks, records[index]).stores
        if stores:
            return bool(stores == Stores.BEGUN)
    return before


@jit.kernel
def lay_out(
    waves: Annotated[jit.Structs, WAVE],
    pieces: Annotated[jit.Structs, PIECE],
    opens: Flags,
    records: Annotated[jit.Structs, RECORD],
    arrows: Annotated[jit.Structs, ARROW],
    looks: Annotated[jit.Structs, LOOK],
    tracks: Ints,
    wave_labels: Ints,
    stall_label: int,
    drawn_until: Ints,
    is_storing: Flags,
    all_bins: Annotated[jit.Structs, BINS],
    cycles: IntGrid,
    canvases: Annotated[jit.Structs, CANVAS],
    leaves: Annotated[jit.Structs, LEAF],
) -> tuple[int, int, int]:
    """Fill a canvas with the slices of a batch, and `leaves` unless that is empty. Return the
    numbers of rows, annotations and leaves.

    A slice starts at its exact time and ends no later than the next one starts. `arrows` are in
    the order of their records, and end with one that is at no record.
    """
    canvas, bins = canvases[0], all_bins[0]
    row = entry = leaf = first = arrow = 0
    origin, next_arrow = bins.origin, arrows[0].record
    for index in range(len(waves)):
        wave, piece, first_row = waves[index], pieces[index], row
        base, first = first, first + piece.records
        own = records[base:first]
        resumed = opens[index] and not piece.is_first and piece.records > 0
        clock = max(drawn_until[wave.lane], own[0].time if resumed else wave.begin)
        limit = wave.end if piece.is_last else piece.next_time
        if index + 1 < len(waves) and waves[index + 1].lane == wave.lane:
            limit = min(limit, waves[index + 1].begin)
        limit = drawn_until[wave.lane] = max(limit, clock)
        bins.current = min(max(clock - bins.origin, 0) // bins.width, len(cycles) - 1)
        bins.edge = min(bins.origin + (bins.current + 1) * bins.width, bins.end)

        was_storing = is_storing[wave.lane] and not piece.is_first
        is_storing[wave.lane] = _leaves_stores(looks, own[: len(own) - piece.is_last], was_storing)
        drains_at = len(own)  # The record at which the wave only waits for its stores, if any.
        if piece.is_last and len(own) and is_storing[wave.lane] and _look(looks, own[-1]).may_end:
            drains_at -= 1

        start, end = clock if opens[index] else OPEN, limit if piece.is_last else OPEN
        row = _put(canvas, row, start, end, _WAVE_DEPTH, wave_labels[index], entry)
        at = 0
        while at < len(own):
            if len(leaves) and at and clock >= origin:  # A run begins where an instruction ends.
                stop = at + MAX_RUN if next_arrow < 0 else min(at + MAX_RUN, next_arrow - base)
                edge, spent = min(bins.edge, limit), cycles[bins.current]
                count, ends = _pack(own[at : stop + 1], looks, spent, edge, clock, leaves[leaf:])
                if count:
                    row = _put(canvas, row, clock, ends, _INSTRUCTION_DEPTH, -count, entry)
                    at, leaf, clock = at + count, leaf + count, ends

            record, look = own[unsigned(at)], _look(looks, own[unsigned(at)])
            prefetch_after(record)
            begins = min(max(record.time, clock), limit)
            room = min(own[unsigned(at + 1)].time, limit) if at + 1 < len(own) else limit
            ends = max(min(record.time + record.duration, room), begins)
            issues = min(begins + record.stall, ends)

            row = _put(canvas, row, begins, ends, _INSTRUCTION_DEPTH, look.label, entry)
            if record.stall:
                entry = _annotate(canvas, entry, STALL_KEY, record.stall)
            if record.duration != ends - begins:
                entry = _annotate(canvas, entry, DURATION_KEY, record.duration)
            while base + at == next_arrow:
                entry = _annotate(canvas, entry, arrows[arrow].key, arrows[arrow].flow)
                arrow += 1
                next_arrow = arrows[arrow].record
            if record.stall >= LONG_STALL_CYCLES and look.shows_stall:
                row = _put(canvas, row, begins, issues, _STALL_DEPTH, stall_label, entry)

            if at == drains_at:
                _spend(bins, cycles, Activity.STORE_DRAIN.value, clock, limit)
                ends = limit
            elif ends <= bins.edge and clock >= origin:
                spent = cycles[unsigned(bins.current)]
                spent[Activity.IDLE.value] += begins - clock
                spent[look.stalled] += issues - begins
                spent[look.issuing] += ends - issues
            else:
                _spend(bins, cycles, Activity.IDLE.value, clock, begins)
                _spend(bins, cycles, look.stalled, begins, issues)
                _spend(bins, cycles, look.issuing, issues, ends)
            at, clock = at + 1, ends
        _spend(bins, cycles, Activity.IDLE.value, clock, limit)
        for filled in range(row - first_row):
            canvas.track[unsigned(first_row + filled)] = tracks[index]
    canvas.first_entry[row] = entry
    return row, entry, leaf
