"""The files of one folder that all its shader engines share."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from wavelane.codeobj.gpu import generation_of
from wavelane.diagnostics import Diagnostics, FormatError, Problem, WavelaneError
from wavelane.model import Ints
from wavelane.readers.att.documents import Natural, beside, read_json
from wavelane.readers.att.listing import FolderListing
from wavelane.readers.att.ui_output.folders import OCCUPANCY_FILE
from wavelane.readers.att.ui_output.index import FolderIndex
from wavelane.readers.att.ui_output.matrix import read_matrix
from wavelane.readers.att.ui_output.occupancy import Occupancy
from wavelane.readers.sources import File
from wavelane.sqtt.layouts import GFX12, MI400

UNREADABLE_DECODED = Problem(
    "unreadable_decoded_file",
    "Files of this folder are missing or damaged, and what they hold is left out. "
    "Copy the whole folder again, or give the .att files.",
)
_REALTIME_FILE = "realtime.json"


class Realtime(NamedTuple):
    hz: int | None
    pairs: dict[str, Ints]
    """Rows of shader clock and realtime clock, by `SE<n>`."""


class _RealtimeMetadata(msgspec.Struct, frozen=True):
    frequency: Natural = 0


class _RealtimeFile(msgspec.Struct):
    metadata: _RealtimeMetadata = _RealtimeMetadata()


class DecodedFolder:
    """A `ui_output_*` folder, whose `filenames.json` is `index_file`."""

    def __init__(
        self, index_file: File, listing: FolderListing, target: str | None, diagnostics: Diagnostics
    ) -> None:
        self._file, self.listing, self.diagnostics = index_file, listing, diagnostics
        self.name = Path(index_file.name).parent.as_posix()
        try:
            self.index = read_json(index_file.path, FolderIndex)
        except FormatError as error:
            raise WavelaneError(
                f"{index_file.name} is not the index of a decoded thread trace: {error}.\n"
                "Copy the folder again, or give the .att files."
            ) from error
        generation = generation_of(target or "")
        is_mi400 = self.index.layout is GFX12 and generation == MI400.name
        self.layout = MI400 if is_mi400 else self.index.layout
        self.target = target if generation == self.layout.name else None

    def has(self, name: str) -> bool:
        return beside(self._file.path, name) is not None

    def path(self, name: str) -> Path:
        if path := beside(self._file.path, name):
            return path
        raise FormatError("it is missing")

    def size_bytes(self, name: str) -> int:
        path = beside(self._file.path, name)
        return path.stat().st_size if path else 0

    @contextlib.contextmanager
    def reading(self, name: str, diagnostics: Diagnostics | None = None) -> Iterator[None]:
        """Count a file as unreadable, and leave the block, if that raises `FormatError`."""
        try:
            yield
        except FormatError as error:
            found = self.diagnostics if diagnostics is None else diagnostics
            found.add(UNREADABLE_DECODED, self.name, detail=f"{name}: {error}")

    @functools.cached_property
    def occupancy(self) -> Occupancy:
        with self.reading(OCCUPANCY_FILE):
            return Occupancy(self.path(OCCUPANCY_FILE), self.listing.functions)
        return Occupancy(None, ())

    @functools.cached_property
    def realtime(self) -> Realtime:
        if self.has(_REALTIME_FILE):
            with self.reading(_REALTIME_FILE):
                return _read_realtime(self.path(_REALTIME_FILE))
        return Realtime(None, {})


def _read_realtime(path: Path) -> Realtime:
    keys = read_json(path, dict[str, msgspec.Raw])
    pairs = {key: read_matrix(rows, 2) for key, rows in keys.items() if key.startswith("SE")}
    return Realtime(read_json(path, _RealtimeFile).metadata.frequency or None, pairs)
