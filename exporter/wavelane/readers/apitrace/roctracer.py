"""Read roctracer's text, in a file per domain or mixed with the program's own output."""

from enum import IntEnum
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.readers.apitrace import arguments, columns, domains, problems, text
from wavelane.readers.apitrace.records import Damage, Process, Stream

_TIMES = r"(?P<start>\d{1,19}):(?P<end>\d{1,19}) "
_THREAD = r"(?P<pid>\d{1,10}):(?P<tid>\d{1,10}) "
_OWNER = r":(?P<corr_id>\d{1,18}):(?P<pid>\d{1,10})$"
_CALL = (
    rf"{_TIMES}{_THREAD}(?P<name>\w+)\((?P<printed>.*?)\)"
    r"(?: = (?P<result>[^ ]+))?(?: kernel=(?P<kernel>.*?))?(?: :(?P<corr_id>\d{1,18}))?$"
)
_OPERATION = rf"{_TIMES}(?P<agent>-?\d{{1,10}}):(?P<queue>\d{{1,18}}) (?P<name>.+){_OWNER}"
_ASYNC_COPY = rf"{_TIMES}(?P<name>async-copy){_OWNER}"
_MARKER = rf'(?P<start>\d{{1,19}}) {_THREAD}(?P<op>[0-4]):(?P<id>\d{{1,18}}):"(?P<name>.*)"$'
_RECORD_START = r"^\d{6,}(:\d+ |:\d*$| \d+:\d+ )"
_ARGUMENT = r'(?:(\w+)=)?((?:\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}|"[^"]*"|[^,])+)(?:, |$)'


class _Roctx(IntEnum):
    MARK, PUSH, POP, START, STOP = range(5)


def read(*paths: Path) -> Stream:
    yield Process()
    reader = _Reader()
    for path in paths:
        yield from text.guarded(path, reader.scan(path))
    yield from reader.operations()
    for path, tables in reader.markers.items():
        yield from _ranges(columns.joined(tables), path, reader.last_time)


def call_arguments(printed: pa.Array) -> pa.Table:
    """The entries of `a=1, b={x=2, y=3}`, or of the same with no names."""
    return arguments.split(printed, _ARGUMENT)


def operation_domain(name: str) -> str:
    """The domain of a device operation, which for a kernel may be known by its name alone."""
    is_other = name.startswith(("CopyHost", "CopyDevice", "CopyBuffer", "CopyImage"))
    if is_other or name in ("Copy", "async-copy", "FillBuffer"):
        return name
    return {"Marker": "MARKER_OP", "Barrier": "BARRIER"}.get(name, "KERNEL_DISPATCH")


class _Reader:
    """Device operations wait for the calls that name their kernels, and pushes for their pops."""

    def __init__(self) -> None:
        self.markers: dict[Path, list[pa.Table]] = {}
        self.last_time = 0
        self._operations: list[pa.Table] = []
        self._launches: list[pa.Table] = []

    def scan(self, path: Path) -> Stream:
        for lines in text.lines(path):
            calls, lines = columns.take_matches(lines, _CALL, "name", "printed", "result", "kernel")
            operations, lines = columns.take_matches(lines, _OPERATION, "name")
            copies, lines = columns.take_matches(lines, _ASYNC_COPY, "name")
            markers, lines = columns.take_matches(lines, _MARKER, "name")
            if len(broken := lines.filter(pc.match_substring_regex(lines, _RECORD_START))):
                yield Damage(problems.MALFORMED_ROW, path, len(broken), broken[0].as_py()[:60])
            for times in (calls["end"], operations["end"], copies["end"], markers["start"]):
                self.last_time = max(self.last_time, pc.max(times).as_py() or 0)
            self._operations += [operations, copies]
            if len(markers):
                self.markers.setdefault(path, []).append(markers)
            launches = calls.filter(calls["kernel"].is_valid())
            self._launches.append(launches.select(["pid", "corr_id", "kernel"]))
            domain = columns.per_text(calls["name"], lambda it: "HSA" if "hsa_" in it else "HIP")
            yield arguments.attach(
                columns.put(columns.without(calls, "printed", "result", "kernel"), domain=domain),
                call_arguments(calls["printed"]),
                *arguments.of_columns({"result": calls["result"]}, ""),
            )

    def operations(self) -> Stream:
        if not self._operations:
            return
        launches, everything = columns.joined(self._launches), columns.joined(self._operations)
        for (pid,), table in columns.groups(everything, everything["pid"]):
            own = launches.filter(pc.equal(launches["pid"], pid))
            kernel = columns.look_up(table["corr_id"], own, "corr_id")["kernel"]
            unnamed = columns.among(table["name"], ["KernelExecution", "Task"])
            yield columns.put(
                table,
                name=columns.first_text(pc.if_else(unnamed, kernel, None), table["name"]),
                domain=columns.per_text(table["name"], operation_domain),
            )


def _ranges(events: pa.Table, path: Path, last_time: int) -> Stream:
    from wavelane.readers.apitrace.ranges import paired  # Numba is slow to import.

    op, ids = columns.numbers(events["op"]), columns.numbers(events["id"])
    detached = op >= _Roctx.START
    stack = np.where(detached, ids, ~columns.numbers(events["tid"]))
    _, key = columns.distinct(events["pid"], pa.array(stack))
    events = columns.put(
        columns.without(events, "op", "id"),
        domain="ROCTX",
        category=domains.MARKER,
        detached=pa.array(detached, mask=~detached),
    )
    is_mark, opens = op == _Roctx.MARK, (op == _Roctx.PUSH) | (op == _Roctx.START)
    yield events.filter(is_mark)
    yield from paired(events.filter(~is_mark), key[~is_mark], opens[~is_mark], path, last_time)
