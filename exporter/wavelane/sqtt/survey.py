"""What is known of a shader engine before its instructions are read, whatever the source."""

import functools
from abc import ABC, abstractmethod

import numpy as np

from wavelane.diagnostics import Diagnostics, Problem
from wavelane.model import Flags, Ints, Table, ints, rows_of
from wavelane.sqtt import problems
from wavelane.sqtt.events import MAX_RARE
from wavelane.sqtt.header import Header
from wavelane.sqtt.layouts import GFX9
from wavelane.sqtt.problems import Incident
from wavelane.sqtt.records import Event


def without_routine(events: Table) -> Table:
    rows = np.flatnonzero((np.bincount(events["type"]) <= MAX_RARE)[events["type"]])
    return rows_of(events, rows)


class Survey(ABC):
    """The tables have the columns that docs/tables.md lists, less those that name the buffer."""

    stays: Table
    """One row per stay of a wave in a slot of any compute unit, in order of `position`, a number
    that identifies it. The other columns are those of `occupancy.stays`."""
    end_cycles: int

    def __init__(self, header: Header, name: str, diagnostics: Diagnostics) -> None:
        self._name, self._diagnostics = name, diagnostics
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
    def dispatch_modes(self) -> Table:
        """`wave_size` and `wgp_mode` for each row of `dispatches`. A size of 0 is not known."""
        zeros = np.zeros(len(self.dispatches["time"]), np.int64)
        return {"wave_size": zeros + (64 if self.layout is GFX9 else 0), "wgp_mode": zeros}

    @property
    def rare_events(self) -> Table:
        return without_routine(self.events)

    @property
    def loss_cycles(self) -> Ints:
        """When the tracer dropped packets."""
        losses = (it.end_cycles for it in self.incidents if it.problem == problems.DATA_LOST)
        return next(losses, ints([]))

    @property
    def is_on_traced_unit(self) -> Flags:
        on_simd = (self.stays["simd"] == self.header.simds[0]) | (self.layout is GFX9)
        return np.asarray((self.stays["cu"] == self.header.cu) & on_simd)

    @functools.cached_property
    def is_traced(self) -> Flags:
        """Which of `stays` are waves whose instructions are in the buffer."""
        return self.is_on_traced_unit & self.has_instructions

    def stays_at(self, positions: Ints, *names: str) -> Table:
        """Some or all columns of the stays that began at these positions; for others, zeros."""
        known = self.stays["position"]
        rows = known.searchsorted(positions)
        found = np.flatnonzero(known.searchsorted(positions, "right") > rows)
        table, rows = Table(), rows[found]
        for name in names or self.stays:
            dtype = np.bool_ if self.stays[name].dtype == np.bool_ else np.int64
            table[name] = np.full(len(positions), -(name == "workgroup"), dtype)
            table[name][found] = self.stays[name][rows]
        return table

    def _last_heard(self, events: Table, rows: Flags) -> Ints:
        """When a wave last reported before some of the events. Without the tokens: just then."""
        return ints(events["time"][rows])

    def _report_losses(self, events: Table, ends_in_token: bool = False) -> None:
        stays, time, kind = self.stays, events["time"], events["type"]
        is_loss = kind == Event.PACKET_LOSS
        if is_loss.any():
            lost = time[is_loss]
            since = np.maximum(self._last_heard(events, is_loss), np.append(0, lost[:-1]))
            self._note(problems.DATA_LOST, np.minimum(since, lost), lost)

        begins, ends = time[kind == Event.TT_STALL_BEGIN], np.sort(time[kind == Event.TT_STALL_END])
        ends = np.append(ends, self.end_cycles)[ends.searchsorted(begins)]
        self._note(problems.TRACER_STALLED, begins, ends)

        replaced = stays["end"][~stays["has_end"] & ~stays["running"]]
        self._note(problems.WAVE_WITHOUT_END, replaced, replaced)
        orphans = int(np.count_nonzero(~stays["has_start"]))
        self._diagnostics.add(problems.WAVE_WITHOUT_START, self._name, orphans)

        running, end = np.count_nonzero(stays["running"]), ints([self.end_cycles])
        if running or ends_in_token:
            detail = f"waves running at cycle {self.end_cycles:,}: {running:,}" if running else ""
            self._note(problems.CUT_SHORT, end, end, detail)

    def _note(self, problem: Problem, starts: Ints, ends: Ints, detail: str = "") -> None:
        if len(starts):
            detail = detail or f"first at cycle {starts[0]:,}"
            self._diagnostics.add(problem, self._name, len(starts), detail)
            self.incidents.append(Incident(problem, starts, ends))
