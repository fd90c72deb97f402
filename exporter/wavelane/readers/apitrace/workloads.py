"""Tell the folders of rocprof-compute, which runs a program once for each set of counters."""

import functools
import re
from collections.abc import Iterable
from pathlib import Path

_PASS_FILE = re.compile(r"(results_)?pmc_perf(_\w+)?\.csv(\.gz)?", re.IGNORECASE)
_SET_UP = {"perfmon", "profiling_config.yaml"}


def is_workload(names: Iterable[str]) -> bool:
    """Whether a folder with these entries holds the passes of one run."""
    names = set(names)
    is_set_up = "sysinfo.csv" in names and not names.isdisjoint(_SET_UP)
    return is_set_up or any(map(_PASS_FILE.fullmatch, names))


def workloads_of(files: Iterable[Path]) -> dict[Path, Path]:
    """The workload of each file that has one. It lies in that folder, or under its `out`."""
    holds_passes = functools.cache(lambda folder: is_workload(it.name for it in folder.glob("*")))
    found = {}
    for file in files:
        above = [it.parent for it in file.parents[:3] if it.name == "out"]
        for folder in filter(holds_passes, (file.parent, *above)):
            found[file] = folder
    return found
