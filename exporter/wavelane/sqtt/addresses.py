"""Which code object an address belonged to, at each point of a buffer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.codeobj.library import Placement
from wavelane.diagnostics import WavelaneError
from wavelane.model import Flags, Ints, ints
from wavelane.sqtt.userdata import UserData

MAX_LOADS = 20_000
_FOREVER = 2**62
_RANGE = jit.struct("code_object_id load_base size_bytes since until preloaded loaded")
"""`since` and `until` count the commits before which the range entered and left the map."""


class AddressMap:
    """Load markers of the buffer, and before them the placements that are known otherwise."""

    def __init__(self, user_data: UserData, name: str) -> None:
        commits = user_data.commits
        ranges = jit.structs(min(len(commits), MAX_LOADS), _RANGE)
        took_effect = np.zeros(len(commits), np.bool_)
        count = _apply_commits(commits, ranges, took_effect)
        if count < 0:
            raise WavelaneError(
                f"{name} loads over {MAX_LOADS:,} code objects, which is the limit."
            )
        self.commits = commits[took_effect]
        """The commits that changed the map: others repeat what was known."""
        self._changes = user_data.writes.position[self.commits["write"]]
        self._ranges = ranges[:count]

    def place(self, placements: Sequence[Placement]) -> None:
        """Add ranges that hold for the whole buffer. Later ones win over earlier ones."""
        rows = [(*placement, 0, _FOREVER, False, True) for placement in placements]
        self._ranges = np.concatenate((self._ranges, np.array(rows, _RANGE)), dtype=_RANGE)

    def translate(self, positions: Ints, addresses: Ints, late: bool = True) -> tuple[Ints, Ints]:
        """The code object id and ELF address of each. Outside all ranges: 0 and the address.

        An object loaded before the trace may be announced after its waves start; with `late`,
        such an announcement counts.
        """
        ids, offsets = np.zeros(len(addresses), np.int64), addresses.copy()
        _translate(self._ranges, ints(self._changes.searchsorted(positions)), late, ids, offsets)
        return ids, offsets


@jit.kernel
def _apply_commits(commits: NDArray[Any], ranges: NDArray[Any], took_effect: Flags) -> int:
    """Return the number of ranges, or -1 if they do not fit."""
    count = changes = 0
    for row in range(len(commits)):
        commit, known = commits[row], -1
        for index in range(count):
            if ranges[index].loaded and ranges[index].code_object_id == commit.code_object_id:
                known = index
        if (known >= 0) != (commit.unload != 0):
            continue
        took_effect[row] = True
        changes += 1
        if commit.unload:
            ranges[known].loaded, ranges[known].until = False, min(ranges[known].until, changes)
            continue
        if count == len(ranges):
            return -1
        for index in range(count):
            old = ranges[index]
            if max(old.load_base, commit.load_base) < min(
                old.load_base + old.size_bytes, commit.load_base + commit.size_bytes
            ):
                old.until = min(old.until, changes)
        new = ranges[count]
        new.code_object_id, new.load_base = commit.code_object_id, commit.load_base
        new.size_bytes, new.preloaded = commit.size_bytes, commit.preloaded
        new.since, new.until, new.loaded = changes, _FOREVER, True
        count += 1
    return count


@jit.kernel
def _translate(ranges: NDArray[Any], epochs: Ints, late: bool, ids: Ints, offsets: Ints) -> None:
    address = epoch = found = -1
    for row in range(len(offsets)):
        if offsets[row] != address or epochs[row] != epoch:
            address, epoch, found = offsets[row], epochs[row], -1
            for index in range(len(ranges) - 1, -1, -1):
                candidate = ranges[index]
                if 0 <= address - candidate.load_base < candidate.size_bytes:
                    if candidate.since <= epoch < candidate.until:
                        found = index
                        break
                    if late and candidate.preloaded and found < 0:
                        found = index
        if found >= 0:
            ids[row], offsets[row] = ranges[found].code_object_id, address - ranges[found].load_base
