"""`wavelane convert`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from wavelane.cli import console
from wavelane.cli.conversion import converted, trace_name
from wavelane.cli.options import Inputs, Look, OutputFile, Selection, Strict
from wavelane.diagnostics import WavelaneError

Format = Literal["perfetto", "chrome", "rocpd"]
_SUFFIXES: dict[Format, str] = {"perfetto": ".pftrace", "chrome": ".json", "rocpd": ".db"}


def command(
    inputs: Annotated[Inputs | None, Parameter(show_default=False)] = None,
    /,
    *,
    output: OutputFile = None,
    format: Annotated[Format | None, Parameter(alias="-f")] = None,
    more_inputs: Annotated[
        list[Path] | None, Parameter(name=["--input", "-i"], consume_multiple=True)
    ] = None,
    output_directory: Annotated[Path | None, Parameter(alias=["-d", "--output-path"])] = None,
    per_input: bool = False,
    scheduler: str | None = None,
    strict: Strict = False,
    selection: Selection | None = None,
    look: Look | None = None,
) -> int:
    """Write a Perfetto trace of thread traces, API traces or both.

    Example: wavelane convert run/ --kernel gemm -o gemm.pftrace

    Parameters
    ----------
    output
        The file to write. By default it is named after the first input.
    format
        A Perfetto trace, or Chrome JSON or a rocpd database if the output ends in .json or .db.
    more_inputs
        Inputs, as `rocpd convert` takes them.
    output_directory
        The folder to write in. By default, this one.
    per_input
        Write a trace per rank, and an overview and a report of all ranks.
    scheduler
        Do as --per-input does on the workers of the Dask scheduler at this address.
    """
    inputs = [*(inputs or []), *(more_inputs or [])]
    if not inputs:
        raise WavelaneError("no INPUT was given.\nName a capture's folder, archive or files.")
    by_suffix = {suffix: name for name, suffix in _SUFFIXES.items()}
    format = format or by_suffix.get(output.suffix.lower() if output else "", "perfetto")
    output = (output_directory or Path()) / (output or trace_name(inputs[0], _SUFFIXES[format]))
    options = {"format": format, "per_input": per_input, "scheduler": scheduler}
    return console.status(converted(inputs, output, selection, look, **options).diagnostics, strict)
