"""`wavelane diff`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from wavelane.cli import console
from wavelane.cli.gate import Limits, announce
from wavelane.cli.options import SourceRoot
from wavelane.cli.result import Output
from wavelane.options.selection import EVERYTHING, Selection


def command(
    base: Path,
    new: Path,
    /,
    *,
    also_base: Annotated[list[Path] | None, Parameter(consume_multiple=True)] = None,
    also_new: Annotated[list[Path] | None, Parameter(consume_multiple=True)] = None,
    source_root: SourceRoot = None,
    limits: Limits | None = None,
    out: Output | None = None,
    selection: Selection = EVERYTHING,
) -> int:
    """Compare two builds, and fail if the new one is slower.

    The verdict is slower, not slower, or cannot tell. Slower exits with 1 under --fail-above. A
    missing rank, lost data, or nothing left to compare always does.

    Example: wavelane diff main.json run/ --fail-above 5

    Parameters
    ----------
    base
        A capture, a stored JSON report, or a folder that `artifact` wrote.
    new
        The same, of the new build.
    also_base
        Further runs of the base, which show how much runs differ.
    also_new
        Further runs of the new build.
    """
    from wavelane.commands.diff import reports_of
    from wavelane.report.diff.compare import compare

    limits, out = limits or Limits(), out or Output()
    gate, pairs = limits.gate(selection.kernel), limits.pairs()
    with console.working():
        old = reports_of([base, *(also_base or ())], source_root, selection, out.output)
        fresh = reports_of([new, *(also_new or ())], source_root, selection, out.output)
        result = compare(old, fresh, pairs, gate)
    out.write(result)
    is_on_screen = not out.output and out.form == "text"
    return int(bool(result.failures)) if is_on_screen else announce(result)
