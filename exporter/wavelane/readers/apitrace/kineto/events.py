"""Cut a trace into batches of events, and pass over each event that is not valid JSON.

Kineto prints its JSON as text, so one odd name can upset every quote and bracket after it. The
file is therefore cut where an event seems to begin, and a cut is right if its piece parses.
"""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, BinaryIO

import msgspec

from wavelane.capture.apitrace import limits
from wavelane.capture.apitrace.domains import FRAME
from wavelane.readers.apitrace.files import READ_ERRORS

PIECE_BYTES = 2**20
_PIECES_PER_BATCH = 8

_LIST_START = re.compile(rb'\A\s*\[|"traceEvents"\s*:\s*\[')
_EVENT_START = re.compile(rb'[,\n]\s*(?=\{\s*"(?:ph|name|cat|args|pid|tid|ts|dur|id|bp|s)"\s*:)')
_LIST_END = re.compile(rb'\}[\s,]*(?=\]\s*(?:,\s*"|\}\s*\Z|\Z))')
_AFTER_EVENT = re.compile(rb'[\s,]*(\{|\Z|\]\s*(,\s*"|\}|,?\s*\Z))')
_SEPARATOR = re.compile(rb"[\s,]*")
_MISSING = msgspec.Raw(b"null")


class FrameEvent(msgspec.Struct, gc=False):
    """All that is read of a Python frame. Times stay text: a double cannot hold their digits."""

    cat: str = ""
    name: str = ""
    pid: int | float | str | None = None
    tid: int | float | str | None = None
    ts: msgspec.Raw = _MISSING
    dur: msgspec.Raw = _MISSING


class TraceEvent(FrameEvent, gc=False):
    ph: str = ""
    id: msgspec.Raw = _MISSING
    args: dict[str, msgspec.Raw] = {}


_decode_event = msgspec.json.Decoder(TraceEvent).decode
_decode_events = msgspec.json.Decoder(list[TraceEvent]).decode
_decode_frames = msgspec.json.Decoder(list[FrameEvent]).decode


class EventFile:
    """An open trace. Its attributes are complete once `batches` is exhausted."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.description = b""
        """The whole file, but with an empty list of events."""
        self.is_whole = False
        """Whether the list of events has its end."""
        self.failure = ""
        """Why reading stopped early, if it did."""
        self.spoiled = 0
        self.first_spoiled = ""

    def batches(self) -> Iterator[tuple[str, list[Any]]]:
        """Lists of one category: `TraceEvent`s, or for Python frames maybe `FrameEvent`s."""
        waiting = defaultdict[str, list[Any]](list)
        try:
            for number, piece in enumerate(self._pieces(), 1):
                for category, events in piece.items():
                    waiting[category] += events
                if number % _PIECES_PER_BATCH == 0:
                    yield from waiting.items()
                    waiting.clear()
        except (*READ_ERRORS, limits.LimitError) as error:
            self.failure = str(error).rstrip(".")
        yield from waiting.items()

    def _pieces(self) -> Iterator[dict[str, list[Any]]]:
        text, in_frames = self._read_to_list(), False
        while not self.is_whole and (block := self._file.read(PIECE_BYTES)):
            limits.RECORD_BYTES.check(len(text) - PIECE_BYTES)
            text += block
            if not (cut := _last_event_start(text)):
                continue
            try:
                listed = b"".join((b"[", memoryview(text)[: cut.start()], b"]"))
                piece, text = _decoded(listed, in_frames), text[cut.end() :]
            except (ValueError, RecursionError):
                events, text = self._one_by_one(text, is_last=False)
                piece = _by_category(events)
            # The frames of a merged file have their rank among their arguments.
            in_frames = list(piece) == [FRAME] and (in_frames or b'"pid_raw"' not in block)
            yield piece
        if not self.is_whole:
            events, text = self._one_by_one(text, is_last=True)
            yield _by_category(events)
        if self.is_whole:
            self.description += text
            while block := self._file.read(max(PIECE_BYTES, len(self.description))):
                self.description += block
                limits.DESCRIPTION_BYTES.check(len(self.description))

    def _read_to_list(self) -> bytes:
        """Read up to the list of events, and return what has been read of the list itself."""
        text = b""
        while not (found := _LIST_START.search(text)):
            if not (block := self._file.read(max(PIECE_BYTES // 16, len(text)))):
                self.description = text
                return b""
            text += block
            limits.DESCRIPTION_BYTES.check(len(text))
        self.description = text[: found.end()]
        return text[found.end() :]

    def _one_by_one(self, text: bytes, *, is_last: bool) -> tuple[list[TraceEvent], bytes]:
        """The events that are whole, and the text after them."""
        events, at = list[TraceEvent](), 0
        while True:
            separator = _SEPARATOR.match(text, at)
            at = separator.end() if separator else at
            self.is_whole = text.startswith(b"]", at)
            if self.is_whole or at == len(text):
                break
            if (end := _end_of_event(text, at, is_last)) is None:
                break
            try:
                events.append(_decode_event(text[at:end]))
            except (ValueError, RecursionError):
                self.spoiled += 1
                opening = " ".join(text[at : at + 120].decode(errors="replace").split())
                self.first_spoiled = self.first_spoiled or ascii(opening)[1:-1]
            at = end
        return events, text[at:]


def _decoded(listed: bytes, in_frames: bool) -> dict[str, list[Any]]:
    """Events by category. Frames are most of a file, so skipping their arguments pays."""
    if in_frames and list(found := _by_category(_decode_frames(listed))) == [FRAME]:
        return found
    return _by_category(_decode_events(listed))


def _by_category(events: list[Any]) -> dict[str, list[Any]]:
    categories = [event.cat for event in events]
    if events and categories.count(categories[0]) == len(events):
        return {categories[0]: events}
    known = dict.fromkeys(categories)
    limits.KINDS.check(len(known))
    return {it: list(itertools.compress(events, map(it.__eq__, categories))) for it in known}


def _last_event_start(text: bytes) -> re.Match[bytes] | None:
    for tail_bytes in (2**12, len(text)):
        if found := [*_EVENT_START.finditer(text, max(len(text) - tail_bytes, 0))]:
            return found[-1]
    return None


def _end_of_event(text: bytes, start: int, is_last: bool) -> int | None:
    """Where a valid event ends, or what follows a spoiled one begins. None if it is cut short."""
    stops = (found.start() for found in _EVENT_START.finditer(text, start))
    following = stop = next(stops, None)
    for tries in itertools.count():
        window = text[start:stop].decode("latin-1")
        try:
            end = start + json.JSONDecoder().raw_decode(window)[1]
            if _AFTER_EVENT.match(text, end):
                return end
            break
        except json.JSONDecodeError as error:
            if stop is None or error.pos < len(window):
                break
        except (ValueError, RecursionError):
            break
        # What seemed to be the next event may be an object among the arguments of this one.
        stop = next(itertools.islice(stops, 2**tries, None), None)
    if stop is None and not is_last:
        return None
    list_end = _LIST_END.search(text[start:following])
    return start + list_end.end() if list_end else following
