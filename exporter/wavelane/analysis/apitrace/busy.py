"""The time that records cover, however they overlap."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from wavelane.model import Flags, Ints, ints, offsets_of


class Intervals(NamedTuple):
    """Stretches of time in rising order, which do not overlap."""

    start: Ints
    end: Ints

    @property
    def total_ns(self) -> int:
        return int((self.end - self.start).sum())

    def before(self, times: Ints) -> Ints:
        """How much of them lies before each time."""
        begun = self.start.searchsorted(times)
        to_come = np.maximum(np.append(0, self.end)[begun] - times, 0)
        return ints(offsets_of(self.end - self.start)[begun] - to_come)

    def within(self, start: Ints, end: Ints) -> Ints:
        """How much of them lies between each start and its end."""
        return self.before(end) - self.before(start)

    def index_of(self, times: Ints) -> Ints:
        """The interval that each time lies in, or -1. There has to be an interval."""
        index = self.start.searchsorted(times, "right") - 1
        return ints(np.where(times < self.end[index], index, -1))

    def where(self, kept: Flags | slice) -> "Intervals":
        return Intervals(self.start[kept], self.end[kept])

    def shared_ns(self, other: "Intervals") -> int:
        return int(self.within(*other).sum())

    def inside(self, other: "Intervals") -> "Intervals":
        """The intervals that mostly lie in `other`."""
        return self.where(2 * other.within(*self) > self.end - self.start)

    def cut_to(self, other: "Intervals") -> "Intervals":
        """The time that lies in both."""
        edges = np.sort(np.concatenate((*self, *other)))
        start, end = edges[:-1], edges[1:]
        kept = (self.within(start, end) > 0) & (other.within(start, end) > 0)
        return busy_intervals(start[kept], end[kept])

    def longest(self) -> tuple[int, int]:
        at = np.argmax(self.end - self.start)
        return int(self.start[at]), int(self.end[at])


def busy_intervals(start: Ints, end: Ints) -> Intervals:
    """When at least one record runs. The records go by their starts."""
    reached = np.maximum.accumulate(end)
    breaks = np.flatnonzero(start[1:] > reached[:-1])
    return Intervals(
        np.append(start[:1], start[breaks + 1]), np.append(reached[breaks], reached[-1:])
    )


def union(parts: Iterable[Intervals]) -> Intervals:
    start, end = (np.concatenate(it) for it in zip((ints([]), ints([])), *parts, strict=True))
    order = np.argsort(start, kind="stable")
    return busy_intervals(start[order], end[order])
