"""Kernels that turn a batch of waves into nested slices, and add up where its cycles go."""

from typing import Any

from numpy.typing import NDArray

from wavelane import jit
from wavelane.intrinsics import unsigned
from wavelane.model import OPEN, Flags, Ints
from wavelane.timeline.att.labels import CATEGORIES, UNUSED, WANTED
from wavelane.timeline.att.styles import LONG_STALL_CYCLES, Activity

STALL_KEY, DURATION_KEY = 0, 1
_WAVE_DEPTH, INSTRUCTION_DEPTH, _STALL_DEPTH = range(3)

BINS = jit.struct("origin width current edge")
"""Equal stretches of time from `origin`. The `current` one ends at `edge`."""


@jit.inline
def _look(looks: NDArray[Any], record: jit.Struct) -> jit.Struct:
    return looks[unsigned((record.instruction + 1) * CATEGORIES + record.category)]


@jit.kernel
def prepare(
    pieces: NDArray[Any], records: NDArray[Any], spare: NDArray[Any], looks: NDArray[Any]
) -> int:
    """Put crossed neighbours in time order, and mark the looks that lack a label. Count those."""
    first = wanted = 0
    for row in range(len(pieces)):
        stop = first + pieces[row].records
        for index in range(first, stop):
            if index + 1 < stop and records[index + 1].time < records[index].time:
                spare[0] = records[index]
                records[index] = records[index + 1]
                records[index + 1] = spare[0]
            look = _look(looks, records[index])
            if look.label == UNUSED:
                look.label = WANTED
                wanted += 1
        first = stop
    return wanted


@jit.inline
def _spend(bins: jit.Struct, cycles: Ints, activity: int, start: int, end: int) -> None:
    """Add a stretch to the bins. The first and last bin take what lies outside them."""
    while end > bins.edge and bins.current + 1 < len(cycles):
        cycles[bins.current, activity] += max(bins.edge - start, 0)
        start = max(start, bins.edge)
        bins.current += 1
        bins.edge += bins.width
    cycles[bins.current, activity] += end - start


@jit.kernel
def lay_out(
    waves: NDArray[Any],
    pieces: NDArray[Any],
    opens: Flags,
    records: NDArray[Any],
    looks: NDArray[Any],
    tracks: Ints,
    wave_labels: Ints,
    stall_label: int,
    drawn_until: Ints,
    all_bins: NDArray[Any],
    cycles: Ints,
    regions: Ints,
    entries: Ints,
) -> tuple[int, int]:
    """Fill the columns of `Regions` and of their annotations. Return the rows of each.

    `regions` is track, start, end, depth, label and first entry; `entries` is key and value.
    A slice starts at its exact time and ends no later than the next one starts.
    """
    track, start, end, depth, label, first_entry = (
        regions[0], regions[1], regions[2], regions[3], regions[4], regions[5],
    )  # fmt: skip
    key, value, bins = entries[0], entries[1], all_bins[0]
    row = entry = first = 0
    for index in range(len(waves)):
        wave, piece, first_row = waves[index], pieces[index], row
        resumed = opens[index] and not piece.is_first and piece.records > 0
        clock = max(drawn_until[wave.lane], records[first].time if resumed else wave.begin)
        limit = wave.end if piece.is_last else piece.next_time
        if index + 1 < len(waves) and waves[index + 1].lane == wave.lane:
            limit = min(limit, waves[index + 1].begin)
        limit = max(limit, clock)
        bins.current = min(max(clock - bins.origin, 0) // bins.width, len(cycles) - 1)
        bins.edge = bins.origin + (bins.current + 1) * bins.width

        start[row], end[row] = clock if opens[index] else OPEN, limit if piece.is_last else OPEN
        depth[row], label[row], first_entry[row] = _WAVE_DEPTH, wave_labels[index], entry
        row += 1
        stop = first + piece.records
        for at in range(first, stop):
            record = records[at]
            look = _look(looks, record)
            begins = min(max(record.time, clock), limit)
            room = min(records[at + 1].time, limit) if at + 1 < stop else limit
            ends = max(min(record.time + record.duration, room), begins)
            issues = min(begins + record.stall, ends)

            start[row], end[row], depth[row] = begins, ends, INSTRUCTION_DEPTH
            label[row], first_entry[row] = look.label, entry
            key[entry], value[entry] = STALL_KEY, record.stall
            entry += record.stall != 0
            key[entry], value[entry] = DURATION_KEY, record.duration
            entry += record.duration != ends - begins
            row += 1
            if record.stall >= LONG_STALL_CYCLES and look.shows_stall:
                start[row], end[row], depth[row] = begins, issues, _STALL_DEPTH
                label[row], first_entry[row] = stall_label, entry
                row += 1

            _spend(bins, cycles, Activity.IDLE.value, clock, begins)
            _spend(bins, cycles, look.stalled, begins, issues)
            _spend(bins, cycles, look.issuing, issues, ends)
            clock = ends
        _spend(bins, cycles, Activity.IDLE.value, clock, limit)
        for filled in range(first_row, row):
            track[filled] = tracks[index]
        drawn_until[wave.lane], first = limit, stop
    first_entry[row] = entry
    return row, entry
