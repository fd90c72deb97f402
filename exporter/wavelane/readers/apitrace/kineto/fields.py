"""The `args` of a batch of events: some become columns, and the rest stay arguments."""

import functools
import re
from collections.abc import Sequence
from itertools import chain

import numpy as np
import pyarrow as pa

from wavelane.capture.apitrace import arguments, columns
from wavelane.capture.apitrace.columns import TEXT
from wavelane.readers.apitrace.kineto import values
from wavelane.readers.apitrace.kineto.events import TraceEvent

_BOOKKEEPING = ("ev_idx", "record_function_id", "finished", "cid", "cbid", "queued", "context")


@functools.lru_cache(1024)
def _key(written: str) -> str:
    return re.sub(r"\W+", "_", written.lower()).strip("_") or "argument"


class EventArgs:
    """The `args` of events, with keys like `input_dims`. A key that was read is no argument."""

    def __init__(self, events: Sequence[TraceEvent]) -> None:
        given = [event.args for event in events]
        self._count, self._taken = len(events), set(_BOOKKEEPING)
        self._row = np.repeat(np.arange(len(given)), np.fromiter(map(len, given), np.int64))
        self._keys = columns.per_text(pa.array(list(chain.from_iterable(given)), TEXT), _key)
        self._codes = columns.numbers(self._keys.indices)
        self._known = {key: code for code, key in enumerate(self._keys.dictionary.to_pylist())}
        texts = values.texts(chain.from_iterable(map(dict.values, given)))
        self._values = texts[: len(self._row)]

    def __contains__(self, key: str) -> bool:
        return key in self._known

    def json(self, *keys: str) -> pa.Array:
        """Each event's value for the first of these keys that it has."""
        self._taken.update(keys)
        if self._known.keys().isdisjoint(keys):
            return pa.nulls(self._count, TEXT)
        entry = np.full(self._count, -1)
        for key in reversed(keys):
            found = np.flatnonzero(self._codes == self._known.get(key, -1))
            entry[self._row[found]] = found
        return self._values.take(pa.array(entry, mask=entry < 0))

    def integer(self, *keys: str) -> pa.Array:
        return values.integers(self.json(*keys))

    def text(self, *keys: str) -> pa.Array:
        found = self.json(*keys)
        return columns.coded(found) if found.null_count == len(found) else values.plain(found)

    def attach_rest(self, table: pa.Table) -> pa.Table:
        left = np.flatnonzero(~columns.among(self._keys, list(self._taken)))
        texts = values.plain(self._values.take(left))
        entries = arguments.entries(self._row[left], self._keys.take(left), "", texts)
        return arguments.attach(table, entries)
