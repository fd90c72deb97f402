"""Read roctracer's text, in a file per domain or mixed with the program's own output."""

from enum import IntEnum
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import arguments, columns, domains, problems
from wavelane.capture.apitrace.columns import INT, TEXT
from wavelane.capture.apitrace.records import Damage, Stream
from wavelane.capture.apitrace.spool import Spool, SpoolPage
from wavelane.readers.apitrace import text
from wavelane.readers.apitrace.checks import guarded
from wavelane.readers.apitrace.held import Held
from wavelane.readers.apitrace.ranges import paired

_TIMES = r"(?P<start>\d{1,19}):(?P<end>\d{1,19}) "
_THREAD = r"(?P<pid>\d{1,10}):(?P<tid>\d{1,10}) "
_OWNER = r":(?P<corr_id>\d{1,18}):(?P<pid>\d{1,10})$"
_CALL = (
    rf"{_TIMES}{_THREAD}(?P<name>\w+)\((?P<printed>.*?)\)"
    r"(?: = (?P<result>[^ ]+))?(?: kernel=(?P<kernel>.*?))?"
    r"(?: :(?P<call_id>(?:0x)?[0-9a-f]{1,18}))?$"
)
_OPERATION = rf"{_TIMES}(?P<agent>-?\d{{1,10}}):(?P<queue>\d{{1,18}}) (?P<name>.+){_OWNER}"
_ASYNC_COPY = rf"{_TIMES}(?P<name>async-copy){_OWNER}"
_MARKER = rf'(?P<start>\d{{1,19}}) {_THREAD}(?P<op>[0-4]):(?P<id>\d{{1,18}}):"(?P<name>.*)"$'
_TEXTS = ("name", "printed", "result", "kernel", "call_id")
"""The groups that are no integers."""
_RECORD_START = r"^\d{6,}(:\d+ |:\d*$| \d+:\d+ )"
_ARGUMENT = r'(?:(\w+)=)?((?:\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}|"[^"]*"|[^,])+)(?:, |$)'


class _Roctx(IntEnum):
    MARK, PUSH, POP, START, STOP = range(5)


def read(*paths: Path) -> Stream:
    reader = _TraceReader()
    for path in paths:
        yield from guarded(path, reader.scan(path))
    yield from reader.operations()
    for path, markers in reader.markers.items():
        yield from _ranges(markers.release(), path, reader.last_time)


def call_arguments(printed: pa.Array) -> pa.Table:
    """The entries of `a=1, b={x=2, y=3}`, or of the same with no names."""
    return arguments.split(printed, _ARGUMENT)


def operation_domain(name: str) -> str:
    """The domain of a device operation, which for a kernel may be known by its name alone."""
    is_other = name.startswith(("CopyHost", "CopyDevice", "CopyBuffer", "CopyImage"))
    if is_other or name in ("Copy", "async-copy", "FillBuffer"):
        return name
    return {"Marker": "MARKER_OP", "Barrier": "BARRIER"}.get(name, "KERNEL_DISPATCH")


class _TraceReader:
    """Holds device operations for the calls that name their kernels, and pushes for their pops."""

    def __init__(self) -> None:
        self.markers: dict[Path, Held] = {}
        self.last_time = 0
        self._spool, self._operations = Spool(), list[SpoolPage]()
        self._launches = Held()
        self._has_hex_ids = False

    def scan(self, path: Path) -> Stream:
        damage: list[Damage] = []
        for lines in text.lines(path, damage):
            lines = lines.filter(pc.binary_length(lines).cast(pa.bool_()))
            for pattern in (_CALL, _OPERATION, _ASYNC_COPY, _MARKER):
                table, lines = _take_matches(lines, pattern)
                if table:
                    times = table["start" if pattern is _MARKER else "end"]
                    self.last_time = max(self.last_time, pc.max(times).as_py())
                    if pattern is _CALL:
                        yield self._calls(table)
                    elif pattern is _MARKER:
                        self.markers.setdefault(path, Held()).add(table)
                    else:
                        self._operations += self._spool.write(table)
            if len(broken := lines.filter(pc.match_substring_regex(lines, _RECORD_START))):
                yield Damage(problems.MALFORMED_ROW, path, len(broken), broken[0].as_py()[:60])
        yield from damage

    def _calls(self, table: pa.Table) -> pa.Table:
        table = columns.put(columns.without(table, "call_id"), corr_id=self._call_ids(table))
        launches = table.select(["pid", "corr_id", "kernel"]).drop_null()
        self._launches.add(columns.put(launches, kernel=columns.coded(launches["kernel"])))
        domain = columns.per_text(table["name"], _call_domain)
        return arguments.attach(
            columns.put(columns.without(table, "printed", "result", "kernel"), domain=domain),
            call_arguments(table["printed"]),
            *arguments.of_columns({"result": table["result"]}, ""),
        )

    def _call_ids(self, calls: pa.Table) -> pa.Array:
        """The ids of calls. Some releases print an HSA call's in hexadecimal after an address."""
        ids = calls["call_id"]
        is_hex = pc.match_substring_regex(ids, "[a-fx]")
        self._has_hex_ids |= bool(pc.any(is_hex).as_py())
        if self._has_hex_ids:
            is_hsa = pc.starts_with(calls["name"], "hsa_")
            follows_address = pc.and_kleene(is_hsa, pc.match_substring(calls["printed"], "0x"))
            prefixed = pc.replace_substring_regex(ids, "^(?:0x)?(.+)", r"0x\1")
            ids = pc.if_else(
                columns.filled(pc.or_kleene(is_hex, follows_address), False), prefixed, ids
            )
        return columns.parsed(ids, INT, "a correlation id")

    def operations(self) -> Stream:
        launches = self._launches.release()
        launches = launches.sort_by("corr_id") if launches else launches
        for table in self._spool.merge(self._operations):
            name = _kernel_names(table, launches) if launches else table["name"]
            domain = columns.per_text(table["name"], operation_domain)
            yield columns.put(table, name=name, domain=domain)


def _call_domain(function: str) -> str:
    if function.startswith("hsaKmt"):
        return "KFD_API"
    return "HSA" if "hsa_" in function else "HIP"


def _take_matches(lines: pa.Array, pattern: str) -> tuple[pa.Table | None, pa.Array]:
    """The named groups of the lines that match, if any do, and the other lines."""
    found = pc.extract_regex(lines, pattern) if len(lines) else lines
    if found.null_count == len(found):
        return None, lines
    groups = pa.Table.from_struct_array(found.drop_null())
    kinds = {name: TEXT if name in _TEXTS else INT for name in groups.column_names}
    table = pa.table({name: columns.parsed(groups[name], it, name) for name, it in kinds.items()})
    return table, lines.filter(found.is_null())


def _kernel_names(operations: pa.Table, launches: pa.Table) -> pa.Array:
    """Names from the calls, for operations that have none. `launches` go by `corr_id`."""
    low, high = pc.min_max(operations["corr_id"]).as_py().values()
    launches = launches[slice(*launches["corr_id"].to_numpy().searchsorted([low, high + 1]))]
    row = columns.row_places(operations, launches, ["pid", "corr_id"])
    unnamed = columns.among(operations["name"], ["KernelExecution", "Task"])
    kernel = launches["kernel"].take(pc.if_else(unnamed, row, None))
    return columns.first_text(kernel, operations["name"])


def _ranges(events: pa.Table, path: Path, last_time: int) -> Stream:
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
