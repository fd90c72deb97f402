"""Runs as the tables of `export` and `load`."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wavelane.analysis.apitrace.origins import Origins
from wavelane.capture.apitrace import arguments, columns, domains, links, selection
from wavelane.capture.apitrace.columns import FLOAT, TEXT
from wavelane.capture.apitrace.records import ADDRESS_COLUMNS, AGENT_COLUMNS
from wavelane.capture.apitrace.run import TracedRun
from wavelane.capture.apitrace.selection import View
from wavelane.diagnostics import Diagnostics
from wavelane.filters import Options
from wavelane.model import Coded

Batch = dict[str, NDArray[Any] | Coded]
"""Numbers are masked arrays, masked where the source has no value."""


class _Table(NamedTuple):
    categories: tuple[str, ...]
    columns: str


_TIMED = "name start_ns end_ns duration_ns tid corr_id"
_ORIGIN = "launched_by operator operator_id operator_dims operator_types range step step_number"
_TABLES = {
    "calls": _Table((), f"category domain {_TIMED} args parent"),
    "markers": _Table((domains.MARKER,), f"domain {_TIMED} parent"),
    "operators": _Table(
        (domains.OPERATOR,),
        "name start_ns end_ns duration_ns tid operator_id parent range input_dims input_types "
        "sequence_number args",
    ),
    "python_frames": _Table((domains.PYTHON,), "name start_ns end_ns duration_ns tid"),
    "kernels": _Table(
        (domains.KERNEL,),
        f"{_TIMED} dispatch_id kernel_id agent queue stream grid_size grid_size_x grid_size_y "
        "grid_size_z workgroup_size workgroup_size_x workgroup_size_y workgroup_size_z lds_size "
        f"scratch_size vgpr_count accum_vgpr_count sgpr_count kernel {_ORIGIN} collective group "
        "message_bytes",
    ),
    "copies": _Table(
        (domains.COPY, domains.GPU_OP),
        f"category {_TIMED} agent src_agent dst_agent queue stream bytes {_ORIGIN}",
    ),
    "allocations": _Table(
        (domains.ALLOCATION, domains.SCRATCH), f"category {_TIMED} agent address bytes"
    ),
    "counters": _Table(
        (domains.COUNTER, domains.KERNEL), "name start_ns value unit agent dispatch_id kernel"
    ),
    "pc_samples": _Table(
        (domains.PC_SAMPLE,),
        "name start_ns dispatch_id corr_id exec_mask source inst_type stall_reason wave_issued",
    ),
}
"""`calls` has all categories that no other table has."""
TABLE_NAMES = tuple(_TABLES)
_TEXTS = {"category", "domain", "name", "args", "unit", "kernel", "source"}
_TEXTS |= {"inst_type", "stall_reason", *AGENT_COLUMNS}
_TEXTS |= {"parent", "launched_by", "operator", "operator_dims", "operator_types", "range", "step"}
_TEXTS |= {"input_dims", "input_types", "collective", "group"}


def table_batches(
    runs: Sequence[TracedRun], name: str, options: Options, diagnostics: Diagnostics
) -> Iterator[Batch]:
    """One of `TABLE_NAMES`. There is always a batch, and all have the same columns."""
    names = ["run", "pid", *_TABLES[name].columns.split(), "rank"]
    is_empty = True
    for number, view in enumerate(selection.views(runs, options, diagnostics)):
        process = view.run.process
        for table in _rows(view, name):
            start, end = columns.get(table, "start"), columns.get(table, "end")
            derived = {"start_ns": start, "end_ns": end, "duration_ns": pc.subtract(end, start)}
            derived |= {
                it: process.titles(columns.get(table, it), options.agent_index_value)
                for it in AGENT_COLUMNS
            }
            if "args" in names:
                derived["args"] = _printed(table)
            for key, value in (("pid", process.pid), ("rank", process.rank)):
                derived[key] = pa.repeat(pa.scalar(value, columns.INT), len(table))
            table = columns.put(table, run=number, **derived)
            is_empty = False
            yield _batch(table.take(np.argsort(columns.numbers(start), kind="stable")), names)
    if is_empty:
        yield _batch(pa.table({}), names)


def _rows(view: View, name: str) -> Iterator[pa.Table]:
    categories = _categories(view.run, name)
    if name in ("kernels", "copies"):
        origins = Origins(view)
        for table in view.selected(categories):
            own = columns.where(columns.among(table["category"], [domains.KERNEL]), table["name"])
            yield view.renamed(origins.of(columns.put(table, kernel=own)))
    elif name == "counters":
        yield from map(_counter_values, map(view.renamed, view.selected(categories)))
    elif "parent" in _TABLES[name].columns and (nested := {*categories} & {*view.run.callers}):
        for table in links.nested(view.batches(view.run.callers)):
            kept = columns.among(table["category"], [*nested]) & view.keeps(table)
            if kept.any():
                yield view.trimmed(columns.put(table, operator_id=table["id"]).filter(kept))
        yield from view.selected({*categories} - nested)
    else:
        yield from view.selected(categories)


def _categories(run: TracedRun, name: str) -> list[str]:
    """The recorder and rocprof-sys can call their regions `operator` or `python` too."""
    of_pytorch = {"operators": domains.CPU_OP, "python_frames": domains.FRAME}
    tables = [it for it in _TABLES if it not in of_pytorch or of_pytorch[it] in run.domains]
    if name != "calls":
        return list(_TABLES[name].categories) if name in tables else []
    taken = {domains.GPU_RANGE, *(it for table in tables for it in _TABLES[table].categories)}
    return [it for it in run.categories if it not in taken]


def _counter_values(table: pa.Table) -> pa.Table:
    """A row for each sample, and for each counter of each dispatch."""
    found = arguments.of_type(table, arguments.COUNTER)
    kernels = columns.without(table, "args").take(found["row"])
    kernels = columns.put(
        kernels,
        kernel=kernels["name"],
        name=columns.coded(found["name"]),
        value=found["value"].cast(FLOAT),
    )
    return columns.joined(
        [table.filter(columns.among(table["category"], [domains.COUNTER])), kernels]
    )


def _printed(table: pa.Table) -> pa.Array:
    lists = columns.get(table, "args", arguments.LIST)
    name, _, value = (texts.cast(TEXT) for texts in lists.values.flatten())
    pairs = pa.ListArray.from_arrays(lists.offsets, pc.binary_join_element_wise(name, value, "="))
    return columns.blank_to_null(pc.binary_join(pairs, ", "))


def _batch(table: pa.Table, names: list[str]) -> Batch:
    batch: Batch = {}
    for name in names:
        if name in _TEXTS:
            batch[name] = columns.to_coded(columns.get(table, name, TEXT))
            continue
        column = columns.get(table, name, FLOAT if name == "value" else columns.INT)
        values = column.fill_null(0).to_numpy()
        values = values.view(np.uint64) if name in ADDRESS_COLUMNS else values
        batch[name] = np.ma.MaskedArray(values, columns.flags(column.is_null()))
    return batch
