"""Where an API trace's time goes, by the name of the kernel, call or range."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wavelane import jit
from wavelane.analysis.apitrace.busy import Intervals
from wavelane.analysis.tally import Distribution, Lengths
from wavelane.capture.apitrace import columns, domains
from wavelane.capture.apitrace.records import AGENT_COLUMNS
from wavelane.capture.apitrace.run import TracedRun
from wavelane.capture.apitrace.selection import View
from wavelane.model import Ints, ints

_COVER = jit.struct("until ns summed longest longest_start")
_NEVER = np.iinfo(np.int64).min


def host_categories(run: TracedRun) -> list[str]:
    """The categories of calls, operators and ranges."""
    return [category for category in run.callers if category not in domains.BACKTRACES]


def gpu_of(table: pa.Table) -> pa.Array:
    """A copy belongs to the GPU at one of its ends."""
    outward = columns.matching(table["name"], lambda it: it.endswith("DEVICE_TO_HOST"))
    source, target = (columns.get(table, name) for name in ("src_agent", "dst_agent"))
    return pc.coalesce(columns.get(table, "agent"), pc.if_else(outward, source, target), target)


class Times(NamedTuple):
    lengths: Lengths
    covered_ns: int
    """The time in which one or more of the records ran, summed over the GPUs."""
    summed_ns: int
    longest_ns: int
    longest_start_ns: int


def time_by_name(view: View, within: Intervals | None) -> dict[tuple[str, str], Times]:
    """The times of the records of each category and name.

    A record that holds others counts in full. The lengths are of all records, and the other times
    only of those that start `within` these intervals.
    """
    numbers: dict[tuple[str, str], int] = {}
    rows: dict[tuple[int, int | None], int] = {}
    lengths, covers = Distribution(), jit.structs(0, _COVER)
    categories = {*domains.LAUNCHED, *host_categories(view.run)} - {domains.OPERATOR}
    for table in view.selected(categories, AGENT_COLUMNS):
        if "start" not in table.column_names:  # These are dispatches with no times.
            continue
        table = view.renamed(table)
        keys, codes = columns.distinct(table["category"], table["name"], gpu_of(table))
        known = [numbers.setdefault((category, name), len(numbers)) for category, name, _ in keys]
        places = ints(
            [rows.setdefault((n, key[2]), len(rows)) for n, key in zip(known, keys, strict=True)]
        )
        start, end = columns.numbers_of(table, "start", "end")
        lengths.add(ints(known)[codes], end - start)
        covers = jit.joined((covers, jit.structs(len(rows) - len(covers), _COVER)))
        order = np.argsort(start, kind="stable")
        if within:
            order = order[within.within(start[order], start[order] + 1) > 0]
        _cover(places[codes][order], start[order], end[order], covers)

    covered, summed, longest = [0] * len(numbers), [0] * len(numbers), [(0, 0)] * len(numbers)
    for (number, _), (_, ns, summed_ns, *record) in zip(rows, covers.tolist(), strict=True):
        covered[number] += ns
        summed[number] += summed_ns
        longest[number] = max(longest[number], tuple(record))
    names = list(numbers)
    return {names[n]: Times(found, covered[n], summed[n], *longest[n]) for n, found in lengths}


def _cover(rows: Ints, start: Ints, end: Ints, covers: NDArray[Any]) -> None:
    """Add records, in the order of their starts, to their `rows` of `covers`."""
    order = np.argsort(rows, kind="stable")
    rows, start, end = rows[order], start[order], end[order]
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    own, length = rows[firsts], end - start

    # The latest end so far in each row. Ranks stand for times, so that a key has room for the row.
    before = np.where(covers["ns"] > 0, covers["until"], _NEVER)
    reach = np.maximum(np.where(length > 0, end, _NEVER), before[rows])
    times, rank = np.unique(reach, return_inverse=True)
    until = times[np.maximum.accumulate(rows * len(times) + rank) - rows * len(times)]
    since = np.roll(until, 1)
    since[firsts] = before[own]
    covers["ns"][own] += np.add.reduceat(np.maximum(end - np.maximum(start, since), 0), firsts)
    covers["until"][own] = np.maximum.reduceat(until, firsts)
    covers["summed"][own] += np.add.reduceat(length, firsts)

    longest = covers["longest"].copy()
    np.maximum.at(longest, rows, length)
    beats = np.flatnonzero((length == longest[rows]) & (length > covers["longest"][rows]))
    beats = beats[np.diff(rows[beats], prepend=-1) != 0]
    covers["longest"], covers["longest_start"][rows[beats]] = longest, start[beats]
