"""`wavelane export`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from wavelane.cli import console
from wavelane.cli.options import Inputs, Selection, Strict
from wavelane.report.words import counted


def command(
    inputs: Inputs,
    /,
    *,
    table: str,
    output: Annotated[Path, Parameter(alias="-o")],
    strict: Strict = False,
    selection: Selection | None = None,
) -> int:
    """Write one table of decoded records as CSV or Parquet.

    Example: wavelane export run/ --table waves -o waves.parquet

    Parameters
    ----------
    table
        waves, instructions, wave_states, occupancy, hotspots, kernels, ... A wrong name lists all.
    output
        A name that ends in .csv or .parquet.
    """
    with console.working(), (selection or Selection()).load(inputs) as capture:
        rows = capture.export(table.lower(), output)
    status = console.warn(capture.diagnostics, strict)
    console.say(f"Wrote {output}: {counted(rows, 'row')} of {table}.")
    return status
