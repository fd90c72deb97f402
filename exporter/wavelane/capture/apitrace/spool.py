"""Hold tables of records on disk, and hand them back in time order.

Profilers write a record when it ends, one kind after another. Drawing needs them by their
starts, and a trace can be larger than memory, so this is an external merge sort.
"""

import math
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wavelane.capture.apitrace import arguments, columns, records
from wavelane.scratch import Place, Scratch

_PAGES_PER_BATCH = 4
_OPTIONS = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


class SpoolPage(NamedTuple):
    first_start: int
    place: Place


class Spool:
    def __init__(self) -> None:
        self._scratch = Scratch()

    def write(self, table: pa.Table) -> list[SpoolPage]:
        """Store a table as pages that do not overlap in time."""
        start = columns.numbers(columns.get(table, "start"))
        if (np.diff(start) < 0).any():
            order = np.argsort(start, kind="stable")
            table, start = table.take(order), start[order]
        pages, step = [], math.ceil(records.BATCH_ROWS / _PAGES_PER_BATCH)
        for row in range(0, len(table), step):
            page, stream = table.slice(row, step), pa.BufferOutputStream()
            if len(table) > records.BATCH_ROWS:  # Else each page would store all their texts.
                page = arguments.recoded(page)
            with pa.ipc.new_stream(stream, page.schema, options=_OPTIONS) as writer:
                writer.write_table(page)
            pages.append(SpoolPage(int(start[row]), self._scratch.put(stream.getvalue())))
        return pages

    def read(self, page: SpoolPage, only: Collection[str] = ()) -> pa.Table:
        """All columns, or else `only` these if the page has any of them."""
        data = self._scratch.get(page.place)
        names = pa.ipc.open_stream(data).schema.names if only else []
        fields = [at for at, name in enumerate(names) if name in only]
        options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=fields)
        return pa.ipc.open_stream(data, options=options).read_all()

    def merge(self, pages: Iterable[SpoolPage], only: Collection[str] = ()) -> Iterator[pa.Table]:
        """Batches whose records all start before those of the next. A batch is not sorted."""
        held: list[pa.Table] = []
        fresh = 0
        for page in sorted(pages):
            if fresh >= records.BATCH_ROWS:
                cuts = [it["start"].to_numpy().searchsorted(page.first_start) for it in held]
                if any(cuts):
                    yield columns.joined([it[:cut] for it, cut in zip(held, cuts, strict=True)])
                held = [it[cut:] for it, cut in zip(held, cuts, strict=True) if cut < len(it)]
                fresh = 0
            held.append(self.read(page, [*only, "start"] if only else ()))
            fresh += len(held[-1])
        if held:
            yield columns.joined(held)
