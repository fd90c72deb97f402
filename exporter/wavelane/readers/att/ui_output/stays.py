"""Pair the starts and ends of `occupancy.json`, and join them with the waves that have files."""

from collections.abc import Sequence

import numpy as np

from wavelane.model import Ints, Table, ints, rows_of
from wavelane.readers.att.ui_output.index import SIMDS, SLOTS, ListedWave
from wavelane.readers.att.ui_output.occupancy import PACKED_CYCLES

_COPIED = ("cu", "simd", "slot", "code_object_id", "address", "me", "pipe")


def pair(rows: Table, end_cycles: int) -> Table:
    """The columns of `Survey.stays`, less `position`."""
    place = (rows["cu"] * SIMDS + rows["simd"]) * SLOTS + rows["slot"]
    order = np.lexsort((rows["time"], place))
    rows, place = rows_of(rows, order), place[order]
    time, is_start = rows["time"], rows["start"] == 1
    is_followed = np.diff(place, append=-1) == 0
    is_closed = is_start & is_followed & ~np.roll(is_start, -1)
    is_orphan = ~is_start & ~np.roll(is_closed, 1)
    stays = {
        **{name: rows[name] for name in _COPIED},
        "begin": np.where(is_orphan, 0, time),
        "end": np.select([is_orphan, is_followed], [time, np.roll(time, -1)], end_cycles),
        # The decoder makes up a start at cycle 0 for a wave that was already running.
        "has_start": is_start & (time > 0),
        "has_end": is_closed | is_orphan,
        "running": is_start & ~is_followed,
        "workgroup": np.where(rows["workgroup_valid"] != 0, rows["workgroup"], -1),
    }
    return {name: column[is_start | is_orphan] for name, column in stays.items()}


def likeliest_cu(stays: Table, waves: Sequence[ListedWave]) -> int | None:
    """The compute unit on which most of `waves` start and end. rocprofv2 does not name it."""
    listed = _columns(waves)
    fits = np.isin(_key(stays, "begin"), _key(listed, "begin"))
    fits &= np.isin(_key(stays, "end"), _key(listed, "end"))
    return int(np.bincount(stays["cu"][fits]).argmax()) if fits.any() else None


def join(stays: Table, waves: Sequence[ListedWave], cu: int) -> tuple[Table, Ints]:
    """`stays` in order of begin, with the exact times of `waves`; and the row of each wave."""
    listed, on_unit = _columns(waves), np.flatnonzero(stays["cu"] == cu)
    _, known, found = np.intersect1d(
        _key(stays, "begin")[on_unit], _key(listed, "begin"), return_indices=True
    )
    rows = np.full(len(waves), -1)
    rows[found] = on_unit[known]
    missing = np.flatnonzero(rows < 0)
    rows[missing] = len(stays["cu"]) + np.arange(len(missing))
    defaults = {"cu": cu, "has_start": True, "has_end": True, "workgroup": -1}
    stays = {
        name: np.append(column, np.full(len(missing), defaults.get(name, 0), column.dtype))
        for name, column in stays.items()
    }
    for name, column in listed.items():
        stays[name][rows] = column
    order = np.argsort(stays["begin"], kind="stable")
    stays = rows_of(stays, order)
    return {"position": np.arange(len(order)), **stays}, np.argsort(order)[rows]


def _columns(waves: Sequence[ListedWave]) -> Table:
    names = ("begin", "simd", "slot", "end")
    return {name: ints([getattr(wave, name) for wave in waves]) for name in names}


def _key(table: Table, time: str) -> Ints:
    return ints((table[time] // PACKED_CYCLES * SIMDS + table["simd"]) * SLOTS + table["slot"])
