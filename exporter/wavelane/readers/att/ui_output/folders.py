"""The folders of decoded files among the inputs, and which raw buffers each belongs to."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from wavelane.diagnostics import Diagnostics, FormatError
from wavelane.readers.att.documents import beside, read_json
from wavelane.readers.att.listing import LISTING_FILE, UNREADABLE_LISTING, FolderListing
from wavelane.readers.att.names import BufferName, parse_folder_name
from wavelane.readers.att.targets import stated_target
from wavelane.readers.att.ui_output.index import INDEX_FILE
from wavelane.readers.sources import File

OCCUPANCY_FILE = "occupancy.json"
_DECODED_FILE = re.compile(
    r"(filenames|occupancy|realtime|snapshots|wstates\d+|(other_simd_)?se\d+_\w+|shaderdata_\w+)"
    r"\.json|att_output\.csv|source_\d+_.+"
)


class _Counters(msgspec.Struct):
    counter_names: list[str] | None = None


class Folders:
    """The decoded folders, each known by its `filenames.json` or, for code alone, `code.json`."""

    def __init__(self, files: Sequence[File], diagnostics: Diagnostics) -> None:
        self._files, self._diagnostics = files, diagnostics
        self._indexes = [file for file in files if _is_index(file)]
        self._claimed: set[Path] = set()
        self._targets: dict[Path, str | None] = {}
        self._listings: dict[Path, FolderListing] = {}
        indexed = {file.path.parent for file in self._indexes}
        self._lone_listings = [
            file
            for file in files
            if file.path.name == LISTING_FILE and file.path.parent not in indexed
        ]

    def listing(self, file: File) -> FolderListing:
        listing = FolderListing(file, self._diagnostics)
        return self._listings.setdefault(file.path.parent.resolve(), listing)

    def listings_for(self, buffer: File, name: BufferName) -> list[FolderListing]:
        """The listing in the dispatch's folder, or else any lone `code.json`, near or named.

        A whole folder elsewhere has to show by its waves that it holds the same dispatch.
        """
        if own := _own(buffer, name):
            return [self.listing(own)]
        near = [place.resolve() for place in _places(buffer)]
        return [
            self.listing(file)
            for file in self._lone_listings
            if file.named
            or (
                file.path.resolve().parent.parent in near
                and not parse_folder_name(folder_name(file))
            )
        ]

    def claim(self, buffer: File, name: BufferName) -> list[str]:
        """Note that raw buffers stand for a folder. Return the counters that it names."""
        own = _own(buffer, name)
        index = beside(own.path, INDEX_FILE) if own else None
        if own is None or index is None:
            return []
        self._claimed.add(index.resolve())
        try:
            return read_json(index, _Counters).counter_names or []
        except FormatError as error:
            self._diagnostics.add(UNREADABLE_LISTING, own.sibling(index).name, detail=str(error))
            return []

    def unclaimed(self) -> list[File]:
        return [file for file in self._indexes if file.path.resolve() not in self._claimed]

    def target_for(self, index: File) -> str | None:
        """The GPU of a folder, as the other inputs of the same run name it."""
        run = index.path.absolute().parent.parent
        if run not in self._targets:
            paths = (file.path.absolute() for file in self._files)
            self._targets[run] = stated_target(path for path in paths if run in path.parents[:3])
        return self._targets[run]


def _places(buffer: File) -> tuple[Path, Path]:
    """Where rocprofv3 puts a dispatch's folder: beside the buffer, or by default one level up."""
    return buffer.path.parent, buffer.path.resolve().parent.parent


def _own(buffer: File, name: BufferName) -> File | None:
    for place in _places(buffer):
        for member in (INDEX_FILE, LISTING_FILE):
            if path := beside(place / buffer.path.name, f"{name.folder}/{member}"):
                return buffer.sibling(path)
    return None


def folder_name(file: File) -> str:
    return file.path.absolute().parent.name


def is_decoded_file(file: File) -> bool:
    if file.path.name == LISTING_FILE:
        return True
    index = _DECODED_FILE.fullmatch(file.path.name) and beside(file.path, INDEX_FILE)
    return bool(index and _is_index(file.sibling(index)))


def _is_index(file: File) -> bool:
    """Whether it is a folder's index. The name is common, so its neighbours must confirm it."""
    return file.path.name == INDEX_FILE and bool(
        parse_folder_name(folder_name(file))
        or beside(file.path, OCCUPANCY_FILE)
        or beside(file.path, LISTING_FILE)
    )
