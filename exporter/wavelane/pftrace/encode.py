"""Kernels that write protobuf bytes: interned strings, labels and track events.

They store whole words, which may reach past the field at hand, so every buffer ends in `SLACK`
spare bytes.
"""

from typing import Annotated

from wavelane import jit
from wavelane.intrinsics import BLOCK_BYTES, copy_block, seldom, store_word, unsigned
from wavelane.model import INSTANT, LEAF, MAX_DEPTH, OPEN, Bytes, Ints
from wavelane.pftrace.schema import SEQUENCE, event_type, short_tag

SLACK = 2 * BLOCK_BYTES
FIELD_BYTES = 18
"""The most that one field takes: a head of 8 bytes and a varint of 10."""
STRING_BYTES = 32
"""The most that an interned string takes besides its text."""
_EVENT_BYTES = 40  # The most that a packet takes besides its label and fields.
_LEAF_BYTES = BLOCK_BYTES + 2 * (FIELD_BYTES + _EVENT_BYTES)

FIELD = jit.struct("head head_size fixed nested bias")
"""How one key's values are written: the bytes of `head`, then `value + bias` as a varint or, if
`fixed`, as 8 bytes. The second byte of a `nested` head is the length of all that follows it."""

CURSOR = jit.struct("row leaf depth track time clock relative opening disordered")
"""Where `encode_events` stands. `clock` is what timestamps count from, which moves only if they
are `relative`; `opening` is the type of the event that starts a row."""

BEGIN = event_type("TYPE_SLICE_BEGIN")
COUNTER = event_type("TYPE_COUNTER")
_END = event_type("TYPE_SLICE_END")
_INSTANT = event_type("TYPE_INSTANT")

_PACKET = short_tag("Trace", "packet")
_TIMESTAMP = short_tag("TracePacket", "timestamp")
_SEQUENCE_THEN_EVENT = (
    short_tag("TracePacket", "trusted_packet_sequence_id")
    | SEQUENCE << 8
    | short_tag("TracePacket", "track_event") << 16
)
_TYPE_THEN_TRACK = short_tag("TrackEvent", "type") | short_tag("TrackEvent", "track_uuid") << 16
_IID = short_tag("InternedString", "iid")
_STR = short_tag("InternedString", "str")
_SHORT_HEAD_BYTES = 8  # Of a short packet, all that comes before the fields of its event.
_SIZE_SHIFT = 56  # This leaves four bytes for the id of a track, which has to be below 2^28.
_WIDE = 4  # The bytes of a length that is reserved before it is known.


@jit.inline
def _put_varint(out: Bytes, at: int, value: int) -> int:
    while value & ~0x7F:
        store_word(out, at, value | 0x80)
        value = (value >> 7) & (2**57 - 1)
        at += 1
    store_word(out, at, value)
    return at + 1


@jit.inline
def _patch_length(out: Bytes, at: int, width: int, end: int) -> None:
    """Fill `width` reserved bytes with the length up to `end`. Protobuf allows the padding."""
    length = end - at - width
    for byte in range(width - 1):
        out[unsigned(at + byte)] = length & 0x7F | 0x80
        length >>= 7
    out[unsigned(at + width - 1)] = length


@jit.inline
def _put_fields(
    out: Bytes, at: int, fields: jit.Structs, key: Ints, value: Ints, entry: int, stop: int
) -> int:
    while entry < stop:
        field, start = fields[unsigned(key[unsigned(entry)])], at
        store_word(out, at, field.head)
        at += field.head_size
        if field.fixed:
            seldom()
            store_word(out, at, value[unsigned(entry)])
            at += 8
        else:
            at = _put_varint(out, at, value[unsigned(entry)] + field.bias)
        if field.nested:
            out[unsigned(start + 1)] = at - start - 2
        entry += 1
    return at


@jit.inline
def _track_field(track: int) -> int:
    """The bytes of an event's type, still empty, and of its track, with their count on top."""
    word, size = _TYPE_THEN_TRACK, 3
    while track > 0x7F:
        word |= (track & 0x7F | 0x80) << 8 * size
        track, size = track >> 7, size + 1
    return word | track << 8 * size | (size + 1) << _SIZE_SHIFT


@jit.inline
def _open_short(out: Bytes, at: int, kind: int, track: int) -> int:
    """Start a packet whose time and lengths take one byte each. `track` is a `_track_field`."""
    store_word(out, at + _SHORT_HEAD_BYTES, track | kind << 8)
    return at + _SHORT_HEAD_BYTES + (track >> _SIZE_SHIFT)


@jit.inline
def _close_short(out: Bytes, at: int, time: int, end: int) -> int:
    head = _PACKET | (end - at - 2) << 8 | _TIMESTAMP << 16 | time << 24
    store_word(out, at, head | _SEQUENCE_THEN_EVENT << 32 | (end - at - _SHORT_HEAD_BYTES) << 56)
    return end


@jit.inline
def _open_event(
    out: Bytes, at: int, width: int, time: int, kind: int, track: int
) -> tuple[int, int]:
    """Start a packet. Return where the event's length goes, and the end so far."""
    store_word(out, at, _PACKET | _TIMESTAMP << 8 * (1 + width))
    at = _put_varint(out, at + 2 + width, time)
    store_word(out, at, _SEQUENCE_THEN_EVENT)
    store_word(out, at + 3 + width, track | kind << 8)
    return at + 3, at + 3 + width + (track >> _SIZE_SHIFT)


@jit.inline
def _close_event(out: Bytes, at: int, width: int, length_at: int, end: int) -> int:
    _patch_length(out, length_at, width, end)
    _patch_length(out, at + 1, width, end)
    return end


@jit.inline
def _small_field(field: jit.Struct) -> int:
    """The head of a nested field whose value takes one byte."""
    return int(field.head | (field.head_size - 1) << 8)


@jit.inline
def _put_leaves(
    out: Bytes,
    at: int,
    leaves: jit.Structs,
    track: int,
    fields: jit.Structs,
    label_offsets: Ints,
    label_bytes: Bytes,
) -> int:
    """Write two short packets for each leaf. That takes labels of at most 90 bytes."""
    first, second = _small_field(fields[0]), _small_field(fields[1])
    first_size, second_size = fields[0].head_size, fields[1].head_size
    for row in range(len(leaves)):
        leaf = leaves[row]
        source = label_offsets[unsigned(leaf.label)]
        stop = _open_short(out, at, BEGIN, track)
        copy_block(label_bytes, source, out, stop)
        size = label_offsets[unsigned(leaf.label) + 1] - source
        if size > BLOCK_BYTES:
            seldom()
            copy_block(label_bytes, source + BLOCK_BYTES, out, stop + BLOCK_BYTES)
        stop += size
        if leaf.first | leaf.second:
            store_word(out, stop, first)
            store_word(out, stop + first_size, leaf.first)
            stop += first_size + 1 if leaf.first else 0
            store_word(out, stop, second)
            store_word(out, stop + second_size, leaf.second)
            stop += second_size + 1 if leaf.second else 0
        # With the JIT off, a shift of a byte would stay a byte.
        at = _close_short(out, at, int(leaf.gap), stop)
        at = _close_short(out, at, int(leaf.length), _open_short(out, at, _END, track))
    return at


@jit.kernel
def next_packet(packets: Bytes, past: int) -> int:
    """The start of the packet that holds byte `past`. If that is the first packet, its end."""
    start = at = 0
    while at <= past or not start:
        start, length, shift = at, 0, 0
        if at == len(packets):
            break
        while shift == 0 or packets[at] & 0x80:
            at += 1
            length, shift = length | (int(packets[at]) & 0x7F) << shift, shift + 7
        at += 1 + length
    return start


@jit.kernel
def encode_strings(
    head: int, head_size: int, first_iid: int, offsets: Ints, data: Bytes, out: Bytes
) -> int:
    """Write entries of an InternedData message. Return their size."""
    at = 0
    for row in range(len(offsets) - 1):
        store_word(out, at, head)
        length_at = at + head_size
        out[length_at + _WIDE] = _IID
        at = _put_varint(out, length_at + _WIDE + 1, first_iid + row)
        out[at] = _STR
        at = _put_varint(out, at + 1, offsets[row + 1] - offsets[row])
        for byte in range(offsets[row], offsets[row + 1]):
            out[at] = data[byte]
            at += 1
        _patch_length(out, length_at, _WIDE, at)
    return at


@jit.kernel
def encode_fields(
    fields: Annotated[jit.Structs, FIELD],
    first: Ints,
    key: Ints,
    value: Ints,
    ends: Ints,
    out: Bytes,
) -> None:
    """Write each row's fields, and where they end to `ends`."""
    at = 0
    for row in range(len(ends)):
        at = ends[row] = _put_fields(out, at, fields, key, value, first[row], first[row + 1])


@jit.kernel
def encode_events(
    cursors: Annotated[jit.Structs, CURSOR],
    open_ends: Ints,
    track: Ints,
    start: Ints,
    end: Ints,
    depth: Ints,
    label: Ints,
    first: Ints,
    key: Ints,
    value: Ints,
    leaves: Annotated[jit.Structs, LEAF],
    fields: Annotated[jit.Structs, FIELD],
    label_offsets: Ints,
    label_bytes: Bytes,
    out: Bytes,
) -> int:
    """Write the events of as many rows as fit, and return their size.

    Perfetto breaks ties by file order and draws overlapping slices wrong without a word, so the
    events of a track are written in time order, and any that is not counts as `disordered`.
    """
    cursor = cursors[0]
    row, level, on, time, clock = cursor.row, cursor.depth, cursor.track, cursor.time, cursor.clock
    rows, relative, on_field = len(track), -cursor.relative, _track_field(on)
    room, at = len(out) - SLACK - _EVENT_BYTES * (MAX_DEPTH + 1), 0
    while True:
        row = unsigned(row)
        kept = depth[row] if row < rows and track[row] == on else 0
        while level > kept:
            level -= 1
            closing = open_ends[unsigned(level)]
            if closing > INSTANT:
                if closing < time:
                    cursor.disordered = True
                if (closing - clock) & ~0x7F == 0:
                    at = _close_short(
                        out, at, closing - clock, _open_short(out, at, _END, on_field)
                    )
                else:
                    length_at, stop = _open_event(out, at, 1, closing - clock, _END, on_field)
                    at = _close_event(out, at, 1, length_at, stop)
                time, clock = closing, closing & relative
        if row == rows:  # All that was open has ended too.
            row += 1
            break

        if label[row] + 1 >= len(label_offsets) or (label[row] < 0 and not relative):
            cursor.disordered, row = True, rows
            continue
        source = label_offsets[max(label[row], 0)]
        size = label_offsets[max(label[row], 0) + 1] - source
        entry, last_entry = first[row], first[unsigned(row + 1)]
        most = size + FIELD_BYTES * (last_entry - entry) + max(-label[row], 0) * _LEAF_BYTES
        if at + most > room:
            break
        if track[row] != on:
            on, time, on_field = track[row], 0, _track_field(track[row])
        if label[row] < 0:
            run = leaves[cursor.leaf : cursor.leaf - label[row]]
            cursor.disordered |= start[row] != clock or depth[row] != level
            at = _put_leaves(out, at, run, on_field, fields, label_offsets, label_bytes)
            time, clock, row = end[row], end[row], row + 1
            cursor.leaf += len(run)
            continue
        if start[row] != OPEN:
            if start[row] < time or depth[row] != level:
                cursor.disordered = True
            time, kind = start[row], _INSTANT if end[row] == INSTANT else cursor.opening
            is_short = ((time - clock) | (most + _EVENT_BYTES)) & ~0x7F == 0
            width = 1 if most + _EVENT_BYTES < 0x80 else _WIDE
            length_at, stop = 0, _open_short(out, at, kind, on_field)
            if not is_short:
                length_at, stop = _open_event(out, at, width, time - clock, kind, on_field)
            for byte in range(0, size, BLOCK_BYTES):
                copy_block(label_bytes, source + byte, out, stop + byte)
            stop = _put_fields(out, stop + size, fields, key, value, entry, last_entry)
            if is_short:
                _close_short(out, at, time - clock, stop)
            else:
                _close_event(out, at, width, length_at, stop)
            at, clock = stop, time & relative
        if level == MAX_DEPTH:
            cursor.disordered = True
        else:
            open_ends[unsigned(level)] = end[row]
            level += 1
        row += 1

    cursor.row, cursor.depth, cursor.track, cursor.time, cursor.clock = row, level, on, time, clock
    return at
