"""The `.sqtt_funcmap` section of a code object, which names the markers of its kernels."""

import re
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from wavelane.codeobj.elf import CodeObject
from wavelane.diagnostics import FormatError
from wavelane.paths import without_folders

_SECTION = ".sqtt_funcmap"
_NAME = re.compile(r"([FUP]):([0-9]{1,9}):([^@]*)@?(.*)")
_PAYLOAD = re.compile(r"R:([0-9]{1,9}):(?:.*;)?extra_payload_count=([0-9]{1,9})(?:;.*)?")
_CLOCK = re.compile(r"\bshader_clock_(bits|shift)=([0-9]{1,2})\b")
_WORD_BITS, _FLAG_BITS = 32, 2


class MarkerKind(IntEnum):
    UNKNOWN = 0
    FUNCTION = 1
    SCOPE = 2
    POINT = 3


_KIND_OF_LETTER = {"F": MarkerKind.FUNCTION, "U": MarkerKind.SCOPE, "P": MarkerKind.POINT}


class Name(NamedTuple):
    kind: MarkerKind
    text: str
    source: str = ""
    """`file:line`, with inlined callers after ` -> `."""


@dataclass
class Funcmap:
    names: dict[int, Name] = field(default_factory=dict)
    payload_words: dict[int, int] = field(default_factory=dict)
    """How many raw words follow a marker."""
    clock_bits: int = 0
    """So many top bits of a marker word are bits of the shader clock, from `clock_shift` up."""
    clock_shift: int = 0


def read_funcmap(code: CodeObject) -> Funcmap | None:
    """The marker names of a code object, if it has any. Its `Library` reports any damage."""
    try:
        rows = code.section(_SECTION)
    except FormatError:
        return None
    return parse_funcmap(rows.decode("utf-8", "replace")) if rows else None


def parse_funcmap(text: str) -> Funcmap:
    """Parse the section. A later row for an id wins, and rows that make no sense are skipped."""
    funcmap = Funcmap()
    for row in re.split(r"[\r\n\0]", text):
        if match := _NAME.fullmatch(row):
            kind, source = _KIND_OF_LETTER[match[1]], without_folders(match[4])
            funcmap.names[int(match[2])] = Name(kind, match[3], source)
        elif match := _PAYLOAD.fullmatch(row):
            funcmap.payload_words[int(match[1])] = int(match[2])
        elif row.startswith("M:") and len(clock := dict(_CLOCK.findall(row))) == 2:
            bits, shift = int(clock["bits"]), int(clock["shift"])
            if bits < _WORD_BITS - _FLAG_BITS and bits + shift <= _WORD_BITS:
                funcmap.clock_bits, funcmap.clock_shift = bits, shift
    return funcmap
