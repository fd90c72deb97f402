"""Bytes that are put aside for later: in memory while they are few, then in a temporary file."""

import os
import tempfile
import threading
import weakref
from typing import Any, NamedTuple

from wavelane.output import OutputError

MEMORY_BYTES = 2**25


class Place(NamedTuple):
    offset: int
    size_bytes: int


class Scratch:
    """Any thread may use it. Without a `folder`, the file is in the system's temporary one."""

    def __init__(self, folder: str | None = None) -> None:
        self._file = tempfile.SpooledTemporaryFile(MEMORY_BYTES, dir=folder)  # noqa: SIM115
        self._folder, self._lock = folder, threading.Lock()
        self.close = weakref.finalize(self, self._file.close)

    def put(self, data: Any) -> Place:
        try:
            with self._lock:
                return Place(self._file.seek(0, os.SEEK_END), self._file.write(data))
        except OSError as error:
            if self._folder:  # Whoever chose it can say more.
                raise
            raise OutputError(
                f"cannot write to {tempfile.gettempdir()}: {error.strerror}.\n"
                "Set TMPDIR to a folder with room for about the size of the inputs."
            ) from error

    def get(self, place: Place) -> bytes:
        with self._lock:
            self._file.seek(place.offset)
            return self._file.read(place.size_bytes)
