"""What an `.rgp` file holds, whichever its container."""

import struct
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple

from wavelane.diagnostics import FormatError

LOAD = 0
"""The type of a loader event that is no unload."""


class Trace(NamedTuple):
    """The buffer of a shader engine. If it is compressed, `unpacked_bytes` is its size."""

    gpu: int
    se: int
    version: int
    cu: int
    offset: int
    size_bytes: int
    unpacked_bytes: int | None = None


class StoredCode(NamedTuple):
    """A code object, with its hash if the container states one."""

    data: bytes
    hash: bytes | None = None


class LoaderEvent(NamedTuple):
    gpu: int
    type: int
    base: int
    hash: bytes
    time: int


@dataclass
class RgpContents:
    traces: list[Trace] = field(default_factory=list)
    images: list[StoredCode] = field(default_factory=list)
    events: list[LoaderEvent] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)
    """Why parts were left out."""


class RgpFile:
    """An open file, whose reads fail unless it holds them whole."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.size_bytes = stream, stream.seek(0, 2)

    def check(self, offset: int, size_bytes: int) -> None:
        if min(offset, size_bytes) < 0 or offset + size_bytes > self.size_bytes:
            raise FormatError(f"it ends at byte {self.size_bytes:,}, inside a chunk or its index")

    def read(self, offset: int, size_bytes: int) -> bytes:
        self.check(offset, size_bytes)
        self._stream.seek(offset)
        return self._stream.read(size_bytes)

    def fields(self, layout: struct.Struct, offset: int) -> tuple[Any, ...]:
        return layout.unpack(self.read(offset, layout.size))
