"""Occupancy and pipe use of a traced unit, as means over equal stretches of time."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.analysis.att.issues import ISSUE
from wavelane.analysis.att.stretches import SIMDS, awaited
from wavelane.capture.att.trace import Engine
from wavelane.intrinsics import prefetch_after, seldom, unsigned
from wavelane.isa.semantics.work import PIPES
from wavelane.model import IntGrid, Ints

_BINS = 160
_LEAST_CYCLES = 32


class Plot:
    def __init__(self, engine: Engine) -> None:
        self.engine, stays = engine, engine.survey.stays
        shown = awaited(engine)
        self._begin, self._end = stays["begin"][shown], stays["end"][shown]
        self.start, end = engine.span_of(shown)
        span = end - self.start
        self.width = max(-(-span // _BINS), _LEAST_CYCLES)
        self._busy = np.zeros((max(-(-span // self.width), 1), SIMDS, PIPES), np.int64)

    def add(self, issues: NDArray[Any]) -> None:
        _spread(issues, self.start, self.width, self._busy.reshape(len(self._busy), -1))

    @property
    def pipes(self) -> NDArray[np.float64]:
        """Per pipe and bin, the busy fraction of the SIMDs that ran anything."""
        simds = max(int(self._busy.any(axis=(0, 2)).sum()), 1)
        return np.asarray(self._busy.sum(axis=1).T / (simds * self.width))

    @property
    def waves(self) -> NDArray[np.float64]:
        edges = self.width * np.arange(len(self._busy) + 1)
        begun, ended = (_cycles_since(t - self.start, edges) for t in (self._begin, self._end))
        return np.asarray(np.diff(begun - ended) / self.width)


def _cycles_since(times: Ints, edges: Ints) -> Ints:
    """For each edge, the sum of its distances from the times before it."""
    times = np.sort(times)
    before = times.searchsorted(edges)
    return np.asarray(before * edges - np.append(0, np.cumsum(times))[before])


@jit.kernel
def _spread(issues: Annotated[jit.Structs, ISSUE], origin: int, width: int, busy: IntGrid) -> None:
    column, edge = 0, width  # The bin that was used last, and its end.
    for index in range(len(issues)):
        issue = issues[index]
        prefetch_after(issue)
        start, pipe = issue.time + issue.queued - origin, issue.simd * PIPES + issue.work
        end = start + issue.busy
        if issue.busy and edge - width <= start and end <= edge:
            busy[unsigned(column), unsigned(pipe)] += issue.busy
        elif issue.busy:
            seldom()
            for column in range(max(start, 0) // width, min((end - 1) // width + 1, len(busy))):
                edge = (column + 1) * width
                busy[column, pipe] += min(end, edge) - max(start, edge - width)
