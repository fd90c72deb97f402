"""The tables of kernels and counters that rocprof, rocprofv2 and rocprof-compute write.

rocprof-compute renames only some of rocprof's columns, so one table can mix both spellings.
"""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import arguments, columns, problems
from wavelane.capture.apitrace.columns import FLOAT, INT, TEXT
from wavelane.capture.apitrace.records import Damage, Stream
from wavelane.readers.apitrace import text
from wavelane.readers.apitrace.counters import DISPATCH_KEYS, by_dispatch
from wavelane.readers.apitrace.held import Held
from wavelane.readers.apitrace.recognise import column_key

_FIELDS: text.Fields = {
    "start": (TEXT, "start_timestamp begin_timestamp timestamp beginns"),
    "end": (TEXT, "end_timestamp stop_timestamp endns"),
    "name": (TEXT, "kernel_name kernelname"),
    "guid": (TEXT, "guid"),
    "dispatch_id": (INT, "dispatch_id index"),
    "kernel_id": (INT, "kernel_id"),
    "corr_id": (INT, "correlation_id"),
    "agent": (INT, "gpu_id gpu-id dev-id"),
    "queue": (INT, "queue_id queue-id"),
    "pid": (INT, "pid process_id"),
    "tid": (INT, "tid thread_id"),
    "grid_size": (INT, "grid_size grd"),
    "workgroup_size": (INT, "workgroup_size wgr"),
    "lds_size": (INT, "lds_per_workgroup lds"),
    "scratch_size": (INT, "scratch_per_workitem scratch_size scr"),
    "vgpr_count": (INT, "arch_vgpr vgpr"),
    "accum_vgpr_count": (INT, "accum_vgpr"),
    "sgpr_count": (INT, "sgpr"),
    "wave_size": (INT, "wave_size"),
    "counter": (TEXT, "counter_name"),
    "value": (FLOAT, "counter_value"),
    "unused": (
        TEXT,
        "queue_index queue-index fbar sig obj dispatchns completens durationns name data "
        "xcc_index node key",
    ),
}
_KNOWN = {name for _, names in _FIELDS.values() for name in names.split()}
_NUMBERED = re.compile(r"(.+)_\d+")
_MEAN_TIME = r"^(\d{4,19}\.\d+|\d\.\d{14,}e\+1[5-8])$"
"""A mean of passes as pandas prints it. A spreadsheet keeps fewer digits."""


def read_wide(path: Path) -> Stream:
    """A table with a row for each dispatch."""
    damage: list[Damage] = []
    yield from map(with_counter_columns, text.rows(path, damage))
    yield from damage


def read_long(path: Path) -> Stream:
    """A table with a row for each counter of each dispatch, of one pass or of several."""
    damage: list[Damage] = []
    held = Held()
    for rows in text.rows(path, damage):
        table, _ = _kernels(rows)
        text.require(table, _FIELDS, "dispatch_id")
        if nameless := table["counter"].null_count:
            damage.append(Damage(problems.MALFORMED_ROW, path, nameless, "no counter name"))
        texts = {
            it: columns.coded(table[it]) for it in table.column_names if table[it].type == TEXT
        }
        held.add(columns.put(table, **texts).filter(table["counter"].is_valid()))
    if held:
        yield _by_dispatch(held.release())
    yield from damage


def with_counter_columns(rows: pa.Table) -> pa.Table:
    """Kernels, with each column of numbers that describes no kernel as a counter."""
    table, rest = _kernels(rows)
    values = {
        name: columns.parsed(texts, FLOAT, name)
        for name, texts in rest.items()
        if not _is_repeat(name, rest) and pc.any(pc.match_substring_regex(texts, r"^\W*\d")).as_py()
    }
    return arguments.attach(table, *arguments.of_columns(values, arguments.COUNTER))


def _kernels(rows: pa.Table) -> tuple[pa.Table, dict[str, pa.Array]]:
    table, rest = text.known(rows, _FIELDS)
    text.require(table, _FIELDS, "name")
    if {"start", "end"}.intersection(table.column_names):
        text.require(table, _FIELDS, "start", "end")
        for time in ("start", "end"):
            spellings = _FIELDS[time][1].split()
            name = next(it for it in rows.column_names if column_key(it) in spellings)
            table = columns.put(table, **{time: _nanoseconds(table[time], name)})
    return columns.put(columns.without(table, "unused"), domain="KERNEL_DISPATCH"), rest


def _nanoseconds(texts: pa.Array, name: str) -> pa.Array:
    is_mean = columns.filled(pc.match_substring_regex(texts, _MEAN_TIME), False)
    whole = text.parsed(pc.if_else(is_mean, None, texts), INT, name)
    means = pc.if_else(is_mean, texts, None).cast(pa.decimal256(60, 40))
    return pc.coalesce(whole, pc.round(means, round_mode="half_up").cast(INT))


def _is_repeat(name: str, counters: dict[str, pa.Array]) -> bool:
    """Whether an earlier pass has this column. rocprof-compute numbers those as it joins."""
    numbered = _NUMBERED.fullmatch(name)
    return bool(numbered and (numbered[1].lower() in _KNOWN or numbered[1] in counters))


def _by_dispatch(table: pa.Table) -> pa.Table:
    """A row for each dispatch. Values are sums, so a repeated counter is from another pass."""
    keys = [columns.get(table, it) for it in DISPATCH_KEYS]
    _, codes = columns.distinct(*keys, table["counter"])
    table = table.take(np.unique(codes, return_index=True)[1])
    return by_dispatch(table, np.arange(len(table)), table["counter"], table["value"])
