"""Decompression whose output is bounded."""

import io
import zlib

MAX_UNPACKED_BYTES = 2 << 30
"""Of one compressed block, and of all that is kept of one file."""
_PIECE_BYTES = 1 << 20


class UnpackError(Exception):
    """The message says why, as a clause about the file."""


def unpack(data: bytes, size_bytes: int, *, is_zstd: bool) -> bytes:
    """`data`, which its container says to be zstd or zlib and to hold `size_bytes`."""
    import zstandard

    check_limit(size_bytes)
    try:
        if is_zstd:
            # One read would take all the stated memory, however little there is to unpack.
            reader, kept = zstandard.ZstdDecompressor().stream_reader(data), io.BytesIO()
            while piece := reader.read(min(_PIECE_BYTES, size_bytes + 1 - kept.tell())):
                kept.write(piece)
            unpacked = kept.getvalue()
        else:
            unpacked = zlib.decompressobj().decompress(data, size_bytes + 1)
    except (zlib.error, zstandard.ZstdError) as error:
        raise UnpackError(f"its compressed data is damaged: {error}") from error
    except MemoryError as error:
        raise UnpackError(f"its {size_bytes:,} bytes do not fit in memory") from error
    if len(unpacked) != size_bytes:
        raise UnpackError("its compressed data does not have the stated size")
    return unpacked


def check_limit(size_bytes: int) -> None:
    if size_bytes > MAX_UNPACKED_BYTES:
        raise UnpackError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB, which is the limit")
