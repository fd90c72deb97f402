"""Take batches apart: by wave, and at a point in time."""

from dataclasses import replace

import numpy as np

from wavelane import jit
from wavelane.model import Flags, Ints, offsets_of
from wavelane.sqtt.decode import Batch

_Range = tuple[Ints | int, Ints]
"""For each piece, its first row and the one after its last."""


def take_pieces(batch: Batch, kept: Flags) -> Batch:
    if kept.all():
        return batch
    return _part(batch, kept, (0, batch.pieces["records"]), (0, batch.pieces["states"]))


def state_ends(batch: Batch) -> Ints:
    sizes, elapsed = batch.pieces["states"], offsets_of(batch.states["duration"])
    ends: Ints = elapsed[1:] + np.repeat(batch.waves["states_end"] - elapsed[sizes.cumsum()], sizes)
    return ends


def split_at(batch: Batch, time: int, *, by_end: bool = False) -> tuple[Batch, Batch]:
    """The records that start before `time`, or with `by_end` that have ended by then; and the rest.

    A wave with records on both sides becomes two pieces.
    """
    records, sizes = batch.records, batch.pieces["records"]
    is_early = records["time"] + records["duration"] <= time if by_end else records["time"] < time
    heads = _counts(is_early, sizes)
    in_head = (heads > 0) | ((sizes == 0) & (batch.waves["begin"] < time))
    return _split(batch, heads, in_head, batch.other_simd["time"] < time)


def halves(batch: Batch) -> tuple[Batch, Batch]:
    """Two batches of about half the size each, whatever the times."""
    sizes = batch.pieces["records"]
    rows = offsets_of(sizes + 1)
    room = rows[-1] // 2 - rows[:-1]
    heads = np.clip(room, 0, sizes)
    return _split(batch, heads, room > 0, np.ones(len(batch.other_simd), np.bool_))


def _split(batch: Batch, heads: Ints, in_head: Flags, is_other_early: Flags) -> tuple[Batch, Batch]:
    """The first `heads` records of each piece that is `in_head`, and the rest."""
    records, sizes = batch.records, batch.pieces["records"]
    in_tail = (heads < sizes) | ~in_head
    borders = np.zeros(len(sizes), np.int64)
    is_inside = (rows := offsets_of(sizes)[:-1] + heads) < len(records)
    borders[is_inside] = records["time"][rows[is_inside]]

    state_sizes = batch.pieces["states"]
    state_heads = _counts(state_ends(batch) <= np.repeat(borders, state_sizes), state_sizes)
    state_heads = np.where(in_tail, np.where(in_head, state_heads, 0), state_sizes)
    elapsed, state_offsets = offsets_of(batch.states["duration"]), offsets_of(state_sizes)
    tail_cycles = elapsed[state_offsets[1:]] - elapsed[state_offsets[:-1] + state_heads]

    head = _part(batch, in_head, (0, heads), (0, state_heads))
    goes_on = in_tail[in_head]
    head.pieces["is_last"][goes_on] = False
    head.pieces["next_time"][goes_on] = borders[in_head & in_tail]
    head.waves["states_end"] -= tail_cycles[in_head]
    tail = _part(batch, in_tail, (heads, sizes), (state_heads, state_sizes))
    tail.pieces["is_first"][in_head[in_tail]] = False
    return (
        replace(head, other_simd=batch.other_simd.compress(is_other_early)),
        replace(tail, other_simd=batch.other_simd.compress(~is_other_early)),
    )


def _part(batch: Batch, kept: Flags, records: _Range, states: _Range) -> Batch:
    """The `kept` pieces, each with a range of its records and one of its states."""
    pieces, taken = batch.pieces[kept], {}
    for name, (first, stop) in (("records", records), ("states", states)):
        rows, starts = getattr(batch, name), offsets_of(batch.pieces[name])[:-1]
        pieces[name] = (stop - first)[kept]
        taken[name] = np.empty(pieces[name].sum(), rows.dtype)
        starts, sizes = (it * (rows.itemsize // 8) for it in ((starts + first)[kept], pieces[name]))
        _copy_runs(rows.view(np.int64), starts, sizes, taken[name].view(np.int64))
    waves = batch.waves[kept]
    return Batch(
        waves, pieces, taken["records"], taken["states"], batch.other_simd, batch.bytes_read
    )


@jit.kernel
def _copy_runs(words: Ints, starts: Ints, sizes: Ints, out: Ints) -> None:
    at = 0
    for run in range(len(starts)):
        source, target = words[starts[run] :], out[at:]
        for word in range(sizes[run]):
            target[word] = source[word]
        at += sizes[run]


def _counts(is_counted: Flags, sizes: Ints) -> Ints:
    return np.diff(np.flatnonzero(is_counted).searchsorted(offsets_of(sizes)))
