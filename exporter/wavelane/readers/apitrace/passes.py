"""Make one run, with all its counters, of the passes of a rocprof-compute workload."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import arguments, columns, domains, problems
from wavelane.capture.apitrace.run import UNTIMED, TracedRun
from wavelane.diagnostics import Diagnostics
from wavelane.readers.apitrace.workloads import workloads_of

_FORMATS = ("rocpd", "rocprof")
"""How the names begin of the formats in which passes come."""
_ACCUMULATOR = "SQ_ACCUM_PREV_HIRES"
"""This counter sums another in each pass, after which rocprof-compute names the pass's file."""
_ACCUMULATED = re.compile(r"(SQC?_[A-Z_]*LEVEL[A-Z_]*?)(_ACCUM)?(?![A-Z_])")


class _Pass(NamedTuple):
    runs: list[TracedRun]
    """A run for each process, in order of pid."""
    kernels: pa.Table
    """In order of `run`, which indexes `runs`, and then of dispatch."""
    counters: frozenset[str]

    @property
    def timed(self) -> int:
        return len(columns.get(self.kernels, "start").drop_null())

    @property
    def completeness(self) -> tuple[int, int, int]:
        return self.timed, len(self.kernels), len(self.counters)


def join_passes(runs: list[TracedRun], diagnostics: Diagnostics) -> list[TracedRun]:
    """The runs, less the passes whose counters have gone to another."""
    folders = workloads_of(run.files[0] for run in runs)
    by_folder: dict[Path, list[TracedRun]] = defaultdict(list)
    for run in runs:
        if run.files[0] in folders and run.formats[0].startswith(_FORMATS):
            by_folder[folders[run.files[0]]].append(run)
    joined = {it for group in by_folder.values() for it in _join(group, diagnostics)}
    return [run for run in runs if run not in joined]


def _join(runs: list[TracedRun], diagnostics: Diagnostics) -> list[TracedRun]:
    """Give the pass with the most timed kernels the counters of the others, and return those."""
    if len(runs) < 2 or not (passes := _passes(runs)):
        return []
    drawn, *rest = sorted(passes, key=lambda it: it.completeness, reverse=True)
    values, known = [arguments.flat(drawn.kernels)], set(drawn.counters)
    for other in rest:
        keys = _keys(other.kernels)
        row = columns.row_places(keys, _keys(drawn.kernels), keys.column_names)
        found = arguments.of_type(other.kernels, arguments.COUNTER)
        found = found.filter(~columns.among(found["name"], list(known)))
        values.append(columns.put(found, row=row.take(found["row"])))
        known |= other.counters
        if len(found) or other.timed:
            file = str(other.runs[0].files[0])
            diagnostics.add(problems.UNMATCHED_DISPATCH, file, row.null_count)
    kernels = arguments.attach(drawn.kernels, *values)
    for (number,), own in columns.groups(kernels, kernels["run"]):
        run = drawn.runs[number]
        for shelf in (domains.KERNEL, UNTIMED):
            run.shelves.pop(shelf, None)
        run.add(columns.without(own, "run"))

    others = [run for run in runs if run not in drawn.runs]
    for run in others:
        same = [it for it in drawn.runs if run.process.pid and it.process.pid == run.process.pid]
        if same and not _has_kernels(run):
            same[0].absorb(run, repeats=False)
            continue
        drawn.runs[0].files = list(dict.fromkeys(drawn.runs[0].files + run.files))
        drawn.runs[0].damage += run.damage
        if set(run.categories) - {domains.KERNEL, *drawn.runs[0].categories}:
            diagnostics.add(problems.OTHER_PASS, str(run.files[0]))
    return others


def _has_kernels(run: TracedRun) -> bool:
    return domains.KERNEL in run.shelves or UNTIMED in run.shelves


def _passes(runs: list[TracedRun]) -> list[_Pass]:
    """Group runs into passes. The processes of one pass have the same counters."""
    groups: dict[tuple[frozenset[str], Path | None], list[tuple[TracedRun, pa.Table]]] = (
        defaultdict(list)
    )
    for run in sorted(filter(_has_kernels, runs), key=lambda it: it.process.pid or 0):
        kernels = _kernels(run)
        names = pc.unique(arguments.of_type(kernels, arguments.COUNTER)["name"]).to_pylist()
        # The processes of one pass share a table, but each has a database of its own.
        source = None if run.formats[0] == "rocpd" else run.files[0]
        groups[frozenset(names), source].append((run, kernels))
    return [
        _Pass(
            [run for run, _ in group],
            columns.joined([columns.put(it, run=at) for at, (_, it) in enumerate(group)]),
            counters,
        )
        for (counters, _), group in groups.items()
    ]


def _kernels(run: TracedRun) -> pa.Table:
    table = columns.joined([*run.batches([domains.KERNEL]), *run.untimed()])
    order = [columns.numbers(columns.get(table, it)) for it in ("start", "dispatch_id")]
    table = table.take(np.lexsort(order))
    found = arguments.flat(table)
    if level := _ACCUMULATED.search("/".join(run.files[0].parts[-3:])):
        renamed = pc.replace_substring(found["name"], _ACCUMULATOR, f"{level[1]}_ACCUM")
        found = columns.put(found, name=renamed)
    return arguments.attach(table, found)


def _keys(kernels: pa.Table) -> pa.Table:
    """The keys by which rocprof-compute matches dispatches: a kernel's nth launch of one grid."""
    name, grid = kernels["name"].cast(columns.TEXT), columns.get(kernels, "grid_size")
    _, kind = columns.distinct(name, grid)
    order = np.argsort(kind, kind="stable")
    nth = np.empty_like(order)
    nth[order] = np.arange(len(order)) - kind[order].searchsorted(kind[order])
    return pa.table({"name": name, "grid": grid, "nth": nth})
