"""The times of the ranges and calls of one rank."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from wavelane.analysis.apitrace.step_ranges import family
from wavelane.report.diff.apitrace.process import ProcessTimes, steps_of
from wavelane.report.diff.apitrace.sides import Sides
from wavelane.report.diff.comparison import Quantity
from wavelane.report.diff.kernels import REST
from wavelane.report.diff.noise import KERNEL_DEVIATION, STEP_DEVIATION, Doubt, Evidence
from wavelane.report.diff.times import Time, Whole
from wavelane.report.model.apitrace import Named, Run

_COVERED_SHARE = 0.9


def step_count(run: Run, name: str) -> int:
    """How many steps of this name a run has. Version 1 only counts their ranges."""
    if not run.timing:
        return sum(it.ns.count for it in _rows(run, name))
    steps = run.timing.steps
    return steps.count if steps and family(steps.name) == family(name) else 0


def _rows(run: Run, name: str) -> list[Named]:
    return [it for it in run.ranges if family(it.name) == family(name)]


def host_times(sides: Sides) -> Iterator[Time]:
    """The host's times over the run. With different numbers of steps, each counts by its median."""
    base, new, is_scaled = sides.base, sides.new, sides.is_scaled
    quantities: tuple[Quantity, ...] = ("range", "call")
    for quantity in quantities:
        tables = [_sums(it, quantity, base[0], is_scaled) for it in (*base, *new)]
        is_shortened = any(REST in table for table in tables)
        for name in dict.fromkeys(name for table in tables for name in table):
            if name == REST or (is_shortened and not all(name in table for table in tables)):
                continue
            counts, totals = zip(*(table.get(name, (0, 0)) for table in tables), strict=True)
            evidence = Evidence(totals[: len(base)], totals[len(base) :], KERNEL_DEVIATION)
            launches = Evidence(counts[: len(base)], counts[len(base) :])
            if not is_scaled or min(launches.base, launches.new) > 1:
                yield Time(quantity, name, evidence, launches.base, launches.new)


def _sums(
    process: ProcessTimes, quantity: Quantity, first: ProcessTimes, is_scaled: bool
) -> dict[str, tuple[float, float]]:
    """Counts and times by name. Numbered ranges, such as those of steps, count as one."""
    scale = float(process.weights[0])
    if process.steps and first.steps:
        scale = first.steps.count / process.steps.count
    families: defaultdict[str, list[Named]] = defaultdict(list)
    for row in process.run.ranges if quantity == "range" else process.run.calls:
        is_step = process.steps and family(row.name) == family(process.steps.name)
        families[first.steps.name if is_step and first.steps else row.name].append(row)
    sums = {}
    for name, rows in families.items():
        count = sum(it.ns.count for it in rows)
        ns = sum(it.ns.count * it.ns.median if is_scaled else it.ns.total for it in rows)
        sums[name] = (count * scale if count > 1 else count, ns * scale)
    return sums


def step_range(base: Sequence[Run], new: Sequence[Run]) -> Whole | None:
    """The time of the steps' ranges, which is all that version 1 has of steps.

    It stands for theirs where the other side shows that the ranges wait for their GPU work.
    """
    runs = [*base, *new]
    known = next(filter(steps_of, runs), None)
    if not (known and (steps := steps_of(known))) or all(it.timing for it in runs):
        return None
    rows = [_rows(it, steps.name) for it in runs]
    if {sum(it.ns.count for it in own) for own in rows} != {steps.count}:
        return None
    totals = [sum(it.ns.total for it in own) for own in rows]
    if totals[runs.index(known)] < _COVERED_SHARE * sum(steps.ns) * steps.count / len(steps.ns):
        return None
    evidence = Evidence(totals[: len(base)], totals[len(base) :], STEP_DEVIATION)
    by_median = [sum(it.ns.count * it.ns.median for it in own) for own in rows]
    usual = Evidence(by_median[: len(base)], by_median[len(base) :])
    if (unusual := evidence.new - evidence.base - (usual.new - usual.base)) > 0:
        cause = "few steps hold the change, and a report of version 1 lacks their times"
        evidence.doubts.append(Doubt(-unusual, cause, "Store the base again."))
    return Whole(Time("range", steps.name, evidence, steps.count, steps.count))
