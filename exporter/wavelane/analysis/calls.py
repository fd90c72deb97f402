"""Where an API trace's time goes, by the name of the kernel, call or range."""

from wavelane.analysis.tally import Distribution, Lengths
from wavelane.model import ints
from wavelane.readers.apitrace import columns, domains
from wavelane.readers.apitrace.run import Run

_SAMPLED = (domains.COUNTER, domains.PC_SAMPLE, *domains.BACKTRACES)
_NOT_HOST = (*_SAMPLED, *domains.LAUNCHED, domains.ALLOCATION, domains.SCRATCH, domains.KFD)


def host_categories(run: Run) -> list[str]:
    """Those of calls and ranges."""
    return [category for category in run.categories if category not in _NOT_HOST]


def is_call(category: str) -> bool:
    return category.endswith("_api") and category != domains.MARKER


def time_by_name(run: Run) -> dict[tuple[str, str], Lengths]:
    """By category and name. A record that holds others counts in full."""
    numbers: dict[tuple[str, str], int] = {}
    lengths = Distribution()
    for table in run.batches([*domains.LAUNCHED, *host_categories(run)]):
        keys, codes = columns.distinct(table["category"], table["name"])
        known = ints([numbers.setdefault(key, len(numbers)) for key in keys])
        lengths.add(known[codes], columns.numbers(table["end"]) - columns.numbers(table["start"]))
    names = list(numbers)
    return {names[number]: found for number, found in lengths}
