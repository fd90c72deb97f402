"""Compress runs of packets on other threads, and write them in order."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import BinaryIO

import numpy as np
from isal import isal_zlib

from wavelane.model import Bytes
from wavelane.pftrace.schema import packet_holding

CHUNK_BYTES = 480_000
"""Under the 512 KiB that Perfetto allows a compressed packet, even if nothing compresses."""
_QUEUED_CHUNKS = 24
_LEVEL = 1
_HEAD_BYTES = 8


class Deflater:
    """Turns chunks of framed packets into the `compressed_packets` of a file."""

    def __init__(self, file: BinaryIO, threads: int) -> None:
        self._file = file
        self._pool = ThreadPoolExecutor(threads) if threads else None
        self._queue: deque[tuple[Future[bytes], Bytes]] = deque()
        self._spare: list[Bytes] = []

    def buffer(self) -> Bytes:
        """Room for a chunk. Buffers are reused, since fresh memory costs a fault per page."""
        return self._spare.pop() if self._spare else np.empty(CHUNK_BYTES, np.uint8)

    def write(self, buffer: Bytes, size: int) -> None:
        """Take over `buffer`, whose first `size` bytes are whole packets."""
        if self._pool is None:
            self._finish(_compress(buffer[:size]), buffer)
            return
        self._queue.append((self._pool.submit(_compress, buffer[:size]), buffer))
        self._drain(keep=_QUEUED_CHUNKS)

    def flush(self) -> None:
        self._drain(keep=0)

    def stop(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def _drain(self, keep: int) -> None:
        while self._queue and (len(self._queue) > keep or self._queue[0][0].done()):
            packet, buffer = self._queue.popleft()
            self._finish(packet.result(), buffer)

    def _finish(self, packet: bytes, buffer: Bytes) -> None:
        self._file.write(packet)
        if len(buffer) == CHUNK_BYTES:
            self._spare.append(buffer)


def _compress(packets: Bytes) -> bytes:
    # ISA-L hashes the first bytes of a stream together with the address of its own state, so
    # the same input can give other bytes. A flush behind them keeps matches away from them.
    stream = isal_zlib.compressobj(_LEVEL)
    head = stream.compress(packets[:_HEAD_BYTES].data) + stream.flush(isal_zlib.Z_SYNC_FLUSH)
    rest = stream.compress(packets[_HEAD_BYTES:].data)
    return packet_holding("compressed_packets", b"".join((head, rest, stream.flush())))
