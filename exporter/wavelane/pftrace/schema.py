"""Protobuf tags, taken from Perfetto's own descriptors, and the rare packets that it builds."""

import functools
from typing import Any

from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as protos

from wavelane.model import Counter, Process, Thread, Track

SEQUENCE = 1
_INCREMENTAL_CLOCK = 64  # The first clock id that is private to a sequence.
_FIXED64, _LENGTH_DELIMITED = 1, 2


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


@functools.cache
def tag(message: str, name: str) -> bytes:
    """The bytes that open a field."""
    field = getattr(protos, message).DESCRIPTOR.fields_by_name[name]
    wire_type = {
        field.TYPE_DOUBLE: _FIXED64,
        field.TYPE_FIXED64: _FIXED64,
        field.TYPE_BYTES: _LENGTH_DELIMITED,
        field.TYPE_MESSAGE: _LENGTH_DELIMITED,
        field.TYPE_STRING: _LENGTH_DELIMITED,
    }.get(field.type, 0)
    return varint(field.number << 3 | wire_type)


def short_tag(message: str, name: str) -> int:
    """A tag of one byte, as a constant for kernels."""
    (byte,) = tag(message, name)
    return byte


def event_type(name: str) -> int:
    return int(protos.TrackEvent.Type.Value(name))


def packet_holding(name: str, payload: bytes) -> bytes:
    """A framed packet whose field `name` is an already encoded payload."""
    body = tag("TracePacket", name) + varint(len(payload)) + payload
    if name != "compressed_packets":
        body += tag("TracePacket", "trusted_packet_sequence_id") + varint(SEQUENCE)
    return tag("Trace", "packet") + varint(len(body)) + body


def opening_packets(relative_times: bool) -> bytes:
    cleared = protos.TracePacket.SEQ_INCREMENTAL_STATE_CLEARED
    if not relative_times:
        return _packet(sequence_flags=cleared)
    clocks = [
        {"clock_id": protos.BUILTIN_CLOCK_BOOTTIME, "timestamp": 0},
        {"clock_id": _INCREMENTAL_CLOCK, "timestamp": 0, "is_incremental": True},
    ]
    return _packet(
        sequence_flags=cleared,
        trace_packet_defaults={"timestamp_clock_id": _INCREMENTAL_CLOCK},
        clock_snapshot={"clocks": clocks},
    )


def track_packet(uuid: int, track: Track) -> bytes:
    name = _valid(track.name)
    fields: dict[str, Any] = {"name": name, "child_ordering": "EXPLICIT"}
    match track.role:
        case Counter(unit, axis):
            fields["counter"] = {"unit_name": unit or None, "y_axis_share_key": axis or None}
        case Process(pid, command):
            cmdline = [_valid(word) for word in command]
            fields = {"process": {"pid": pid, "process_name": name, "cmdline": cmdline}}
        case Thread(pid, tid):
            fields = {"thread": {"pid": pid, "tid": tid, "thread_name": name or None}}
    common = {
        "uuid": uuid,
        "parent_uuid": track.parent or None,
        "sibling_order_rank": track.rank,
        "description": _valid(track.description) or None,
    }
    return _packet(track_descriptor=fields | common)


def _valid(text: str) -> str:
    """Protobuf refuses the lone surrogates that stand for bad bytes in a file name."""
    return text.encode("utf-8", "replace").decode()


def _packet(**fields: Any) -> bytes:
    packet = protos.TracePacket(trusted_packet_sequence_id=SEQUENCE, **fields)
    return bytes(protos.Trace(packet=[packet]).SerializeToString())
