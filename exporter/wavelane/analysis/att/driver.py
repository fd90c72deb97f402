"""Run the analyses that follow the waves of one engine, for a profile or for a timeline."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from wavelane import jit
from wavelane.analysis.att.barriers import Barriers, Meetings
from wavelane.analysis.att.issues import Issues
from wavelane.analysis.att.loops import Loops
from wavelane.analysis.att.sites import sites_of
from wavelane.analysis.att.stretches import Stretcher, Stretches
from wavelane.analysis.att.waits import Linked, Waits
from wavelane.capture.att.trace import Engine
from wavelane.sqtt.decode import Batch


class Results(NamedTuple):
    """What one batch adds. `issues` is None unless they were asked for."""

    stretches: Stretches
    laps: NDArray[Any]
    meetings: Meetings
    waits: Linked
    issues: NDArray[Any] | None


class Driver:
    """Iterations are joined into laps of `least_records`. Issues cost the most time."""

    def __init__(self, engine: Engine, *, least_records: int = 1, issues: bool = True) -> None:
        sites = sites_of(engine.dispatch)
        self._stretcher = Stretcher(sites, engine)
        self._loops = Loops(sites, least_records)
        self._barriers = Barriers(sites, engine)
        self._waits = Waits(sites)
        self._issues = Issues(sites, engine) if issues else None

    def add(self, batch: Batch) -> Results:
        return self._analyse(self._stretcher.of(batch))

    def finish(self) -> Results:
        """End the waves that are still running, and give all that was held back."""
        results = self._analyse(self._stretcher.ends())
        self._barriers.finish()
        if self._issues and results.issues is not None:
            return results._replace(issues=jit.joined((results.issues, self._issues.finish())))
        return results

    def _analyse(self, stretches: Stretches) -> Results:
        return Results(
            stretches,
            self._loops.add(stretches),
            self._barriers.add(stretches),
            self._waits.add(stretches),
            self._issues.add(stretches) if self._issues else None,
        )
