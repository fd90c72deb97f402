"""Wave starts and ends on every compute unit of a shader engine."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.model import Ints, Table, ints
from wavelane.sqtt.header import CUS_PER_ARRAY, Header
from wavelane.sqtt.layouts import GFX9, MI400
from wavelane.sqtt.tokens import Kind, Tokens, of_kind
from wavelane.sqtt.waves_gfx9 import MAX_LAUNCH_COUNT
from wavelane.sqtt.waves_rdna import IGNORED, LAUNCH, RESTORE, SAVE, START_MEANING

KINDS = (Kind.WAVE_START, Kind.WAVE_START_EXT, Kind.WAVE_END)
_END, _SWITCH = IGNORED + 1, IGNORED + 2
_SIMDS, _SLOTS = 4, 32
_NONE = -1
_PLACE = jit.struct("running launch saved opened switched_out")
"""A wave slot. `launch`, `saved` and `opened` are rows of tokens: the one that gives the running
wave's PC, the same for a saved wave, and the one that began the present stay."""
_MATCH = jit.struct(
    launch=np.int32, closed_by=np.int32, starts=np.bool_, ends=np.bool_, orphan=np.bool_
)


@dataclass(frozen=True)
class Occupancy:
    """Start and end tokens, matched up. `launch` is the row that gives each its entry PC."""

    header: Header
    tokens: Tokens
    matches: NDArray[Any]

    @classmethod
    def of(cls, header: Header, tokens: Tokens, first_loss: int) -> "Occupancy":
        layout, tokens = header.layout, of_kind(tokens, *KINDS)
        cu, count = _cu(header, tokens), layout.column(tokens, "count")
        if layout is GFX9:
            traced = (cu == header.cu) & (layout.column(tokens, "sa") == 0)
            meaning = np.where(traced & (count > MAX_LAUNCH_COUNT), _SWITCH, LAUNCH)
        else:
            meaning = START_MEANING[count]
        meaning[tokens["kind"] == Kind.WAVE_END] = _END
        place = (cu * _SIMDS + layout.column(tokens, "simd")) * _SLOTS + layout.column(
            tokens, "slot"
        )
        places = jit.structs(int(place.max(initial=0)) + 1, _PLACE)
        places["saved"] = _NONE
        matches = jit.structs(len(tokens), _MATCH)
        lossless = int(tokens["position"].searchsorted(first_loss))
        _match(place, ints(meaning), layout is GFX9, lossless, places, matches)
        return cls(header, tokens, matches)

    def records(self, entries: tuple[Ints, Ints], misc: Tokens) -> Table:
        """One row per start and per end, in the order of AMD's decoder.

        An end whose start was not seen gets one at time 0, at the front. gfx9 dates the end 0 too.
        """
        layout, matches = self.header.layout, self.matches
        orphans = np.flatnonzero(matches["orphan"])[::-1]
        rows = np.concatenate((orphans, np.flatnonzero(matches["starts"] | matches["ends"])))
        tokens, matches, invented = (
            self.tokens[rows],
            matches[rows],
            np.arange(len(rows)) < len(orphans),
        )
        undated = matches["orphan"] if layout is GFX9 else invented
        has_group = (tokens["kind"] == Kind.WAVE_START_EXT) & (
            layout.column(tokens, "no_group") == 0
        )
        table = {
            "time": np.where(undated, 0, tokens["time"]),
            **self._places(tokens),
            "start": ints(matches["starts"] | invented),
            **_entry_columns(entries, matches["launch"]),
            "me": layout.column(tokens, "me"),
            "pipe": layout.column(tokens, "pipe"),
            "workgroup_valid": ints(has_group | (layout is GFX9)),
        }
        table["workgroup"] = layout.column(tokens, "group") * table["workgroup_valid"]
        table["cluster"] = self._clusters(misc)[rows]
        return table

    def stays(self, entries: tuple[Ints, Ints], end_cycles: int) -> Table:
        """One row per stay of a wave in a slot. One still `running` lasts until `end_cycles`.

        `launch` is the `position` of its wave's first stay, which differs after a context switch.
        """
        layout, time = self.header.layout, self.tokens["time"]
        rows = np.flatnonzero(self.matches["starts"] | self.matches["orphan"])
        tokens, matches = self.tokens.take(rows), self.matches.take(rows)
        closed_by = np.where(matches["orphan"], rows, matches["closed_by"])
        has_launch = matches["launch"] != _NONE
        has_group = (tokens["kind"] == Kind.WAVE_START_EXT) & (
            layout.column(tokens, "no_group") == 0
        )
        return {
            "position": tokens["position"].copy(),
            "launch": self.tokens["position"][np.where(has_launch, matches["launch"], rows)],
            **self._places(tokens),
            "begin": np.where(matches["orphan"], 0, tokens["time"]),
            "end": np.where(closed_by == _NONE, end_cycles, time[closed_by]),
            "has_start": ~matches["orphan"],
            "has_end": (closed_by != _NONE) & self.matches["ends"][closed_by],
            "running": closed_by == _NONE,
            **_entry_columns(entries, matches["launch"]),
            "me": layout.column(tokens, "me"),
            "pipe": layout.column(tokens, "pipe"),
            "workgroup": np.where(
                has_group | (layout is GFX9), layout.column(tokens, "group"), _NONE
            ),
        }

    def _places(self, tokens: Tokens) -> Table:
        column = self.header.layout.column
        cu = _cu(self.header, tokens)
        return {"cu": cu, "simd": column(tokens, "simd"), "slot": column(tokens, "slot")}

    def _clusters(self, misc: Tokens) -> Ints:
        """MI400: a MISC token names the cluster of later launches, or of one if `last`."""
        layout = self.header.layout
        first, last = layout.column(misc, "first"), layout.column(misc, "last")
        misc, last = misc[first | last == 1], last[first | last == 1]
        clusters = np.zeros(len(self.tokens), np.int64)
        if layout is MI400 and len(misc):
            launches = np.flatnonzero(self.matches["launch"] == np.arange(len(self.tokens)))
            named_by = misc["position"].searchsorted(self.tokens["position"][launches]) - 1
            is_next = np.diff(named_by, prepend=-1) > 0
            applies = (named_by >= 0) & (is_next | (last[named_by] == 0))
            clusters[launches] = layout.column(misc, "cluster")[named_by] * applies
        return clusters


def _cu(header: Header, tokens: Tokens) -> Ints:
    layout = header.layout
    arrays = 0 if layout is GFX9 else CUS_PER_ARRAY * layout.column(tokens, "sa")
    return arrays + layout.column(tokens, "cu")


def _entry_columns(entries: tuple[Ints, Ints], launch: Ints) -> Table:
    ids, addresses = (np.where(launch == _NONE, 0, column[launch]) for column in entries)
    return {"code_object_id": ids, "address": addresses}


@jit.kernel
def _match(
    place_of: Ints,
    meanings: Ints,
    is_gfx9: bool,
    lossless: int,
    places: NDArray[Any],
    matches: NDArray[Any],
) -> None:
    """Pair starts with ends. The first `lossless` tokens came before any packet was lost."""
    for row in range(len(meanings)):
        place, meaning, match = places[place_of[row]], meanings[row], matches[row]
        match.launch = match.closed_by = _NONE
        if meaning == _SWITCH:  # gfx9: the end between the two steps is that of the save handler.
            place.switched_out = place.running and not place.switched_out
        elif meaning == LAUNCH and is_gfx9 and place.running:
            place.launch = row
        elif meaning == LAUNCH or meaning == RESTORE:
            if place.running and place.opened != _NONE:
                matches[place.opened].closed_by = row
            place.launch = row
            if meaning == RESTORE:
                place.launch, place.saved = place.saved, _NONE
            place.running, place.opened = True, row
            match.starts, match.launch = True, place.launch
        elif (meaning == SAVE or meaning == _END) and place.running and not place.switched_out:
            if place.opened != _NONE:
                matches[place.opened].closed_by = row
            match.ends, match.launch, place.opened = True, place.launch, _NONE
            place.running = meaning == SAVE
            if meaning == SAVE:
                place.saved = place.launch
        elif meaning == _END and not place.running and (row < lossless or not is_gfx9):
            match.ends = match.orphan = True
