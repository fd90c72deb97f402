"""Read a JSON file that is larger than memory, whose bulk is in lists at one level of nesting.

One pass cuts those lists into pieces of whole items, and puts them aside. What remains is small,
and has the numbers of its pieces in place of each list. It only counts brackets: msgspec parses.
"""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import msgspec
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from wavelane import jit
from wavelane.capture.apitrace import limits, problems
from wavelane.capture.apitrace.records import Damage
from wavelane.model import Bytes
from wavelane.readers.apitrace.files import is_cut, not_as_written, opened
from wavelane.scratch import Place, Scratch

PIECE_BYTES = 2**21
"""Parsed, a piece is a tree of Python objects of several times this size."""
Pieces: TypeAlias = list[int]
"""The type of a list at the level that is cut."""
Shape = TypeVar("Shape")

_CODEC = "lz4"
_CUT_SHORT = "it is cut short. Its whole records are kept"
_QUOTE, _BACKSLASH, _COMMA, _OPEN_LIST, _CLOSE_LIST, _OPEN_OBJECT, _CLOSE_OBJECT = b'"\\,[]{}'
_NOT_FINITE = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity')
"""rocprofv3 writes these for a derived counter that divides by zero, though JSON has neither."""
_PLACE = jit.struct("level deepest in_text escaped in_list")


@jit.kernel
def _next_cut(data: Bytes, first: int, full_at: int, level: int, places: NDArray[Any]) -> int:
    """Where a list at `level` opens or closes, or has a comma from `full_at` on; or the end."""
    place = places[0]
    for at in range(first, len(data)):
        byte = data[at]
        if place.in_text:
            place.in_text = place.escaped or byte != _QUOTE
            place.escaped = byte == _BACKSLASH and not place.escaped
        elif byte == _QUOTE:
            place.in_text = True
        elif byte == _OPEN_LIST or byte == _OPEN_OBJECT:
            place.level += 1
            place.deepest = max(place.deepest, place.level)
            if place.level == level and byte == _OPEN_LIST:
                place.in_list = True
                return at
        elif byte == _CLOSE_LIST or byte == _CLOSE_OBJECT:
            place.level -= 1
            if place.in_list and place.level < level:
                place.in_list = False
                return at
        elif byte == _COMMA and place.in_list and place.level == level and at >= full_at:
            return at
    return len(data)


@jit.kernel
def _last_whole(data: Bytes, level: int, closers: Bytes) -> tuple[int, int]:
    """Where the last value ends that lies no deeper than `level`, and how many brackets are open.

    `closers` gets the bracket that closes each of them, outermost first.
    """
    end, end_level, now, in_text, escaped = 0, 0, 0, False, False
    for at in range(len(data)):
        byte = data[at]
        if in_text:
            in_text = escaped or byte != _QUOTE
            escaped = byte == _BACKSLASH and not escaped
        elif byte == _QUOTE:
            in_text = True
        elif byte == _OPEN_LIST or byte == _OPEN_OBJECT:
            now += 1
            if 0 < now <= level:
                closers[now - 1] = _CLOSE_LIST if byte == _OPEN_LIST else _CLOSE_OBJECT
                end, end_level = at + 1, now
        elif byte == _CLOSE_LIST or byte == _CLOSE_OBJECT:
            now -= 1
            if 0 <= now <= level:
                end, end_level = at + 1, now
        elif byte == _COMMA and 0 < now <= level:
            end, end_level = at, now
    return end, end_level


def _closed(text: bytes | bytearray, level: int) -> bytearray:
    """JSON that was cut short, up to its last whole value at `level` or above."""
    closers = np.zeros(level, np.uint8)
    end, still_open = _last_whole(np.frombuffer(bytes(text), np.uint8), level, closers)
    return bytearray(text[:end] + closers[:still_open][::-1].tobytes())


class Document:
    def __init__(self, path: Path, level: int) -> None:
        """Read the file, and cut its lists at `level`. The outermost bracket opens level 1."""
        self._scratch, self._pieces = Scratch(), list[tuple[Place, int]]()
        self._rest, piece, lists = bytearray(), bytearray(), 0
        places = jit.structs(1, _PLACE)
        with opened(path) as file:
            while block := file.read(PIECE_BYTES):
                data, at = np.frombuffer(block, np.uint8), 0
                while at < len(block):
                    in_list = places[0].in_list
                    cut = _next_cut(data, at, at + PIECE_BYTES - len(piece), level, places)
                    (piece if in_list else self._rest).extend(block[at:cut])
                    mark, at = block[cut : cut + 1], cut + 1
                    if mark and piece:
                        self._rest += b"%d" % self._store(piece)
                        piece.clear()
                    self._rest += mark
                    if mark == b"[":
                        lists += 1
                        limits.LISTS.check(lists)
                limits.NESTING.check(places[0].deepest)
                limits.RECORD_BYTES.check(len(piece) - PIECE_BYTES)
                limits.DESCRIPTION_BYTES.check(len(self._rest))
            has_early_end = places[0].level > 0 or is_cut(file)
        self.damage = Damage(problems.UNREADABLE_FILE, path, int(has_early_end), _CUT_SHORT)
        """The damage of a file that is cut short. Its count is 0 if the file is whole."""
        if places[0].in_list:
            if whole := _closed(b"[" + piece, 1)[1:-1]:
                self._rest += b"%d" % self._store(whole)
            self._rest = self._rest.removesuffix(b",") + b"]"
        if places[0].level > 0:
            self._rest = _closed(self._rest, level)

    def _store(self, piece: bytearray) -> int:
        self._pieces.append((self._scratch.put(pa.compress(piece, _CODEC)), len(piece)))
        return len(self._pieces) - 1

    def outline(self, shape: type[Shape]) -> Shape:
        """Decode all of the file but the items of its lists. This works only once."""
        rest, self._rest = self._rest, bytearray()
        return _decoded(rest, shape)

    def batches(self, pieces: Pieces, item: Any) -> Iterator[list[Any]]:
        for number in pieces:
            place, size_bytes = self._pieces[number]
            text = pa.decompress(self._scratch.get(place), size_bytes, _CODEC)
            if items := _decoded(b"[%b]" % text, list[item]):
                yield items

    def whole(self, pieces: Pieces, item: type[Shape]) -> list[Shape]:
        """A list that describes the records, and does not grow with them."""
        limits.DESCRIPTION_BYTES.check((len(pieces) - 1) * PIECE_BYTES)
        return [it for batch in self.batches(pieces, item) for it in batch]


def _decoded(data: bytes | bytearray, shape: type[Shape]) -> Shape:
    text = data.decode(errors="replace")
    with contextlib.suppress(msgspec.DecodeError):
        return msgspec.json.decode(text, type=shape)
    try:
        return msgspec.json.decode(_NOT_FINITE.sub(lambda it: it[1] or "null", text), type=shape)
    except msgspec.DecodeError as error:
        cause = str(error).partition(" (byte")[0]  # That offset is not the file's.
        raise not_as_written(cause) from error
