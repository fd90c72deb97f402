"""Compress runs of packets, and write them in order."""

from collections.abc import Callable

import numpy as np
from isal import isal_zlib

from wavelane.model import Bytes
from wavelane.parallel import Behind
from wavelane.pftrace.encode import next_packet
from wavelane.pftrace.schema import packet_holding

CHUNK_BYTES = 2 << 20
_MOST_COMPRESSED_BYTES = 500_000
"""Under the 512 KiB that Perfetto allows a compressed packet. Chunks shrink about tenfold."""
_LEVEL = 1
_HEAD_BYTES = 8


class Deflater:
    """Turns chunks of framed packets into the `compressed_packets` of a file."""

    def __init__(self, write: Callable[[bytes], object], behind: Behind) -> None:
        self._write_out, self._behind = write, behind
        self._spare: list[Bytes] = []

    def buffer(self) -> Bytes:
        """Room for a chunk. Buffers are reused, since fresh memory costs a fault per page."""
        return self._spare.pop() if self._spare else np.empty(CHUNK_BYTES, np.uint8)

    def write(self, buffer: Bytes, size: int) -> None:
        """Take over `buffer`, whose first `size` bytes are whole packets."""
        self._behind.call(lambda: self._write(buffer, size), len(buffer))

    def _write(self, buffer: Bytes, size: int) -> None:
        self._write_out(_compress(buffer[:size]))
        if len(buffer) == CHUNK_BYTES:
            self._spare.append(buffer)


def _compress(packets: Bytes) -> bytes:
    # ISA-L hashes the first bytes of a stream together with the address of its own state, so
    # the same input can give other bytes. A flush behind them keeps matches away from them.
    stream = isal_zlib.compressobj(_LEVEL)
    head = stream.compress(packets[:_HEAD_BYTES].data) + stream.flush(isal_zlib.Z_SYNC_FLUSH)
    rest = stream.compress(packets[_HEAD_BYTES:].data)
    compressed = b"".join((head, rest, stream.flush()))
    if len(compressed) > _MOST_COMPRESSED_BYTES:
        middle = next_packet(packets, len(packets) // 2)
        if middle < len(packets):
            return _compress(packets[:middle]) + _compress(packets[middle:])
    return packet_holding("compressed_packets", compressed)
