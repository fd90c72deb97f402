"""Give each slice a lane of its row on which it keeps its true times."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.capture.apitrace import limits
from wavelane.model import MAX_DEPTH, Ints, ints

MAX_LANES = 4096
"""The most lanes of one row. Each slice tries them in turn, so this bounds its cost."""
NO_LANE = -1

_LANE = jit.struct("row capacity next height written")
"""A stack of open slices, at most `capacity` high. The lowest `written` are of earlier batches.
`next` is the row's following lane, or 0."""


@jit.kernel
def _assign(
    order: Ints,
    start: Ints,
    end: Ints,
    lanes: NDArray[Any],
    open_ends: Ints,
    lane_of: Ints,
    depth_of: Ints,
    most_lanes: int,
) -> int:
    """Move each slice from the first lane of its row to the first with room.

    Stop at a slice that needs another lane, with `lane_of` holding the last that it tried.
    """
    for at in range(len(order)):
        index = order[at]
        number, tried = lane_of[index], 1
        while True:
            lane = lanes[number]
            while lane.height and open_ends[number, lane.height - 1] <= start[index]:
                lane.height -= 1
            lane.written = min(lane.written, lane.height)
            inside = lane.height == 0 or end[index] <= open_ends[number, lane.height - 1]
            if inside and lane.height < lane.capacity:
                lane_of[index], depth_of[index] = number, lane.height - lane.written
                open_ends[number, lane.height] = end[index]
                lane.height += 1
                break
            if tried == most_lanes:
                lane_of[index] = NO_LANE
                break
            if lane.next == 0:
                lane_of[index] = number
                return at
            number, tried = lane.next, tried + 1
    return len(order)


class Lanes:
    """The lanes of all rows of a run. A row is known by the number of its first lane."""

    def __init__(self) -> None:
        self.rows: list[int] = []
        """The row of each lane."""
        self._lanes = jit.structs(0, _LANE)
        self._open_ends = np.zeros((0, MAX_DEPTH - 1), np.int64)

    def add_row(self, *, nests: bool) -> int:
        """Slices of a row that `nests` go inside those that contain them. Others never do."""
        return self._add_lane(len(self.rows), MAX_DEPTH - 1 if nests else 1)

    def assign(self, order: Ints, row: Ints, start: Ints, end: Ints) -> tuple[Ints, Ints]:
        """The lane of each slice in `order`, and its depth among the slices of this batch.

        `order` goes by start, and then from long to short. No slice of an earlier batch starts
        as late as any of these.
        """
        lane, depth = row.copy(), np.zeros_like(row)
        self._lanes["written"] = self._lanes["height"]
        while len(order):
            state = self._lanes, self._open_ends
            order = order[_assign(ints(order), start, end, *state, lane, depth, MAX_LANES) :]
            if len(order):
                last, index = self._lanes[lane[order[0]]], order[0]
                added = self._add_lane(int(last.row), int(last.capacity))
                self._lanes[lane[index]].next, lane[index] = added, row[index]
        return lane, depth

    def _add_lane(self, row: int, capacity: int) -> int:
        number = len(self.rows)
        limits.TRACKS.check(number + 1)
        if number == len(self._lanes):
            spare = number + 8
            self._lanes = np.concatenate((self._lanes, jit.structs(spare, _LANE)), dtype=_LANE)
            self._open_ends = np.pad(self._open_ends, ((0, spare), (0, 0)))
        self._lanes[number].row, self._lanes[number].capacity = row, capacity
        self.rows.append(row)
        return number
