"""Read a rocpd database, as rocprofv3 and rocprof-sys write it."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import columns, domains
from wavelane.capture.apitrace.columns import INT
from wavelane.capture.apitrace.records import AGENT_COLUMNS, Agent, ProcessInfo, Stream
from wavelane.capture.apitrace.stored.rocpd_schema import FIELDS, UNKNOWN
from wavelane.readers.apitrace.counters import name_or_id
from wavelane.readers.apitrace.files import connect, file_of, table_names
from wavelane.readers.apitrace.pages import Pages
from wavelane.readers.apitrace.rocpd_events import Events, json_field
from wavelane.readers.apitrace.rocpd_samples import counter_samples, pc_sample_query
from wavelane.readers.apitrace.rocpd_version import check_schema
from wavelane.readers.apitrace.sqlite import Children, Database, Select, text
from wavelane.readers.apitrace.tool_config import add_config

DIRECT_FROM_BYTES = 2**24
"""A smaller file is read by SQL in less time than it takes to compile the kernels of `pages`."""
_REPEATED = ("kernel_dispatch", "memory_copy", "memory_allocate")
"""Some builds of rocprof-sys write each row of these tables again, as a `rocm_` region."""
_ALLOCATION_NAME = """case when t.level = 'SCRATCH'
    then 'SCRATCH_MEMORY_' || replace(t.type, 'RECLAIM', 'ASYNC_RECLAIM')
    else 'MEMORY_ALLOCATION_' || iif(t.level = 'VIRTUAL', 'VMEM_', '')
        || iif(t.type = 'ALLOC', 'ALLOCATE', t.type) end"""


def read(path: Path) -> Stream:
    with connect(path) as connection, contextlib.ExitStack() as stack:
        file, pages = file_of(connection), None
        if file.stat().st_size >= DIRECT_FROM_BYTES:
            with contextlib.suppress(OSError):  # Not every file system can map a file.
                pages = stack.enter_context(contextlib.closing(Pages(file, connection)))
        pattern = re.compile(r"rocpd_(?:region|kernel_dispatch)(\w*)")
        matches = map(pattern.fullmatch, table_names(connection))
        for suffix in dict.fromkeys(match[1] for match in matches if match):
            db = Database(connection, "rocpd_", suffix, pages)
            yield from check_schema(db, path)
            yield from _Tables(db).read()


class _Tables:
    """The tables of one process. A merged database has several sets of them."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._strings = self._db.whole("string", string=text("string"))
        self._events = Events(db)
        self._threads = self._db.whole("info_thread", tid="tid", name=text("name"))
        agents = self._db.whole(
            "info_agent",
            **{name: name for name in ("logical_index", "absolute_index", "type_index")},
            kind=text("type"),
            name=text("name"),
            product=text("product_name"),
            handle=json_field("extdata", "id.handle"),
            max_clock_mhz=json_field("extdata", "max_engine_clk_fcompute"),
            compute_units=f"iif(type = 'GPU', {json_field('extdata', 'cu_count')}, null)",
        )
        is_known = pc.or_(pc.not_equal(agents["id"], UNKNOWN), agents["logical_index"].is_valid())
        self._agents = agents.filter(is_known)
        keys = pc.coalesce(self._agents["logical_index"], self._agents["id"])
        self._agent_keys = pa.table({"id": self._agents["id"], "key": keys})
        self._processes = self._db.whole("info_process", pid="pid", command=text("command"))

    def read(self) -> Stream:
        yield self._process()
        repeated = [f"rocm_{base}" for base in _REPEATED if self._db.has_rows(base)]
        for table in self._records("region"):
            repeats = columns.among(table["domain"], repeated)
            yield table.filter(~repeats) if repeats.any() else table
        yield from self._kernels()
        yield from self._records("memory_copy", domain="MEMORY_COPY")
        yield from self._records("hip_event", domain="HIP_EVENT")
        for table in self._records("graph_launch", domain="HIP_GRAPH"):
            yield columns.put(table, name=domains.GRAPH_LAUNCH)
        select = {"name": text(_ALLOCATION_NAME)}
        if "extdata" in self._db.fields("memory_allocate"):
            select["flags"] = f"cast({json_field('t.extdata', 'flags')} as integer)", INT
        for table in self._records("memory_allocate", select):
            domain = columns.per_text(table["name"], lambda name: "_".join(name.split("_")[:2]))
            yield columns.put(table, domain=domain)
        for table in self._records("gpu_pc_sample", *pc_sample_query(self._db)):
            yield columns.put(table, domain="PC_SAMPLING")
        yield from self._instants()
        yield from map(self._resolved, counter_samples(self._db))

    def _process(self) -> ProcessInfo:
        process = ProcessInfo()
        for row in self._processes[:1].to_pylist():
            process.pid, process.command = row["pid"], row["command"] or ""
        for row in self._db.whole("info_node", host=text("hostname"))[:1].to_pylist():
            process.host = row["host"] or ""
        if "extdata" in self._db.fields("info_process"):
            for row in self._db.whole("info_process", config=text("extdata"))[:1].to_pylist():
                add_config(process, row["config"] or "")
        for row in self._threads.to_pylist():
            if row["name"] and row["name"] != f"Thread {row['tid']}":
                process.thread_names[row["tid"]] = row["name"]
        rows = columns.without(self._agents, "id").to_pylist()
        for key, row in zip(self._agent_keys["key"].to_pylist(), rows, strict=True):
            if row["type_index"] is None:
                row["logical_index"] = key
            process.agents[key] = Agent(**{name: it for name, it in row.items() if it is not None})
        return process

    def _records(
        self, base: str, select: Select | None = None, joins: str = "", domain: str = ""
    ) -> Iterator[pa.Table]:
        """The rows of a table, joined to their events, with each foreign key resolved."""
        own = self._db.own(base, **FIELDS)
        if len(self._processes) > 1:
            own |= self._db.own(base, pid="pid")
        for table in self._events.scan(base, {**own, **(select or {})}, joins):
            table = self._resolved(table)
            if "range" in table.column_names and _is_rocprof_sys(table):
                table = columns.without(table, "range")  # It repeats the record's own name.
            if domain:
                table = columns.put(table, domain=columns.text_or(table["domain"], domain))
            yield self._events.complete(table, counted=base == "kernel_dispatch")

    def _resolved(self, table: pa.Table) -> pa.Table:
        targets = {
            **dict.fromkeys(("name", "domain", "range"), self._strings),
            **dict.fromkeys(AGENT_COLUMNS, self._agent_keys),
            "tid": self._threads.select(["id", "tid"]),
            "pid": self._processes.select(["id", "pid"]),
        }
        found = {
            name: columns.look_up(table[name], target).column(0)
            for name, target in targets.items()
            if name in table.column_names and table[name].type == INT
        }
        if "queue" in table.column_names and pc.min(table["queue"]).as_py() == UNKNOWN:
            found["queue"] = pc.if_else(pc.equal(table["queue"], UNKNOWN), None, table["queue"])
        return columns.put(table, **found)

    def _kernels(self) -> Iterator[pa.Table]:
        symbols = self._db.whole(
            "info_kernel_symbol",
            name=text("coalesce(nullif(display_name, ''), kernel_name)"),
            # An id is unique here even where the source of this database had none.
            kernel_id=f"iif({json_field('extdata', 'kernel_id', 'type')} is null, id, "
            f"{json_field('extdata', 'kernel_id')})",
            vgpr_count="arch_vgpr_count",
            accum_vgpr_count="accum_vgpr_count",
            sgpr_count="sgpr_count",
        )
        select = {"symbol": "t.kernel_id"}
        for table in self._records("kernel_dispatch", select, domain="KERNEL_DISPATCH"):
            found = columns.look_up(table["symbol"], symbols)
            found = dict(zip(found.column_names, found.columns, strict=True))
            found["name"] = name_or_id(found["name"], table["symbol"])
            yield columns.put(columns.without(table, "symbol"), **found)

    def _instants(self) -> Iterator[pa.Table]:
        """Samples that are events themselves, and not the time of a counter value or a frame."""
        if not self._db.has_rows("sample"):
            return
        users = [Children(self._db, base, "event_id", {}) for base in ("region", "pmc_event")]
        select = {"start": "t.timestamp", "tid": "k.tid", "name": "k.name_id", "id": "t.event_id"}
        join = f"left join {self._db['track']} k on k.id = t.track_id"
        for table in self._records("sample", select, join):
            ids = columns.whole(table["id"])
            taken = ids.take(columns.joined([it.of(ids) for it in users])["row"])
            table = table.filter(columns.places(ids, taken).is_null())
            yield columns.without(table, "id")


def _is_rocprof_sys(table: pa.Table) -> bool:
    names = columns.coded(table["domain"]).dictionary.to_pylist()
    return any(name.startswith("rocm_") for name in names)
