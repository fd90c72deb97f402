"""Read the database and JSON of the first rocprof, which have the same columns."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import arguments, columns, limits
from wavelane.capture.apitrace.columns import INT, TEXT
from wavelane.capture.apitrace.records import Stream
from wavelane.model import Ints
from wavelane.readers.apitrace import kernel_tables, roctracer, text
from wavelane.readers.apitrace.documents import Document, Pieces
from wavelane.readers.apitrace.files import connect
from wavelane.readers.apitrace.held import Held
from wavelane.readers.apitrace.sqlite import Database, quoted

_TRACED: text.Fields = {
    "start": (INT, "beginns"),
    "end": (INT, "endns"),
    "pid": (INT, "proc-id pid"),
    "tid": (INT, "tid"),
    "agent": (INT, "gpu-id dev-id"),
    "queue": (INT, "queue-id"),
    "name": (TEXT, "name"),
    "corr_id": (INT, "index"),
    "stream": (INT, "stream-id"),
    "range": (TEXT, "roctx-range"),
    "printed": (TEXT, "args"),
}
_HIP_ARGUMENT = r" ?(\w+)\(((?:[^()]|\([^()]*\))*)\)"
_LIST_LEVEL = 2
_LANES = {"0": "ROCTX", "1": "COPY", "2": "HIP", "3": "HSA", "4": "KFD_API"}
"""The rows of rocprof's viewer, which its JSON gives as `pid`. Higher ones are GPUs."""
_SECTIONS = {"HIP": "HIP", "HSA": "HSA", "KFD": "KFD_API", "rocTX": "ROCTX"}
_SECTIONS |= {name: name for name in ("OPS", "COPY", "KERN")}


def read_database(path: Path) -> Stream:
    with connect(path) as connection:
        db = Database(connection)
        owners = [it for it in ("OPS", "COPY") if "proc-id" in db.fields(it)]
        pids = {pid for it in owners for (pid,) in db.rows(f"select distinct `proc-id` from {it}")}
        for base, section in _SECTIONS.items():
            names = [name for name in db.fields(base) if not name.startswith("__")]
            for rows in db.scan(base, {name: (quoted(name), TEXT) for name in names}):
                table = _records(rows, section)
                if len(pids) > 1 and "pid" not in table.column_names:  # A main thread's id tells.
                    tid = columns.get(table, "tid")
                    is_main = pc.is_in(tid, pa.array(pids, INT))
                    table = columns.put(table, pid=pc.if_else(is_main, tid, None))
                yield table


def _records(rows: pa.Table, section: str) -> pa.Table:
    if "KernelName" in rows.column_names:
        return kernel_tables.with_counter_columns(rows)
    table, _ = text.known(rows, _TRACED)
    text.require(table, _TRACED, "start", "end", "name")
    if "proc-id" in rows.column_names:
        table = columns.without(table, "tid")  # It is a row of the viewer too.
    elif _has_lane_for_pid(table, section):
        table = columns.without(table, "pid")
        unquoted = pc.replace_substring_regex(table["name"], r'(?s)^"(.*)"$', r"\1")
        table = columns.put(table, name=unquoted)
    if section in ("OPS", "COPY"):
        domain = columns.per_text(table["name"], roctracer.operation_domain)
        # Only what HIP started has a device, and only then does `Index` name a call.
        link = columns.where(columns.get(table, "agent").is_valid(), columns.get(table, "corr_id"))
        label = columns.get(table, "range", TEXT)  # With no range, it repeats the name.
        label = pc.if_else(pc.equal(label, table["name"]), None, label)
        return columns.put(table, domain=domain, corr_id=link, range=label)
    printed = columns.get(table, "printed", TEXT)
    table = columns.put(columns.without(table, "printed"), domain=section)
    parts = pc.extract_regex(printed, r"^\((?P<list>.*)\)(?: = (?P<result>[^ ]+))?$").flatten()
    listed, result = map(columns.blank_to_null, parts)
    if section == "HIP":
        return arguments.attach(table, arguments.split(listed, _HIP_ARGUMENT))
    entries = roctracer.call_arguments(listed), *arguments.of_columns({"result": result}, "")
    return arguments.attach(columns.without(table, "corr_id"), *entries)


def _has_lane_for_pid(table: pa.Table, section: str) -> bool:
    """Whether `pid` holds the viewer's row, as until 2021, when markers also kept their quotes."""
    pids = pc.unique(columns.get(table, "pid")).to_pylist()
    return [_LANES.get(str(pid)) for pid in pids] == [section]


class _ViewerEvent(msgspec.Struct):
    ph: str = ""
    pid: int | str = ""
    tid: int | str = 0
    ts: int | str = 0
    id: int = 0
    args: dict[str, Any] = {}


class _ViewerFile(msgspec.Struct):
    events: Pieces = msgspec.field(name="traceEvents")


def read_json(path: Path) -> Stream:
    """Read the JSON. A flow may end on any record, so all are held."""
    document, flows, held = Document(path, _LIST_LEVEL), Held(), Held()
    for events in document.batches(document.outline(_ViewerFile).events, _ViewerEvent):
        flows.add(_flow_ends([it for it in events if it.ph in ("s", "t")]))
        for table in _slices(events):
            held.add(table)
    if held:
        records = held.release()
        link = _links(records, flows.release() or _flow_ends([]))
        records = columns.put(records, corr_id=link)
        for _, table in columns.groups(records, records["lane"]):
            yield columns.without(table, "lane", "thread")
    yield document.damage


def _slices(events: list[_ViewerEvent]) -> Iterator[pa.Table]:
    """Records, with the `lane` and `thread` by which flows know them."""
    sections: dict[tuple[str, ...], list[_ViewerEvent]] = {}
    for event in events:
        if event.ph == "X" and "BeginNs" in event.args:
            sections.setdefault((str(event.pid), *event.args), []).append(event)
    limits.KINDS.check(max(len(sections), *map(len, sections), 0))
    for (lane, *names), section in sections.items():
        shape = pa.struct(dict.fromkeys(names, TEXT))
        rows = pa.Table.from_struct_array(pa.array([it.args for it in section], shape))
        table = _records(rows, _LANES.get(lane, "OPS"))
        thread = np.array([it.tid for it in section], np.int64)
        yield columns.put(table, name=columns.coded(table["name"]), lane=lane, thread=thread)


def _flow_ends(events: list[_ViewerEvent]) -> pa.Table:
    return pa.table(
        {
            "lane": pa.array([str(it.pid) for it in events], TEXT),
            "is_start": pa.array([it.ph == "s" for it in events], pa.bool_()),
            **{
                key: np.array([getattr(it, key) for it in events], np.int64)
                for key in ("tid", "ts", "id")
            },
        }
    )


def _links(records: pa.Table, ends: pa.Table) -> pa.Array:
    """A key that a call shares with all the work to which its flows lead."""
    row, flow = _rows_at(records, ends), columns.numbers(ends["id"])
    is_start, link = columns.flags(ends["is_start"]), np.zeros(len(records), np.int64)
    starts, finishes = is_start & (row >= 0), ~is_start & (row >= 0)
    link[row[starts]] = flow[starts] + 1
    start_of = columns.numbers(columns.places(pa.array(flow[finishes]), pa.array(flow[starts])))
    keys = np.append(link[row[starts]], 0)[start_of]
    link[row[finishes]] = np.where(start_of < 0, flow[finishes] + 1, keys)
    return pa.array(link, mask=link == 0)


def _rows_at(records: pa.Table, ends: pa.Table) -> Ints:
    """The record on which each end of a flow lies, or -1. It is known only to the microsecond."""
    start, end = (columns.numbers(columns.get(records, it)) // 1000 for it in ("start", "end"))
    thread, found = columns.numbers(records["thread"]), np.full(len(ends), -1)
    ends = columns.put(ends, number=np.arange(len(ends)))
    for (lane, tid), own in columns.groups(ends, ends["lane"], ends["tid"]):
        rows = np.flatnonzero((thread == tid) & columns.among(records["lane"], [lane]))
        rows = rows[np.argsort(start[rows], kind="stable")]
        if len(rows):
            times = columns.numbers(own["ts"])
            at = rows[np.maximum(start[rows].searchsorted(times, "right") - 1, 0)]
            inside = (start[at] <= times) & (times <= end[at])
            found[columns.numbers(own["number"])] = np.where(inside, at, -1)
    return found
