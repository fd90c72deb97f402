"""`wavelane report`, and how it and `diff` hand over their result."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter, validators

from wavelane.cli import console
from wavelane.cli.options import Inputs, Selection, Strict
from wavelane.diagnostics import Diagnostic, Problem
from wavelane.output import replacing

if TYPE_CHECKING:
    from wavelane.report.comparison import Comparison
    from wavelane.report.model import Report

_Format = Literal["text", "markdown", "json", "html"]
_FORMAT_OF_SUFFIX: dict[str, _Format] = {".md": "markdown", ".json": "json", ".html": "html"}
SourceRoot = Annotated[
    Path | None,
    Parameter(help="The folder of the kernels' sources, if the capture has no copy of them."),
]


@Parameter(name="*", group=Group("Output", sort_key=0))
@dataclass
class Output:
    format: _Format | None = None
    """By default text, or what the output's name ends in."""
    output: Annotated[Path | None, Parameter(alias="-o")] = None
    """Write to this file, not to stdout."""
    top: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 10
    """Rows per ranked table. JSON has them all."""

    def write(self, result: "Report | Comparison", inputs: Iterable[Path]) -> None:
        from wavelane.report.render import render

        suffix = self.output.suffix.lower() if self.output else ""
        form = self.format or _FORMAT_OF_SUFFIX.get(suffix, "text")
        text = render(result, form, self.top)
        if self.output:
            with replacing(self.output, inputs) as scratch:
                scratch.write_bytes(text.encode())
            console.say(f"Wrote {self.output}.")
        elif form == "text":
            console.say(text.removesuffix("\n"))
        else:  # These formats are UTF-8, whatever the terminal is.
            sys.stdout.buffer.write(text.encode())


def report(
    inputs: Inputs,
    /,
    *,
    source_root: SourceRoot = None,
    strict: Strict = False,
    out: Output | None = None,
    selection: Selection | None = None,
) -> int:
    """Say where the time of each kernel goes. The input may also be a stored JSON report.

    Example: wavelane report att_output/ --kernel gemm -o gemm.html
    """
    from wavelane.api.report import report_of, stored_report

    chosen, out = selection or Selection(), out or Output()
    if stored_report(inputs):
        result = report_of(inputs, source_root, chosen.keywords())
        out.write(result, inputs)
        problems = [
            Diagnostic(Problem(it.name, it.message, it.loses_data), it.file, it.count)
            for it in result.diagnostics
        ]
    else:
        with console.working(), chosen.load(inputs) as capture:
            out.write(report_of(capture, source_root, {}), capture._paths)
            problems = capture.diagnostics
    return console.warn(problems, strict)
