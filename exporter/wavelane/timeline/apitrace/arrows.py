"""Number the arrows: from a call to the work that it launched, and from forward to backward."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from wavelane import jit
from wavelane.capture.apitrace import columns, domains
from wavelane.capture.apitrace.run import TracedRun
from wavelane.model import Annotations, Column, Flags, Ints, Key, Kind, ints, offsets_of

_UNSEEN, _DROPPED, _DRAWN = range(3)
_CALL = jit.struct(launched=np.int32, state=np.int8)
"""How much of a call's work has been met, and whether it has been met itself."""


class Ends(NamedTuple):
    """For each record of a batch, the run of arrows that start or end at it."""

    first: Ints
    arrows: Ints
    reversed: Ints
    """How many of them, from the first, are reversed: Perfetto draws no arrow back in time."""

    def annotations(self, rows: Ints, *, launched: bool) -> Annotations:
        counts = self.arrows[rows]
        first = offsets_of(counts)
        place = np.arange(first[-1]) - np.repeat(first[:-1], counts)
        arrives = (place < np.repeat(self.reversed[rows], counts)) != launched
        keys = [Key("arrow", Kind.FLOW_OUT), Key("arrow", Kind.FLOW_IN)]
        return Annotations(keys, first, ints(arrives), np.repeat(self.first[rows], counts) + place)


class DispatchArrows(NamedTuple):
    """Arrows that leave dispatches: the one with id `arrow[i]` leaves `dispatch_id[i]`."""

    dispatch_id: Ints
    arrow: Ints

    def annotations(self, work: pa.Table) -> Annotations:
        """The starts of the arrows whose dispatch is among this work."""
        ids = pa.array(self.dispatch_id, columns.INT)
        row = columns.numbers(columns.places(ids, columns.get(work, "dispatch_id")))
        rows, arrows = row[row >= 0], self.arrow[row >= 0]
        first = offsets_of(np.bincount(rows, minlength=len(work)))
        keys = [Key("arrow", Kind.FLOW_OUT)]
        return Annotations(keys, first, np.zeros_like(arrows), arrows[np.argsort(rows)])


@jit.kernel
def _share_out(
    order: Ints,
    is_work: Flags,
    drawn: Flags,
    calls: NDArray[Any],
    first: Ints,
    arrows: Ints,
    reversed_: Ints,
) -> None:
    """Each record comes with all arrows of its id. Work keeps one, and a repeated call none."""
    for row in order:
        if not arrows[row]:
            continue
        call = calls[first[row]]
        if is_work[row]:
            first[row] += call.launched
            arrows[row], reversed_[row] = call.state != _DROPPED, call.state == _UNSEEN
            call.launched += 1
        elif call.state == _UNSEEN:
            call.state, reversed_[row] = _DRAWN if drawn[row] else _DROPPED, call.launched
        else:
            arrows[row] = 0


def backward_arrows(table: pa.Table, first_id: int) -> list[Column]:
    """The ends of the arrows from forward operators to their backward ones."""
    ends = {"fwdbwd_out": Kind.FLOW_OUT, "fwdbwd_in": Kind.FLOW_IN}
    numbers = {it: columns.numbers(table[it], 0) for it in ends if it in table.column_names}
    return [Column("arrow", first_id + it, ends[name], it > 0) for name, it in numbers.items()]


class LaunchArrows:
    """The arrows of one run. They have `len(self)` ids, from `first_id` up."""

    def __init__(self, run: TracedRun, first_id: int) -> None:
        self._callers, self._first_id = run.callers, first_id
        batches = run.batches(domains.LAUNCHED if self._callers else (), ["corr_id"])
        ids = (columns.numbers(columns.get(it, "corr_id"), 0) for it in batches)
        self._keys = np.concatenate([ints([]), *(it[it != 0] for it in ids)])
        self._keys.sort()
        self._calls = jit.structs(len(self._keys), _CALL)
        self.early = 0
        """How much work has started before the call that launched it."""

    def __len__(self) -> int:
        return len(self._keys)

    def ends(self, table: pa.Table, is_work: Flags, order: Ints, drawn: Flags) -> Ends:
        """Take the next batch. `order` goes by start, with calls before work of the same start."""
        key = columns.numbers(columns.get(table, "corr_id"), 0)
        key = np.where(is_work | columns.among(table["category"], self._callers), key, 0)
        first, stop = ints(self._keys.searchsorted(key)), self._keys.searchsorted(key, "right")
        ends = Ends(first, ints(stop - first), np.zeros_like(first))
        _share_out(ints(order), is_work, drawn, self._calls, *ends)
        self.early += int(ends.reversed[~is_work].sum())
        return ends._replace(first=first + self._first_id)
