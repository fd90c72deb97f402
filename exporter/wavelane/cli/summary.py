"""`wavelane summary`."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from wavelane.cli import console
from wavelane.cli.options import Jobs, MoreInputs, SomeInputs, Strict, all_inputs
from wavelane.cli.rows import RowOutput
from wavelane.options.selection import EVERYTHING, Selection
from wavelane.words import duration, visible

if TYPE_CHECKING:
    import pyarrow as pa

_TITLES = {
    "kernel": "Kernels",
    "copy": "Copies",
    "call": "Calls",
    "range": "Ranges",
    "allocation": "Allocations",
}
_CATEGORY_TITLES = {"operator": "Operators", "gpu_op": "Other work on the GPU"}
_TIMES = ("total", "mean", "min", "max")


def command(
    inputs: SomeInputs = None,
    /,
    *,
    more_inputs: MoreInputs = None,
    summary_by_rank: bool = False,
    domain_summary: bool = False,
    region_categories: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    strict: Strict = False,
    out: RowOutput | None = None,
    selection: Selection = EVERYTHING,
    jobs: Jobs = None,
) -> int:
    """Count and time each kernel, copy, call and range of API traces.

    Example: wavelane summary run/ -o summary.csv

    Parameters
    ----------
    summary_by_rank
        Sum up each process by itself.
    domain_summary
        Add a row for each category as a whole.
    region_categories
        Of calls and ranges, keep only these, such as HIP, HSA, RCCL or MARKER, or NONE.
    """
    from wavelane.commands.capture import opened
    from wavelane.commands.summary import summary

    with console.working(), opened(all_inputs(inputs, more_inputs), selection, jobs) as contents:
        table = summary(contents, summary_by_rank, domain_summary, region_categories or ())
        (out or RowOutput()).write(table.to_reader(), contents, _sections, "summary")
    return console.warn(contents.problems(), strict)


def _sections(batches: "Iterable[pa.RecordBatch]") -> Iterator[str]:
    """The name comes last, since that of a kernel can fill several lines."""
    rows = (row for batch in batches for row in batch.to_pylist())
    for number, (title, section) in enumerate(itertools.groupby(rows, _title)):
        if number:
            yield ""
        yield visible(title)
        yield _line(["count", *_TIMES, "percent"], "name")
        for row in section:
            times = [duration(row[f"{name}_ns"]) for name in _TIMES]
            name = row["category"] if row["name"] is None else row["name"]
            yield _line([f"{row['count']:,}", *times, f"{row['percent'] or 0:.2f}"], name)


def _title(row: dict[str, Any]) -> str:
    what = _CATEGORY_TITLES.get(row["category"], _TITLES[row["kind"]])
    title = "Categories" if row["name"] is None else f"{what} ({row['category']})"
    if "run" not in row:
        return title
    return f"{title}, run {row['run']}" + (f", pid {row['pid']}" if row["pid"] else "")


def _line(figures: list[str], name: str) -> str:
    return "".join(figure.rjust(11) for figure in figures) + f"  {visible(name)}"
