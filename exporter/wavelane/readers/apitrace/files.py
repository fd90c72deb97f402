"""Open an input, as text that may be gzipped or as a database, without ever changing it."""

import contextlib
import gzip
import io
import os
import shutil
import sqlite3
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, cast
from urllib.parse import quote

from isal import igzip, isal_zlib

from wavelane.capture.apitrace import limits
from wavelane.capture.apitrace.stored.rocpd_schema import JOURNALS
from wavelane.diagnostics import WavelaneError
from wavelane.encoding import skip_byte_order_mark
from wavelane.output import NO_ROOM, OutputError

_INFLATE_ERROR = cast(type[Exception], isal_zlib.error)
READ_ERRORS = (OSError, EOFError, _INFLATE_ERROR, zlib.error, sqlite3.Error)


def not_as_written(cause: str) -> WavelaneError:
    """The error for content that no profiler writes."""
    return WavelaneError(f"{cause}. Give the file as the profiler wrote it.")


class _Inflated(io.RawIOBase):
    def __init__(self, packed: BinaryIO) -> None:
        self._packed, self._size_bytes = packed, 0
        self.is_cut = False
        self._text = igzip.open(packed)  # type: ignore[no-untyped-call]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._text.readinto1(buffer)
        except EOFError:  # Passing it on would drop all that the caller has read of its block.
            if self.is_cut:
                return 0
            self.is_cut = True  # ISA-L withholds its own last block. The slower gzip gives it.
            self._packed.seek(0)
            self._text = gzip.open(self._packed)  # noqa: SIM115
            self._text.seek(self._size_bytes)
            return self.readinto(buffer)
        self._size_bytes += count
        if self._size_bytes > limits.ANY_INFLATION_BYTES:
            limits.INFLATION.check(self._size_bytes / self._packed.tell())
        return count


@contextlib.contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """The bytes of a file, unpacked if it is gzipped, and less any byte-order mark."""
    with path.open("rb") as stored:
        is_gzipped = stored.peek(2).startswith(b"\x1f\x8b")
        file = io.BufferedReader(_Inflated(stored)) if is_gzipped else stored
        skip_byte_order_mark(file)
        yield file


def is_cut(file: BinaryIO) -> bool:
    """Whether an `opened` file, read to its end, was gzipped and ended too early."""
    raw = getattr(file, "raw", None)
    return isinstance(raw, _Inflated) and raw.is_cut


@contextlib.contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection to one file that holds all that was committed. The input never changes.

    SQLite has to write in order to recover what a killed writer left, so it does that in a copy.
    """
    path = path.resolve()
    with contextlib.ExitStack() as stack:
        beside = [path.with_name(path.name + suffix) for suffix in JOURNALS]
        if journals := [it for it in beside if it.is_file() and it.stat().st_size]:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wavelane-")))
            for file in (path, *journals):
                _copy(file, folder)
            path = folder / path.name
            with contextlib.closing(sqlite3.connect(path)) as recovering:
                recovering.execute("pragma synchronous = off")
                recovering.execute("pragma journal_mode = delete")
        name = quote(bytes(path), safe="")  # SQLite refuses the host in the URI of a UNC path.
        connection = sqlite3.connect(f"file:{name}?immutable=1", uri=True)
        connection.text_factory = lambda data: data.decode("utf-8", "replace")
        connection.set_authorizer(_no_views)
        yield stack.enter_context(contextlib.closing(connection))


def _copy(file: Path, folder: Path) -> None:
    try:
        shutil.copyfile(file, folder / file.name)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise OutputError(
            f"cannot copy {file} to recover it: {error.strerror}.\n"
            "Set TMPDIR to a folder with more room."
        ) from error


def _no_views(*request: object) -> int:
    """Deny views: one named like a table would run whatever query the file's author chose."""
    return sqlite3.SQLITE_OK if request[-1] is None else sqlite3.SQLITE_DENY


def file_of(connection: sqlite3.Connection) -> Path:
    """The file that `connect` opened, which may be a copy."""
    query = "select cast(file as blob) from pragma_database_list where name = 'main'"
    return Path(os.fsdecode(connection.execute(query).fetchone()[0]))


def table_names(connection: sqlite3.Connection) -> list[str]:
    query = "select name from sqlite_master where type = 'table'"
    return [name for (name,) in connection.execute(query)]
