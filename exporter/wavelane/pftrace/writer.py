"""Stream tracks, regions and counter samples into one Perfetto trace."""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Mapping
from types import TracebackType
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.model import (
    MAX_DEPTH,
    OPEN,
    Annotations,
    Bytes,
    Column,
    Key,
    Kind,
    Labels,
    Regions,
    Samples,
    Texts,
    Track,
    ints,
)
from wavelane.parallel import Behind
from wavelane.pftrace import encode, schema
from wavelane.pftrace.deflate import CHUNK_BYTES, Deflater
from wavelane.pftrace.fragments import Fragment

_VALUE_FIELDS = {
    Kind.INT: "int_value",
    Kind.UINT: "uint_value",
    Kind.POINTER: "pointer_value",
    Kind.FLOAT: "double_value",
    Kind.BOOL: "bool_value",
    Kind.TEXT: "string_value_iid",
}
_FLOW_FIELDS = {Kind.FLOW_OUT: "flow_ids", Kind.FLOW_IN: "terminating_flow_ids"}
_NO_LABEL = 0
_INTERNED_PACKET_BYTES = 240_000
_QUEUED_REGION_BYTES, _QUEUED_PACKET_BYTES = 48 << 20, 12 << 20
_LEAST_QUEUED_BYTES = 1 << 19


class TooManySlicesError(Exception):
    """The trace would have more than `max_slices`."""


class TraceWriter:
    """A `model.Sink` that writes a `.pftrace`. Use it as a context manager.

    `relative_times` about halves the file, but needs a clock snapshot. The UI shows that as a
    second root, and it expands a root by itself only if there is no other.
    The first of `threads` encodes and compresses beside the caller, and a second takes over the
    compression. The bytes do not depend on their number.
    """

    def __init__(
        self,
        file: BinaryIO | Fragment,
        *,
        relative_times: bool = False,
        threads: int = 0,
        max_slices: int = 0,
        first_track: int = 1,
    ) -> None:
        self.slices, self._max_slices, self._file = 0, max_slices, file
        self._encoding = Behind(threads >= 1, _QUEUED_REGION_BYTES, _LEAST_QUEUED_BYTES)
        self._compressing = Behind(threads >= 2, _QUEUED_PACKET_BYTES)
        self._deflater = Deflater(file.write, self._compressing)
        self._pending = bytearray(schema.opening_packets(relative_times))
        self._track_ids = itertools.count(first_track)
        self._fragments: list[Fragment] = []
        self._interned: Counter[str] = Counter()
        self._key_iids: dict[str, int] = {}
        self._label_offsets = ints([0, 0])
        self._label_bytes = np.zeros(encode.SLACK, np.uint8)
        self._cursors = jit.structs(1, encode.CURSOR)
        self._cursors["relative"] = relative_times

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: TracebackType | None) -> None:
        try:
            if error is None:
                self._write_pending()
                self._encoding.wait()
                self._compressing.wait()
                for chunk in itertools.chain(*self._fragments):
                    self._file.write(chunk)
        finally:
            self._encoding.stop()
            self._compressing.stop()

    def add_track(self, track: Track) -> int:
        number = next(self._track_ids)
        self._add_packet(schema.track_packet(number, track))
        return number

    def append(self, fragment: Fragment, tracks: Mapping[int, Track]) -> None:
        """End the file with a fragment, whose track ids are all below `first_track`."""
        self._count(fragment.slices)
        self._fragments.append(fragment)
        for number, track in tracks.items():
            self._add_packet(schema.track_packet(number, track))

    def add_labels(self, labels: Labels) -> int:
        rows = len(labels.name)
        parts = [
            (labels.name, "name_iid", "event_names"),
            (labels.category, "category_iids", "event_categories"),
            (labels.colour, "correlation_id_str_iid", "correlation_id_str"),
        ]
        fields, columns = [], []
        for coded, name, table in parts:
            if coded is not None:
                first_iid = self._intern(table, coded.texts)
                fields.append(_field(schema.tag("TrackEvent", name), bias=first_iid))
                columns.append(Column(name, coded.codes, present=coded.codes >= 0))
        values = Annotations.of(rows, columns)
        if labels.annotations is not None:
            fields += self._fields(labels.annotations)
            values = values.beside(labels.annotations)

        ends = np.empty(rows, np.int64)
        out = _room(encode.FIELD_BYTES * len(values.key))
        encode.encode_fields(_array(fields), values.first, values.key, values.value, ends, out)
        first, used = len(self._label_offsets) - 1, self._label_offsets[-1]
        size = ends[-1] if rows else 0
        if used + size + encode.SLACK > len(self._label_bytes):
            self._label_bytes = np.resize(self._label_bytes, 2 * (used + size + encode.SLACK))
        self._label_bytes[used : used + size] = out[:size]
        self._label_offsets = np.concatenate((self._label_offsets, used + ends))
        return first

    def add_regions(self, regions: Regions) -> None:
        if not len(regions):
            return
        is_slice = (regions.start != OPEN) & (regions.label >= 0)
        self._count(int(np.count_nonzero(is_slice)) + len(regions.leaves))
        annotations = regions.annotations or Annotations.of(len(regions))
        self._write_events(encode.BEGIN, regions, annotations, self._fields(annotations))

    def add_samples(self, samples: Samples) -> None:
        order = np.lexsort((samples.time, samples.track))
        value, rows = samples.value[order], len(order)
        is_float = value.dtype.kind == "f"
        name = "double_counter_value" if is_float else "counter_value"
        events = Regions(
            track=samples.track[order],
            start=samples.time[order],
            end=np.full(rows, OPEN),
            depth=np.zeros(rows, np.int64),
            label=np.full(rows, _NO_LABEL),
        )
        fields = [_field(schema.tag("TrackEvent", name), fixed=is_float)]
        values = Annotations.of(rows, [Column(name, value)])
        self._write_events(encode.COUNTER, events, values, fields)

    def _count(self, slices: int) -> None:
        self.slices += slices
        if self.slices > self._max_slices > 0:
            raise TooManySlicesError

    def _write_events(
        self, opening: int, rows: Regions, values: Annotations, fields: list[tuple[int, ...]]
    ) -> None:
        self._write_pending()
        columns = (rows.track, rows.start, rows.end, rows.depth, rows.label)
        arrays = [*map(ints, (*columns, values.first, values.key, values.value)), rows.leaves]
        encode_into: Callable[..., int] = encode.encode_events
        encode_into = functools.partial(
            encode_into,
            self._cursors,
            np.empty(MAX_DEPTH, np.int64),
            *arrays,
            _array(fields),
            self._label_offsets,
            self._label_bytes,
        )
        held_bytes = sum(it.nbytes for it in (*arrays, self._label_offsets))
        self._encoding.call(lambda: self._encode(opening, len(rows), encode_into), held_bytes)

    def _encode(self, opening: int, rows: int, encode_into: Callable[..., int]) -> None:
        cursor, next_row = self._cursors[0], self._cursors["row"]
        cursor.row, cursor.leaf, cursor.track, cursor.opening = 0, 0, 0, opening
        while (row := next_row[0]) <= rows:
            size = encode_into(out := self._deflater.buffer())
            while next_row[0] == row and not size:  # This row alone is larger than a chunk.
                out = _room(2 * len(out))
                size = encode_into(out)
            if size:
                self._deflater.write(out, size)
        if cursor.disordered:
            raise ValueError("regions are out of order, do not nest, or have no label")

    def _fields(self, annotations: Annotations) -> list[tuple[int, ...]]:
        first_iid = self._intern("debug_annotation_string_values", annotations.texts)
        return [self._field_of(key, first_iid) for key in annotations.keys]

    def _field_of(self, key: Key, first_text_iid: int) -> tuple[int, ...]:
        if key.kind in _FLOW_FIELDS:
            return _field(schema.tag("TrackEvent", _FLOW_FIELDS[key.kind]), fixed=True)
        if key.name not in self._key_iids:
            self._key_iids[key.name] = self._intern("debug_annotation_names", Texts.of([key.name]))
        head = (
            schema.tag("TrackEvent", "debug_annotations")
            + bytes(1)
            + schema.tag("DebugAnnotation", "name_iid")
            + schema.varint(self._key_iids[key.name])
            + schema.tag("DebugAnnotation", _VALUE_FIELDS[key.kind])
        )
        bias = first_text_iid if key.kind is Kind.TEXT else 0
        return _field(head, fixed=key.kind is Kind.FLOAT, nested=True, bias=bias)

    def _intern(self, table: str, texts: Texts) -> int:
        """Give each text the next iid of its table, and return the first of them."""
        first_iid = self._interned[table] + 1
        self._interned[table] += len(texts)
        head, head_size, *_ = _field(schema.tag("InternedData", table))
        offsets, data = ints(texts.offsets), np.require(texts.data, requirements=["C", "W"])
        costs = offsets + encode.STRING_BYTES * np.arange(len(offsets))
        row = 0
        while row < len(texts):
            stop = max(row + 1, int(costs.searchsorted(costs[row] + _INTERNED_PACKET_BYTES)) - 1)
            out = _room(costs[stop] - costs[row])
            size = encode.encode_strings(
                head, head_size, first_iid + row, offsets[row : stop + 1], data, out
            )
            self._add_packet(schema.packet_holding("interned_data", out[:size].tobytes()))
            row = stop
        return first_iid

    def _add_packet(self, packet: bytes) -> None:
        if len(self._pending) + len(packet) > CHUNK_BYTES:
            self._write_pending()
        self._pending += packet

    def _write_pending(self) -> None:
        if self._pending:
            packets, self._pending = np.frombuffer(self._pending, np.uint8), bytearray()
            self._encoding.call(lambda: self._deflater.write(packets, len(packets)), len(packets))


class FragmentWriter(TraceWriter):
    """Fills a `Fragment`, which another writer can `append`."""

    def __init__(self, fragment: Fragment, *, relative_times: bool, threads: int) -> None:
        super().__init__(fragment, relative_times=relative_times, threads=threads)
        self._fragment = fragment

    def add_track(self, track: Track) -> int:
        number = next(self._fragment.track_ids)
        self._fragment.tracks[number] = track
        return number

    def _count(self, slices: int) -> None:
        self.slices = self._fragment.slices = self.slices + slices


def _field(
    head: bytes, *, fixed: bool = False, nested: bool = False, bias: int = 0
) -> tuple[int, ...]:
    return int.from_bytes(head, "little", signed=len(head) == 8), len(head), fixed, nested, bias


def _array(fields: list[tuple[int, ...]]) -> NDArray[Any]:
    return np.array(fields, encode.FIELD)


def _room(size: int) -> Bytes:
    return np.empty(size + encode.SLACK, np.uint8)
