"""Find the ranges that mark the steps of a run, such as the iterations of a training loop."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from wavelane.analysis.apitrace.busy import Intervals
from wavelane.analysis.apitrace.host import is_operator
from wavelane.capture.apitrace import columns, domains
from wavelane.capture.apitrace.selection import VIEWED, View
from wavelane.model import Ints, ints, offsets_of

_PROFILER_STEP = re.compile(r"^ProfilerStep#\d+$")
_SERVER_STEP = re.compile(r"^execute_(\d+_)?context_\d|^step\[")
"""vLLM's and SGLang's ranges, which mark a step even if there is only one."""
_LABELS_SHOWN = 3
_PARTICULARS = re.compile(r"(?<=.)\s*[\[({].*", re.DOTALL)


@dataclass(frozen=True)
class StepMarks:
    """What divides a run into steps."""

    source: Literal["range", "graph", "repetition"]
    marks: Intervals
    """The ranges on the host, or else when the step's work starts on the GPU."""
    label: str
    """What the ranges are called together, as in `ProfilerStep#N`."""
    names: list[str]
    """The name of each range. Like `label`, it is empty unless ranges mark the steps."""

    def name(self, step: int) -> str:
        return self.names[step] if self.names else f"step {step + 1}"

    def step_of(self, view: View, table: pa.Table) -> Ints:
        """The step of each kernel or copy, or -1. `table` is from `View.linked`."""
        if self.source == "range":
            return self.marks.index_of(launch_times(view, table))
        return self.marks.index_of(columns.numbers(table["start"]))


class _Ranges(NamedTuple):
    names: list[str]
    name: Ints
    start: Ints
    end: Ints


def family(name: str) -> str:
    """A range's name without what differs from step to step: numbers, and a part in brackets."""
    return re.sub(r"\d+", "N", _PARTICULARS.sub("", name))


def launch_times(view: View, table: pa.Table) -> Ints:
    """When the call of each kernel or copy started, or -1. `table` is from `View.linked`.

    In a run that traced no calls, the start of the work stands in for a launch that is unknown.
    """
    called = columns.numbers(columns.get(table, "call_start"))
    if any(map(domains.is_call, view.run.categories)):
        return called
    return ints(np.where(called >= 0, called, columns.numbers(table["start"])))


def step_ranges(view: View) -> StepMarks | None:
    """The ranges that `--step` finds, or else PyTorch's `ProfilerStep#N`, or else the outermost
    repeated range that launches most of the GPU's work. Of the filters, only the window applies."""
    # The timeline, the tables and the report all ask, and the search reads every launch.
    known: dict[object, StepMarks | None] = view.run.derived
    if (key := (StepMarks, view.options.step, view.shift_ns, view.window)) not in known:
        known[key] = _find(view, view.options.step)
    return known[key]


def _find(view: View, pattern: re.Pattern[str] | None) -> StepMarks | None:
    ranges = _ranges(view, view.run.callers if pattern else _marker_categories(view))
    marked = _matching(ranges, pattern or _PROFILER_STEP)
    if marked or pattern:
        return marked
    repeated = [it for it in _families(ranges) if len(it.names) > 1]
    launched_ns, total_ns = _launched_ns(view, [it.marks for it in repeated])
    if leading := [it for it, ns in zip(repeated, launched_ns, strict=True) if 2 * ns > total_ns]:
        return max(leading, key=lambda it: (it.marks.total_ns, -len(it.names)))
    return _matching(ranges, _SERVER_STEP)


def _matching(ranges: _Ranges, pattern: re.Pattern[str]) -> StepMarks | None:
    chosen = [code for code, name in enumerate(ranges.names) if pattern.search(name)]
    if not len(rows := np.flatnonzero(np.isin(ranges.name, chosen))):
        return None
    labels = sorted({family(ranges.names[code]) for code in chosen})
    return _disjoint(ranges, rows, " or ".join(labels[:_LABELS_SHOWN]))


def _marker_categories(view: View) -> list[str]:
    """Markers, and the program's own regions."""
    others = (domains.OPERATOR, *domains.BACKTRACES)
    return [it for it in view.run.callers if domains.holds_ranges(it) and it not in others]


def _ranges(view: View, categories: list[str]) -> _Ranges:
    """The ranges that have a length and lie in the window, by their starts."""
    codes: dict[str, int] = {}
    parts = [np.zeros((3, 0), np.int64)]
    for table in view.batches(categories, ["name"]):
        names, code = columns.distinct(table["name"])
        known = ints([codes.setdefault(name, len(codes)) for (name,) in names])
        start, end = columns.numbers_of(table, "start", "end")
        kept = (start < end) & (view.window[0] <= start) & (end <= view.window[1])
        parts.append(np.stack((known[code], start, end))[:, kept])
    name, start, end = np.concatenate(parts, axis=1)
    order = np.lexsort((-end, start))
    return _Ranges(list(codes), name[order], start[order], end[order])


def _families(ranges: _Ranges) -> Iterator[StepMarks]:
    """The ranges that repeat. Operators that were recorded as markers do too, but are no steps."""
    numbers: dict[str, int] = {}
    of_name = ints([numbers.setdefault(family(it), len(numbers)) for it in ranges.names])
    number = of_name[ranges.name]
    order = np.argsort(number, kind="stable")
    bounds = offsets_of(ints(np.bincount(number, minlength=len(numbers))))
    for label, low, high in zip(numbers, bounds, bounds[1:], strict=False):
        if high - low > 1 and not is_operator(domains.MARKER, label):
            yield _disjoint(ranges, order[low:high], label)


def _disjoint(ranges: _Ranges, rows: Ints, label: str) -> StepMarks:
    """A range that lies mostly in earlier ones, by recursion or on another thread, joins them."""
    start, end = ranges.start[rows], ranges.end[rows]
    reached = np.append(start[0], np.maximum.accumulate(end)[:-1])
    firsts = np.flatnonzero(start + (end - start) // 2 >= reached)
    start, end = start[firsts], np.maximum.reduceat(end, firsts)
    end[:-1] = np.minimum(end[:-1], start[1:])
    names = [ranges.names[code] for code in ranges.name[rows[firsts]].tolist()]
    return StepMarks(
        "range", Intervals(start, end), names[0] if len(set(names)) == 1 else label, names
    )


def _launched_ns(view: View, candidates: list[Intervals]) -> tuple[list[int], int]:
    """The time of the GPU work that each candidate launches, and of all whose launch is known."""
    if not candidates:
        return [], 0
    start, end = np.concatenate(candidates, axis=1)
    launched_ns, total_ns = np.zeros(len(start), np.int64), 0
    for table in map(view.linked, view.batches(domains.LAUNCHED, VIEWED)):
        times = launch_times(view, table)
        lengths = columns.numbers(table["end"]) - columns.numbers(table["start"])
        rows = np.flatnonzero((times >= max(view.window[0], 0)) & (times <= view.window[1]))
        rows = rows[np.argsort(times[rows])]
        times, sums = times[rows], offsets_of(lengths[rows])
        launched_ns += sums[times.searchsorted(end)] - sums[times.searchsorted(start)]
        total_ns += int(sums[-1])
    firsts = offsets_of(ints([len(it.start) for it in candidates]))[:-1]
    return np.add.reduceat(launched_ns, firsts).tolist(), total_ns
