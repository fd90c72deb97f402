"""The code that AMD's decoder leaves in a `ui_output_*` folder: `code.json` and source files."""

import functools
import posixpath
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from wavelane.codeobj.function import Frame, Function, Stack
from wavelane.codeobj.names import full_name, function_name
from wavelane.diagnostics import Diagnostics, FormatError, Problem
from wavelane.model import Ints, ints
from wavelane.readers.att.documents import Natural, beside, read_json
from wavelane.readers.sources import File

LISTING_FILE, SNAPSHOTS_FILE = "code.json", "snapshots.json"
UNREADABLE_LISTING = Problem(
    "unreadable_listing",
    "This file cannot be read, so text or source of instructions may be missing. Copy it again.",
    loses_data=False,
)
_MAX_INSTRUCTION_BYTES = 32
_PLACE = re.compile(r"(.+):([1-9][0-9]{0,8})")


class _Row(msgspec.Struct, array_like=True):
    text: str
    unused: int
    line: Natural | None
    source: str | None
    code_object_id: Natural
    address: Natural


class _ListingFile(msgspec.Struct):
    code: list[_Row] | None
    top_n: msgspec.Raw = msgspec.Raw()
    """Only rocprofv2 writes this."""


class Listed(NamedTuple):
    function: Function
    lines: Ints
    """The key by which wave files name each instruction."""


class FolderListing:
    """The listing of the folder that holds `file`. Nothing is read until it is asked for."""

    def __init__(self, file: File, diagnostics: Diagnostics) -> None:
        self._file, self._diagnostics = file, diagnostics

    @functools.cached_property
    def _code(self) -> _ListingFile:
        return self._read(LISTING_FILE, _ListingFile) or _ListingFile(None)

    @functools.cached_property
    def is_numbered(self) -> bool:
        """Whether running numbers stand for both code object and address, as with rocprofv2."""
        rows = self._code.code or []
        return bool(rows) and (
            bool(self._code.top_n) or all(it.code_object_id == it.address for it in rows)
        )

    @functools.cached_property
    def entries(self) -> list[Listed]:
        rows = self._code.code or []
        return list(_split(_of_rocprofv2(rows) if self.is_numbered else rows, self.is_numbered))

    @functools.cached_property
    def functions(self) -> list[Function]:
        return [entry.function for entry in self.entries]

    def source_snapshots(self) -> dict[str, Path]:
        """The copies of source files. Reports quote them, so no link may lead out of the folder."""
        tree = self._read(SNAPSHOTS_FILE, dict[str, Any] | None)
        folder, copies = self._file.path.parent.resolve(), {}
        pending: list[tuple[str, object]] = [("", tree)]
        while pending:
            path, node = pending.pop()
            if isinstance(node, dict):
                pending += [(posixpath.join(path, name), child) for name, child in node.items()]
            elif isinstance(node, str):
                copy = beside(self._file.path, node)
                if copy and copy.resolve().is_relative_to(folder):
                    copies[posixpath.normpath(path)] = copy
        return copies

    def files(self) -> dict[str, Path]:
        """All that the listing is read from, by path within its folder."""
        documents = (beside(self._file.path, name) for name in (LISTING_FILE, SNAPSHOTS_FILE))
        paths = [*filter(None, documents), *self.source_snapshots().values()]
        return {path.relative_to(self._file.path.parent).as_posix(): path for path in paths}

    def _read(self, name: str, shape: Any) -> Any:
        path = beside(self._file.path, name)
        try:
            return path and read_json(path, shape)
        except FormatError as error:
            file = self._file.sibling(self._file.path.with_name(name))
            self._diagnostics.add(UNREADABLE_LISTING, file.name, detail=str(error))
            return None


def _of_rocprofv2(rows: list[_Row]) -> list[_Row]:
    """Key rocprofv2's rows by position, as its waves do. Field 3 may be a branch's target."""
    listed = []
    for position, row in enumerate(rows):
        row = msgspec.structs.replace(row, line=position, code_object_id=0)
        if not row.text.rstrip().endswith(":"):
            listed.append(row)
        elif not listed:  # The first label is the kernel's, and no label is an instruction.
            listed.append(msgspec.structs.replace(row, text=f"; {row.text.rstrip(': ')}"))
    return listed


def _split(rows: list[_Row], is_numbered: bool) -> Iterator[Listed]:
    """The functions of a listing, each of which a row `; symbol` opens."""
    symbol = ""
    for code_object_id, group in groupby(
        rows, lambda row: None if row.text.startswith(";") else row.code_object_id
    ):
        if code_object_id is None:
            symbol = list(group)[-1].text.lstrip("; ")
        else:
            yield _function(symbol, code_object_id, list(group), is_numbered)
            symbol = ""


def _function(symbol: str, code_object_id: int, rows: list[_Row], is_numbered: bool) -> Listed:
    rows.sort(key=lambda row: row.address)
    addresses = ints([row.address for row in rows])
    steps = np.diff(addresses)
    is_whole = not is_numbered and bool(
        np.all((steps % 4 == 0) & (steps > 0) & (steps <= _MAX_INSTRUCTION_BYTES))
    )
    stacks = {source: _stack(source or "", symbol) for source in {row.source for row in rows}}
    sources = [stacks[row.source] for row in rows] if any(stacks.values()) else []
    texts = [" ".join(row.text.split()) for row in rows]
    function = Function(symbol, code_object_id, addresses, texts, sources, is_whole)
    return Listed(function, ints([-1 if row.line is None else row.line for row in rows]))


def _stack(source: str, symbol: str) -> Stack:
    """Parse `file:line -> file:line`. A listing names only the outermost function."""
    places = filter(None, map(_PLACE.fullmatch, source.split(" -> ")))
    frames = [Frame(posixpath.normpath(place[1]), int(place[2]), "") for place in places]
    if frames:
        frames[-1] = frames[-1]._replace(function=function_name(full_name(symbol)))
    return tuple(frames)
