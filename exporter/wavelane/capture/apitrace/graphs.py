"""Give the kernels of a replayed graph the operators that launched them while it was captured.

A replay is of a capture if both have the same kernels, equally often. The n-th kernel of a name
then is the n-th launch of that name, which holds even where a graph's branches change their order.
"""

import functools
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import columns, domains, links, problems
from wavelane.capture.apitrace.columns import INT, TEXT
from wavelane.capture.apitrace.records import SIZE_COLUMNS
from wavelane.capture.apitrace.run import TracedRun, tidy
from wavelane.codeobj.names import full_name
from wavelane.diagnostics import Diagnostics
from wavelane.model import Ints, ints

_BEGIN, _END = (re.compile(rf"(hip|cuda)Stream{it}Capture.*") for it in ("Begin", "End"))
_BLIT = "__amd_rocclr_"
"""The runtime's own kernels carry out a graph's copies and fills, for which no call names them."""
_IDS = ("operator_id", "gemm_id")
_RESTORED = (*links.OPERATOR_COLUMNS, *SIZE_COLUMNS)
_FIRST_ID = 2**62
"""Operators of the run itself have lower ids."""


class _Fingerprint(NamedTuple):
    """What tells sets of kernels apart, whatever their order."""

    kernels: int
    checksum: int


def restore_operators(runs: Sequence[TracedRun], diagnostics: Diagnostics) -> list[TracedRun]:
    """Return the runs, less those that only captured graphs for the others."""
    captures = {run: own for run in runs if (own := list(_captures(run)))}
    replays = {run: found for run in runs if captures and (found := _replays(run))}
    only_capturing = [run for run in captures if run not in replays]
    has_matched = False
    for run, replayed in replays.items():
        sources = [it for it in captures if it.process.rank == run.process.rank] or [*captures]
        alike = defaultdict(list)
        for launches in (it for source in sources for it in captures[source]):
            alike[_fingerprint(columns.numbers(launches["key"]))].append(launches)
        graphs = {it: _agreed(alike[it]) for it in replayed.values() if it in alike}
        known = {call: it for call, it in replayed.items() if it in graphs}
        diagnostics.add(problems.UNCAPTURED_GRAPH, str(run.files[0]), len(replayed) - len(known))
        if known:
            has_matched = True
            tables = _restored(run, known, graphs)
            pages = [page for table in tables for page in run.spool.write(table)]
            run.shelves[domains.KERNEL].pages = pages
    if not has_matched:
        return list(runs)
    replayer = next(iter(replays))
    for run in only_capturing:
        diagnostics.add(problems.ONLY_A_CAPTURE, str(run.files[0]))
        replayer.files = replayer.files + run.files
    return [run for run in runs if run not in only_capturing]


@functools.cache
def _key(name: str) -> int | None:
    digest = hashlib.blake2b(full_name(name).encode(), digest_size=7).digest()
    return None if name.startswith(_BLIT) else int.from_bytes(digest)


def _fingerprint(keys: Ints) -> _Fingerprint:
    return _Fingerprint(len(keys), int(keys.sum()) % 2**64)


def _captures(run: TracedRun) -> Iterator[pa.Table]:
    """The launches of each capture with their operators, by `key` and then in order."""
    if domains.OPERATOR not in run.shelves:
        return
    begins, ends = (_starts_of(run, pattern) for pattern in (_BEGIN, _END))
    if not begins or not ends:
        return
    parts = []
    calls = run.batches(run.callers, (*links.HOST_COLUMNS, "kernel", *_RESTORED))
    for table in links.nested(calls):
        start = columns.numbers(table["start"])
        capture, ended = np.searchsorted(begins, start), np.searchsorted(ends, start)
        last_end = np.append(-1, ends)[ended]
        is_inside = (capture > 0) & (last_end < np.append(0, begins)[capture])
        key = columns.per_text(columns.get(table, "kernel", TEXT), _key, INT)
        own = table.select([it for it in ("start", *_RESTORED) if it in table.column_names])
        own = columns.put(own, capture=capture, key=key)
        parts.append(own.filter(is_inside & columns.flags(key.is_valid())))
    launches = columns.joined(parts)
    start, key, capture = columns.numbers_of(launches, "start", "key", "capture")
    order = np.lexsort((start, key, capture))
    for rows in np.split(order, np.flatnonzero(np.diff(capture[order])) + 1):
        if len(rows):
            yield launches.take(rows)


def _starts_of(run: TracedRun, pattern: re.Pattern[str]) -> list[int]:
    found = []
    for table in run.batches([domains.HIP], ["name"]):
        found += table["start"].filter(columns.matching(table["name"], pattern.match)).to_pylist()
    return sorted(found)


def _keyed(run: TracedRun, only: Sequence[str] = ()) -> Iterator[tuple[pa.Table, Ints, Ints]]:
    """Kernels with their keys, and the id of their call if that launched a graph, or else 0."""
    for table in run.batches([domains.KERNEL], only):
        call = columns.get(run.links.launched_by(table), "launched_by", TEXT)
        keys = columns.numbers(columns.per_text(table["name"], _key, INT))
        is_replayed = columns.matching(call, domains.LAUNCHES_GRAPH.search)
        ids = columns.numbers(columns.get(table, "corr_id"), 0)
        yield table, keys, np.where(is_replayed & (keys >= 0), ids, 0)


def _replays(run: TracedRun) -> dict[int, _Fingerprint]:
    """The kernels of each launch of a graph, by the correlation id of that launch."""
    counts, sums = Counter[int](), Counter[int]()
    for _, keys, calls in _keyed(run, ("category", "name", "corr_id")):
        order = np.argsort(calls)
        ids, firsts, sizes = np.unique(calls[order], return_index=True, return_counts=True)
        counts.update(dict(zip(ids.tolist(), sizes.tolist(), strict=True)))
        totals = np.add.reduceat(keys[order], firsts).tolist()
        sums.update(dict(zip(ids.tolist(), totals, strict=True)))
    return {call: _Fingerprint(counts[call], sums[call] % 2**64) for call in counts if call}


def _agreed(captures: Sequence[pa.Table]) -> pa.Table:
    """Graphs for two batch sizes can have the same kernels. Where they differ, neither counts."""
    first, found = captures[0], {}
    for name in (it for it in _RESTORED if it in first.column_names):
        column = columns.whole(first[name])
        if name in _IDS:
            found[name] = column.dictionary_encode().indices.cast(INT)
            continue
        for other in captures[1:]:
            column = columns.where(pc.equal(column, columns.get(other, name, column.type)), column)
        found[name] = columns.coded(column) if column.type != INT else column
    return pa.table({"key": first["key"], **found})


def _restored(
    run: TracedRun, replays: dict[int, _Fingerprint], graphs: dict[_Fingerprint, pa.Table]
) -> Iterator[pa.Table]:
    """All kernels of the run. Those of a replay wait until the last of them has come."""
    launches = columns.without_empty(columns.without(columns.joined([*graphs.values()]), "key"))
    firsts = dict(zip(graphs, np.cumsum([0, *map(len, graphs.values())]).tolist(), strict=False))
    known = pa.table(
        {
            "id": list(replays),
            "number": np.arange(len(replays)),
            "size": [it.kernels for it in replays.values()],
            "first": [firsts[it] for it in replays.values()],
        }
    )
    waiting: list[pa.Table] = []
    for batch, keys, calls in _keyed(run):
        is_known = np.isin(calls, columns.numbers(known["id"]))
        yield batch.filter(~is_known)
        table = columns.joined([*waiting, columns.put(batch, key=keys).filter(is_known)])
        table = table.sort_by([(it, "ascending") for it in ("corr_id", "key", "start")])
        calls = columns.numbers(columns.get(table, "corr_id"))
        number, size, first = map(columns.numbers, columns.look_up(pa.array(calls), known).columns)
        begin = calls.searchsorted(calls)
        is_whole = calls.searchsorted(calls, "right") - begin == size
        waiting = [table.filter(~is_whole)]
        own = launches.take(ints(first + np.arange(len(table)) - begin)[is_whole])
        found = dict(zip(own.column_names, own.columns, strict=True))
        for name in found.keys() & _IDS:
            found[name] = pc.add(found[name], _FIRST_ID + number[is_whole] * len(launches))
        table = columns.without(table, "key").filter(is_whole)
        for name in found.keys() & SIZE_COLUMNS:
            found[name] = pc.coalesce(columns.get(table, name), found[name])
        if len(table):
            yield tidy(domains.KERNEL, columns.put(table, **found))
