"""The names of cut buffers, and the files that make a folder of them a capture."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from wavelane.capture.att.trace import RawEngine
from wavelane.diagnostics import WavelaneError
from wavelane.readers.att.description import (
    CASE_FILE,
    V2_SUFFIX,
    DescribedDispatch,
    read_case,
    v2_kernel_file_with_dispatch,
)
from wavelane.readers.att.documents import beside
from wavelane.readers.att.names import parse_buffer_name, with_dispatch
from wavelane.readers.att.targets import AGENTS_SUFFIX
from wavelane.readers.att.ui_output.index import INDEX_FILE
from wavelane.readers.sources import File
from wavelane.sqtt.cut import Cut

_Files = Iterator[tuple[str, Path | bytes]]
"""Paths within the folder, each with the file to copy or the bytes to write."""


class Piece(NamedTuple):
    engine: RawEngine
    cut: Cut

    @property
    def dispatch_id(self) -> int:
        """The id of the first kept dispatch. Consecutive dispatches have consecutive ids."""
        return (self.engine.dispatch.id or 0) + int(self.cut.chosen.argmax())

    @property
    def old_name(self) -> str:
        return Path(self.engine.name).name

    @property
    def name(self) -> str:
        name = with_dispatch(self.old_name, self.dispatch_id)
        return name if name.lower().endswith(".att") else f"{name}.att"

    def beside(self, name: str) -> Path | None:
        source = self.engine.survey.buffer.source
        return beside(source, name) if isinstance(source, Path) else None


def companions(pieces: Sequence[Piece]) -> dict[str, Path | bytes]:
    """The code that the cuts may run, and the files that say what they are."""
    cases = {piece.beside(CASE_FILE) for piece in pieces}
    if len(cases) > 1:
        raise _clash(CASE_FILE)
    found = [it for p in pieces for part in (_code, _decoded, _run) for it in part(p)]
    if case := cases.pop():
        found += _described(case, pieces)
    files: dict[str, Path | bytes] = {}
    for name, content in found:
        if (first := files.setdefault(name, content)) != content and read(first) != read(content):
            raise _clash(name)
    return files


def read(content: Path | bytes) -> bytes:
    return content.read_bytes() if isinstance(content, Path) else content


def _code_object_ids(piece: Piece) -> list[int]:
    started = piece.engine.survey.dispatches["code_object_id"][piece.cut.chosen]
    return list(np.union1d(started, piece.engine.dispatch.program.code_object_ids).tolist())


def _code(piece: Piece) -> _Files:
    """An object from inside a bundle or an `.rgp` file gets the name that rocprofv3 would give."""
    prefix = parse_buffer_name(piece.name).prefix
    for id_ in _code_object_ids(piece):
        if code := piece.engine.dispatch.library.code_object(id_):
            if isinstance(code.source, Path):
                yield code.source.name, code.source
            else:
                yield f"{prefix}_{code.target}_code_object_id_{id_}.out", code.image


def _decoded(piece: Piece) -> _Files:
    """The files of AMD's decoded folder that raw buffers need."""
    dispatch, folder = piece.engine.dispatch, parse_buffer_name(piece.name).folder
    ids = _code_object_ids(piece)
    for listing in dispatch.library.listings:
        if any(function.code_object_id in ids for function in listing.functions):
            yield from ((f"{folder}/{name}", path) for name, path in listing.files().items())
            break
    if dispatch.counter_names:
        index = {"counter_names": dispatch.counter_names}
        yield f"{folder}/{INDEX_FILE}", msgspec.json.encode(index)


def _run(piece: Piece) -> _Files:
    prefix = parse_buffer_name(piece.old_name).prefix
    if path := piece.beside(f"{prefix}_{AGENTS_SUFFIX}"):
        yield path.name, path
    if path := piece.beside(prefix + V2_SUFFIX):
        yield path.name, v2_kernel_file_with_dispatch(path, piece.dispatch_id)


def _described(case: Path, pieces: Sequence[Piece]) -> _Files:
    """`case.json` as it reads for the cuts alone, and the code objects that it then lists."""
    description = read_case(File(str(case), case))
    dispatches: dict[tuple[object, int], DescribedDispatch] = {}
    for piece in pieces:
        name = parse_buffer_name(piece.old_name)
        old, _ = description.place(piece.old_name, name)
        if old in description.dispatches:
            new = msgspec.structs.replace(old, id=piece.dispatch_id, att=[])
            att = dispatches.setdefault((piece.engine.dispatch, new.id), new).att
            if name.se is None:  # Only its place in the list tells its shader engine.
                att += [None] * (piece.engine.se - len(att))
            att.append(piece.name)
    ids = {id_ for piece in pieces for id_ in _code_object_ids(piece)}
    description.dispatches = list(dispatches.values())
    description.code_objects = [entry for entry in description.code_objects if entry.id in ids]
    for entry in description.code_objects:
        if path := beside(case, entry.file):
            entry.file = path.name
            yield path.name, path
    yield CASE_FILE, msgspec.json.format(msgspec.json.encode(description)) + b"\n"


def _clash(name: str) -> WavelaneError:
    return WavelaneError(
        f"the chosen buffers need different files named {name}.\n"
        "Cut one run at a time, or choose among them with --se, --dispatch or --gpu."
    )
