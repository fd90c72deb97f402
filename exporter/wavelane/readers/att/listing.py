"""`code.json`, the disassembly that AMD's decoder leaves in a `ui_output_*` folder."""

import posixpath
import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated

import msgspec

from wavelane.codeobj.function import Frame, Function, Stack
from wavelane.codeobj.names import full_name, short_name
from wavelane.diagnostics import Diagnostics, Problem
from wavelane.model import ints
from wavelane.readers.sources import File

UNREADABLE_LISTING = Problem(
    "unreadable_listing", "This listing cannot be read and is not used.", loses_data=False
)
_MAX_INSTRUCTION_BYTES = 32
_PLACE = re.compile(r"(.+):([1-9][0-9]{0,8})")
_Natural = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]


class Row(msgspec.Struct, array_like=True):
    text: str
    unused: int
    line: int
    source: str
    code_object_id: _Natural
    address: _Natural


class _Listing(msgspec.Struct):
    code: list[Row] | None


def read_functions(files: Iterable[File], diagnostics: Diagnostics) -> list[Function]:
    functions = []
    for file in files:
        try:
            rows = msgspec.json.decode(file.path.read_text("utf-8-sig"), type=_Listing).code
        except (ValueError, msgspec.MsgspecError, RecursionError, OSError) as error:
            diagnostics.add(UNREADABLE_LISTING, file.name, detail=str(error))
        else:
            functions += _functions(rows or [])
    return functions


def _functions(rows: list[Row]) -> list[Function]:
    """A row `; symbol` opens each function."""
    openings = [index for index, row in enumerate(rows) if row.text.startswith(";")]
    functions = []
    for opening, stop in pairwise([*openings, len(rows)]):
        body = sorted(rows[opening + 1 : stop], key=lambda row: row.address)
        steps = [b.address - a.address for a, b in pairwise(body)]
        # rocprofv2 writes running numbers where the addresses are, and those cannot be walked.
        if body and all(step % 4 == 0 and 0 < step <= _MAX_INSTRUCTION_BYTES for step in steps):
            symbol = rows[opening].text.lstrip("; ")
            stacks = {text: _stack(text, symbol) for text in {row.source for row in body}}
            functions.append(
                Function(
                    symbol=symbol,
                    code_object_id=body[0].code_object_id,
                    addresses=ints([row.address for row in body]),
                    texts=[" ".join(row.text.split()) for row in body],
                    sources=[stacks[row.source] for row in body] if any(stacks.values()) else (),
                )
            )
    return functions


def _stack(source: str, symbol: str) -> Stack:
    """The listing names no inlined function, so only the outermost frame has a name."""
    places = filter(None, map(_PLACE.fullmatch, source.split(" -> ")))
    frames = [Frame(posixpath.normpath(place[1]), int(place[2]), "") for place in places]
    if frames:
        frames[-1] = frames[-1]._replace(function=short_name(full_name(symbol)))
    return tuple(frames)
