"""`wavelane convert`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from wavelane.cli import console
from wavelane.cli.options import Inputs, Look, Selection, Strict


def convert(
    inputs: Inputs,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    strict: Strict = False,
    selection: Selection | None = None,
    look: Look | None = None,
) -> int:
    """Write a Perfetto trace.

    Example: wavelane convert att_output/ --kernel gemm -o gemm.pftrace

    Parameters
    ----------
    output
        The trace to write. By default, the first input's name with .pftrace, in this folder.
    """
    return write_trace(inputs, output or Path(trace_name(inputs[0])), strict, selection, look)


def trace_name(first_input: Path) -> str:
    path = first_input.resolve()
    name = path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
    return f"{name or 'wavelane'}.pftrace"


def write_trace(
    inputs: list[Path], output: Path, strict: bool, selection: Selection | None, look: Look | None
) -> int:
    from wavelane.api import conversion

    with console.working() as progress, (selection or Selection()).load(inputs) as capture:
        result = conversion.convert(capture, output, progress=progress, **asdict(look or Look()))
    status, count = console.warn(result.diagnostics, strict), console.count
    console.say(
        f"Wrote {result.path} ({console.size(result.size_bytes)}): "
        f"{count(result.dispatches, 'dispatch')}, {count(result.waves, 'wave')}, "
        f"{count(result.instructions, 'instruction')} of "
        f"{count(result.traced_waves, 'traced wave')}."
    )
    return status
