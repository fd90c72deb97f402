"""Which tracks a run has, and the row on which each record goes.

Perfetto expands only a lone process, and no group inside it. It shows a process's threads first,
and then its other rows by name. So the queues of a run's only GPU lie outside that GPU's group,
and all else is in groups whose names sort after theirs.
"""

import functools
import shlex
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from wavelane import model
from wavelane.analysis.apitrace.calls import gpu_of
from wavelane.capture.apitrace import columns, domains, limits
from wavelane.capture.apitrace.records import AGENT_COLUMNS
from wavelane.capture.apitrace.run import TracedRun
from wavelane.capture.apitrace.selection import View
from wavelane.model import Ints, Sink, Track, ints
from wavelane.timeline.apitrace.lanes import Lanes

_PID_LIMIT = 2**22
"""Linux gives out no pid this high. Those from here up stand in for one that is taken."""
_LAST_RANK = 2**30
_COMMAND_CHARACTERS = 2**16
"""The time that `shlex` takes grows with the square of a word's length."""
_SYSTEM, _STACKS = "System and counters", "Thread stacks"
_HOST_ROWS = {domains.ALLOCATION: "Allocations", domains.KFD: "Driver events"}
_DEVICE_ROWS = {domains.SCRATCH: "Scratch", domains.PC_SAMPLE: "PC samples"}


class _Row(NamedTuple):
    name: str
    nests: bool = False
    on_device: bool = False
    agent: int | None = None
    tid: int | None = None
    """Only the row that is a thread's own track has one."""
    rank: int = _LAST_RANK
    group: str = ""
    is_work: bool = False


def unused_pid(pid: int | None, taken: set[int]) -> int:
    """Perfetto takes equal pids for one process, and ranks in containers have equal pids."""
    if pid is None or pid in taken or not 0 < pid < _PID_LIMIT:
        pid = _PID_LIMIT + len(taken)
    taken.add(pid)
    return pid


class Tracks:
    """Each track is added to the sink when it is first needed."""

    def __init__(self, view: View, sink: Sink, pid: int) -> None:
        self.lanes = Lanes()
        self.working = _working_gpus(view.run)
        self._view, self._sink, self._pid = view, sink, pid
        self._process = view.run.process
        self._rows: dict[_Row, int] = {}
        self._of_lane: list[int] = []
        self._added: dict[Track, int] = {}
        self._count = 0

    def rows_of(self, table: pa.Table) -> Ints:
        """The row of each record, as the number of its first lane."""
        get, category = columns.get, table["category"]
        on_device = columns.among(category, [*domains.ON_DEVICE, domains.SCRATCH])
        # PyTorch's profiler knows only streams.
        by_stream = self._view.options.group_by_stream or "kineto" in self._view.run.formats
        keys, codes = columns.distinct(
            category,
            table["domain"],
            pc.if_else(on_device, None, get(table, "tid")),
            get(table, "detached", pa.bool_()),
            gpu_of(table),
            get(table, "queue"),
            get(table, "stream") if by_stream else pa.nulls(len(table)),
        )
        rows = [_row_of(*key) for key in keys]
        for row in rows:
            if row not in self._rows:
                self._rows[row] = self.lanes.add_row(nests=row.nests)
        return ints([self._rows[row] for row in rows])[codes]

    def of_lanes(self) -> Ints:
        """The track of each lane."""
        rows = {first: row for row, first in self._rows.items()}
        for first in self.lanes.rows[len(self._of_lane) :]:
            row, is_spare = rows[first], first < len(self._of_lane)
            if row.tid is None:
                track = Track(row.name, self._parent_of(row), row.rank)
            elif is_spare:
                track = Track("Overlapping", self._of_lane[first])
            else:
                name = self._process.thread_names.get(row.tid, "")
                track = Track(name, self.process, role=model.Thread(self._pid, row.tid))
            self._of_lane.append(self._add(track))
        return ints(self._of_lane)

    @property
    def threads(self) -> int:
        return sum(row.tid is not None for row in self._rows)

    def _parent_of(self, row: _Row) -> int:
        if row.is_work and len(self.working) < 2:
            return self.process
        return self.gpu(row.agent) if row.on_device else self._group(row.group)

    def _group(self, name: str) -> int:
        """A run with no GPU work has nothing that its other rows would push out of sight."""
        return self.once(Track(name, self.process)) if name and self.working else self.process

    @functools.cached_property
    def process(self) -> int:
        process, shift = self._process, self._view.shift_ns
        try:
            command = tuple(shlex.split(line := process.command[:_COMMAND_CHARACTERS]))
        except ValueError:
            command = tuple(line.split())
        name = PurePosixPath(command[0]).name if command else _common_name(self._view.run.files)
        if process.host:
            name = f"{process.host} / {name}"
        if process.rank is not None and process.world_size != 1:
            name = f"Rank {process.rank} / {name}"
        if process.pid not in (None, self._pid):
            name += f" (pid {process.pid})"
        notes = [it.name for it in self._view.run.files]
        if shift:
            notes.append(f"Shifted by {shift:+,} ns")
        role = model.Process(self._pid, command)
        return self._add(Track(name, role=role, description="\n".join(notes)))

    def gpu_name(self, key: int | None) -> str:
        agent, name = self._process.agent(key), self._view.gpu_name(key)
        details = ", ".join(dict.fromkeys(filter(None, [agent.product, agent.name])))
        return f"{name} ({details})" if details else name

    def gpu(self, key: int | None) -> int:
        parent = self.process if key in self.working else self._group(_SYSTEM)
        rank = _LAST_RANK if key is None else min(abs(key), _LAST_RANK)
        return self.once(Track(self.gpu_name(key), parent, rank))

    def counters(self, name: pa.Array, unit: pa.Array, agent: pa.Array) -> Ints:
        """The track of each sample."""
        keys, codes = columns.distinct(name, unit, agent)
        return ints([self.counter(*key) for key in keys])[codes]

    def once(self, track: Track) -> int:
        if track not in self._added:
            self._added[track] = self._add(track)
        return self._added[track]

    def _add(self, track: Track) -> int:
        self._count += 1
        limits.TRACKS.check(self._count)
        return self._sink.add_track(track)

    def counter(self, name: str, unit: str | None, agent: int | None) -> int:
        parent = self._group(_SYSTEM) if agent is None else self.gpu(agent)
        return self.once(Track(name, parent, _LAST_RANK + 1, model.Counter(unit or "")))


def _working_gpus(run: TracedRun) -> set[int | None]:
    """The GPUs that have kernels, copies or fills. It is None alone if no record names one."""
    agents: set[int | None] = set()
    for table in run.batches(domains.LAUNCHED, ("name", *AGENT_COLUMNS)):
        agents.update(gpu_of(table).unique().to_pylist())
    named = {it for it in agents if it is not None and run.process.agent(it).kind != "CPU"}
    return {*named} or agents & {None}


def _common_name(files: Sequence[Path]) -> str:
    """One file's name, or the words that several start with, as in 1234_kernel_trace.csv."""
    words = zip(*(file.name.split("_") for file in files), strict=False)
    shared = [first for first, *_ in takewhile(lambda it: len(set(it)) == 1, words)]
    return "_".join(shared) or files[0].name


def _row_of(
    category: str,
    domain: str,
    tid: int | None,
    detached: bool | None,
    agent: int | None,
    queue: int | None,
    stream: int | None,
) -> _Row:
    if category in domains.LAUNCHED:
        if stream is not None:
            name, rank = f"Stream {stream}", min(abs(stream), _LAST_RANK - 1)
        elif category == domains.COPY:
            name, rank = "Copies", _LAST_RANK
        else:
            name = "Queue" if queue is None else f"Queue {queue}"
            rank = min(abs(queue or 0), _LAST_RANK - 1)
        return _Row(name, on_device=True, agent=agent, rank=rank, is_work=True)
    if category == domains.GPU_RANGE:
        return _Row(f"Ranges of stream {queue}", nests=True, on_device=True, agent=agent)
    if category in _DEVICE_ROWS:
        return _Row(_DEVICE_ROWS[category], on_device=True, agent=agent)
    if category in _HOST_ROWS:
        return _Row(_HOST_ROWS[category], group=_SYSTEM)
    if domain == domains.FRAME:
        return _Row(f"Python frames of thread {tid}", nests=True, group=_STACKS)
    if category in domains.BACKTRACES:
        return _Row(f"Call stacks of thread {tid} ({category})", nests=True, group=_STACKS)
    if tid is None or not 0 < tid < 2**31 or detached:
        return _Row("Ranges" if category == domains.MARKER else "Unknown thread")
    return _Row("", nests=True, tid=tid)
