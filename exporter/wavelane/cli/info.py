"""`wavelane info`."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

from cyclopts import Parameter

from wavelane.cli import console
from wavelane.cli.options import Inputs, Strict
from wavelane.options.selection import EVERYTHING, Selection
from wavelane.words import counted, size, visible

_COLUMNS = {
    "SE": "se",
    "traced CU": "traced_cu",
    "waves": "waves",
    "traced waves": "traced_waves",
    "instructions": "instructions",
    "cycles": "end_cycles",
    "bytes": "size_bytes",
}


def command(
    inputs: Inputs,
    /,
    *,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    strict: Strict = False,
    selection: Selection = EVERYTHING,
) -> int:
    """Say what a capture holds and what is wrong with it.

    Example: wavelane info run/

    Parameters
    ----------
    as_json
        Print JSON, as schemas/info.schema.json describes it.
    """
    from wavelane.commands.capture import opened
    from wavelane.commands.info import describe

    with console.working(), opened(inputs, selection) as contents:
        found = describe(contents)
    if as_json:
        console.say(json.dumps(found, indent=2))
    else:
        blocks = [_api_trace(it) for it in found["api_traces"]]
        blocks += [_thread_trace(it) for it in found["thread_traces"]]
        console.say("\n\n".join("\n".join(map(visible, block)) for block in blocks))
    return console.warn(contents.problems(), strict)


def _thread_trace(entry: dict[str, Any]) -> Iterator[str]:
    name = "Thread trace" if entry["dispatch"] is None else f"Dispatch {entry['dispatch']}"
    gpu = "" if entry["gpu"] is None else f" on GPU {entry['gpu']}"
    kernels = ", ".join(entry["short_names"]) or "no waves"
    yield f"{name}{gpu} ({entry['target'] or entry['generation']}): {kernels}"
    figures = ([buffer[key] for key in _COLUMNS.values()] for buffer in entry["buffers"])
    rows = [["?" if it is None else f"{it:,}" for it in row] for row in figures]
    yield from _table([list(_COLUMNS), *rows])
    yield f"  Captured as with: {' '.join(entry['options'])}"
    if entry["buffer_use_bytes"] is not None:
        yield f"  Buffer use: {size(entry['buffer_use_bytes'])}"
    if entry["counters"]:
        cycles = entry["counter_period_cycles"]
        period = f", every {cycles:,} cycles" if cycles else ""
        yield f"  Counters{period}: {' '.join(entry['counters'])}"
    for hint in entry["hints"]:
        yield f"  Hint: {hint}"


def _api_trace(entry: dict[str, Any]) -> Iterator[str]:
    names = {"rank": entry["rank"], "process": entry["pid"] or None}
    who = ", ".join(f"{what} {it}" for what, it in names.items() if it is not None)
    who = " ".join(filter(None, [who and f"of {who}", entry["host"] and f"on {entry['host']}"]))
    start, end = entry["start_ns"], entry["end_ns"]
    span = "" if start is None else f", {(end - start) / 1e6:,.3f} ms"
    first, *others = entry["files"]
    files = f"{first} and {counted(len(others), 'more file')}" if others else first
    yield f"API trace {who}".rstrip() + f" ({', '.join(entry['formats'])}{span}): {files}"
    rows = [
        [name, f"{it['count']:,}", f"{it['total_ns'] / 1e6:,.3f}"]
        for name, it in entry["categories"].items()
    ]
    if entry["untimed_dispatches"]:
        rows.append(["dispatches with no times", f"{entry['untimed_dispatches']:,}", ""])
    yield from _table([["category", "records", "total ms"], *rows]) if rows else ["  no records"]


def _table(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "".join(cell.rjust(width + 2) for cell, width in zip(row, widths, strict=True))
