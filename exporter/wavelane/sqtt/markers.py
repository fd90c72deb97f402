"""Markers: the shader data by which a kernel names its own scopes and points.

A marker word is a pop bit, a push bit and an id. Raw words of payload may follow it, so the words
of a wave can be told apart only by reading them all, in order.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.codeobj.funcmap import Funcmap, MarkerKind, Name
from wavelane.diagnostics import Problem
from wavelane.model import Flags, Ints, Table, ints, rows_of
from wavelane.sqtt.samples import FROM_TRAP_HANDLER, IMMEDIATE_FORM

MARKER_INCOMPLETE = Problem(
    "marker_incomplete",
    "Some markers are missing or lack part of their payload, because packets were lost or the "
    "trace ended. Trace fewer shader engines, or write fewer markers.",
)
POP, PUSH, FIRST_OF_WAVE, INCOMPLETE = 1, 2, 4, 8
NONE = -1
NEVER = 2**62
_ID_SHIFT, _WORD_BITS = 2, 32
_SIMDS, _SLOTS = 4, 32
_LOOKED_UP = ("id", "name", "payload_words", "clock_bits", "clock_shift")
_FRAME = jit.struct("is_marker is_payload payload_words depth parent closes")
"""What a word turned out to be. `parent` and `closes` are rows of words that opened a scope."""


@dataclass(frozen=True)
class Markers:
    records: Table
    """Wave by wave, in the order written. `stay` is a row of the stays, `name` an index into
    `names`, and `payload` one into `words`. `closes` is the record whose scope this one ends."""
    names: list[Name]
    words: Ints
    is_plain: Flags
    """Which rows of the shader data are neither marker nor payload."""
    lost_at: Ints
    """Per stay: from when on its wave's words cannot be read, or `NEVER`."""
    incomplete: int


def place_of(table: Table) -> Ints:
    return ints((table["cu"] * _SIMDS + table["simd"]) * _SLOTS + table["slot"])


def wave_of(stays: Table) -> Ints:
    """The row of the stay that began each stay's wave: a context switch makes several."""
    return ints(stays["position"].searchsorted(stays.get("launch", stays["position"])))


def stay_of(data: Table, stays: Table) -> Ints:
    """The latest stay in each word's slot, or `NONE`. Words can arrive after their wave's end."""
    count = len(stays["begin"])
    places = np.concatenate((place_of(stays), place_of(data)))
    order = np.lexsort((np.concatenate((stays["begin"], data["time"])), places))
    latest = order[np.maximum.accumulate(np.where(order < count, np.arange(len(order)), 0))]
    found = np.empty_like(order)
    found[order] = np.where((latest < count) & (places[latest] == places[order]), latest, NONE)
    return found[count:]


def read_markers(
    data: Table, stays: Table, losses: Ints, funcmaps: Mapping[int, Funcmap]
) -> Markers:
    """`losses` are the times of lost packets, and `funcmaps` are by code object id."""
    stay, waves, losses = stay_of(data, stays), wave_of(stays), np.append(np.sort(losses), NEVER)
    lost_at = losses[losses.searchsorted(stays["begin"][waves], "right")]
    rows = np.flatnonzero((stay != NONE) & (data["flags"] & FROM_TRAP_HANDLER == 0))
    rows = rows[np.isin(stays["code_object_id"][stay[rows]], list(funcmaps))]
    rows = rows[data["time"][rows] < lost_at[stay[rows]]]
    rows = rows[np.lexsort((stay[rows], waves[stay[rows]]))]
    stay, value = stay[rows], ints(data["value"][rows])

    names: list[Name] = []
    words = {name: np.zeros(len(rows), np.int64) for name in _LOOKED_UP}
    for code_object_id, funcmap in funcmaps.items():
        own = np.flatnonzero(stays["code_object_id"][stay] == code_object_id)
        is_immediate = data["flags"][rows[own]] & IMMEDIATE_FORM != 0
        for name, column in _look_up(funcmap, value[own], is_immediate, len(names)).items():
            words[name][own] = column
        names += (funcmap.names[number] for number in sorted(funcmap.names))
    frames = jit.structs(len(rows), _FRAME)
    if len(rows):
        _frame(waves[stay], value, words["id"], words["payload_words"], frames)

    heads = np.flatnonzero(frames["is_marker"])
    is_plain = np.ones(len(data["time"]), np.bool_)
    is_plain[rows[frames["is_marker"] | frames["is_payload"] == 1]] = False
    records = rows_of(data, rows[heads])
    records |= rows_of(words, heads)
    records = _finish(records, frames[heads], heads, waves[stay[heads]], names)
    records["stay"] = stay[heads]

    is_cut_off = (lost_at <= stays["end"]) & np.isin(stays["code_object_id"], list(funcmaps))
    incomplete = np.union1d(waves[is_cut_off], waves[stay[heads]][records["flags"] >= INCOMPLETE])
    return Markers(records, names, value, is_plain, lost_at, len(incomplete))


def _look_up(funcmap: Funcmap, value: Ints, is_immediate: Flags, first_name: int) -> Table:
    """What each word says if it is a marker and not payload."""
    known = ints([*sorted(funcmap.names), NEVER])
    sampled_id = (value & (1 << _WORD_BITS - funcmap.clock_bits) - 1) >> _ID_SHIFT
    is_close = (sampled_id == 0) & (value & (POP | PUSH) == POP)
    has_sample = ~is_immediate & (is_close | np.isin(sampled_id, known))
    ids = np.where(has_sample, sampled_id, value >> _ID_SHIFT)
    rows = known.searchsorted(ids)
    is_known = (known[rows] == ids) & (ids != 0)
    payload_words = ints([funcmap.payload_words.get(id_, 0) for id_ in known.tolist()])[rows]
    payload_words *= is_known
    return {
        "id": ids,
        "name": np.where(is_known, first_name + rows, NONE),
        "payload_words": payload_words,
        "clock_bits": np.where(has_sample & (payload_words == 0), funcmap.clock_bits, 0),
        "clock_shift": np.full(len(ids), funcmap.clock_shift),
    }


@jit.kernel
def _frame(waves: Ints, words: Ints, ids: Ints, payload_words: Ints, frames: NDArray[Any]) -> None:
    """Tell markers from payload, and match the ends of scopes with their starts."""
    wave = scope = marker = NONE
    awaited = 0
    for row in range(len(words)):
        if waves[row] != wave:
            wave, scope, awaited = waves[row], NONE, 0
        frame, action = frames[row], words[row] & (POP | PUSH)
        if awaited:
            frame.is_payload, awaited = True, awaited - 1
            frames[marker].payload_words += 1
        elif ids[row] or action == POP:
            frame.is_marker, frame.closes = True, scope if action & POP else NONE
            if frame.closes != NONE:
                scope = frames[scope].parent
            frame.parent, frame.depth = scope, 0 if scope == NONE else frames[scope].depth + 1
            marker, awaited, scope = row, payload_words[row], row if action & PUSH else scope


def _finish(
    found: Table, frames: NDArray[Any], heads: Ints, waves: Ints, names: list[Name]
) -> Table:
    """The records of the marker words `found`. Ids that have no name get one in `names`."""
    closes = np.where(frames["closes"] == NONE, NONE, heads.searchsorted(frames["closes"]))
    named_by = np.where((found["id"] == 0) & (closes != NONE), closes, np.arange(len(heads)))
    ids, name = found["id"][named_by], found["name"][named_by]
    unknown, codes = np.unique(ids[name == NONE], return_inverse=True)
    name[name == NONE] = len(names) + codes
    names += (Name(MarkerKind.UNKNOWN, f"marker {id_}") for id_ in unknown.tolist())
    is_first = np.diff(waves, prepend=NONE) != 0
    is_short = frames["payload_words"] < found["payload_words"]
    return {
        "time": found["time"] - _delays(found),
        **{column: found[column] for column in ("value", "cu", "simd", "slot")},
        "id": ids,
        "name": name,
        "flags": found["value"] & (POP | PUSH)
        | np.where(is_first, FIRST_OF_WAVE, 0)
        | np.where(is_short, INCOMPLETE, 0),
        "depth": frames["depth"],
        "closes": closes,
        "payload": heads + 1,
        "payload_words": frames["payload_words"],
    }


def _delays(found: Table) -> Ints:
    """How much longer than the quickest marker of its SIMD each one took to reach the trace.

    A word's sample of the clock is from its issue. It lacks both the lowest and the highest bits.
    """
    delays, rows = np.zeros(len(found["time"]), np.int64), np.flatnonzero(found["clock_bits"])
    rows = rows[np.argsort(found["time"][rows], kind="stable")]
    bits, shift = found["clock_bits"][rows], found["clock_shift"][rows]
    domains = (place_of(found)[rows] // _SLOTS * _WORD_BITS + bits) * _WORD_BITS + shift
    _, firsts, domain = np.unique(domains, return_index=True, return_inverse=True)
    delay = found["time"][rows] - (found["value"][rows] >> _WORD_BITS - bits << shift)
    half = 1 << bits + shift - 1
    delay = (delay - delay[firsts][domain] + half) % (2 * half) - half
    least = np.zeros(len(firsts), np.int64)
    np.minimum.at(least, domain, delay)
    delays[rows] = np.maximum(delay - least[domain] - ((1 << shift) - 1), 0)
    return delays
