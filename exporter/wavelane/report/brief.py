"""A report cut down to what a script or a tuning loop reads. Its fields are those of the report."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from wavelane.report.model import Report
from wavelane.report.stored import BRIEF_FORMAT, to_json

_KERNEL = "name short_name dispatch target span_cycles span_ns bound verdict launch throughput"
_RUN = "name rank span_ns step_source step_count"
_ADVICE = "rule gain text change address file line wave cycle time_ns"
_Row = dict[str, Any]
_Table = tuple[str, Callable[[_Row], float]]
"""The fields of a row that stay, and what ranks it."""
_KERNEL_TABLES: dict[str, _Table] = {
    "advice": (_ADVICE, lambda row: row["gain"]),
    "findings": ("kind share address line", lambda row: row["share"]),
    "waits": ("address operation_address kind lost_share", lambda row: row["lost_share"]),
    "instructions": ("address text cost.share", lambda row: row["cost"]["share"]),
}
_RUN_TABLES: dict[str, _Table] = {
    "advice": (_ADVICE, lambda row: row["gain"]),
    "findings": ("kind share text time_ns", lambda row: row["share"]),
    "kernels": ("short_name ns.count ns.total ns.median", lambda row: row["ns"]["total"]),
}


def brief_json(report: Report, top: int) -> str:
    """JSON on one line, with at most `top` kernels, runs and rows of each table."""
    kernels, runs = (msgspec.to_builtins(it[:top]) for it in (report.kernels, report.runs))
    # Each kind of problem comes once, so that a script can still tell whether data was lost.
    problems = dict.fromkeys((it.name, it.loses_data) for it in report.diagnostics)
    return to_json(
        {
            "format": BRIEF_FORMAT,
            "version": report.version,
            "kernels": [_pick(it, _KERNEL) | _tables(it, _KERNEL_TABLES, top) for it in kernels],
            "runs": [_pick(it, _RUN) | _tables(it, _RUN_TABLES, top) for it in runs],
            "diagnostics": [{"name": name, "loses_data": loses} for name, loses in problems],
        },
        indent=-1,
    )


def _tables(subject: _Row, tables: Mapping[str, _Table], top: int) -> dict[str, list[_Row]]:
    return {
        name: [_pick(row, fields) for row in sorted(subject[name], key=rank, reverse=True)[:top]]
        for name, (fields, rank) in tables.items()
    }


def _pick(row: _Row, fields: str) -> _Row:
    picked: _Row = {}
    for outer, _, inner in (field.partition(".") for field in fields.split()):
        if inner:
            picked.setdefault(outer, {})[inner] = row[outer][inner]
        else:
            picked[outer] = row[outer]
    return picked
