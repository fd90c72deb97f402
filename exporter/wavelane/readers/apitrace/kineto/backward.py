"""Find the forward and the backward operator at the ends of each `fwdbwd` arrow."""

import numpy as np
import pyarrow as pa

from wavelane.capture.apitrace import columns


class BackwardArrows:
    """The whole arrows, numbered from 1. An end names its operator by thread and start."""

    def __init__(self, ends: pa.Table) -> None:
        self._ends: dict[str, pa.Table] = {}
        if not len(ends):
            return
        ends = ends.select(["id", "leaves", "start", "tid"]).drop_null()
        ids, leaves = columns.numbers(ends["id"]), columns.flags(ends["leaves"])
        whole, sources, targets = np.intersect1d(ids[leaves], ids[~leaves], return_indices=True)
        for name, side, rows in (("fwdbwd_out", leaves, sources), ("fwdbwd_in", ~leaves, targets)):
            own = ends.select(["start", "tid"]).filter(side).take(rows)
            self._ends[name] = columns.put(own, number=np.arange(len(whole)) + 1).sort_by("start")

    def attached(self, operators: pa.Table) -> pa.Table:
        """Add the arrows. Of operators that start together, the first numbered one gets it."""
        start = columns.numbers(operators["start"])
        is_unnumbered = columns.flags(columns.get(operators, "sequence_number").is_null())
        order = np.argsort(is_unnumbered, kind="stable")
        places = pa.table({"start": start, "tid": columns.get(operators, "tid")}).take(order)
        for name, ends in self._ends.items():
            times = columns.numbers(ends["start"])
            first, stop = times.searchsorted([start.min(), start.max() + 1])
            own = ends[first:stop]
            rows = columns.numbers(columns.row_places(own, places, ["start", "tid"]))
            number = np.zeros(len(operators), np.int64)
            number[order[rows[rows >= 0]]] = columns.numbers(own["number"])[rows >= 0]
            operators = columns.put(operators, **{name: pa.array(number, mask=number == 0)})
        return operators
