"""Read the CSV files of one rocprofv3 process, or those of `rocpd convert`."""

import functools
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa

from wavelane.capture.apitrace import arguments, columns, domains, limits, problems
from wavelane.capture.apitrace.columns import BITS, FLOAT, INT, TEXT
from wavelane.capture.apitrace.records import AGENT_COLUMNS, Agent, Damage, ProcessInfo, Stream
from wavelane.readers.apitrace import text
from wavelane.readers.apitrace.checks import guarded
from wavelane.readers.apitrace.counters import CountedDispatches, by_dispatch, name_or_id
from wavelane.readers.apitrace.files import not_as_written
from wavelane.readers.apitrace.held import Held

FIELDS: text.Fields = {
    "guid": (TEXT, "guid"),
    "domain": (TEXT, "kind domain"),
    "name": (TEXT, "kernel_name function direction operation instruction"),
    "start": (INT, "start_timestamp sample_timestamp"),
    "end": (INT, "end_timestamp"),
    "time": (INT, "timestamp"),
    "pid": (INT, "process_id"),
    "tid": (INT, "thread_id"),
    "corr_id": (INT, "correlation_id"),
    "agent": (TEXT, "agent_id"),
    "src_agent": (TEXT, "source_agent_id"),
    "dst_agent": (TEXT, "destination_agent_id"),
    "queue": (INT, "queue_id"),
    "stream": (INT, "stream_id"),
    "scratch_size": (INT, "scratch_size private_segment_size"),
    "lds_size": (INT, "lds_block_size group_segment_size"),
    "bytes": (INT, "allocation_size"),
    "address": (BITS, "address"),
    "exec_mask": (BITS, "exec_mask"),
    "hip_event_handle": (INT, "event_handle"),
    "flags": (INT, "alloc_flags"),
    "source": (TEXT, "instruction_comment"),
    "wave_issued": (INT, "wave_issued_instruction"),
    "inst_type": (TEXT, "instruction_type"),
    "stall_reason": (TEXT, "stall_reason"),
    "counter": (TEXT, "counter_name"),
    "value": (FLOAT, "counter_value"),
    **{
        name: (INT, name)
        for name in [
            *("dispatch_id", "kernel_id", "vgpr_count", "accum_vgpr_count", "sgpr_count"),
            *(it + end for it in ("grid_size", "workgroup_size") for end in ("", "_x", "_y", "_z")),
            *("wave_count", "graph_exec_id", "graph_node_id", "kernel_dispatch_count"),
            "source_queue_id",
        ]
    },
}
_AGENT_FIELDS: text.Fields = {
    "absolute_index": (INT, "node_id"),
    "logical_index": (INT, "logical_node_id"),
    "kind": (TEXT, "agent_type"),
    "name": (TEXT, "name"),
    "product": (TEXT, "product_name"),
    "max_clock_mhz": (INT, "max_engine_clk_fcompute"),
    "compute_units": (INT, "cu_count"),
}
_SCRATCH_NAMES = {
    "SCRATCH_MEMORY_ALLOCATE": "SCRATCH_MEMORY_ALLOC",
    "SCRATCH_MEMORY_RECLAIM": "SCRATCH_MEMORY_ASYNC_RECLAIM",
}
_UNLISTED_AGENTS = 2**32
"""Keys from here up are for agents named by type, such as "GPU 0", with no agent file."""


def read(*paths: Path) -> Stream:
    reader = _ProcessFiles()
    yield reader.process
    names = {path: text.header_of(path).names for path in paths}
    steps = {"agent_type": reader.agents, "counter_name": reader.counters}
    for column, step in steps.items():
        for path in [path for path in names if column in names[path]]:
            yield from guarded(path, step(path))
            del names[path]
    counted = CountedDispatches(reader.dispatches())
    for path in sorted(names, key=lambda path: "alloc_flags" in names[path]):
        yield from guarded(path, reader.records(path, counted))
    yield from counted.untraced()
    if not any("alloc_flags" in it for it in names.values()):
        yield reader.scratch.release()
    yield from reader.damage


class _ProcessFiles:
    def __init__(self) -> None:
        self.process = ProcessInfo()
        self.damage: list[Damage] = []
        self._dispatches = Held()
        self.scratch = Held()
        """`rocpd convert` repeats scratch memory among the allocations, where it has its size."""

    def agents(self, path: Path) -> Stream:
        damage: list[Damage] = []
        seen: Counter[str] = Counter()
        by_key = {
            row.get("logical_index", row.get("absolute_index")) or 0: row
            for rows in text.rows(path, damage)
            for row in text.known(rows, _AGENT_FIELDS)[0].to_pylist()
        }
        for key, row in sorted(by_key.items()):
            row = {name: it for name, it in row.items() if it is not None} | {"logical_index": key}
            kind = row["kind"] = row.get("kind", "").upper()
            if kind != "GPU":
                row.pop("compute_units", None)
            self.process.agents[key] = Agent(type_index=seen[kind], **row)
            seen[kind] += 1
        yield from damage

    def dispatches(self) -> pa.Table:
        """The dispatches of the counter files. One's rows may have lain in several batches."""
        table = self._dispatches.release()
        if not len(table):
            return table
        found = arguments.flat(table)
        values = columns.numbers(found["row"]), found["name"], found["value"].cast(FLOAT)
        return by_dispatch(table, *values)

    def counters(self, path: Path) -> Stream:
        """Read counters. A row is an SPM sample with its own time, or a counter of a dispatch."""
        for table in map(self._parsed, text.rows(path, self.damage)):
            text.require(table, FIELDS, "value")
            if nameless := table["counter"].null_count:
                yield Damage(problems.MALFORMED_ROW, path, nameless, "no counter name")
                table = table.filter(table["counter"].is_valid())
            if "time" in table.column_names:
                kept = {"guid", "pid", "agent", "value"}.intersection(table.column_names)
                yield columns.put(
                    table.select(sorted(kept)),
                    name=table["counter"],
                    start=table["time"],
                    category=domains.COUNTER,
                    domain=domains.STREAMED_COUNTERS,
                )
            elif len(table):
                text.require(table, FIELDS, "dispatch_id", "name")
                values = np.arange(len(table)), table["counter"], table["value"]
                name = columns.coded(table["name"])
                table = columns.put(table, name=name, domain="KERNEL_DISPATCH")
                self._dispatches.add(by_dispatch(table, *values))

    def records(self, path: Path, counted: CountedDispatches) -> Stream:
        is_scratch = "alloc_flags" in text.header_of(path).names
        sized = self.scratch.release() if is_scratch else None
        for table in map(self._parsed, text.rows(path, self.damage)):
            if "exec_mask" in table.column_names:
                yield columns.put(table, domain="PC_SAMPLING")
                continue
            table = _with_names(table)
            category = columns.per_text(table["domain"], domains.category_of)
            # Only a marker may have no name. A spreadsheet's row of totals has none.
            named = columns.flags(table["name"].is_valid()) & columns.flags(category.is_valid())
            named |= columns.among(category, [domains.MARKER])
            yield Damage(problems.MALFORMED_ROW, path, int((~named).sum()), "no kind or name")
            table, category = table.filter(named), category.filter(named)
            if columns.among(category, [domains.KERNEL]).all():
                table = counted.add_to(table)
            elif sized and "guid" in table.column_names:
                row = columns.row_places(table, sized, ["start", "end", "guid"])
                shared = ("bytes", "corr_id")
                table = columns.put(
                    table, **{it: columns.get(sized, it).take(row) for it in shared}
                )
            elif "guid" in table.column_names and not is_scratch:
                repeats = columns.among(category, [domains.SCRATCH])
                self.scratch.add(table.filter(repeats))
                table = table.filter(~repeats)
            yield table

    def _parsed(self, rows: pa.Table) -> pa.Table:
        table, _ = text.known(rows, FIELDS)
        keys = {
            name: columns.per_text(table[name], functools.partial(self._agent_key, name), INT)
            for name in AGENT_COLUMNS
            if name in table.column_names
        }
        return columns.put(table, **keys)

    def _agent_key(self, column: str, title: str) -> int | None:
        """The key of an agent, which releases and options spell "2", "Agent 2" or "GPU 0"."""
        match = re.fullmatch(r"(?:agent|([a-z]+))?[ -]*(\d{1,18})", title.lower())
        if not match:
            if re.fullmatch(r'[a-z "]*(-1)?|\d{19,20}', title.lower()):  # A free has no agent.
                return None
            raise not_as_written(f"{FIELDS[column][1]} holds {title[:40]!r}, which names no agent")
        if not match[1]:
            return int(match[2])
        agents, wanted = self.process.agents, (match[1].upper(), int(match[2]))
        listed = (key for key, it in agents.items() if (it.kind, it.type_index) == wanted)
        key = next(listed, _UNLISTED_AGENTS + len(agents))
        agents.setdefault(key, Agent(kind=wanted[0], type_index=wanted[1]))
        limits.KINDS.check(len(agents))
        return key


def _with_names(table: pa.Table) -> pa.Table:
    """The table with the names and kinds that `rocpd convert` leaves out or spells its own way."""
    text.require(table, FIELDS, "domain", "start", "end")
    if "kernel_dispatch_count" in table.column_names:
        domain = columns.per_text(table["domain"], lambda _: "HIP_GRAPH")
        return columns.put(table, domain=domain, name=domains.GRAPH_LAUNCH)
    text.require(table, FIELDS, "name")
    if "kernel_id" in table.column_names:
        return columns.put(table, name=name_or_id(table["name"], table["kernel_id"]))
    if "guid" in table.column_names and {"address", "flags"}.intersection(table.column_names):
        name = columns.text_or(table["name"], "SCRATCH_MEMORY_RECLAIM")
        name = columns.per_text(name, lambda it: _SCRATCH_NAMES.get(it, it))
        domain = columns.per_text(name, lambda it: "_".join(it.split("_")[:2]))
        return columns.put(
            table, name=name, domain=columns.where(table["domain"].is_valid(), domain)
        )
    return table
