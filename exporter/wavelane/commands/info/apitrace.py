"""What the API trace of each process holds."""

from collections.abc import Sequence
from typing import Any

import pyarrow.compute as pc

from wavelane.capture.apitrace import columns, domains, selection
from wavelane.capture.apitrace.run import UNTIMED, Shelf, TracedRun
from wavelane.diagnostics import Diagnostics
from wavelane.filters import Options


def summary(run: TracedRun) -> dict[str, Any]:
    """What a run holds, in values that JSON can hold."""
    process, (start, end) = run.process, run.span or (None, None)
    return {
        "files": [str(path) for path in run.files],
        "formats": list(run.formats),
        "host": process.host or None,
        "pid": process.pid,
        "rank": process.rank,
        "command": process.command or None,
        "start_ns": start,
        "end_ns": end,
        "gpus": [
            {"index": it.type_index, "name": it.name or None, "product": it.product or None}
            for _, it in sorted(process.agents.items())
            if it.kind == "GPU"
        ],
        "categories": {
            it: {"count": run.shelves[it].count, "total_ns": run.shelves[it].total_ns}
            for it in run.categories
        },
        "untimed_dispatches": run.shelves.get(UNTIMED, Shelf()).count,
    }


def summaries(
    runs: Sequence[TracedRun], options: Options, diagnostics: Diagnostics
) -> list[dict[str, Any]]:
    """The `summary` of each run, whose categories count only the records that the filters keep."""
    found = [summary(run) for run in runs]
    if options == Options():
        return found
    for entry, view in zip(found, selection.views(runs, options, diagnostics), strict=True):
        totals: dict[str, dict[str, int]] = {}
        entry["untimed_dispatches"] = 0
        for table in view.selected([*{*view.run.categories, domains.KERNEL}]):
            timed = table.filter(columns.get(table, "start").is_valid())
            entry["untimed_dispatches"] += len(table) - len(timed)
            for (category,), rows in columns.groups(timed, timed["category"]) if len(timed) else ():
                total = totals.setdefault(category, {"count": 0, "total_ns": 0})
                total["count"] += len(rows)
                total["total_ns"] += pc.sum(pc.subtract(rows["end"], rows["start"])).as_py()
        entry["categories"] = dict(sorted(totals.items()))
    return found
