"""Hotspots by marker region. A region counts the records that start in it, at any depth."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavelane.analysis.att.hotspots import COLUMNS
from wavelane.analysis.att.stretches import Stretches, awaited
from wavelane.capture.att.markers import markers_of
from wavelane.capture.att.trace import Engine
from wavelane.model import INSTANT, Ints, rows_of
from wavelane.sqtt.scopes import marker_regions

_TIME_BITS = 40


class MarkerCosts:
    def __init__(self, engine: Engine) -> None:
        self.totals: dict[tuple[str, str], Ints] = {}
        """By kernel and region: its entries on traced waves, then the sums of `COLUMNS`."""
        self._sums: list[Ints] = []
        markers, stays = markers_of(engine), engine.survey.stays
        if not len(markers.records["time"]):
            return
        found = marker_regions(markers, stays)
        kept = (found["end"] != INSTANT) & awaited(engine)[found["stay"]]
        stay, name = found["stay"][kept], markers.records["name"][found["record"][kept]]
        self._start, self._end = (stay << _TIME_BITS | found[it][kept] for it in ("start", "end"))

        kernels = engine.kernel_names(rows_of(stays, stay))
        pairs, self._row, entries = np.unique(
            kernels.codes << 32 | name, return_inverse=True, return_counts=True
        )
        for pair, count in zip(pairs.tolist(), entries.tolist(), strict=True):
            key = kernels.texts.tolist()[pair >> 32], markers.names[pair & 0xFFFFFFFF].text
            self._sums.append(self.totals.setdefault(key, np.zeros(1 + len(COLUMNS), np.int64)))
            self._sums[-1][0] += count

    def add(self, stretches: Stretches, costs: NDArray[Any]) -> None:
        if not self.totals:
            return
        rows, records = stretches
        keys = np.repeat(rows["stay"], rows["stop"] - rows["first"]) << _TIME_BITS | records["time"]
        order = np.argsort(keys, kind="stable")
        low, high = (keys[order].searchsorted(edge) for edge in (self._start, self._end))
        hit = np.flatnonzero(low < high)
        added = np.zeros((len(self._sums), len(COLUMNS)), np.int64)
        for column, name in enumerate(COLUMNS):
            before = np.append(0, np.cumsum(costs[name][order]))
            np.add.at(added[:, column], self._row[hit], before[high[hit]] - before[low[hit]])
        for sums, more in zip(self._sums, added, strict=True):
            sums[1:] += more
