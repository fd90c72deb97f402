"""Read a buffer a window at a time, and hand out its tokens in blocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import Self

import numpy as np

from wavelane import jit
from wavelane.model import Bytes
from wavelane.sqtt import scan
from wavelane.sqtt.header import HEADER_BYTES, Header, parse_header
from wavelane.sqtt.layouts import GFX9
from wavelane.sqtt.strides import strides_for
from wavelane.sqtt.tokens import TOKEN, Kind, Tokens, kind_mask

BLOCK_TOKENS = 1 << 15
WINDOW_BYTES = 1 << 20
_OVERLAP_BYTES = scan.RESET_REACH_BYTES + 16
_PADDING_BYTES = 16  # A token is read as whole words, which reach past its end.


@dataclass(frozen=True)
class Buffer:
    """The trace of one shader engine: a stretch of a file, or bytes in memory."""

    name: str
    source: Path | bytes
    offset: int
    size_bytes: int
    header: Header

    @classmethod
    def of(cls, name: str, source: Path | bytes) -> Self:
        with _open(source) as file:
            header = parse_header(file.read(HEADER_BYTES + 1), name)
            return cls(name, source, 0, file.seek(0, 2), header)

    def open(self) -> BufferedIOBase:
        return _open(self.source)


def _open(source: Path | bytes) -> BufferedIOBase:
    return BytesIO(source) if isinstance(source, bytes) else source.open("rb")


class TokenStream:
    """One pass over the tokens of some kinds. A block is valid until the next is asked for.

    They come in stream order or, if `in_effect_order`, with a late READY where it takes effect.
    """

    def __init__(self, buffer: Buffer, *kinds: Kind, in_effect_order: bool = False) -> None:
        self._buffer, self.block_tokens = buffer, BLOCK_TOKENS
        self._scanners = jit.structs(1, scan.SCANNER)
        self._scanner = self._scanners[0]
        self._scanner.position = 2 * HEADER_BYTES
        self._scanner.keep = kind_mask(*kinds)
        self._scanner.is_gfx9 = buffer.header.layout is GFX9
        self._scanner.ready_is_late = in_effect_order and buffer.header.layout.ready_is_late
        self._strides = strides_for(buffer.header.layout, kind_mask(*kinds))

    @property
    def clock(self) -> int:
        return int(self._scanner.clock)

    @property
    def bytes_read(self) -> int:
        return int(self._scanners["position"][0]) // 2

    def __iter__(self) -> Iterator[Tokens]:
        layout = self._buffer.header.layout
        block, count = np.empty(BLOCK_TOKENS, TOKEN), 0
        # A READY in the next block may belong before the last tokens of this one.
        held = scan.READY_REACH if self._scanner.ready_is_late else 0
        settled, rest = np.split(block, [BLOCK_TOKENS - held])
        front, rest = jit.as_bytes(block[:held]), jit.as_bytes(rest)
        for window in self._windows():
            arguments = (self._scanners, self._strides, layout.steps, layout.fields, window, block)
            while (count := scan.scan(*arguments, count)) == BLOCK_TOKENS:
                yield settled
                front[:], count = rest, len(rest)
        yield block[:count]

    def _windows(self) -> Iterator[Bytes]:
        buffer = self._buffer
        room = min(WINDOW_BYTES + _OVERLAP_BYTES, buffer.size_bytes)
        data = np.zeros(room + _PADDING_BYTES, np.uint8)
        starts, ends, stops = (self._scanners[it] for it in ("window_start", "window_end", "stop"))
        with buffer.open() as file:
            is_last = False
            while not is_last:
                start = self.bytes_read
                file.seek(buffer.offset + start)
                size = file.readinto(data[: max(min(room, buffer.size_bytes - start), 0)].data)
                is_last = size < WINDOW_BYTES + _OVERLAP_BYTES
                starts[0], ends[0] = 2 * start, 2 * (start + size)
                stops[0] = ends[0] if is_last else 2 * (start + WINDOW_BYTES)
                yield data

    def collect(self) -> Tokens:
        return jit.joined([jit.joined([block]) for block in self])
