"""Decompression whose output is bounded."""

import io
import zlib
from typing import BinaryIO

from wavelane.diagnostics import FormatError

MAX_UNPACKED_BYTES = 2 << 30
"""The limit for one compressed block, and for all that is kept of one file."""
_PIECE_BYTES = 1 << 20


def unpack(data: bytes, size_bytes: int, *, is_zstd: bool) -> bytes:
    """Decompress `data`, which its container says to be zstd or zlib and to hold `size_bytes`."""
    import zstandard

    check_limit(size_bytes)
    try:
        if is_zstd:
            unpacked = _read(zstandard.ZstdDecompressor().stream_reader(data), size_bytes)
        else:
            unpacked = zlib.decompressobj().decompress(data, size_bytes + 1)
    except (zlib.error, zstandard.ZstdError) as error:
        raise FormatError(f"its compressed data is damaged: {error}") from error
    except MemoryError as error:
        raise FormatError(f"its {size_bytes:,} bytes do not fit in memory") from error
    if len(unpacked) != size_bytes:
        raise FormatError("its compressed data does not have the stated size")
    return unpacked


def _read(frame: BinaryIO, size_bytes: int) -> bytes:
    """Read `size_bytes`, and one byte more if there is one.

    A read takes all the memory that it asks for, so this reads in pieces. The last piece asks for
    that byte, since a further read would trip over padding.
    """
    kept = io.BytesIO()
    while (left := size_bytes - kept.tell()) > 0:
        if not kept.write(frame.read(left + 1 if left <= _PIECE_BYTES else _PIECE_BYTES)):
            break
    return kept.getvalue()


def check_limit(size_bytes: int) -> None:
    if size_bytes > MAX_UNPACKED_BYTES:
        raise FormatError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB, which is the limit")
