"""What comes back from the conversion of one rank."""

from dataclasses import dataclass, field

from wavelane.cluster.ranks import RankInputs
from wavelane.cluster.summary import ProcessSummary
from wavelane.diagnostics import Diagnostic
from wavelane.timeline.compose import Counts


@dataclass(frozen=True, eq=False)
class Outcome:
    rank: RankInputs
    files: list[str] = field(default_factory=list)
    """The names of the trace and then of any parts of it, or nothing if there is an `error`."""
    size_bytes: int = 0
    dispatches: int = 0
    counts: Counts = field(default_factory=Counts)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    summaries: list[ProcessSummary] = field(default_factory=list)
    """One for each process of its API traces."""
    hosts: list[str] = field(default_factory=list)
    ruler: tuple[int, int] = (0, 0)
    """When its trace starts and ends."""
    groups: list[list[str]] = field(default_factory=list)
    """For each summary, the groups of tracks to expand in that trace."""
    error: str | None = None
    crashed: bool = False
    """The error was unexpected, such as a lack of memory or a worker that kept dying."""
