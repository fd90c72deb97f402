"""`wavelane.convert`: inputs to a Perfetto trace, or to one of the other formats."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wavelane.commands.capture import StrPath, Subject, opened
from wavelane.commands.names import TRACE_FORMATS, format_of
from wavelane.commands.result import Conversion
from wavelane.commands.trace import write_trace
from wavelane.options.drawing import Drawing, TraceFormat, check_choice
from wavelane.options.keywords import showing, take
from wavelane.options.selection import Selection

if TYPE_CHECKING:
    from distributed import Client


@showing(Drawing)
def convert(
    inputs: Subject,
    output: StrPath,
    *,
    format: TraceFormat | None = None,
    jobs: int | None = None,
    per_input: bool = False,
    scheduler: "str | Client | None" = None,
    progress: Callable[[float], None] | None = None,
    **selection: Any,
) -> Conversion:
    """Write a trace. `output` is replaced only once the new one is whole.

    The keywords are the flags of `wavelane convert`. Those not named here go to `load`, as do
    `inputs`. `progress` gets the fraction of the thread traces that is done, or of the ranks.
    """
    format = format or format_of(Path(output), TRACE_FORMATS)
    check_choice("format", format, TraceFormat)
    drawing = Drawing(**take(Drawing, selection))
    chosen, path = Selection.of(**selection), Path(output)
    if per_input or scheduler is not None:
        from wavelane.commands.ranks import convert_each

        progress = progress or (lambda _: None)
        return convert_each(inputs, path, format, chosen, drawing, jobs, scheduler, progress)
    with opened(inputs, chosen, jobs) as contents:
        return write_trace(contents, path, drawing, format, progress)
