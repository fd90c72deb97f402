"""Records that stay in memory until a later part of their input completes them."""

import pyarrow as pa

from wavelane.capture.apitrace import columns, limits


class Held:
    """Tables that wait in memory, up to a limit on their size."""

    def __init__(self) -> None:
        self._tables: list[pa.Table] = []
        self._size_bytes = 0

    def __bool__(self) -> bool:
        return bool(self._tables)

    def add(self, table: pa.Table) -> None:
        if len(table):
            self._size_bytes += table.nbytes
            limits.HELD_BYTES.check(self._size_bytes)
            self._tables.append(table)

    def release(self) -> pa.Table:
        """Hand over all records as one table, which has no columns if there are none."""
        tables, self._tables = self._tables, []
        return columns.joined(tables or [pa.table({})])
