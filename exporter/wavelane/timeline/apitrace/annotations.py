"""The labels and annotations of records, under the keys of rocprofv3's own traces."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import arguments, columns, domains
from wavelane.capture.apitrace.columns import TEXT
from wavelane.capture.apitrace.records import ADDRESS_COLUMNS, AGENT_COLUMNS
from wavelane.capture.apitrace.selection import View
from wavelane.model import Annotations, Coded, Column, Ints, Key, Kind, Labels, Sink, ints
from wavelane.timeline.apitrace.interleave import interleaved

_KEYS = {
    "start": "begin_ns",
    "end": "end_ns",
    "stream": "stream_ID",
    "lds_size": "LDS_Block_Size",
    "scratch_size": "Scratch_Size",
    "vgpr_count": "VGPR_Count",
    "accum_vgpr_count": "Accum_VGPR_Count",
    "sgpr_count": "SGPR_Count",
}
"""The key of a column, where that is not its name."""
_IN_LABEL = ("category", "domain", "name", "operation")
_UNANNOTATED: tuple[str, ...] = (
    *_IN_LABEL,
    "args",
    "detached",
    "value",
    "unit",
    "fwdbwd_out",
    "fwdbwd_in",
)
_UNANNOTATED += ("operator_id", "gemm", "gemm_id", "gemm_dims", "gemm_types")
_TAKEN_KEYS = (
    "kind",
    "operation",
    "tid",
    "corr_id",
    "agent",
    "queue",
    "begin_ns",
    "end_ns",
    "delta_ns",
)
"""An argument with one of these names, as `hipMemcpy` has `kind`, gets the prefix `arg_`."""


class LabelTable:
    """Each distinct label goes to the sink once."""

    def __init__(self, sink: Sink, *, annotated: bool) -> None:
        self._sink, self._annotated = sink, annotated
        self._ids: dict[tuple[str | None, ...], int] = {}

    def ids_of(self, table: pa.Table) -> Ints:
        keys, codes = columns.distinct(*(columns.get(table, name, TEXT) for name in _IN_LABEL))
        if new := [key for key in dict.fromkeys(keys) if key not in self._ids]:
            category, domain, name, _ = zip(*new, strict=True)
            operation = [_operation(*key) for key in new]
            shared = [
                Column("kind", Coded.each(domain)),
                Column("operation", Coded.each(operation)),
            ]
            annotations = Annotations.of(len(new), shared) if self._annotated else None
            first = self._sink.add_labels(
                Labels(Coded.each(name), Coded.each(category), annotations=annotations)
            )
            self._ids.update(zip(new, range(first, first + len(new)), strict=True))
        return ints([self._ids[key] for key in keys])[codes]


def _operation(category: str, domain: str, name: str, operation: str | None) -> str:
    is_own_name = category in (domains.KERNEL, domains.MARKER, domains.PC_SAMPLE)
    return operation or ("" if is_own_name or domain == domains.RECORDED else name)


def annotations_of(table: pa.Table, view: View, arrows: Annotations) -> Annotations:
    if not view.options.annotations:
        return arrows
    table = columns.put(table, delta_ns=pc.subtract(table["end"], table["start"]))
    if view.shift_ns:
        table = columns.put(table, clock_shift_ns=view.shift_ns)
    on_device = columns.among(table["category"], domains.ON_DEVICE)
    is_range = columns.among(table["category"], [domains.GPU_RANGE])
    is_copy = columns.among(table["category"], [domains.COPY])
    found = []
    for name in columns.without_empty(columns.without(table, *_UNANNOTATED)).column_names:
        column = columns.whole(table[name])
        present = columns.flags(column.is_valid())
        if name in AGENT_COLUMNS:
            titles = view.run.process.titles(column, view.options.agent_index_value)
            column = columns.per_text(titles, lambda title: title.replace(" ", "-"))
        # Tools that read rocprofv3's traces take any slice with an `agent` for GPU work.
        keys = {
            "agent": {"agent": on_device, "memory_agent": ~on_device & ~is_range},
            "bytes": {"copy_bytes": is_copy, "bytes": ~is_copy},
        }.get(name, {_KEYS.get(name, name): present})
        kind = Kind.POINTER if name in ADDRESS_COLUMNS else Kind.INT
        values = _values(column)
        found += [Column(key, values, kind, present & at) for key, at in keys.items() if at.any()]
    first, entries = arguments.as_stored(table)
    others = [_of_arguments(entries, first), arrows] if len(entries) else [arrows]
    return interleaved(len(table), found, others)


def _values(column: pa.Array) -> np.ndarray | Coded:
    if column.type == TEXT or pa.types.is_dictionary(column.type):
        return columns.to_coded(column)
    if column.type == pa.bool_():
        return columns.flags(column)
    values: np.ndarray = columns.filled(column, 0).to_numpy()
    return values


def _of_arguments(entries: pa.Table, first: Ints) -> Annotations:
    kinds, values, texts = arguments.typed(entries)
    pairs, codes = columns.distinct(entries["name"], pa.array(kinds))
    keys = [Key(f"arg_{name}" if name in _TAKEN_KEYS else name, Kind(kind)) for name, kind in pairs]
    return Annotations(keys, first, codes, values, columns.to_texts(texts))
