"""Build the annotations of a batch in one pass.

`Annotations.of` and `beside` give the same, but move every entry several times, and an API record
has some twenty.
"""

from collections.abc import Sequence

import numpy as np

from wavelane import jit
from wavelane.intrinsics import unsigned
from wavelane.model import Annotations, Column, Flags, Ints, Kind, Texts, fill_in, ints

_SKEW = 8  # Rows of a power of two in length would all compete for the same lines of the cache.


@jit.kernel
def _place_columns(values: Ints, present: Flags, cursor: Ints, key: Ints, value: Ints) -> None:
    for row in range(len(cursor)):
        at = cursor[row]
        for column in range(len(values)):
            if present[column, row]:
                key[unsigned(at)], value[unsigned(at)] = column, values[column, row]
                at += 1
        cursor[row] = at


@jit.kernel
def _place_entries(
    first: Ints,
    keys: Ints,
    values: Ints,
    first_key: int,
    biases: Ints,
    cursor: Ints,
    key: Ints,
    value: Ints,
) -> None:
    for row in range(len(cursor)):
        for entry in range(first[row], first[row + 1]):
            key[cursor[row]] = first_key + keys[entry]
            value[cursor[row]] = values[entry] + biases[keys[entry]]
            cursor[row] += 1


def interleaved(rows: int, columns: Sequence[Column], others: Sequence[Annotations]) -> Annotations:
    """Each row's values of `columns`, followed by its entries in each of `others`."""
    values = np.empty((len(columns), rows + _SKEW), np.int64)
    present = np.ones((len(columns), rows + _SKEW), np.bool_)
    keys, texts = fill_in(columns, values[:, :rows], present[:, :rows])
    first = np.zeros(rows + 1, np.int64)
    np.cumsum(present[:, :rows].sum(axis=0, dtype=np.int32), out=first[1:])
    for other in others:
        first += other.first
    cursor, (key, value) = first[:-1].copy(), np.empty((2, first[-1]), np.int64)
    _place_columns(values, present, cursor, key, value)
    for other in others:
        first_text = sum(map(len, texts))
        biases = ints([first_text if it.kind is Kind.TEXT else 0 for it in other.keys])
        entries = ints(other.first), ints(other.key), ints(other.value)
        _place_entries(*entries, len(keys), biases, cursor, key, value)
        keys += other.keys
        texts.append(other.texts)
    return Annotations(keys, first, key, value, Texts.join(texts))
