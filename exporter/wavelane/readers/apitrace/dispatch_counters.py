"""Join the counter values that rocprofv3's CSV and JSON keep apart to their dispatches."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.readers.apitrace import arguments, columns


class CountedDispatches:
    """Dispatches with their counters as `args`. A kernel trace may hold the same ones again."""

    def __init__(self, tables: Sequence[pa.Table]) -> None:
        self._table = columns.joined(tables or [pa.table({"dispatch_id": pa.array([], "int64")})])
        self._traced = np.zeros(len(self._table), np.bool_)

    def add_to(self, kernels: pa.Table) -> pa.Table:
        """Kernels of a trace, with the counters and other columns that only the counters give."""
        if not len(self._table):
            return kernels
        keys = ["dispatch_id", *{"guid"} & {*kernels.column_names} & {*self._table.column_names}]
        both = columns.joined([self._table.select(keys), _keys(kernels, keys)])
        ids = pa.array(columns.distinct(*both.columns)[1], mask=columns.flags(both[0].is_null()))
        at = pc.index_in(ids[len(self._table) :], ids[: len(self._table)], skip_nulls=True)
        self._traced[at.drop_null().to_numpy()] = True
        missing = set(self._table.column_names) - set(kernels.column_names)
        return columns.put(
            kernels, **{name: self._table[name].take(at) for name in sorted(missing)}
        )

    def untraced(self) -> Iterator[pa.Table]:
        yield self._table.filter(~self._traced) if self._traced.any() else self._table


def with_counters(dispatches: pa.Table, row: pa.Array, name: pa.Array, value: pa.Array) -> pa.Table:
    """Each counter is summed over the hardware instances that counted it."""
    values = pa.table({"row": row, "name": name.cast(pa.string()), "value": value})
    sums = values.group_by(["row", "name"], use_threads=False).aggregate([("value", "sum")])
    entries = arguments.entries(sums["row"], sums["name"], arguments.COUNTER, sums["value_sum"])
    return arguments.attach(dispatches, entries)


def _keys(table: pa.Table, keys: list[str]) -> pa.Table:
    return pa.table({key: columns.get(table, key) for key in keys})
