"""Wave starts and ends on every compute unit of a shader engine."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.model import Ints, Table, ints
from wavelane.sqtt.header import CUS_PER_ARRAY, Header
from wavelane.sqtt.layouts import GFX9, MI400
from wavelane.sqtt.registers import PIPES, PIPES_PER_ME
from wavelane.sqtt.tokens import Kind, Layout, Tokens, bits, kind_mask, of_kind
from wavelane.sqtt.waves_gfx9 import MAX_LAUNCH_COUNT
from wavelane.sqtt.waves_rdna import IGNORED, LAUNCH, RESTORE, SAVE, START_MEANING

KINDS = (Kind.WAVE_START, Kind.WAVE_START_EXT, Kind.WAVE_END)
_KINDS_MASK = kind_mask(*KINDS)
_END, _SWITCH = IGNORED + 1, IGNORED + 2
_SIMDS, _SLOTS = 4, 32
_STAYS_AT_ONCE = 1 << 18
"""A buffer can have millions of stays, which would make every temporary column large."""

Entries = Callable[[Ints, Ints], Table]
"""The `code_object_id` and `address` of waves, by the position and pipe of their launch."""

_MATCHER = jit.struct("stays is_gfx9 traced_cu first_loss")
_PLACE = jit.struct("running switched_out launch saved opened")
"""A wave slot. `launch` is the running wave's and `saved` that of a saved one, each as
`position * PIPES + pipe`. `opened` counts the stays up to the present one. 0 is none."""
_STAY = jit.struct(
    "position launch begin end",
    **dict.fromkeys(["cu", "simd", "slot", "me", "pipe", "workgroup"], np.int16),
    **dict.fromkeys(["has_start", "has_end", "running"], np.bool_),
)
"""There can be millions, so the small numbers are narrow."""
_MATCH = jit.struct("launch", starts=np.bool_, ends=np.bool_, orphan=np.bool_)


class Matcher:
    """Pairs the start and end tokens of a buffer, which it takes in blocks."""

    def __init__(self, header: Header) -> None:
        self._layout = header.layout
        self._matchers = jit.structs(1, _MATCHER)
        self._matchers["is_gfx9"], self._matchers["traced_cu"] = header.layout is GFX9, header.cu
        self._places = jit.sparse_structs(2 * CUS_PER_ARRAY * _SIMDS * _SLOTS, _PLACE)
        self._stays = jit.structs(0, _STAY)

    def add(self, tokens: Tokens, first_loss: int) -> NDArray[Any]:
        """`first_loss` is the position of the first lost packet. Return a match per token."""
        matcher, matches = self._matchers[0], jit.structs(len(tokens), _MATCH)
        matcher.first_loss = first_loss
        if len(self._stays) < matcher.stays + len(tokens):
            room = jit.sparse_structs(2 * (matcher.stays + len(tokens)), _STAY)
            jit.as_bytes(room)[: matcher.stays] = jit.as_bytes(self._stays)[: matcher.stays]
            self._stays = room
        _match(tokens, self._layout.fields, self._matchers, self._places, self._stays, matches)
        return matches

    def columns(self) -> Table:
        """The stays so far, for `stays`."""
        found = self._stays[: self._matchers[0].stays]
        return {name: found[name].copy() for name in _STAY.names or ()}


def stays(columns: Table, entries: Entries, end_cycles: int) -> Table:
    """One row per stay of a wave in a slot. One still `running` lasts until `end_cycles`.

    `launch` is the `position` of its wave's first stay, which differs after a context switch.
    """
    table, parts = dict(columns), []
    for start in range(0, len(table["launch"]) + 1, _STAYS_AT_ONCE):
        rows = slice(start, start + _STAYS_AT_ONCE)
        launch, pipes = np.divmod(table["launch"][rows], PIPES)
        parts.append({name: _narrowed(it) for name, it in entries(launch, pipes).items()})
        table["launch"][rows] = np.where(launch > 0, launch, table["position"][rows])
    table |= {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if np.array_equal(table["launch"], table["position"]):
        table["launch"] = table["position"]
    table["end"][table["running"]] = end_cycles
    return table


def _narrowed(values: Ints) -> NDArray[Any]:
    narrow = values.astype(np.int32)
    return narrow if np.array_equal(narrow, values) else values


def records(header: Header, tokens: Tokens, first_loss: int, entries: Entries) -> Table:
    """One row per start and per end, in the order of AMD's decoder. MISC tokens name clusters.

    An end whose start was not seen gets one at time 0, at the front. gfx9 dates the end 0 too.
    """
    layout, matches = header.layout, Matcher(header).add(tokens, first_loss)
    orphans = np.flatnonzero(matches["orphan"])[::-1]
    rows = np.concatenate((orphans, np.flatnonzero(matches["starts"] | matches["ends"])))
    clusters = _clusters(layout, tokens, matches["launch"] // PIPES)[rows]
    tokens, matches, invented = tokens[rows], matches[rows], np.arange(len(rows)) < len(orphans)
    undated = matches["orphan"] if layout is GFX9 else invented
    is_extended = tokens["kind"] == Kind.WAVE_START_EXT
    has_group = ints(is_extended & (layout.column(tokens, "no_group") == 0) | (layout is GFX9))
    arrays = 0 if layout is GFX9 else CUS_PER_ARRAY * layout.column(tokens, "sa")
    return {
        "time": np.where(undated, 0, tokens["time"]),
        "cu": arrays + layout.column(tokens, "cu"),
        **{name: layout.column(tokens, name) for name in ("simd", "slot")},
        "start": ints(matches["starts"] | invented),
        **entries(*np.divmod(matches["launch"], PIPES)),
        **{name: layout.column(tokens, name) for name in ("me", "pipe")},
        "workgroup_valid": has_group,
        "workgroup": np.where(has_group, layout.column(tokens, "group"), 0),
        "cluster": clusters,
    }


def _clusters(layout: Layout, tokens: Tokens, launch: Ints) -> Ints:
    """MI400: a MISC token names the cluster of later launches, or of one if `last`."""
    misc, clusters = of_kind(tokens, Kind.MISC), np.zeros(len(tokens), np.int64)
    first, last = layout.column(misc, "first"), layout.column(misc, "last")
    misc, last = misc[first | last == 1], last[first | last == 1]
    if layout is MI400 and len(misc):
        launches = np.flatnonzero(launch == tokens["position"])
        named_by = misc["position"].searchsorted(launch[launches]) - 1
        is_next = np.diff(named_by, prepend=-1) > 0
        applies = (named_by >= 0) & (is_next | (last[named_by] == 0))
        clusters[launches] = np.where(applies, layout.column(misc, "cluster")[named_by], 0)
    return clusters


@jit.inline
def _meaning(matcher: jit.Struct, field: jit.Struct, token: jit.Struct) -> int:
    if token.kind == Kind.WAVE_END:
        return _END
    count = bits(token.word, field.count)
    if not matcher.is_gfx9:
        return int(START_MEANING[count])
    is_traced = bits(token.word, field.cu) == matcher.traced_cu and not bits(token.word, field.sa)
    return _SWITCH if is_traced and count > MAX_LAUNCH_COUNT else LAUNCH


@jit.inline
def _close(stays: NDArray[Any], place: jit.Struct, time: int, has_end: bool) -> None:
    if place.opened:
        stay, place.opened = stays[place.opened - 1], 0
        stay.end, stay.has_end, stay.running = time, has_end, False


@jit.kernel
def _match(
    tokens: Tokens,
    fields: NDArray[Any],
    matchers: NDArray[Any],
    places: NDArray[Any],
    stays: NDArray[Any],
    matches: NDArray[Any],
) -> None:
    matcher = matchers[0]
    for row in range(len(tokens)):
        token, match = tokens[row], matches[row]
        if not _KINDS_MASK >> token.kind & 1:
            continue
        field, word, is_gfx9 = fields[token.kind], token.word, matcher.is_gfx9
        cu = bits(word, field.cu) + (0 if is_gfx9 else CUS_PER_ARRAY * bits(word, field.sa))
        simd, slot = bits(word, field.simd), bits(word, field.slot)
        me, pipe = bits(word, field.me), bits(word, field.pipe)
        place = places[(cu * _SIMDS + simd) * _SLOTS + slot]
        meaning = _meaning(matcher, field, token)
        is_before_loss = token.position < matcher.first_loss
        launch = token.position * PIPES + (me & 1) * PIPES_PER_ME + pipe

        if meaning == _SWITCH:  # gfx9: the end between the two steps is that of the save handler.
            place.switched_out = place.running and not place.switched_out
        elif meaning == LAUNCH and is_gfx9 and place.running and is_before_loss:
            place.launch = launch
        elif meaning == LAUNCH or meaning == RESTORE:
            _close(stays, place, token.time, False)
            if meaning == RESTORE:
                launch, place.saved = place.saved, 0
            place.running, place.launch, place.opened = True, launch, matcher.stays + 1
            place.switched_out = False
            match.starts, match.launch = True, launch
        elif (meaning == SAVE or meaning == _END) and place.running and not place.switched_out:
            _close(stays, place, token.time, True)
            match.ends, match.launch, place.running = True, place.launch, meaning == SAVE
            if meaning == SAVE:
                place.saved = place.launch
        elif meaning == _END and not place.running:
            match.ends = match.orphan = is_before_loss or not is_gfx9

        if match.starts or match.orphan:
            stay, matcher.stays = stays[matcher.stays], matcher.stays + 1
            stay.position, stay.launch = token.position, match.launch
            stay.begin, stay.end = token.time if match.starts else 0, token.time
            stay.cu, stay.simd, stay.slot, stay.me, stay.pipe = cu, simd, slot, me, pipe
            has_group = token.kind == Kind.WAVE_START_EXT and not bits(word, field.no_group)
            stay.workgroup = bits(word, field.group) if has_group or is_gfx9 else -1
            stay.has_start, stay.running, stay.has_end = match.starts, match.starts, match.orphan
