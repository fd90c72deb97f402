"""All that was loaded from the inputs of one command."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from wavelane import filters, paths
from wavelane.capture.att.trace import Dispatch
from wavelane.codeobj.problems import AMBIGUOUS_CODE
from wavelane.diagnostics import Diagnostic, Diagnostics, natural_key
from wavelane.options.selection import Selection

if TYPE_CHECKING:
    from wavelane.capture.apitrace.run import TracedRun


@dataclass(frozen=True)
class Contents:
    """Records are decoded when they are asked for, so the files have to stay in place."""

    names: list[str]
    """The inputs, as the user gave them."""
    dispatches: list[Dispatch]
    """The chosen thread traces."""
    read_runs: "Callable[[], list[TracedRun]]"
    selection: Selection
    filters: filters.Options
    diagnostics: Diagnostics
    """What has been found wrong so far. Decoding adds to it."""
    protected_files: Callable[[], Iterator[Path]]
    """The files that no output may replace."""
    as_named: Callable[[str], str]
    """Replaces, in a text, the place where an archive was unpacked with the archive's name."""
    jobs: int
    without_host: Callable[[str], str] = str
    """Removes from a file's name the host that `hosts.without_hosts` has hidden."""

    @property
    def runs(self) -> "list[TracedRun]":
        """The API traces. They are read on first use: a thread trace's tables do not need them."""
        return self.read_runs()

    @property
    def shown(self) -> Callable[[str], str]:
        """Makes the paths in a text start at the input, whatever lies above that."""
        from_inputs = paths.from_inputs(self.names)
        return lambda text: from_inputs(self.as_named(text))

    def problems(self, further: Diagnostics | None = None) -> list[Diagnostic]:
        """The diagnostics as the user sees them, in the order of their files."""
        shown, entries = self.shown, []
        for it in self.diagnostics.joined(further or Diagnostics()):
            offers_arguments = it.problem == AMBIGUOUS_CODE  # They have to work as they stand.
            detail = self.as_named(it.detail) if offers_arguments else shown(it.detail)
            entries.append(replace(it, file=shown(it.file), detail=detail))
        return sorted(entries, key=lambda it: natural_key(it.file))
