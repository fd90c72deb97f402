"""Read a trace: hold each rank's records until the file ends, and then complete them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import columns, domains, limits, problems
from wavelane.capture.apitrace.lookup import ByCorrelation
from wavelane.capture.apitrace.records import SIZE_COLUMNS, Damage, ProcessInfo, Stream
from wavelane.capture.apitrace.spool import Spool, SpoolPage
from wavelane.readers.apitrace.files import opened
from wavelane.readers.apitrace.held import Held
from wavelane.readers.apitrace.kineto.backward import BackwardArrows
from wavelane.readers.apitrace.kineto.events import EventFile
from wavelane.readers.apitrace.kineto.header import KinetoHeader
from wavelane.readers.apitrace.kineto.tables import ARROW, METADATA, UNKNOWN, tables_of

_THREAD_NAME = re.compile(r"thread \d+ \((.*)\)")
_NO_TIME = -(2**62) - 1
"""A missing time stays negative with any base, and so is counted as a bad one."""


def read(path: Path) -> Stream:
    spool, ranks, unknown = Spool(), dict[str | None, _RankRecords](), Counter[str]()
    with opened(path) as file:
        events = EventFile(file)
        for category, table in (it for batch in events.batches() for it in tables_of(*batch)):
            if category == UNKNOWN:
                unknown[table["domain"][0].as_py()] += len(table)
            else:
                for (label,), rows in columns.groups(table, table["process"]):
                    rank = ranks.setdefault(label, _RankRecords(spool))
                    rank.add(category, columns.without(rows, "process"))
            limits.KINDS.check(max(len(ranks), len(unknown)))
    header = KinetoHeader(events.description)
    labels = [it for it in ranks if ranks[it].pages]
    for place, label in enumerate(sorted(labels, key=lambda it: (len(it or ""), it or ""))):
        number = header.job.rank if label is None else int(label) if label.isdecimal() else place
        yield ranks[label].process(header, number)
        yield from ranks[label].records(header)
    yield Damage(problems.SPOILED_RECORD, path, events.spoiled, events.first_spoiled)
    yield Damage(problems.OTHER_CATEGORY, path, unknown.total(), ", ".join(unknown)[:200])
    if events.failure or not (events.is_whole and header.is_valid):
        cause = "what surrounds its events is damaged" if events.is_whole else "it is cut short"
        lost = "" if header.base_ns is not None else " Its times may lack their base."
        yield Damage(problems.UNREADABLE_FILE, path, detail=f"{events.failure or cause}.{lost}")


class _RankRecords:
    def __init__(self, spool: Spool) -> None:
        self.pages: dict[str, list[SpoolPage]] = defaultdict(list)
        self._spool, self._calls = spool, ByCorrelation(spool)
        self._arrows, self._names = Held(), Held()
        self._pids, self._gpus, self._memories = Counter[int](), set[int](), set[int]()

    def add(self, category: str, table: pa.Table) -> None:
        if category in (ARROW, METADATA):
            (self._arrows if category == ARROW else self._names).add(table)
            return
        for known, name in ((self._gpus, "agent"), (self._memories, "device")):
            known.update(columns.get(table, name).drop_null().unique().to_pylist())
            limits.KINDS.check(len(known))
        pids = columns.get(table, "pid").drop_null().value_counts().to_pylist()
        self._pids.update({it["values"]: it["counts"] for it in pids if it["values"]})
        table = columns.without_empty(columns.without(table, "pid"))
        if category == domains.HIP:
            shared = ("corr_id", "tid", "bytes", *SIZE_COLUMNS)
            self._calls.add(table.select([it for it in shared if it in table.column_names]))
        start = columns.get(table, "start").fill_null(_NO_TIME)
        self.pages[category] += self._spool.write(columns.put(table, start=start))

    def process(self, header: KinetoHeader, rank: int | None) -> ProcessInfo:
        pid = max(self._pids, key=self._pids.__getitem__, default=None)
        agents = {number: header.agent(number) for number in sorted(self._gpus)}
        process = ProcessInfo(
            pid, header.host, agents=agents, rank=rank, world_size=header.job.world_size
        )
        for entry in self._names.release().to_pylist():
            if not entry["text"] or entry["pid"] != pid:
                continue
            if entry["name"] == "process_name":
                process.command = entry["text"]
            elif entry["name"] == "thread_name":
                short = _THREAD_NAME.fullmatch(entry["text"])
                process.thread_names[entry["tid"]] = short[1] if short else entry["text"]
        return process

    def records(self, header: KinetoHeader) -> Iterator[pa.Table]:
        arrows = BackwardArrows(self._arrows.release())
        for category, pages in self.pages.items():
            for table in self._spool.merge(pages):
                if category in domains.LAUNCHED:
                    table = self._with_call(category, table)
                elif category == domains.OPERATOR:
                    table = arrows.attached(table)
                elif category == domains.ALLOCATION:
                    table = columns.put(table, agent=self._memory_agents(table, header))
                times = {it: columns.get(table, it) for it in ("start", "end")}
                base_ns = header.base_ns or 0
                yield columns.put(table, **{it: pc.add(times[it], base_ns) for it in times})

    def _with_call(self, category: str, table: pa.Table) -> pa.Table:
        """Add what its call says of GPU work: the thread, the grid in work-items, and the bytes."""
        call = self._calls.find(columns.get(table, "corr_id"))
        found = {"tid": columns.get(call, "tid")}
        if category == domains.KERNEL:
            for name in SIZE_COLUMNS:
                found[name] = pc.coalesce(columns.get(call, name), columns.get(table, name))
        else:
            is_unsized = np.asarray(columns.get(table, "bytes").is_null())
            found["requested_bytes"] = columns.where(is_unsized, columns.get(call, "bytes"))
        return columns.put(table, **found)

    def _memory_agents(self, table: pa.Table, header: KinetoHeader) -> pa.Array:
        """The agent of each allocation. PyTorch counts its GPUs from 0, and ROCm all agents."""
        device = columns.get(table, "device")
        if header.is_nvidia:
            return columns.translate(device, {it: it for it in self._gpus}, columns.INT)
        if len(self._memories) != len(self._gpus):
            return pa.nulls(len(table), columns.INT)
        agents = dict(zip(sorted(self._memories), sorted(self._gpus), strict=True))
        return columns.translate(device, agents, columns.INT)
