"""The records of one process, whichever files and formats they came from."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import arguments, columns, domains, links, problems
from wavelane.capture.apitrace.columns import TEXT
from wavelane.capture.apitrace.folders import without_folders
from wavelane.capture.apitrace.records import Damage, ProcessInfo
from wavelane.capture.apitrace.spool import Spool, SpoolPage
from wavelane.capture.clocks import LAST_TIME
from wavelane.codeobj.names import full_name
from wavelane.codeobj.short_names import NO_CAPTURE, ShortNames

UNTIMED = "untimed dispatches"
"""The shelf of dispatches that have no times. Every other shelf is a category."""


@dataclass
class Shelf:
    """The records of one category."""

    pages: list[SpoolPage] = field(default_factory=list)
    count: int = 0
    total_ns: int = 0
    start_ns: int = LAST_TIME
    end_ns: int = 0
    checksum: int = 0
    """It is equal for equal records, in any order and format."""

    def extend(self, other: "Shelf") -> None:
        self.pages += other.pages
        self.count += other.count
        self.total_ns += other.total_ns
        self.start_ns = min(self.start_ns, other.start_ns)
        self.end_ns = max(self.end_ns, other.end_ns)
        self.checksum = (self.checksum + other.checksum) % 2**64


@dataclass(eq=False)
class TracedRun:
    """The runs of a capture share their spool, so only one thread may read them at a time."""

    process: ProcessInfo
    formats: list[str]
    files: list[Path]
    spool: Spool
    shelves: dict[str, Shelf] = field(default_factory=dict)
    domains: set[str] = field(default_factory=set)
    damage: list[Damage] = field(default_factory=list)
    kernel_names: set[str] = field(default_factory=set)
    short_name: ShortNames = NO_CAPTURE
    """Shared by all the API traces and thread traces that were loaded together."""
    without_host: Callable[[str], str] = str
    """Removes from a file's name the host that `hosts.without_hosts` has hidden."""
    derived: dict[object, Any] = field(default_factory=dict)
    """What was worked out from the records and is needed again. Copies of the run share it."""

    @property
    def categories(self) -> list[str]:
        return sorted(self.shelves.keys() - {UNTIMED})

    @property
    def slice_categories(self) -> list[str]:
        return [it for it in self.categories if it != domains.COUNTER]

    @property
    def span(self) -> tuple[int, int] | None:
        """The first start and the last end, or None if no record has times."""
        timed = [self.shelves[category] for category in self.categories]
        return (min(it.start_ns for it in timed), max(it.end_ns for it in timed)) if timed else None

    @property
    def callers(self) -> list[str]:
        """The categories of calls, operators and ranges."""
        frames = [domains.PYTHON] if domains.FRAME in self.domains else []
        return [it for it in self.categories if it not in (*domains.NOT_CALLERS, *frames)]

    @property
    def links(self) -> links.Links:
        """The call that launched each kernel or copy. Ask only once the run is complete."""
        if links.Links not in self.derived:
            calls = self.batches(self.callers, links.HOST_COLUMNS)
            self.derived[links.Links] = links.Links(self.spool, calls)
        found: links.Links = self.derived[links.Links]
        return found

    def batches(
        self, categories: Collection[str] | None = None, only: Collection[str] = ()
    ) -> Iterator[pa.Table]:
        """Timed records. Each batch starts later than the one before, but is not sorted."""
        chosen = [it for it in self.categories if categories is None or it in categories]
        return self.spool.merge((page for it in chosen for page in self.shelves[it].pages), only)

    def count(self, categories: Collection[str]) -> int:
        """How many timed records these categories have."""
        return sum(self.shelves[it].count for it in self.categories if it in categories)

    def untimed(self) -> Iterator[pa.Table]:
        return map(self.spool.read, self.shelves.get(UNTIMED, Shelf()).pages)

    def add(self, table: pa.Table) -> None:
        domain = columns.text_or(columns.get(table, "domain", TEXT), "unknown")
        implied = columns.per_text(domain, domains.category_of)
        category = columns.first_text(columns.get(table, "category", TEXT), implied)
        name = columns.first_text(columns.get(table, "name", TEXT), domain)
        table = columns.put(table, domain=domain, category=category, name=name)
        self.domains.update(columns.coded(domain).dictionary.to_pylist())
        for (key,), rows in columns.groups(table, category):
            self._add_category(key, tidy(key, rows))

    def _add_category(self, category: str, table: pa.Table) -> None:
        if category == domains.KERNEL:
            self.kernel_names.update(pc.unique(table["name"]).to_pylist())
        start = columns.numbers(columns.get(table, "start"))
        end = columns.numbers(table["end"]) if "end" in table.column_names else start
        untimed = (start <= 0) & (end <= 0) & (category == domains.KERNEL)
        good = (start >= 0) & (start <= end) & (end < LAST_TIME) & ~untimed
        if count := int(untimed.sum()):
            rows = columns.without(table.filter(untimed), "start", "end")
            checksum = int(columns.numbers(columns.get(rows, "dispatch_id")).sum())
            self._shelve(UNTIMED, Shelf(self.spool.write(rows), count, checksum=checksum))
        if len(bad := np.flatnonzero(~good & ~untimed)):
            name, time = table["name"][bad[0]].as_py(), int(start[bad[0]])
            self.damage.append(Damage(problems.BAD_TIMES, self.files[0], len(bad), name[:80], time))
        if not good.all():
            table, start, end = table.filter(good), start[good], end[good]
        if len(table):
            pages = self.spool.write(columns.put(table, end=end))
            totals = map(int, ((end - start).sum(), start.min(), end.max(), (start + end).sum()))
            self._shelve(category, Shelf(pages, len(table), *totals))

    def _shelve(self, name: str, shelf: Shelf) -> None:
        self.shelves.setdefault(name, Shelf()).extend(shelf)

    def absorb(self, other: "TracedRun", *, repeats: bool) -> None:
        """Take in more of the same process. Of records that `other` repeats, keep one set."""
        for name, shelf in other.shelves.items():
            if not repeats:
                self._shelve(name, shelf)
            elif shelf.count > self.shelves.get(name, Shelf()).count:
                self.shelves[name] = shelf
        mine, theirs = self.process, other.process
        self.process = ProcessInfo(
            mine.pid or theirs.pid,
            mine.host or theirs.host,
            mine.command or theirs.command,
            theirs.agents | mine.agents,
            mine.thread_names | theirs.thread_names,
            theirs.rank if mine.rank is None else mine.rank,
            mine.world_size or theirs.world_size,
            theirs.selected_regions if mine.selected_regions is None else mine.selected_regions,
        )
        self.formats = list(dict.fromkeys(self.formats + other.formats))
        self.files = list(dict.fromkeys(self.files + other.files))
        self.domains |= other.domains
        self.kernel_names |= other.kernel_names
        self.damage += other.damage


def tidy(category: str, table: pa.Table) -> pa.Table:
    """The same spelling and column types for the same record from any tool."""
    if category == domains.KERNEL:
        table = columns.put(table, name=columns.per_text(table["name"], _kernel_name))
        for size in ("grid_size", "workgroup_size"):
            x, y, z = (columns.get(table, f"{size}_{axis}") for axis in "xyz")
            product = pc.multiply(pc.multiply(x, y), z)
            table = columns.put(table, **{size: pc.coalesce(product, columns.get(table, size))})
    elif category == domains.COPY:
        table = columns.put(table, name=columns.per_text(table["name"], _copy_name))
    if "args" in table.column_names and table["args"].type == arguments.LIST:
        table = arguments.recoded(table)
    table = without_folders(category, table)
    kept = {*columns.without_empty(table).column_names, "end"} - {"pid", "guid"}
    return pa.table(
        {
            name: columns.coded(it) if it.type == TEXT or pa.types.is_dictionary(it.type) else it
            for name, it in zip(table.column_names, table.columns, strict=True)
            if name in kept
        }
    )


def _kernel_name(name: str) -> str:
    return full_name(name.strip('"'))


def _copy_name(name: str) -> str:
    direction = re.fullmatch(r"Copy(Host|Device)To(Host|Device)", name)
    return "MEMORY_COPY_{}_TO_{}".format(*direction.groups()).upper() if direction else name
