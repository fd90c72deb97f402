"""Give a finding or an advice its time on Perfetto's ruler, and a view around it."""

from collections.abc import Iterator

from wavelane.findings import Advice, Finding
from wavelane.report.model.apitrace import Run
from wavelane.report.model.att import Kernel
from wavelane.words import ruler_time

Item = Finding | Advice
LEAST_MARGIN_NS = 200


def items_of(subject: Kernel | Run) -> list[Item]:
    return [*subject.findings, *subject.advice]


def place(item: Item, start_ns: int, end_ns: int) -> None:
    """The view is three times as long as what it shows. Perfetto ignores one outside the trace,
    which lasts from `start_ns` to `end_ns`."""
    time, length = item.time_ns or 0, item.length_ns or 0
    margin = max(length, LEAST_MARGIN_NS)
    item.start_ns = max(min(time - margin, end_ns - 1), start_ns)
    item.end_ns = max(min(time + length + margin, end_ns), item.start_ns + 1)
    cycle = "" if item.cycle is None else f" (cycle {item.cycle:,})"
    item.look = f"{item.look}, at {ruler_time(time - start_ns)}{cycle}".removeprefix(", ")


def place_run(run: Run, start_ns: int, end_ns: int) -> Iterator[Item]:
    """Yield each finding and advice that has a time, once it has been placed."""
    run.origin_ns = start_ns
    for item in items_of(run):
        if item.time_ns is not None:
            place(item, start_ns, end_ns)
            yield item


def at_flag(item: Item) -> str:
    return f"--at={item.start_ns}:{item.end_ns}"
