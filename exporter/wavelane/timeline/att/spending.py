"""Where the cycles of a traced unit's waves went, over time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.capture.att.timing import LAST_QUAD_CYCLES
from wavelane.capture.att.trace import Engine
from wavelane.model import Ints
from wavelane.sqtt.layouts import GFX9
from wavelane.timeline.att.slices import BINS
from wavelane.timeline.att.styles import Activity

_BINS, _MAX_BINS = 200, 4000
_BYTES_PER_BIN = 1 << 15
_MIN_BIN_CYCLES = 16
_SHOWN = 5
_MIN_SHARE = 0.005


@dataclass(frozen=True)
class Spending:
    """Wave-cycles by stretch of time and `Activity`."""

    engine: Engine
    bins: NDArray[Any]
    cycles: Ints

    @classmethod
    def over(cls, engine: Engine) -> "Spending":
        begin, end = engine.span_of(engine.survey.is_traced & engine.chosen_stays)
        wanted = min(max(engine.size_bytes // _BYTES_PER_BIN, _BINS), _MAX_BINS)
        if engine.survey.layout is GFX9:
            end = min(end + LAST_QUAD_CYCLES, engine.dispatch.scope.end_cycles)
        end = max(end, begin + 1)
        width = max(-(-(end - begin) // wanted), _MIN_BIN_CYCLES)
        bins = jit.structs(1, BINS)
        bins["origin"], bins["end"], bins["width"] = begin, end, width
        # A part of a long buffer fills few of the bins.
        cycles = jit.sparse_structs(-(-(end - begin) // width) * len(Activity), np.dtype(np.int64))
        return cls(engine, bins, cycles.reshape(-1, len(Activity)))

    def over_time(self) -> tuple[Ints, Ints]:
        """The edges and the cycles of the bins from the first that has any to the last."""
        starts = self.bins["origin"] + self.bins["width"] * np.arange(len(self.cycles))
        used = np.flatnonzero(self.cycles.any(axis=1))
        first, stop = (used[0], used[-1] + 1) if len(used) else (0, 1)
        return np.append(starts, self.bins["end"])[first : stop + 1], self.cycles[first:stop]


def largest(totals: Ints) -> list[tuple[Activity, float]]:
    shares = totals / max(totals.sum(), 1)
    order = np.argsort(-shares, kind="stable")[:_SHOWN]
    return [(Activity(row), shares[row]) for row in order if shares[row] >= _MIN_SHARE]
