"""How `convert`, `open` and `record` name a trace, write it and sum it up."""

from pathlib import Path
from typing import TYPE_CHECKING

from wavelane.cli import console
from wavelane.options.drawing import DEFAULT_DRAWING, Drawing, TraceFormat
from wavelane.options.selection import EVERYTHING, Selection
from wavelane.words import counted, size

if TYPE_CHECKING:
    from wavelane.commands.result import Conversion, FocusedConversion

_DRAWN = {
    "all": "All analyses are drawn: loops, barrier verdicts, pipe lanes and wait arrows.",
    "light": "Only the costliest waits have arrows; --analyses all adds the rest, and pipe lanes.",
}
_WITHIN_THREAD_TRACES = "--dispatch, --simd, --wave or --cycles"
_WITHIN_API_TRACES = "--domains, --start or --end"


def converted(
    inputs: list[Path],
    output: Path,
    selection: Selection = EVERYTHING,
    drawing: Drawing = DEFAULT_DRAWING,
    jobs: int | None = None,
    format: TraceFormat = "perfetto",
) -> "FocusedConversion":
    """Convert, with progress, warnings and a closing summary."""
    from wavelane.commands.capture import opened
    from wavelane.commands.trace import write_trace

    with console.working(jobs) as progress, opened(inputs, selection, jobs) as contents:
        result = write_trace(contents, output, drawing, format, progress)
    sum_up(result)
    return result


def sum_up(result: "Conversion") -> None:
    console.warn(result.diagnostics)
    held = [counted(result.api_records, "API record")] if result.api_records else []
    if result.dispatches:
        held += [counted(result.dispatches, "dispatch"), counted(result.waves, "wave")]
        traced = counted(result.traced_waves, "traced wave")
        held.append(f"{counted(result.instructions, 'instruction')} of {traced}")
    what = str(result.path)
    if result.parts:
        what += f", an overview, and {counted(len(result.parts), 'part')}"
    written = size(result.size_bytes)
    if result.ranks:
        written = f"{size(result.path.stat().st_size)}, and {written} with the ranks' traces"
    lines = [f"Wrote {what} ({written}): {', '.join(held)}."]
    if result.instructions and result.analyses in _DRAWN:
        lines.append(_DRAWN[result.analyses])
    if result.parts:
        choices = _WITHIN_THREAD_TRACES if result.dispatches else _WITHIN_API_TRACES
        lines.append(
            f"The UI would not open that much at once, so the detail is in {result.parts[0].name} "
            f"and the like. For one file, choose less with {choices}, or raise --max-slices."
        )
    if result.ranks:
        lines.append(
            f"It is the overview of {counted(len(result.ranks), 'trace')} in "
            f"{result.ranks[0].parent}. Compare the ranks with `wavelane report {result.report}`."
        )
    console.say("\n".join(lines))
