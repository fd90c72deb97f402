"""Read SQLite tables as columns.

Python's cursor builds an object per value, which costs several times what SQLite does. Here
`group_concat` returns each column of a batch as one string, and Arrow parses it.
"""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.diagnostics import WavelaneError
from wavelane.readers.apitrace import columns, records
from wavelane.readers.apitrace.columns import BITS, FLOAT, INT, TEXT
from wavelane.readers.apitrace.recognise import table_names

Select = Mapping[str, Sequence[Any]]
"""The SQL for each column or, unless it is an `INT`, a pair of that and its type."""


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


class Database:
    """The tables whose names are `prefix`, a base name, and `suffix`."""

    def __init__(self, connection: sqlite3.Connection, prefix: str = "", suffix: str = "") -> None:
        self.connection = connection
        self._prefix, self._suffix = prefix, suffix
        self._names = set(table_names(connection))

    def __getitem__(self, base: str) -> str:
        return quoted(self._prefix + base + self._suffix)

    def has_rows(self, base: str) -> bool:
        exists = self._prefix + base + self._suffix in self._names
        return exists and bool(self.rows(f"select 1 from {self[base]} limit 1"))

    def fields(self, base: str) -> list[str]:
        return [name for _, name, *_ in self.rows(f"pragma table_info({self[base]})")]

    def rows(self, query: str, *values: int) -> list[Any]:
        return self.connection.execute(query, values).fetchall()

    def select(self, select: Select, source: str, *values: int) -> pa.Table:
        """`source` is what follows FROM. Empty text reads as null."""
        typed = {name: (it, INT) if isinstance(it, str) else it for name, it in select.items()}
        lists = [_listed(sql, kind) for sql, kind in typed.values()]
        count, *data = self.rows(f"select count(*), {', '.join(lists)} from {source}", *values)[0]
        found = {}
        for (name, (_, kind)), blob in zip(typed.items(), data, strict=True):
            cells = _split(blob or b"", b"\0" if kind == TEXT else b",")
            if count and len(cells) != count:
                raise WavelaneError(f"its column {name} holds a damaged value. Record it again.")
            found[name] = columns.parsed(columns.decoded(cells[:count]), kind, name)
        return pa.table(found)

    def ranges(self, base: str) -> Iterator[tuple[int, int]]:
        """The first and last rowid of each batch of a table."""
        if not self.has_rows(base):
            return
        following = f"select min(rowid) from {self[base]} where rowid > ?"
        batch_end = f"select rowid from {self[base]} where rowid >= ? order by 1 limit 1 offset ?"
        first = self.rows(following, -(2**63))[0][0]
        while first is not None:
            (last,), *_ = self.rows(batch_end, first, records.BATCH_ROWS - 1) or [(2**63 - 1,)]
            yield first, last
            first = self.rows(following, last)[0][0]

    def scan(self, base: str, select: Select, joins: str = "") -> Iterator[pa.Table]:
        """A table in batches. The SQL calls it `t`."""
        source = f"{self[base]} t {joins} where t.rowid between ? and ?"
        return (self.select(select, source, *rowids) for rowids in self.ranges(base))

    def own(self, base: str, **fields: str) -> dict[str, str]:
        """SQL for those of some integer fields that this version of a table has."""
        present = self.fields(base)
        return {name: f"t.{quoted(it)}" for name, it in fields.items() if it in present}


class Children:
    """The rows of a table that refer to a batch of another, by a key that has no index.

    Writers add both tables in step, so the range of keys in each block says where to look.
    """

    def __init__(self, db: Database, base: str, key: str, select: Select, joins: str = "") -> None:
        self._db, self._select = db, {"key": f"t.{key}", **select}
        self._source = f"{db[base]} t {joins} where t.rowid between ? and ?"
        self._source += f" and +t.{key} between ? and ?"
        bounds = f"select min(+{key}), max(+{key}) from {db[base]} where rowid between ? and ?"
        bounds += f" and typeof({key}) = 'integer'"
        blocks = [(*rowids, *db.rows(bounds, *rowids)[0]) for rowids in db.ranges(base)]
        self._blocks = [block for block in blocks if block[2] is not None]

    def of(self, keys: pa.Array) -> pa.Table:
        """The children of some keys. Their `row` is the place of their parent in `keys`."""
        known = np.sort(keys.drop_null().to_numpy())
        found = [
            self._db.select(self._select, self._source, first, last, int(known[0]), int(known[-1]))
            for first, last, low, high in self._blocks
            if known.searchsorted(low) < known.searchsorted(high, "right")
        ]
        table = columns.joined(found) if found else empty(self._select)
        row = pc.index_in(table["key"], keys).cast(INT)
        table = columns.put(columns.without(table, "key"), row=row)
        return table.filter(row.is_valid()) if row.null_count else table


def _listed(sql: str, kind: pa.DataType) -> str:
    """All values of a column as one blob. No C string holds a NUL, and no number a comma."""
    if kind == FLOAT:
        sql = f"nullif(quote({sql}), 'NULL')"  # Only quote() prints every digit.
    return f"cast(group_concat(ifnull({sql}, ''){', char(0)' * (kind == TEXT)}) as blob)"


def _split(blob: bytes, separator: bytes) -> pa.Array:
    """As Arrow's `split_pattern`, which is slower."""
    cuts = np.flatnonzero(np.frombuffer(blob, np.uint8) == separator[0])
    data = blob.translate(None, separator)
    offsets = np.concatenate(([0], cuts - np.arange(len(cuts)), [len(data)]), dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.binary(), len(cuts) + 1, buffers)


def text(sql: str) -> tuple[str, pa.DataType]:
    return sql, TEXT


def empty(select: Select) -> pa.Table:
    kinds = {name: INT if isinstance(it, str) else it[1] for name, it in select.items()}
    return pa.schema({name: INT if it == BITS else it for name, it in kinds.items()}).empty_table()
