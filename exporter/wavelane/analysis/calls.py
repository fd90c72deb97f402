"""Where an API trace's time goes, by the name of the kernel, call or range."""

from collections.abc import Collection, Iterator

import pyarrow as pa

from wavelane.analysis.tally import Distribution, Lengths
from wavelane.model import ints
from wavelane.readers.apitrace import columns, domains
from wavelane.readers.apitrace.run import Run
from wavelane.readers.apitrace.selection import View

_SAMPLED = (domains.COUNTER, domains.PC_SAMPLE, *domains.BACKTRACES)
_NOT_HOST = (*_SAMPLED, *domains.LAUNCHED, domains.ALLOCATION, domains.SCRATCH, domains.KFD)


def selected(view: View, categories: Collection[str]) -> Iterator[pa.Table]:
    """The records that have times and pass the filters."""
    return (table for table in view.selected(categories) if "start" in table.column_names)


def host_categories(run: Run) -> list[str]:
    """Those of calls and ranges."""
    return [category for category in run.categories if category not in _NOT_HOST]


def is_call(category: str) -> bool:
    return category.endswith("_api") and category != domains.MARKER


def time_by_name(view: View) -> dict[tuple[str, str], Lengths]:
    """By category and name. A record that holds others counts in full."""
    numbers: dict[tuple[str, str], int] = {}
    lengths = Distribution()
    for table in selected(view, [*domains.LAUNCHED, *host_categories(view.run)]):
        keys, codes = columns.distinct(table["category"], table["name"])
        known = ints([numbers.setdefault(key, len(numbers)) for key in keys])
        lengths.add(known[codes], columns.numbers(table["end"]) - columns.numbers(table["start"]))
    names = list(numbers)
    return {names[number]: found for number, found in lengths}
