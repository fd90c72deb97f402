"""What the host's threads are in during some stretches of time."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wavelane.analysis.apitrace.busy import Intervals
from wavelane.analysis.apitrace.calls import host_categories
from wavelane.capture.apitrace import columns, domains
from wavelane.capture.apitrace.domains import is_call
from wavelane.capture.apitrace.selection import View
from wavelane.model import Ints, ints

_OWN_FRAME = re.compile(r"(?!(.*/)?(torch|typing|contextlib|threading|functools)[/.]).*\.py\(\d+\)")
"""A frame of the program, and not of PyTorch or of what wraps its calls."""
_OPERATOR = re.compile(r"(aten|autograd|c10d|_\w+)::")
_BACKWARD_WRAPPER = "autograd::engine::evaluate_function"
"""This wrapper only repeats the name of the operator inside it."""
_MOST_NAMES = 3
_NOTABLE = 0.1
CategoryAndName = tuple[str, str]


@dataclass
class HostActivity:
    """What some threads are in at some times. `look_up` fills it in."""

    times: Intervals
    threads: Collection[int]
    """If none of them is known, all threads count."""
    inside_ns: Counter[CategoryAndName] = field(default_factory=Counter)
    """How much of the records of each name lies in the times."""
    whole_ns: Counter[CategoryAndName] = field(default_factory=Counter)

    def filling(self) -> list[CategoryAndName]:
        """The records that fill half of the times, from the narrowest to the widest."""
        length = self.times.total_ns
        found = [it for it, ns in self.inside_ns.items() if 2 * ns >= length]
        return sorted(found, key=self.whole_ns.__getitem__)

    def narrowest(self) -> tuple[str, int] | None:
        """The narrowest name that fills half of the times, or else the one that fills the most."""
        records = self.filling() or [it for it, _ in self.inside_ns.most_common(1)]
        if not records:
            return None
        return records[0][1], min(self.inside_ns[records[0]], self.times.total_ns)

    def largest(self, leave_out: Collection[str]) -> dict[str, int]:
        """The few names that fill the most. Calls count only if no range or operator does."""
        inside = {
            record: ns
            for record, ns in self.inside_ns.items()
            if record[0] != domains.PYTHON
            and record[1] not in leave_out
            and not record[1].startswith(_BACKWARD_WRAPPER)
        }
        above_calls = {it: ns for it, ns in inside.items() if not is_call(it[0])}
        return notable({name: ns for (_, name), ns in (above_calls or inside).items()}, self.times)

    def path(self, leave_out: Collection[str] = ()) -> list[str]:
        """From the outside in, as far as they fill half of the times: the innermost range, the
        program's innermost Python frame, the outermost operator, and the outermost call."""
        found = self.filling()
        ranges = [name for kind, name in found if _is_range(kind, name) and name not in leave_out]
        frames = [name for kind, name in found if kind == domains.PYTHON and _OWN_FRAME.match(name)]
        calls = [name for kind, name in found if is_call(kind)]
        operators = [name for kind, name in found if is_operator(kind, name)]
        operators = [it for it in operators if not it.startswith(_BACKWARD_WRAPPER)]
        return [*ranges[:1], *frames[:1], *operators[-1:], *calls[-1:]]


def notable(ns_by_name: dict[str, int], times: Intervals) -> dict[str, int]:
    """The few names with the most time, if they are a real share of the times."""
    largest = Counter(ns_by_name).most_common(_MOST_NAMES)
    return {it: min(ns, times.total_ns) for it, ns in largest if ns > _NOTABLE * times.total_ns}


def sums_by(keys: Sequence[Any], codes: Ints, ns: Ints) -> dict[Any, int]:
    """Add up the times of each key. `keys` and `codes` are from `columns.distinct`."""
    return dict(zip(keys, ints(np.bincount(codes, ns)).tolist(), strict=True))


def is_operator(category: str, name: str) -> bool:
    """Some tracers record operators as markers. Those of extensions begin as `_C::` does."""
    return category == domains.OPERATOR or (
        category == domains.MARKER and _OPERATOR.match(name) is not None
    )


def look_up(view: View, activities: Sequence[HostActivity], *, frames: bool = False) -> None:
    """Fill in the activities. The filters do not apply: they do not change what the host did."""
    categories = host_categories(view.run)
    if frames:
        categories.append(domains.PYTHON)
    for table in view.batches(categories, ("category", "name", "tid")) if activities else ():
        start, end, tid = columns.numbers_of(table, "start", "end", "tid")
        for activity in (it for it in activities if len(it.times.start)):
            times = activity.times
            rows = np.flatnonzero((end > times.start[0]) & (start < times.end[-1]))
            if threads := [it for it in activity.threads if it > 0]:
                rows = rows[np.isin(tid[rows], threads)]
            inside = times.within(start[rows], end[rows])
            rows, inside = rows[inside > 0], inside[inside > 0]
            names, codes = columns.distinct(table["category"].take(rows), table["name"].take(rows))
            activity.inside_ns.update(sums_by(names, codes, inside))
            activity.whole_ns.update(sums_by(names, codes, end[rows] - start[rows]))


def _is_range(category: str, name: str) -> bool:
    return not (is_call(category) or category == domains.PYTHON or is_operator(category, name))
