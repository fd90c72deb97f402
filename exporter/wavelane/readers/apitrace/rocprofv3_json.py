"""Read rocprofv3's JSON."""

import shlex
from collections.abc import Iterator
from pathlib import Path

import msgspec
import pyarrow as pa

from wavelane.capture.apitrace import arguments, columns, domains, problems
from wavelane.capture.apitrace.columns import INT, TEXT
from wavelane.capture.apitrace.records import AGENT_COLUMNS, Agent, Damage, ProcessInfo, Stream
from wavelane.readers.apitrace import json_outline as outline
from wavelane.readers.apitrace.counters import CountedDispatches, instance_name, name_or_id
from wavelane.readers.apitrace.documents import Document, Pieces
from wavelane.readers.apitrace.held import Held
from wavelane.readers.apitrace.json_columns import COUNTER_VALUES, flat_table
from wavelane.readers.apitrace.tool_config import add_config

_LIST_LEVEL = 5
"""How deep the lists of records lie: in the file, its processes, a process and a group."""
_STREAMED = ("spm_counter_collection", "streaming_performance_monitor")


def read(path: Path) -> Stream:
    document = Document(path, _LIST_LEVEL)
    for process in document.outline(outline.FileOutline).processes:
        yield from _ProcessReader(path, document, process).read()
    yield document.damage


class _ProcessReader:
    def __init__(self, path: Path, document: Document, source: outline.ProcessOutline) -> None:
        self._path = path
        self._document, self._source, strings = document, source, source.strings
        self._kinds = dict(enumerate(document.whole(strings.buffer_records, outline.RecordKind)))
        self._instructions, self._comments = (
            dict(enumerate(document.whole(it, str)))
            for it in (strings.pc_sample_instructions, strings.pc_sample_comments)
        )
        self._counters = {_bits(it.id.handle): it for it in source.counters}
        self._symbols = _symbols(source.kernel_symbols)
        self._renames = _texts(strings.correlation_id.get("external", []))
        messages = Held()
        for texts in document.batches(strings.marker_api, outline.KeyedText):
            messages.add(_texts(texts))
        self._messages = messages.release() or _texts([])

    def read(self) -> Stream:
        source, metadata = self._source, self._source.metadata
        command = shlex.join(self._document.whole(metadata.command, str))
        process = ProcessInfo(metadata.pid, str(metadata.node.get("hostname", "")), command)
        process.agents = {it.logical_node_id: _agent(it) for it in source.agents}
        add_config(process, metadata.config)
        yield process

        collected = Held()
        for table in self._tables(source.callback_records.get("counter_collection", [])):
            collected.add(self._counted(table))
        counted = CountedDispatches(collected.release())
        for key, pieces in source.buffer_records.items():
            for table in self._tables(pieces):
                if key.startswith("pc_sample"):
                    yield self._pc_samples(table)
                elif key == domains.KERNEL:
                    yield counted.add_to(self._kernels(table))
                else:
                    yield self._named(table, key)
        yield from counted.untraced()
        for key, pieces in source.callback_records.items():
            if key in _STREAMED:
                yield from map(self._streamed, self._tables(pieces))
            elif key != "counter_collection":
                count = sum(map(len, self._document.batches(pieces, msgspec.Raw)))
                yield Damage(problems.UNKNOWN_RECORDS, self._path, count, key[:60])

    def _tables(self, pieces: Pieces) -> Iterator[pa.Table]:
        agents = {it.id.handle: it.logical_node_id for it in self._source.agents}
        for rows in self._document.batches(pieces, dict):
            table = flat_table(rows)
            named = [name for name in AGENT_COLUMNS if name in table.column_names]
            keys = {it: columns.translate(table[it], agents, INT) for it in named}
            yield columns.put(table, **keys)

    def _named(self, table: pa.Table, key: str) -> pa.Table:
        """Name kinds and operations from the file's lists, since each release numbers them anew."""
        pairs, codes = columns.distinct(columns.get(table, "kind"), columns.get(table, "operation"))
        kinds, operations = [], []
        for number, at in pairs:
            kind = self._kinds.get(number, outline.RecordKind(key.upper()))
            kinds.append(kind.kind)
            operations.append(dict(enumerate(kind.operations)).get(at, f"operation {at}"))
        domain, name = (columns.coded(pa.array(it, TEXT)).take(codes) for it in (kinds, operations))
        table = columns.without(table, "kind", "operation", "external")
        table = columns.put(table, domain=domain, name=name)
        if "ancestor_id" in table.column_names:
            table = columns.put(table, ancestor_id=columns.zero_to_null(table["ancestor_id"]))
        if columns.among(domain, ["HIP_GRAPH", domains.GRAPH_LAUNCH]).all():
            table = columns.put(table, name=domains.GRAPH_LAUNCH)
        if key == domains.MARKER:
            message = columns.look_up(columns.get(table, "corr_id"), self._messages)["text"]
            table = columns.put(table, name=columns.first_text(message, name), operation=name)
        return table

    def _kernels(self, table: pa.Table) -> pa.Table:
        ids = columns.get(table, "kernel_id")
        symbols = columns.look_up(ids, self._symbols)
        symbols = columns.put(symbols, name=name_or_id(symbols["name"], ids))
        return columns.put(
            columns.without(table, "kind", "operation", "external", "ancestor_id", "args"),
            domain="KERNEL_DISPATCH",
            range=columns.look_up(columns.get(table, "external"), self._renames)["text"],
            **dict(zip(symbols.column_names, symbols.columns, strict=True)),
        )

    def _values(self, table: pa.Table) -> pa.Table:
        """The counter values of some records. `row` says whose each is."""
        lists = columns.get(table, "records", COUNTER_VALUES)
        counter, value, time, instance = lists.flatten().flatten()
        ids = counter.flatten()[0].view(INT)
        names = columns.translate(ids, {key: it.name for key, it in self._counters.items()})
        return pa.table(
            {
                "row": lists.value_parent_indices(),
                "counter": ids,
                "name": columns.first_text(names, ids.cast(TEXT)),
                "value": value,
                "start": time.view(INT),
                "instance": instance.view(INT),
            }
        )

    def _counted(self, table: pa.Table) -> pa.Table:
        values = self._values(table)
        sums = arguments.counter_sums(values["row"], values["name"], values["value"])
        return arguments.attach(self._kernels(columns.without(table, "records")), sums)

    def _streamed(self, table: pa.Table) -> pa.Table:
        values = self._values(table)
        kinds, codes = columns.distinct(values["name"], values["counter"], values["instance"])
        places = {key: self._places(key) for key in {counter for _, counter, _ in kinds}}
        names = [
            instance_name(name or "", places[counter].get(instance, [("id", instance)]))
            for name, counter, instance in kinds
        ]
        return columns.put(
            values.select(["start", "value"]),
            name=columns.coded(pa.array(names, TEXT)).take(codes),
            agent=columns.get(table, "agent").take(values["row"]),
            category=domains.COUNTER,
            domain=domains.STREAMED_COUNTERS,
        )

    def _places(self, counter: int) -> dict[int, list[tuple[str, int]]]:
        """Where on the GPU each instance of a counter is."""
        listed = self._counters.get(counter, outline.CounterEntry()).instances
        return {
            _bits(it.instance_id): [(_axis(d.dimension_name), d.index) for d in it.dimensions]
            for it in msgspec.json.decode(listed, type=list[outline.Instance])
        }

    def _pc_samples(self, table: pa.Table) -> pa.Table:
        index = columns.get(table, "inst_index")
        instructions, comments = (
            columns.translate(index, texts) for texts in (self._instructions, self._comments)
        )
        table = columns.without(table, "inst_index", "corr_id_external")
        return columns.put(table, domain="PC_SAMPLING", name=instructions, source=comments)


def _agent(entry: outline.AgentEntry) -> Agent:
    indices = entry.logical_node_id, entry.node_id, entry.logical_node_type_id
    kind = {1: "CPU", 2: "GPU"}.get(entry.type, "Agent")
    compute_units = entry.cu_count if kind == "GPU" else None
    details = entry.id.handle, entry.max_engine_clk_fcompute, compute_units
    return Agent(*indices, kind, entry.name, entry.product_name, *details)


def _bits(handle: int) -> int:
    """An unsigned number as an `INT` column holds it."""
    return handle - 2**64 if handle >= 2**63 else handle


def _axis(dimension: str) -> str:
    name = dimension.lower().removeprefix("dimension_")
    return {"shader_engine": "se", "shader_array": "sa"}.get(name, name)


def _symbols(symbols: list[outline.Symbol]) -> pa.Table:
    names = pa.array([it.formatted_kernel_name or it.kernel_name or None for it in symbols], TEXT)
    fields = {"id": "kernel_id", "vgpr_count": "arch_vgpr_count"}
    fields |= {name: name for name in ("accum_vgpr_count", "sgpr_count")}
    numbers = {
        name: pa.array([getattr(it, field) for it in symbols], INT)
        for name, field in fields.items()
    }
    return pa.table({"name": columns.coded(names), **numbers})


def _texts(texts: list[outline.KeyedText]) -> pa.Table:
    keys, values = [it.key for it in texts], [it.value or None for it in texts]
    return pa.table({"id": pa.array(keys, INT), "text": pa.array(values, TEXT)})
