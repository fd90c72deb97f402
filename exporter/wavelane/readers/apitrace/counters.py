"""What rocprofv3's formats keep apart from a dispatch: its counters and its kernel's name."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import arguments, columns

DISPATCH_KEYS = ("guid", "pid", "dispatch_id", "name")


class CountedDispatches:
    """Dispatches with their counters as `args`. A kernel trace may hold the same ones again."""

    def __init__(self, dispatches: pa.Table) -> None:
        self._table = dispatches
        self._traced = np.zeros(len(self._table), np.bool_)

    def add_to(self, kernels: pa.Table) -> pa.Table:
        """Kernels of a trace, with the counters and other columns that only the counters give."""
        shared = {*kernels.column_names} & {*self._table.column_names}
        if "dispatch_id" not in shared:
            return kernels
        at = columns.row_places(kernels, self._table, ["dispatch_id", *{"guid"} & shared])
        self._traced[at.drop_null().to_numpy()] = True
        missing = set(self._table.column_names) - set(kernels.column_names)
        return columns.put(
            kernels, **{name: self._table[name].take(at) for name in sorted(missing)}
        )

    def untraced(self) -> Iterator[pa.Table]:
        yield self._table.filter(~self._traced) if self._traced.any() else self._table


def by_dispatch(table: pa.Table, row: Any, name: pa.Array, value: pa.Array) -> pa.Table:
    """The first of each dispatch's rows, with the counter values that any `row` of it has."""
    _, dispatch = columns.distinct(*(columns.get(table, it) for it in DISPATCH_KEYS))
    table = columns.without(table, "counter", "value", "args")
    firsts = table.take(np.unique(dispatch, return_index=True)[1])
    return arguments.attach(firsts, arguments.counter_sums(dispatch[row], name, value))


def name_or_id(names: Any, kernel_ids: Any) -> pa.Array:
    """Kernels' names, with `kernel 7` for one whose symbol is gone."""
    if not names.null_count:
        return columns.whole(names)
    numbered = pc.binary_join_element_wise("kernel", kernel_ids.cast(columns.TEXT), " ")
    return columns.first_text(names, numbered)


def instance_name(counter: str, place: Iterable[tuple[str, int | None]]) -> str:
    """The name of one hardware instance of a streamed counter: `SQ_WAVES[xcc: 1, se: 0]`."""
    known = [f"{axis}: {index}" for axis, index in place if index is not None]
    return f"{counter}[{', '.join(known)}]" if known else counter
