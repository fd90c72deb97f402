"""`wavelane info`."""

import json
from collections.abc import Iterator
from typing import Annotated, Any

from cyclopts import Parameter

from wavelane.cli import console
from wavelane.cli.options import Inputs, Selection, Strict
from wavelane.codeobj.names import short_name

_COLUMNS = {
    "SE": "se",
    "traced CU": "traced_cu",
    "waves": "waves",
    "traced waves": "traced_waves",
    "instructions": "instructions",
    "cycles": "end_cycles",
    "bytes": "size_bytes",
}


def info(
    inputs: Inputs,
    /,
    *,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    strict: Strict = False,
    selection: Selection | None = None,
) -> int:
    """Say what a capture holds and what is wrong with it.

    Example: wavelane info att_output/

    Parameters
    ----------
    as_json
        Print JSON, as schemas/info.schema.json describes it.
    """
    with console.working(), (selection or Selection()).load(inputs) as capture:
        found = capture.info()
    if as_json:
        console.say(json.dumps(found, indent=2))
    else:
        console.say(
            "\n\n".join("\n".join(_thread_trace(entry)) for entry in found["thread_traces"])
        )
    return console.warn(capture.diagnostics, strict)


def _thread_trace(entry: dict[str, Any]) -> Iterator[str]:
    name = "Thread trace" if entry["dispatch"] is None else f"Dispatch {entry['dispatch']}"
    gpu = "" if entry["gpu"] is None else f" on GPU {entry['gpu']}"
    kernels = ", ".join(map(short_name, entry["kernels"])) or "no waves"
    yield f"{name}{gpu} ({entry['target'] or entry['generation']}): {kernels}"
    rows = [list(_COLUMNS)] + [
        [f"{b[key]:,}" for key in _COLUMNS.values()] for b in entry["buffers"]
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "".join(cell.rjust(width + 2) for cell, width in zip(row, widths, strict=True))
