"""Read SQLite tables as columns.

Python's cursor builds an object per value, which costs several times what SQLite does. Here
`group_concat` returns each column of a batch as one string, and Arrow parses it. The plain
fields of a large file do not go through SQL at all: see `pages`.
"""

import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import columns, records
from wavelane.capture.apitrace.columns import BITS, FLOAT, INT, TEXT
from wavelane.diagnostics import WavelaneError
from wavelane.readers.apitrace.files import table_names
from wavelane.readers.apitrace.pages import Fields, Pages

Select = Mapping[str, Sequence[Any]]
"""The SQL for each column or, unless it is an `INT`, a pair of that and its type."""


_FIELD = re.compile(r"t\.`?(\w+)`?")


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


class Database:
    """The tables whose names are `prefix`, a base name, and `suffix`."""

    def __init__(
        self,
        connection: sqlite3.Connection,
        prefix: str = "",
        suffix: str = "",
        pages: Pages | None = None,
    ) -> None:
        self.connection, self._pages = connection, pages
        self._prefix, self._suffix = prefix, suffix

    def __getitem__(self, base: str) -> str:
        return quoted(self._name(base))

    def _name(self, base: str) -> str:
        return self._prefix + base + self._suffix

    def bases(self) -> list[str]:
        pattern = re.compile(f"{re.escape(self._prefix)}(.+){re.escape(self._suffix)}")
        return [it[1] for it in map(pattern.fullmatch, table_names(self.connection)) if it]

    def whole(self, base: str, **select: Sequence[Any]) -> pa.Table:
        """A table that describes records, with its `id`. One that is missing has no rows."""
        select = {"id": "id", **select}
        table = self.select(select, f"{self[base]} t") if self.has_rows(base) else empty(select)
        texts = [name for name in select if table[name].type == TEXT]
        return columns.put(table, **{name: columns.coded(table[name]) for name in texts})

    def has_rows(self, base: str) -> bool:
        return bool(self.fields(base) and self.rows(f"select 1 from {self[base]} limit 1"))

    def fields(self, base: str) -> list[str]:
        return [name for _, name, *_ in self.rows(f"pragma table_info({self[base]})")]

    def rows(self, query: str, *values: int) -> list[Any]:
        return self.connection.execute(query, values).fetchall()

    def select(self, select: Select, source: str, *values: int) -> pa.Table:
        """Run a query, in which `source` follows FROM. Empty text reads as null."""
        typed = _typed(select)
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
        for rowids in self.ranges(base):
            table = None if joins else self.direct(base, select, *rowids)
            yield self.batch(base, select, joins, *rowids) if table is None else table

    def batch(self, base: str, select: Select, joins: str, first: int, last: int) -> pa.Table:
        """The rows from one rowid to another, read with SQL."""
        source = f"{self[base]} t {joins} where t.rowid between ? and ?"
        return self.select(select, source, first, last)

    def direct(self, base: str, select: Select, first: int, last: int) -> pa.Table | None:
        """A batch, if it can be read with no SQL."""
        fields = {}
        for name, (sql, kind) in _typed(select).items():
            if not (self._pages and (match := _FIELD.fullmatch(sql))):
                return None
            fields[name] = match[1], kind
        return self._pages and self._pages.between(self._name(base), fields, first, last)

    def direct_rows(self, base: str, fields: Fields, ids: pa.Array) -> pa.Table | None:
        """The row with each `id`, or nulls, if they can be read with no SQL."""
        return self._pages and self._pages.look_up(self._name(base), fields, "id", ids)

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
        self._base, self._key, self._joins = base, key, joins
        blocks = [(*rowids, *self._bounds(*rowids)) for rowids in db.ranges(base)]
        self._blocks = [block for block in blocks if block[2] is not None]
        self._latest: dict[int, pa.Table] = {}
        """The last block that was read whole. The next batch mostly begins in it."""

    def _bounds(self, first: int, last: int) -> Sequence[Any]:
        db, key = self._db, self._key
        if (table := db.direct(self._base, {"key": f"t.{key}"}, first, last)) is not None:
            return list(pc.min_max(table["key"]).as_py().values())
        bounds = f"select min(+{key}), max(+{key}) from {db[self._base]}"
        bounds += f" where rowid between ? and ? and typeof({key}) = 'integer'"
        return list(db.rows(bounds, first, last)[0])

    def _block(self, first: int, last: int, low: int, high: int) -> pa.Table:
        """At least those rows of a block whose keys run from `low` to `high`."""
        db, table = self._db, self._latest.get(first)
        if table is None and not self._joins:
            table = db.direct(self._base, self._select, first, last)
        if table is not None:
            self._latest = {first: table}
            return table
        source = f"{db[self._base]} t {self._joins} where t.rowid between ? and ?"
        source += f" and +t.{self._key} between ? and ?"
        return db.select(self._select, source, first, last, low, high)

    def of(self, keys: pa.Array) -> pa.Table:
        """The children of some keys. Their `row` is the place of their parent in `keys`."""
        known = np.sort(keys.drop_null().to_numpy())
        found = [
            _owned(self._block(first, last, int(known[0]), int(known[-1])), keys)
            for first, last, low, high in self._blocks
            if known.searchsorted(low) < known.searchsorted(high, "right")
        ]
        return columns.joined(found or [_owned(empty(self._select), keys)])


def _owned(table: pa.Table, keys: pa.Array) -> pa.Table:
    row = columns.places(table["key"], keys)
    table = columns.put(columns.without(table, "key"), row=row)
    return table.filter(row.is_valid()) if row.null_count else table


def _typed(select: Select) -> dict[str, Sequence[Any]]:
    return {name: (it, INT) if isinstance(it, str) else it for name, it in select.items()}


def _listed(sql: str, kind: pa.DataType) -> str:
    """All values of a column as one blob. No C string holds a NUL, and no number a comma."""
    if kind == FLOAT:
        sql = f"nullif(quote({sql}), 'NULL')"  # Only quote() prints every digit.
    separator = "char(0)" if kind == TEXT else "','"
    return f"cast(group_concat(ifnull({sql}, ''), {separator}) as blob)"


def _split(blob: bytes, separator: bytes) -> pa.Array:
    """Split a blob as Arrow's `split_pattern` does, but faster."""
    cuts = np.flatnonzero(np.frombuffer(blob, np.uint8) == separator[0])
    data = blob.translate(None, separator)
    offsets = np.concatenate(([0], cuts - np.arange(len(cuts)), [len(data)]), dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.binary(), len(cuts) + 1, buffers)


def text(sql: str) -> tuple[str, pa.DataType]:
    return sql, TEXT


def empty(select: Select) -> pa.Table:
    kinds = {name: INT if kind == BITS else kind for name, (_, kind) in _typed(select).items()}
    return pa.schema(kinds).empty_table()
