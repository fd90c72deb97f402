"""Write runs as a rocpd database, from which `readers.apitrace.rocpd` reads the same records."""

import contextlib
import json
import sqlite3
import uuid
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import arguments, columns, domains, selection
from wavelane.capture.apitrace.columns import FLOAT, TEXT
from wavelane.capture.apitrace.records import AGENT_COLUMNS, Agent
from wavelane.capture.apitrace.run import TracedRun
from wavelane.capture.apitrace.selection import View
from wavelane.capture.apitrace.stored import rocpd_schema
from wavelane.capture.apitrace.stored.rocpd_schema import COLUMN_TYPES, FIELDS, JOURNALS, UNKNOWN
from wavelane.capture.apitrace.stored.rocpd_views import create_views
from wavelane.diagnostics import Diagnostics, WavelaneError
from wavelane.filters import Options
from wavelane.model import Ints, ints
from wavelane.output import replacing

_ALLOCATIONS = {
    "MEMORY_ALLOCATION_ALLOCATE": ("ALLOC", "REAL"),
    "MEMORY_ALLOCATION_FREE": ("FREE", "REAL"),
    "MEMORY_ALLOCATION_VMEM_ALLOCATE": ("ALLOC", "VIRTUAL"),
    "MEMORY_ALLOCATION_VMEM_FREE": ("FREE", "VIRTUAL"),
    "SCRATCH_MEMORY_ALLOC": ("ALLOC", "SCRATCH"),
    "SCRATCH_MEMORY_FREE": ("FREE", "SCRATCH"),
    "SCRATCH_MEMORY_ASYNC_RECLAIM": ("RECLAIM", "SCRATCH"),
}
_BASES = {domains.KERNEL: "kernel_dispatch", domains.COPY: "memory_copy", domains.COUNTER: "sample"}
_JOINED_ON = {
    "kernel_dispatch": ("agent_id", "queue_id"),
    "memory_copy": ("src_agent_id", "dst_agent_id"),
}
"""Besides the thread, the keys without which AMD's views drop a record."""
_SYMBOL = ("name", "kernel_id", "vgpr_count", "accum_vgpr_count", "sgpr_count")


def write_rocpd(
    runs: Sequence[TracedRun], path: Path, options: Options, diagnostics: Diagnostics
) -> int:
    """Replace `path` with a database that has a set of tables per run. Return how many records."""
    views = selection.views(runs, options, diagnostics)
    with replacing(path, [file for run in runs for file in run.files]) as scratch:
        try:
            with contextlib.closing(sqlite3.connect(scratch)) as connection, connection:
                connection.execute("pragma journal_mode = off")
                writers = [_Writer(connection, view, number) for number, view in enumerate(views)]
                if not (count := sum(writer.write() for writer in writers)):
                    raise WavelaneError(f"the filters leave no record for {path}.\nLoosen them.")
                create_views(connection, [writer.suffix for writer in writers])
        except sqlite3.Error as error:
            raise WavelaneError(f"cannot write {path}: {error}.") from error
    for suffix in JOURNALS:  # SQLite would apply those of the replaced database to the new one.
        Path(f"{path.resolve()}{suffix}").unlink(missing_ok=True)
    return count


class _Writer:
    def __init__(self, connection: sqlite3.Connection, view: View, number: int) -> None:
        self._connection, self._view, self._node = connection, view, number + 1
        process = self._process = view.run.process
        identity = json.dumps([number, process.host, process.pid, view.run.span])
        self._guid = str(uuid.uuid5(uuid.NAMESPACE_OID, identity))
        self.suffix = f"_{self._guid.replace('-', '_')}"
        self._ids: dict[str, dict[tuple[Any, ...], int]] = defaultdict(dict)
        """For `string`, `info_kernel_symbol` and `info_pmc`: the id of each distinct row."""
        self._used: dict[str, set[int]] = {it: set() for it in ("tid", "agent", "queue", "stream")}
        self._events = 0
        self._unknown_thread = -self._node
        """The id for no thread. AMD's views join threads across processes, so each has its own."""
        rocpd_schema.create_tables(
            connection, self.suffix, self._guid, self._node, process.pid or 0
        )

    def write(self) -> int:
        for table in map(self._view.renamed, self._view.selected()):
            for name in {*self._used, *AGENT_COLUMNS}.intersection(table.column_names):
                used = self._used["agent" if name in AGENT_COLUMNS else name]
                used.update(pc.unique(table[name].drop_null()).to_pylist())
            kinds, codes = columns.distinct(table["category"], table["name"])
            bases = pa.array([_base_of(*kind) for kind in kinds]).dictionary_encode().take(codes)
            for (base,), rows in columns.groups(table, bases):
                start = columns.numbers(columns.get(rows, "start"))
                rows = rows.take(np.argsort(start, kind="stable"))
                event = self._add_events(rows)
                if base == "sample":
                    self._add_samples(rows, event)
                else:
                    self._add_records(base, columns.without_empty(rows), event)
        self._add_process()
        self._add_agents_and_queues()
        self._add_names()
        return self._events

    def _add_events(self, table: pa.Table) -> Ints:
        event = self._events + 1 + np.arange(len(table))
        self._events += len(table)
        self._insert(
            "event",
            id=event,
            category_id=self._id_of("string", table["domain"]),
            stack_id=columns.get(table, "corr_id"),
            parent_stack_id=columns.get(table, "ancestor_id").fill_null(0),
            correlation_id=np.zeros_like(event),
        )
        return ints(event)

    def _add_samples(self, table: pa.Table, event: Ints) -> None:
        self._insert(
            "sample",
            id=event,
            track_id=np.ones_like(event),
            timestamp=table["start"],
            event_id=event,
        )
        streamed = columns.among(table["domain"], [domains.STREAMED_COUNTERS])
        counter = table["name"], columns.get(table, "agent"), columns.get(table, "unit", TEXT)
        self._insert(
            "pmc_event",
            event_id=event,
            pmc_id=self._id_of("info_pmc", *counter),
            sample_id=pa.array(event, mask=~streamed),
            value=columns.get(table, "value", FLOAT),
        )

    def _add_records(self, base: str, table: pa.Table, event: Ints) -> None:
        stored = [it for it in table.column_names if FIELDS.get(it) in rocpd_schema.fields_of(base)]
        fields = {FIELDS[name]: table[name] for name in stored} | {"event_id": event}
        for name in {"name_id", "region_name_id"}.intersection(fields):
            fields[name] = self._id_of("string", fields[name])
        unknown = {"tid": self._unknown_thread, **dict.fromkeys(_JOINED_ON.get(base, ()), UNKNOWN)}
        for name, key in unknown.items():
            fields[name] = columns.filled(fields.get(name, pa.nulls(len(table), columns.INT)), key)
        stored += ["args", "domain", "name", "corr_id"]
        if base == "region":
            stored.append("ancestor_id")
        entries = arguments.flat(table)
        if base == "kernel_dispatch":
            symbol = [columns.get(table, it) for it in _SYMBOL]
            fields["kernel_id"] = self._id_of("info_kernel_symbol", *symbol)
            marker = columns.text_or(columns.get(table, "range", TEXT), "")
            fields["region_name_id"] = self._id_of("string", marker)
            stored += _SYMBOL
            for size in ("grid_size", "workgroup_size"):
                if not columns.get(table, f"{size}_x").null_count:  # Its axes give it.
                    stored.append(size)
            is_counter = columns.among(entries["type"], [arguments.COUNTER])
            self._add_counters(table, entries.filter(is_counter), event)
            entries = entries.filter(~is_counter)
        elif base == "memory_allocate":
            fields["type"] = columns.per_text(table["name"], lambda it: _ALLOCATIONS[it][0])
            fields["level"] = columns.per_text(table["name"], lambda it: _ALLOCATIONS[it][1])
        self._insert(base, **fields)

        implied = columns.per_text(table["domain"], domains.category_of)
        if implied.cast(TEXT).equals(columns.whole(table["category"]).cast(TEXT)):
            stored.append("category")
        self._add_arguments(entries, columns.without(table, *stored), event)

    def _add_counters(self, table: pa.Table, entries: pa.Table, event: Ints) -> None:
        row = columns.numbers(entries["row"])
        counter = entries["name"], columns.get(table, "agent").take(row), pa.nulls(len(row))
        pmc, value = self._id_of("info_pmc", *counter), entries["value"].cast(FLOAT)
        self._insert("pmc_event", event_id=event[row], pmc_id=pmc, value=value)

    def _add_arguments(self, entries: pa.Table, unstored: pa.Table, event: Ints) -> None:
        """A record's arguments, and after them its columns for which rocpd has no field."""
        types = {pa.type_for_alias(kind): name for name, kind in COLUMN_TYPES.items()}
        parts = [entries]
        for name, column in zip(unstored.column_names, unstored.columns, strict=True):
            parts += arguments.of_columns({name: column}, types.get(column.type, types[TEXT]))
        found = arguments.flat(arguments.attach(pa.table({"event": event}), *parts))
        row = columns.numbers(found["row"])
        position = np.arange(len(row)) - row.searchsorted(row)
        texts = {name: found[name] for name in ("type", "name", "value")}
        self._insert("arg", event_id=event[row], position=position, **texts)

    def _add_process(self) -> None:
        process, rows = self._process, self._insert_rows
        start, end = (time + self._view.shift_ns for time in self._view.run.span or (0, 0))
        tags = {"schema_version": "3", "uuid": self.suffix, "guid": self._guid}
        rows("metadata", "tag value", tags.items())
        rows("info_node", "id hostname", [(self._node, process.host)])
        config = {"mpi_rank": process.rank, "mpi_size": process.world_size}
        config = {name: it for name, it in config.items() if it is not None}
        described = (process.pid or 0, process.pid, start, end, start, end, process.command)
        fields = "id pid init fini start end command extdata"
        rows("info_process", fields, [(*described, json.dumps(config))])
        rows("track", "id tid", [(1, self._unknown_thread)])
        threads: list[tuple[int, int | None, str | None]]
        threads = [(tid, tid, process.thread_names.get(tid)) for tid in sorted(self._used["tid"])]
        if self._unknown_thread not in self._used["tid"]:
            threads.append((self._unknown_thread, None, None))
        rows("info_thread", "id tid name", threads)

    def _add_agents_and_queues(self) -> None:
        process, rows = self._process, self._insert_rows
        for name in ("queue", "stream"):
            named = [(it, f"{name.title()} {it}") for it in self._used[name]]
            rows(f"info_{name}", "id name", named)
        keys = sorted({*process.agents, *self._used["agent"]})
        fields = "id type absolute_index logical_index type_index name product_name extdata"
        rows("info_agent", fields, [_agent_row(key, process.agent(key)) for key in keys])
        for base, known in (("agent", keys), ("queue", self._used["queue"])):
            if UNKNOWN not in known:
                rows(f"info_{base}", "id", [(UNKNOWN,)])

    def _add_names(self) -> None:
        """Write the strings, counters and kernels to which `_id_of` has given ids."""
        rows = self._insert_rows
        rows("string", "id string", [(at, *key) for key, at in self._ids["string"].items()])
        counters = [(at, key[0], *key) for key, at in self._ids["info_pmc"].items()]
        rows("info_pmc", "id symbol name agent_id units", counters)
        rows(
            "info_kernel_symbol",
            "id kernel_name display_name extdata arch_vgpr_count accum_vgpr_count sgpr_count",
            [
                (at, name, name, json.dumps({"kernel_id": kernel_id}), *registers)
                for (name, kernel_id, *registers), at in self._ids["info_kernel_symbol"].items()
            ],
        )

    def _id_of(self, base: str, *values: Any) -> pa.Array:
        keys, codes = columns.distinct(*values)
        ids = self._ids[base]
        found = [None if key[0] is None else ids.setdefault(key, len(ids) + 1) for key in keys]
        return pa.array(found, columns.INT).take(codes)

    def _insert(self, base: str, **fields: Any) -> None:
        table = pa.table(fields)
        values = [it.cast(TEXT) if pa.types.is_dictionary(it.type) else it for it in table.columns]
        self._insert_rows(base, " ".join(fields), zip(*map(_listed, values), strict=True))

    def _insert_rows(self, base: str, fields: str, rows: Any) -> None:
        names = [f'"{name}"' for name in fields.split()]
        self._connection.executemany(
            f"insert into rocpd_{base}{self.suffix} ({', '.join(names)}) "
            f"values ({', '.join('?' * len(names))})",
            rows,
        )


def _agent_row(key: int, agent: Agent) -> tuple[object, ...]:
    details = {  # As rocprofv3 names them. `rocpd convert` takes an agent's numbers from here.
        "id": {"handle": agent.handle},
        "node_id": agent.absolute_index,
        "logical_node_id": key,
        "cu_count": agent.compute_units,
        "max_engine_clk_fcompute": agent.max_clock_mhz,
    }
    indices = agent.absolute_index, agent.logical_index, agent.type_index
    return key, agent.kind or None, *indices, agent.name, agent.product, json.dumps(details)


def _base_of(category: str, name: str) -> str:
    """The table for a record. A region can hold any."""
    if category in (domains.ALLOCATION, domains.SCRATCH) and name in _ALLOCATIONS:
        return "memory_allocate"
    if (category, name) == (domains.GPU_OP, domains.GRAPH_LAUNCH):
        return "graph_launch"
    return _BASES.get(category, "region")


def _listed(column: pa.ChunkedArray) -> list[Any]:
    """A column as a list. NumPy is faster, but would turn integers with nulls into floats."""
    values: list[Any] = column.to_pylist() if column.null_count else column.to_numpy().tolist()
    return values
