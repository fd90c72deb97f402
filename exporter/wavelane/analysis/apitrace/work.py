"""The kernels, copies and fills of a run, as whole columns."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wavelane.analysis.apitrace import kernel_kinds
from wavelane.analysis.apitrace.busy import Intervals, busy_intervals
from wavelane.analysis.apitrace.calls import gpu_of
from wavelane.capture.apitrace import columns, domains
from wavelane.capture.apitrace.records import AGENT_COLUMNS, ProcessInfo
from wavelane.capture.apitrace.selection import VIEWED, View
from wavelane.model import Flags, Ints, ints

NO_AGENT = -1
_PACKETS = ("barrier", "marker_op", "hip_event", "graph_launch")
"""Domains of GPU records that wait for other work or enclose it, and do none themselves."""
_KEPT = (
    *("start", "end", "name", "category", "gpu", "is_selected", "tid", "bytes", "requested_bytes"),
    *("launched_by", "call_category", "call_start", "call_end", "range", "operator"),
    *("gemm", "gemm_id", "gemm_dims", "gemm_types"),
    *("collective", "group", "group_size", "in_elements", "out_elements", "message_bytes"),
)


class GpuWork:
    """A row for each kernel, copy or fill, in the order of their starts. A missing number is -1."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table
        self.start: Ints = columns.whole(table["start"]).to_numpy()
        self.end: Ints = columns.whole(table["end"]).to_numpy()

    def __len__(self) -> int:
        return len(self.table)

    def where(self, kept: Flags) -> "GpuWork":
        return self if kept.all() else GpuWork(self.table.filter(kept))

    def numbers(self, column: str) -> Ints:
        """An integer column. The array may be the table's own, and so cannot be written to."""
        found: Ints = columns.filled(columns.get(self.table, column), -1).to_numpy()
        return found

    @functools.cached_property
    def threads(self) -> list[int]:
        """The threads that launch this work."""
        return sorted(columns.numbers(pc.unique(columns.get(self.table, "tid"))).tolist())

    def texts(self, *names: str) -> tuple[list[tuple[Any, ...]], Ints]:
        """The distinct values of some columns, and which of them each row has."""
        return columns.distinct(*(columns.get(self.table, it, columns.TEXT) for it in names))

    def has(self, column: str, test: Callable[[str], object] = bool) -> Flags:
        """Which rows have a text in the column that passes a test."""
        return columns.matching(columns.get(self.table, column, columns.TEXT), test)

    def busy(self, chosen: Flags) -> Intervals:
        return busy_intervals(self.start[chosen], self.end[chosen])

    @property
    def ns(self) -> Ints:
        return self.end - self.start

    @property
    def is_selected(self) -> Flags:
        """What the filters keep. They narrow the tables, but the GPU is no less busy for that."""
        return columns.flags(columns.get(self.table, "is_selected", pa.bool_()))

    @functools.cached_property
    def is_kernel(self) -> Flags:
        return self.has("category", domains.KERNEL.__eq__)

    @functools.cached_property
    def is_copy(self) -> Flags:
        return self.has("category", domains.COPY.__eq__)

    @functools.cached_property
    def is_communication(self) -> Flags:
        by_name = self.has("name", kernel_kinds.is_collective)
        return self.is_kernel & (by_name | self.has("collective"))

    @property
    def is_compute(self) -> Flags:
        return ~self.is_copy & ~self.is_communication

    @functools.cached_property
    def has_call(self) -> Flags:
        """The rows whose call is known. With no calls traced, work links only to a range."""
        return self.has("call_category", domains.is_call)

    @property
    def holds_host(self) -> Flags:
        """The copies whose call lasts through most of them, as it does for pageable memory."""
        return self.is_copy & self.has_call & (self.numbers("call_end") >= self.end - self.ns // 2)

    @functools.cached_property
    def in_graph(self) -> Flags:
        return self.has("launched_by", domains.LAUNCHES_GRAPH.search)

    @functools.cached_property
    def kind(self) -> NDArray[np.int8]:
        """The kind of each row, as an index into `kernel_kinds.KINDS`."""
        pairs, codes = self.texts("name", "operator")
        known = [kernel_kinds.KINDS.index(kernel_kinds.kind_of(*it)) for it in pairs]
        kind = np.array(known, np.int8)[codes]
        kind[self.is_communication] = kernel_kinds.KINDS.index(kernel_kinds.COLLECTIVE)
        kind[~self.is_kernel] = kernel_kinds.KINDS.index(kernel_kinds.COPY)
        return kind

    def is_kind(self, *kinds: str) -> Flags:
        return np.isin(self.kind, [kernel_kinds.KINDS.index(it) for it in kinds])


def work_of(view: View) -> GpuWork:
    """All that ran on a GPU, whatever the filters and the window say."""
    parts = [pa.table({"start": ints([]), "end": ints([])})]
    for batch in view.batches(domains.LAUNCHED, (*_KEPT, *VIEWED, *AGENT_COLUMNS)):
        gpu, is_on_gpu = _gpus(batch, view.run.process)
        table = columns.put(view.linked(batch), gpu=gpu, is_selected=view.keeps(batch))
        table = table.select([name for name in _KEPT if name in table.column_names])
        is_packet = columns.matching(batch["domain"], lambda it: domains.plain(it) in _PACKETS)
        parts.append(table.filter(is_on_gpu & ~is_packet).sort_by("start"))
    # Joined a column at a time, so that only one is ever held twice.
    table = pa.concat_tables(parts, promote_options="default")
    parts.clear()
    for at, name in enumerate(table.column_names):
        table = table.set_column(at, name, table[name].combine_chunks())
    return GpuWork(table)


def _gpus(table: pa.Table, process: ProcessInfo) -> tuple[Ints, Flags]:
    """The agent of each record, and whether that is a GPU. Some copies are between CPUs."""
    cpus = [key for key, agent in process.agents.items() if agent.kind == "CPU"]
    gpu = columns.numbers(gpu_of(table), NO_AGENT)
    for end in ("dst_agent", "src_agent"):
        other = columns.numbers(pc.coalesce(columns.get(table, end), gpu))
        gpu = np.where(np.isin(gpu, cpus), other, gpu)
    is_kernel = columns.among(table["category"], [domains.KERNEL])
    return gpu, is_kernel | ~np.isin(gpu, cpus)
