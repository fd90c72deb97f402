"""Read plain columns straight from the pages of an SQLite file, several times as fast as SQL.

Whatever is unusual gives None, and is then left to SQLite, which also reports any damage.
"""

import contextlib
import mmap
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wavelane.capture.apitrace import columns, records
from wavelane.capture.apitrace.columns import INT, TEXT
from wavelane.model import Bytes, Ints, ints
from wavelane.readers.apitrace import btree

SIZE = pa.int32()
"""As a type to read: how many bytes a text or blob has, or 0 for any other value."""
Fields = Mapping[str, tuple[str, pa.DataType]]
"""For each column: a field of the table, and whether to read it as `INT`, `TEXT` or `SIZE`."""

_RESERVED_BYTES_AT = 20
_MOST_LEVELS = 20
_SKEW = 8  # Rows of a power of two in length would all compete for the same lines of the cache.


class _Tree(NamedTuple):
    fields: list[str]
    key: str | None
    """The field that is another name for the row id, and is not stored."""
    leaves: Ints
    last_ids: Ints


class Pages:
    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self._connection = connection
        with path.open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._data: Bytes = np.frombuffer(self._map, np.uint8)
        self._page_bytes: int = connection.execute("pragma page_size").fetchone()[0]
        self._is_plain = (
            connection.execute("pragma encoding").fetchone() == ("UTF-8",)
            and not self._data[_RESERVED_BYTES_AT]
        )
        self._scratch = ints([])
        self._trees: dict[str, _Tree | None] = {}

    def close(self) -> None:
        """Unmap the file, which Windows cannot delete or replace until then."""
        del self._data
        with contextlib.suppress(BufferError):  # A traceback still holds the data, and frees it.
            self._map.close()

    def between(self, table: str, fields: Fields, first: int, last: int) -> pa.Table | None:
        """The rows of a batch, by their first and last id."""
        if not (tree := self._tree(table)):
            return None
        low, high = tree.last_ids.searchsorted([first, last])
        starts, ends = np.empty((2, records.BATCH_ROWS), np.int64)
        leaves = tree.leaves[low : high + 1]
        count = btree.between(self._data, self._page_bytes, leaves, first, last, starts, ends)
        return None if count < 0 else self._read(tree, fields, starts[:count], ends[:count])

    def look_up(self, table: str, fields: Fields, key: str, ids: pa.Array) -> pa.Table | None:
        """For each of `ids`, the row that has it as its `key`, or nulls."""
        if not (tree := self._tree(table)) or tree.key != key:
            return None
        wanted = columns.numbers(ids)
        starts, ends = np.empty((2, len(ids)), np.int64)
        leaves = tree.leaves[tree.last_ids.searchsorted(wanted)]
        count = btree.look_up(self._data, self._page_bytes, leaves, wanted, starts, ends)
        return None if count < 0 else self._read(tree, fields, starts, ends)

    def _read(self, tree: _Tree, fields: Fields, starts: Ints, ends: Ints) -> pa.Table | None:
        wanted = list(dict.fromkeys(field for field, _ in fields.values()))
        if tree.key in wanted or not set(wanted) <= set(tree.fields):
            return None
        stored = tree.fields[: max(map(tree.fields.index, wanted)) + 1]
        slots = ints([wanted.index(it) if it in wanted else -1 for it in stored])
        types, values = self._room(len(wanted), len(starts) + _SKEW)
        if btree.decode(self._data, self._page_bytes, starts, ends, slots, types, values) < 0:
            return None
        types, values = types[:, :-_SKEW], values[:, :-_SKEW]
        found = {
            name: self._column(kind, types[wanted.index(field)], values[wanted.index(field)])
            for name, (field, kind) in fields.items()
        }
        self._forget_pages()
        return None if any(it is None for it in found.values()) else pa.table(found)

    def _room(self, fields: int, rows: int) -> Ints:
        """Scratch space for fields, reused since fresh memory costs a fault per page."""
        if len(self._scratch) < 2 * fields * rows:
            self._scratch = np.empty(2 * fields * rows, np.int64)
        return self._scratch[: 2 * fields * rows].reshape(2, fields, rows)

    def _column(self, kind: pa.DataType, types: Ints, values: Ints) -> pa.Array | None:
        if kind == INT:
            is_null = types == btree.NULL
            if types.max(initial=0) >= btree.FIRST_SIZED:
                return None
            return pa.array(values.copy(), mask=is_null if is_null.any() else None)
        sizes = np.maximum(types - btree.FIRST_SIZED, 0) >> 1
        if kind == SIZE:
            return pa.array(sizes)
        if kind != TEXT or (values[sizes > 0] == btree.NO_CELL).any():
            return None
        if sizes.sum() > len(self._data):  # Only cells that overlap hold more than their file.
            return None
        out = np.empty(sizes.sum() + btree.INT_CHARACTERS * len(types), np.uint8)
        offsets = np.zeros(len(types) + 1, np.int64)
        size = btree.spell(self._data, types, values, offsets, out)
        if not 0 <= size < 2**31 or not out[:size].all():
            return None
        buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(out[:size])]
        texts = columns.decoded(pa.Array.from_buffers(pa.binary(), len(types), buffers))
        return columns.blank_to_null(texts)

    def _forget_pages(self) -> None:
        """Stop the pages read from counting as this process's memory. The system caches them."""
        if hasattr(mmap, "MADV_DONTNEED"):
            self._map.madvise(mmap.MADV_DONTNEED)

    def _tree(self, table: str) -> _Tree | None:
        if table not in self._trees:
            self._trees[table] = self._walk(table) if self._is_plain else None
        return self._trees[table]

    def _walk(self, table: str) -> _Tree | None:
        def rows(query: str) -> list[tuple[str, ...]]:
            return self._connection.execute(query, (table,)).fetchall()

        info = rows("select name, upper(type), pk, hidden from pragma_table_xinfo(?)")
        roots = rows("select rootpage from sqlite_master where type = 'table' and name = ?")
        if len(roots) != 1 or any(hidden for *_, hidden in info):
            return None
        keys = [name for name, kind, is_key, _ in info if is_key and kind == "INTEGER"]
        is_indexed = rows("select 1 from pragma_index_list(?) where origin = 'pk'")
        key = keys[0] if keys and not is_indexed else None

        pages, last_ids = (ints(roots[0]) - 1) * self._page_bytes, ints([2**63 - 1])
        for _ in range(_MOST_LEVELS):
            below = np.empty((2, len(self._data) // self._page_bytes), np.int64)
            count = btree.descend(self._data, self._page_bytes, pages, last_ids, *below)
            if count == 0 and (np.diff(last_ids) > 0).all():
                self._forget_pages()
                return _Tree([name for name, *_ in info], key, pages, last_ids)
            if count <= 0:
                break
            pages, last_ids = below[:, :count].copy()
        return None
