"""What a timeline is made of: tracks, and batches of regions and counter samples as columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import pairwise
from typing import Annotated, Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wavelane import jit

Ints = NDArray[np.int64]
IntGrid = Annotated[Ints, "two dimensions"]
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Table = dict[str, NDArray[Any]]
"""Named columns of one length."""

OPEN = -(2**63)
"""As a start: the region began in an earlier batch. As an end: a later batch ends it."""
INSTANT = OPEN + 1
"""As an end: the region is a point in time."""
MAX_DEPTH = 255
"""Regions nest fewer than this many levels deep."""


def ints(values: ArrayLike) -> Ints:
    """`values` as the one array type that kernels are compiled for."""
    array = np.asarray(values, np.int64, order="C")
    return array if array.flags.writeable else array.copy()


def rows_of(table: Table, rows: Ints | Flags) -> Table:
    return {name: column[rows] for name, column in table.items()}


def offsets_of(sizes: ArrayLike) -> Ints:
    """Where each of some runs laid end to end starts, and then where the last one ends."""
    return np.concatenate(([0], np.cumsum(sizes, dtype=np.int64)))


@dataclass(frozen=True)
class Texts:
    """UTF-8 strings laid end to end, as in an Arrow `large_string` array."""

    offsets: Ints
    data: Bytes

    @classmethod
    def of(cls, strings: Iterable[str] = ()) -> Self:
        encoded = [string.encode("utf-8", "replace") for string in strings]
        data = np.frombuffer(bytearray().join(encoded), np.uint8)
        return cls(offsets_of([len(string) for string in encoded]), data)

    @classmethod
    def join(cls, parts: Sequence["Texts"]) -> Self:
        parts = [cls.of(), *parts]
        sizes = np.concatenate([np.diff(part.offsets) for part in parts])
        data = np.concatenate([part.data[part.offsets[0] : part.offsets[-1]] for part in parts])
        return cls(offsets_of(sizes), data)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def tolist(self) -> list[str]:
        data = self.data.tobytes()
        return [data[a:b].decode("utf-8", "replace") for a, b in pairwise(self.offsets.tolist())]


@dataclass(frozen=True)
class Coded:
    """A text column: row `i` is `texts[codes[i]]`, or has no text if its code is negative."""

    texts: Texts
    codes: Ints

    @classmethod
    def of(cls, strings: Iterable[str], codes: ArrayLike) -> Self:
        return cls(Texts.of(strings), ints(codes))

    @classmethod
    def each(cls, strings: Sequence[str]) -> Self:
        """One row per string; an empty string is no text."""
        distinct = {string: code for code, string in enumerate(dict.fromkeys(strings))}
        return cls.of(distinct, [distinct[string] if string else -1 for string in strings])

    @classmethod
    def repeat(cls, string: str, rows: int) -> Self:
        return cls.of([string], np.zeros(rows))

    def __len__(self) -> int:
        return len(self.codes)


class Kind(IntEnum):
    """How the 64 bits of an annotation's value are read."""

    INT = 0
    UINT = 1
    POINTER = 2
    FLOAT = 3
    BOOL = 4
    TEXT = 5
    """An index into the batch's texts."""
    FLOW_OUT = 6
    """The id of an arrow that leaves this region. Each arrow has an id of its own."""
    FLOW_IN = 7
    """The id of an arrow that ends here. Its source must start earlier, or be written first."""


class Key(NamedTuple):
    name: str
    kind: Kind


class Column(NamedTuple):
    """One annotation for all rows of a batch, or for those where `present` is true."""

    name: str
    values: NDArray[Any] | Coded
    kind: Kind = Kind.INT
    """Not read for coded text, floats and booleans, whose type says it."""
    present: Flags | None = None

    def take(self, rows: Ints) -> "Column":
        values = self.values
        taken = (
            Coded(values.texts, values.codes[rows]) if isinstance(values, Coded) else values[rows]
        )
        return self._replace(
            values=taken, present=None if self.present is None else self.present[rows]
        )


def fill_in(columns: Sequence[Column], bits: Ints, present: Flags) -> tuple[list[Key], list[Texts]]:
    """Put each column in its row of `bits`, and clear `present` where it has no value."""
    keys, texts = list[Key](), list[Texts]()
    for at, (name, values, kind, where) in enumerate(columns):
        if isinstance(values, Coded):
            kind, bits[at] = Kind.TEXT, values.codes + sum(map(len, texts))
            present[at] = values.codes >= 0
            texts.append(values.texts)
        elif values.dtype.kind == "f":
            kind, bits[at] = Kind.FLOAT, values.astype(np.float64).view(np.int64)
        else:
            kind, bits[at] = Kind.BOOL if values.dtype.kind == "b" else kind, values
        if where is not None:
            present[at] &= where
        keys.append(Key(name, kind))
    return keys, texts


@dataclass(frozen=True)
class Annotations:
    """Any number of typed values per row: row `i` has entries `first[i]` to `first[i + 1]`."""

    keys: Sequence[Key]
    first: Ints
    key: Ints
    value: Ints
    texts: Texts = field(default_factory=Texts.of)

    @classmethod
    def of(cls, rows: int, columns: Sequence[Column] = ()) -> Self:
        value = np.empty((rows, len(columns)), np.int64)
        present = np.ones((rows, len(columns)), np.bool_)
        keys, texts = fill_in(columns, value.T, present.T)
        first = offsets_of(present.sum(axis=1))
        return cls(keys, first, ints(present.nonzero()[1]), value[present], Texts.join(texts))

    def beside(self, other: "Annotations") -> "Annotations":
        """Each row's entries, followed by those that it has in `other`."""
        at = np.repeat(self.first[1:], np.diff(other.first))
        is_text = np.array([key.kind is Kind.TEXT for key in other.keys], np.bool_)[other.key]
        return Annotations(
            [*self.keys, *other.keys],
            self.first + other.first,
            np.insert(self.key, at, other.key + len(self.keys)),
            np.insert(self.value, at, other.value + np.where(is_text, len(self.texts), 0)),
            Texts.join([self.texts, other.texts]),
        )


@dataclass(frozen=True)
class Labels:
    """All that many regions share. It is encoded once per label and copied for each region."""

    name: Coded
    category: Coded
    colour: Coded | None = None
    """Regions with equal keys get equal colours. Without a key the name decides."""
    annotations: Annotations | None = None


LEAF = jit.struct(label=np.int32, gap=np.uint8, length=np.uint8, first=np.uint8, second=np.uint8)
"""A short region with nothing inside it, that starts `gap` after the one before has ended. Unless
they are 0, `first` and `second` are the values of the first two keys of its batch's annotations."""
LEAF_LIMIT = 128
"""All of a leaf's numbers but its label are less."""
MAX_RUN = 1024


@dataclass(frozen=True)
class Regions:
    """Spans of time on tracks.

    The rows of a track are adjacent and in time order, each region followed by those inside it.
    A region lies within its parent and does not overlap its siblings.

    A row with the label `-n` stands for a run of the next `n` of the `leaves`, at most `MAX_RUN`.
    That is a seventh of the bytes of their rows. Only a Perfetto writer of relative times takes it.
    """

    track: Ints
    start: Ints
    end: Ints
    depth: Ints
    label: Ints
    annotations: Annotations | None = None
    leaves: jit.Structs = field(default_factory=lambda: jit.structs(0, LEAF))

    def __len__(self) -> int:
        return len(self.track)


@dataclass(frozen=True)
class Samples:
    """Values of counter tracks. Each holds until the next one of its track."""

    track: Ints
    time: Ints
    value: Ints | NDArray[np.float64]


@dataclass(frozen=True)
class Counter:
    unit: str = ""
    shared_axis: str = ""
    """Sibling counters with the same key are drawn to one scale."""


@dataclass(frozen=True)
class Process:
    pid: int
    command: Sequence[str] = ()


@dataclass(frozen=True)
class Thread:
    pid: int
    tid: int


@dataclass(frozen=True)
class Track:
    """A row or a group. Siblings of one name are lanes of one row, for regions that overlap."""

    name: str
    parent: int = 0
    """The id of another track, or 0 for a root."""
    rank: int = 0
    """Siblings are shown from the lowest rank to the highest."""
    role: Counter | Process | Thread | None = None
    description: str = ""


class Sink(Protocol):
    """Where a timeline goes. It may read what it is given later, so that must not change."""

    def add_track(self, track: Track) -> int:
        """Return the id of the new track."""

    def add_labels(self, labels: Labels) -> int:
        """Return the id of the first label; the others follow it."""

    def add_regions(self, regions: Regions) -> None: ...

    def add_samples(self, samples: Samples) -> None: ...
