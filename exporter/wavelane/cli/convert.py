"""`wavelane convert`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from wavelane.cli import console
from wavelane.cli.options import Inputs, Look, Selection, Strict
from wavelane.diagnostics import WavelaneError
from wavelane.report.words import counted

if TYPE_CHECKING:
    from wavelane.api.result import Conversion

Format = Literal["perfetto", "chrome", "rocpd"]
_DRAWN = {
    "all": "All analyses are drawn: loops, barrier verdicts, pipe lanes and wait arrows.",
    "light": "Loops and barrier verdicts are drawn; --analyses all adds pipes and wait arrows.",
}
_SUFFIXES: dict[Format, str] = {"perfetto": ".pftrace", "chrome": ".json", "rocpd": ".db"}


def command(
    inputs: Annotated[Inputs | None, Parameter(show_default=False)] = None,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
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
    if per_input or scheduler is not None:
        keywords = asdict(look or Look()) | (selection or Selection()).keywords()
        return _write_ranks(inputs, output, strict, format=format, scheduler=scheduler, **keywords)
    return write_trace(inputs, output, strict, selection, look, format)


def _write_ranks(inputs: list[Path], output: Path, strict: bool, **keywords: Any) -> int:
    from wavelane.api import conversion

    with console.working() as progress:
        result = conversion.convert(inputs, output, per_input=True, progress=progress, **keywords)
    status = console.warn(result.diagnostics, strict)
    console.say(_summary(result))
    console.say(
        f"It is the overview of {counted(len(result.ranks), 'trace')} in "
        f"{result.ranks[0].parent}. Compare the ranks with `wavelane report {result.report}`."
    )
    return status


def trace_name(first_input: Path, suffix: str = ".pftrace") -> str:
    path = first_input.resolve()
    name = path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem
    return f"{name or 'wavelane'}{'.wavelane' * (path.name == name + suffix)}{suffix}"


def write_trace(
    inputs: list[Path],
    output: Path,
    strict: bool,
    selection: Selection | None,
    look: Look | None,
    format: Format = "perfetto",
) -> int:
    return console.status(converted(inputs, output, selection, look, format).diagnostics, strict)


def converted(
    inputs: list[Path],
    output: Path,
    selection: Selection | None,
    look: Look | None,
    format: Format = "perfetto",
) -> "Conversion":
    """Convert, with progress, warnings and a closing summary."""
    from wavelane.api import conversion

    with console.working() as progress, (selection or Selection()).load(inputs) as capture:
        result = conversion.convert(
            capture, output, format=format, progress=progress, **asdict(look or Look())
        )
    console.warn(result.diagnostics)
    console.say(_summary(result))
    return result


def _summary(result: "Conversion") -> str:
    held = [counted(result.api_records, "API record")] * bool(result.api_records)
    if result.dispatches:
        held += [counted(result.dispatches, "dispatch"), counted(result.waves, "wave")]
        held.append(
            f"{counted(result.instructions, 'instruction')} of "
            f"{counted(result.traced_waves, 'traced wave')}"
        )
    what = (
        f"{result.path}, an overview, and {counted(len(result.parts), 'part')}"
        if result.parts
        else result.path
    )
    lines = [f"Wrote {what} ({console.size(result.size_bytes)}): {', '.join(held)}."]
    if result.instructions and result.analyses in _DRAWN:
        lines.append(_DRAWN[result.analyses])
    if result.parts:
        choices = (
            "--dispatch, --simd, --wave or --cycles"
            if result.dispatches
            else "--domains, --start or --end"
        )
        lines.append(
            f"The UI would not open that much at once, so the detail is in {result.parts[0].name} "
            f"and the like. For one file, choose less with {choices}, or raise --max-slices."
        )
    return "\n".join(lines)
