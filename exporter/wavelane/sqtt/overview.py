"""What is known of a shader engine before its instructions are read, whatever the source."""

import functools
from abc import ABC, abstractmethod

import numpy as np

from wavelane.model import Flags, Ints, Table
from wavelane.sqtt.header import Header
from wavelane.sqtt.layouts import GFX9
from wavelane.sqtt.problems import Incident


class Overview(ABC):
    """The tables have the columns that docs/tables.md lists, less those that name the buffer."""

    stays: Table
    """One row per stay of a wave in a slot of any compute unit, in order of `position`, a number
    that identifies it. The other columns are those of `Occupancy.stays`."""
    end_cycles: int

    def __init__(self, header: Header) -> None:
        self.header, self.layout = header, header.layout
        self.incidents: list[Incident] = []

    @property
    @abstractmethod
    def target(self) -> str | None: ...

    @property
    @abstractmethod
    def has_instructions(self) -> bool: ...

    @property
    @abstractmethod
    def occupancy(self) -> Table: ...

    @property
    @abstractmethod
    def dispatches(self) -> Table: ...

    @property
    @abstractmethod
    def events(self) -> Table: ...

    @property
    @abstractmethod
    def realtime(self) -> Table: ...

    @property
    @abstractmethod
    def realtime_hz(self) -> int | None: ...

    @property
    @abstractmethod
    def counters(self) -> Table: ...

    @property
    @abstractmethod
    def shader_data(self) -> Table: ...

    @functools.cached_property
    def is_traced(self) -> Flags:
        """Which of `stays` are waves whose instructions are in the buffer."""
        on_simd = (self.stays["simd"] == self.header.simds[0]) | (self.layout is GFX9)
        return np.asarray((self.stays["cu"] == self.header.cu) & on_simd & self.has_instructions)

    def stays_at(self, positions: Ints) -> Table:
        """The rows of `stays` that the tokens at these positions began; for others, zeros."""
        known = self.stays["position"]
        rows = np.minimum(known.searchsorted(positions), len(known) - 1)
        found = known[rows] == positions if len(known) else np.zeros(len(positions), np.bool_)
        table = {
            name: np.zeros(len(positions), column.dtype) for name, column in self.stays.items()
        }
        for name, column in table.items():
            column[found] = self.stays[name][rows[found]]
        table["workgroup"][~found] = -1
        return table
