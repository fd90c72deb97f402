"""Kernels that write protobuf bytes: interned strings, labels and track events.

Each takes its output twice: as bytes, and as `jit.words_at_every_byte`. A word store may write
past the field at hand, so every buffer ends in `SLACK` spare bytes.
"""

from typing import Any

from numpy.typing import NDArray

from wavelane import jit
from wavelane.model import INSTANT, MAX_DEPTH, OPEN, Bytes, Ints
from wavelane.pftrace.schema import SEQUENCE, event_type, short_tag

SLACK = 64
FIELD_BYTES = 18
"""The most that one field takes: a head of 8 bytes and a varint of 10."""
STRING_BYTES = 32
"""The most that an interned string takes besides its text."""
_EVENT_BYTES = 40  # The most that a packet takes besides its label and fields.

FIELD = jit.struct("head head_size fixed nested bias")
"""How one key's values are written: the bytes of `head`, then `value + bias` as a varint or, if
`fixed`, as 8 bytes. The second byte of a `nested` head is the length of all that follows it."""

CURSOR = jit.struct("row depth track time clock relative opening disordered")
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


@jit.inline
def _put_varint(out: Bytes, at: int, value: int) -> int:
    while value & ~0x7F:
        out[at] = value & 0x7F | 0x80
        value = (value >> 7) & (2**57 - 1)
        at += 1
    out[at] = value
    return at + 1


@jit.inline
def _patch_length(out: Bytes, at: int, width: int, end: int) -> None:
    """Fill `width` reserved bytes with the length up to `end`. Protobuf allows the padding."""
    length = end - at - width
    for byte in range(width - 1):
        out[at + byte] = length & 0x7F | 0x80
        length >>= 7
    out[at + width - 1] = length


@jit.inline
def _put_field(out: Bytes, words: Ints, at: int, field: jit.Struct, value: int) -> int:
    words[at] = field.head
    end: int = at + field.head_size
    if field.fixed:
        words[end] = value
        end += 8
    else:
        end = _put_varint(out, end, value + field.bias)
    if field.nested:
        out[at + 1] = end - at - 2
    return end


@jit.inline
def _open_event(
    out: Bytes, words: Ints, at: int, width: int, time: int, kind: int, track: int
) -> tuple[int, int]:
    """Start a packet. Return where the event's length goes, and the end so far."""
    out[at] = _PACKET
    out[at + 1 + width] = _TIMESTAMP
    at = _put_varint(out, at + 2 + width, time)
    words[at] = _SEQUENCE_THEN_EVENT
    words[at + 3 + width] = _TYPE_THEN_TRACK | kind << 8
    return at + 3, _put_varint(out, at + 6 + width, track)


@jit.kernel
def encode_strings(
    head: int, head_size: int, first_iid: int, offsets: Ints, data: Bytes, out: Bytes, words: Ints
) -> int:
    """Write entries of an InternedData message. Return their size."""
    at = 0
    for row in range(len(offsets) - 1):
        words[at] = head
        length_at = at + head_size
        out[length_at + 4] = _IID
        at = _put_varint(out, length_at + 5, first_iid + row)
        out[at] = _STR
        at = _put_varint(out, at + 1, offsets[row + 1] - offsets[row])
        for byte in range(offsets[row], offsets[row + 1]):
            out[at] = data[byte]
            at += 1
        _patch_length(out, length_at, 4, at)
    return at


@jit.kernel
def encode_fields(
    fields: NDArray[Any], first: Ints, key: Ints, value: Ints, ends: Ints, out: Bytes, words: Ints
) -> None:
    """Write each row's fields, and where they end to `ends`."""
    at = 0
    for row in range(len(ends)):
        for entry in range(first[row], first[row + 1]):
            at = _put_field(out, words, at, fields[key[entry]], value[entry])
        ends[row] = at


@jit.kernel
def encode_events(
    cursors: NDArray[Any],
    open_ends: Ints,
    track: Ints,
    start: Ints,
    end: Ints,
    depth: Ints,
    label: Ints,
    first: Ints,
    key: Ints,
    value: Ints,
    fields: NDArray[Any],
    label_offsets: Ints,
    label_words: Ints,
    out: Bytes,
    words: Ints,
) -> int:
    """Write the events of as many rows as fit, and return their size.

    Perfetto breaks ties by file order and draws overlapping slices wrong without a word, so the
    events of a track are written in time order, and any that is not counts as `disordered`.
    """
    cursor = cursors[0]
    row, level, on, time, clock = cursor.row, cursor.depth, cursor.track, cursor.time, cursor.clock
    rows, relative, disordered, at = len(track), cursor.relative, 0, 0
    while row <= rows:  # One more turn than rows, to end what is still open.
        body = 0
        if row < rows:
            body = label_offsets[label[row] + 1] - label_offsets[label[row]]
            body += FIELD_BYTES * (first[row + 1] - first[row])
        if at + body + _EVENT_BYTES * (level + 1) + SLACK > len(out):
            break

        same_track = row < rows and track[row] == on
        while level > (depth[row] if same_track else 0):
            level -= 1
            closing = open_ends[level]
            if closing > INSTANT:
                disordered += closing < time
                length_at, stop = _open_event(out, words, at, 1, closing - clock, _END, on)
                out[length_at] = stop - length_at - 1
                out[at + 1] = stop - at - 2
                at, time, clock = stop, closing, closing * relative

        if row < rows:
            if not same_track:
                on, time = track[row], 0
            if start[row] != OPEN:
                disordered += start[row] < time or depth[row] != level or level >= MAX_DEPTH
                kind = _INSTANT if end[row] == INSTANT else cursor.opening
                width = 1 if body + _EVENT_BYTES < 0x80 else 4
                time = start[row]
                length_at, stop = _open_event(out, words, at, width, time - clock, kind, on)
                source, size = label_offsets[label[row]], label_offsets[label[row] + 1]
                size -= source
                copied = 0
                while copied < size:
                    words[stop + copied] = label_words[source + copied]
                    copied += 8
                stop += size
                for entry in range(first[row], first[row + 1]):
                    stop = _put_field(out, words, stop, fields[key[entry]], value[entry])
                _patch_length(out, length_at, width, stop)
                _patch_length(out, at + 1, width, stop)
                at, clock = stop, time * relative
            if level < MAX_DEPTH:
                open_ends[level] = end[row]
                level += 1
        row += 1

    cursor.row, cursor.depth, cursor.track, cursor.time, cursor.clock = row, level, on, time, clock
    cursor.disordered += disordered
    return at
