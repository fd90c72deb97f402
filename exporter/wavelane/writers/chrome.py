"""A sink that writes the Chrome trace event format, as JSON."""

import json
from typing import Any, BinaryIO, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.model import (
    INSTANT,
    OPEN,
    Annotations,
    Coded,
    Ints,
    Kind,
    Labels,
    Process,
    Regions,
    Samples,
    Texts,
    Thread,
    Track,
)

_TEXT = pa.large_string()
_MADE_UP_IDS = 2**30
"""The format has only processes and threads. Other tracks are those with ids from here up."""
_TEXT_AT_ONCE_BYTES = 2**24
_EVENT_BYTES = 2**9
"""About what an event takes apart from its name and its longest text."""
_PHASES = {Kind.FLOW_OUT: '"s"', Kind.FLOW_IN: '"f","bp":"e"'}


class ChromeWriter:
    """A `model.Sink`. Use it as a context manager.

    Times are microseconds with three exact decimals. Nested groups become one name with slashes.
    """

    def __init__(self, file: BinaryIO) -> None:
        self.slices = 0
        self._file = file
        self._tracks = [Track("")]
        self._places: dict[int, str] = {}
        self._roots: set[int] = set()
        self._heads, self._shared = [pa.array([], _TEXT)], [pa.array([], _TEXT)]
        file.write(b'{"displayTimeUnit":"ns","traceEvents":[\n')

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if error is None:  # The last event takes no comma.
            self._file.write(b'{"ph":"M","name":"end_of_trace","pid":0,"tid":0,"args":{}}\n]}\n')

    def add_track(self, track: Track) -> int:
        self._tracks.append(track)
        return len(self._tracks) - 1

    def add_labels(self, labels: Labels) -> int:
        first = sum(map(len, self._heads))
        name, category = _quoted_rows(labels.name), _quoted_rows(labels.category)
        self._heads.append(_join('"name":', name, ',"cat":', category))
        shared = labels.annotations or Annotations.of(len(labels.name))
        self._shared.append(_members(shared, slice(0, len(name)), _quoted(shared.texts)))
        return first

    def add_regions(self, regions: Regions) -> None:
        self._heads, self._shared = ([pa.concat_arrays(it)] for it in (self._heads, self._shared))
        annotations = regions.annotations or Annotations.of(len(regions))
        texts = _quoted(annotations.texts)
        longest = (pc.max(pc.binary_length(it)).as_py() or 0 for it in (self._heads[0], texts))
        step = max(_TEXT_AT_ONCE_BYTES // sum(longest, _EVENT_BYTES), 1)
        for first in range(0, len(regions), step):
            rows = slice(first, min(first + step, len(regions)))
            start, end, label = regions.start[rows], regions.end[rows], regions.label[rows]
            place = self._places_of(regions.track[rows])
            is_whole = (start != OPEN) & (end > INSTANT)
            phase = pa.array(['"X"', '"E"', '"B"', '"i","s":"t"'], _TEXT).take(
                np.select([is_whole, start == OPEN, end == OPEN], [0, 1, 2], 3)
            )
            time = _microseconds(np.where(start == OPEN, np.maximum(end, 0), start))
            duration = _join(',"dur":', _microseconds(np.where(is_whole, end - start, 0)))
            members = _join(self._shared[0].take(label), _members(annotations, rows, texts))
            events = _join(
                *('{"ph":', phase, ",", self._heads[0].take(label), place, ',"ts":', time),
                pc.if_else(is_whole, duration, pa.scalar("", _TEXT)),
                *(',"args":{', pc.utf8_slice_codeunits(members, 1), "}},\n"),
            )
            self._write(events.filter((start != OPEN) | (end != OPEN)))
            self._add_arrows(annotations, rows, place, time)
        self.slices += int(np.count_nonzero(regions.start != OPEN))

    def add_samples(self, samples: Samples) -> None:
        order = np.lexsort((samples.time, samples.track))
        order = order[np.isfinite(samples.value[order])]  # JSON has no spelling for the others.
        tracks, codes = np.unique(samples.track[order], return_inverse=True)
        heads = [
            f'{{"ph":"C","name":{json.dumps(name)},"pid":{pid},"ts":'
            for pid, name in map(self._locate, tracks.tolist())
        ]
        time, value = _microseconds(samples.time[order]), pa.array(samples.value[order])
        self._write(
            _join(pa.array(heads, _TEXT).take(codes), time, ',"args":{"value":', value, "}},\n")
        )

    def _add_arrows(self, found: Annotations, rows: slice, place: pa.Array, time: pa.Array) -> None:
        first = found.first[rows.start : rows.stop + 1]
        key, value = found.key[first[0] : first[-1]], found.value[first[0] : first[-1]]
        row = np.repeat(np.arange(len(first) - 1), np.diff(first))
        for kind, phase in _PHASES.items():
            at = np.array([it.kind is kind for it in found.keys], np.bool_)[key]
            head = f'{{"ph":{phase},"name":"arrow","cat":"flow","id":"'
            ids = _hexadecimal(value[at])
            self._write(
                _join(head, ids, '"', place.take(row[at]), ',"ts":', time.take(row[at]), "},\n")
            )

    def _places_of(self, track: Ints) -> pa.Array:
        tracks, codes = np.unique(track, return_inverse=True)
        for number in tracks.tolist():
            if number not in self._places:
                (pid, name), role = self._locate(number), self._tracks[number].role
                tid = role.tid if isinstance(role, Thread) else _MADE_UP_IDS + number
                self._describe("thread_name", pid, tid, name)
                self._places[number] = f',"pid":{pid},"tid":{tid}'
        return pa.array([self._places[it] for it in tracks.tolist()], _TEXT).take(codes)

    def _locate(self, number: int) -> tuple[int, str]:
        """The process of a track, and its path from there."""
        names, track = [], self._tracks[number]
        while track.parent:
            role = track.role
            names.append(track.name or (f"Thread {role.tid}" if isinstance(role, Thread) else ""))
            number, track = track.parent, self._tracks[track.parent]
        pid = track.role.pid if isinstance(track.role, Process) else _MADE_UP_IDS + number
        if number not in self._roots:
            self._roots.add(number)
            self._describe("process_name", pid, 0, track.name)
        return pid, " / ".join(reversed(names)) or track.name

    def _describe(self, what: str, pid: int, tid: int, name: str) -> None:
        event = {"ph": "M", "name": what, "pid": pid, "tid": tid, "args": {"name": name}}
        self._file.write(json.dumps(event).encode() + b",\n")

    def _write(self, lines: pa.Array) -> None:
        if len(lines):
            _, offsets, data = lines.buffers()
            bounds = np.frombuffer(offsets, np.int64)[[lines.offset, lines.offset + len(lines)]]
            self._file.write(data[bounds[0] : bounds[1]])


def _join(*parts: Any) -> pa.Array:
    texts = [pa.scalar(it, _TEXT) if isinstance(it, str) else it.cast(_TEXT) for it in (*parts, "")]
    return pc.binary_join_element_wise(*texts)


def _microseconds(nanoseconds: Ints) -> pa.Array:
    whole, rest = np.divmod(nanoseconds, 1000)
    return _join(pa.array(whole), ".", pc.ascii_lpad(pa.array(rest).cast(_TEXT), 3, "0"))


def _hexadecimal(bits: Ints) -> pa.Array:
    digits = np.frombuffer(bits.astype(">i8").tobytes().hex().encode(), "S16")
    return _join("0x", pc.ascii_lpad(pc.ascii_ltrim(pa.array(digits).cast(_TEXT), "0"), 1, "0"))


def _quoted(texts: Texts) -> pa.Array:
    return pa.array(map(json.dumps, texts.tolist()), _TEXT)


def _quoted_rows(column: Coded) -> pa.Array:
    codes = pa.array(column.codes, mask=column.codes < 0)
    return _quoted(column.texts).take(codes).fill_null('""')


def _members(found: Annotations, rows: slice, texts: pa.Array) -> pa.Array:
    """The annotations of each row, each as `,"key":value`."""
    first = found.first[rows.start : rows.stop + 1]
    key, value = found.key[first[0] : first[-1]], found.value[first[0] : first[-1]]
    kind = np.array([it.kind for it in found.keys], np.int64)[key]
    names = pa.array([f",{json.dumps(it.name)}:" for it in found.keys], _TEXT)
    parts, place = [pa.array([""], _TEXT)], np.zeros(len(key), np.int64)
    for each in set(Kind) - set(_PHASES):
        at = np.flatnonzero(kind == each)
        place[at] = sum(map(len, parts)) + np.arange(len(at))
        parts.append(_join(names.take(key[at]), _printed(value[at], each, texts)))
    lists = pa.LargeListArray.from_arrays(first - first[0], pa.concat_arrays(parts).take(place))
    return pc.binary_join(lists, pa.scalar("", _TEXT))


def _printed(bits: Ints, kind: Kind, texts: pa.Array) -> pa.Array:
    match kind:
        case Kind.TEXT:
            return texts.take(bits)
        case Kind.POINTER:
            return _join('"', _hexadecimal(bits), '"')
        case Kind.FLOAT:
            numbers = pa.array(bits.view(np.float64))
            return pc.if_else(pc.is_finite(numbers), _join(numbers), _join('"', numbers, '"'))
        case Kind.BOOL:
            return pa.array(bits != 0)
    return pa.array(bits.view(np.uint64) if kind is Kind.UINT else bits)
