"""Which operators and ranges launch some kernels, and with which grids."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from wavelane.analysis.apitrace.step_ranges import family
from wavelane.capture.apitrace import columns, domains
from wavelane.capture.apitrace.columns import TEXT
from wavelane.capture.apitrace.records import Agent
from wavelane.capture.apitrace.selection import View
from wavelane.codeobj.signature import name_key


class LaunchSite(NamedTuple):
    """All that sets some launches of a kernel apart from its others. Sizes are in work-items."""

    kernel_key: str
    operator: str | None
    input_dims: str | None
    range: str | None
    grid_size: int | None
    workgroup_size: int | None
    gpu: Agent


@dataclass
class Callers:
    """The launches of some kernels in the window of one run."""

    counts: Counter[LaunchSite] = field(default_factory=Counter)
    times_ns: Counter[LaunchSite] = field(default_factory=Counter)
    all_kernels_ns: int = 0
    grids: dict[tuple[str, int], int] = field(default_factory=dict)
    """Grid sizes, by the key of a kernel's name and one of the dispatch ids that were asked for."""


def callers_of(view: View, keys: Collection[str], dispatch_ids: Collection[int]) -> Callers:
    """`keys` are the `name_key` of each kernel."""
    found, names = Callers(), [it for it in view.run.kernel_names if name_key(it) in keys]
    for batch in view.batches([domains.KERNEL]) if names else ():
        start, end, dispatch_id = columns.numbers_of(batch, "start", "end", "dispatch_id")
        is_named, inside = columns.among(batch["name"], names), view.in_window(start, end)
        for row in batch.filter(is_named & np.isin(dispatch_id, [*dispatch_ids])).to_pylist():
            if row.get("grid_size"):
                found.grids[name_key(row["name"]), row["dispatch_id"]] = row["grid_size"]
        found.all_kernels_ns += int((end - start)[inside].sum())
        if (chosen := is_named & inside).any():
            _add(found, view, view.linked(batch.filter(chosen)), (end - start)[chosen])
    return found


def _add(found: Callers, view: View, table: pa.Table, ns: np.ndarray) -> None:
    texts = ("name", "operator", "operator_dims", "range")
    table = columns.put(table, range=columns.per_text(columns.get(table, "range", TEXT), family))
    rows, codes = columns.distinct(
        *(columns.get(table, it, TEXT) for it in texts),
        *(columns.get(table, it) for it in ("grid_size", "workgroup_size", "agent")),
    )
    counts, times = np.bincount(codes).tolist(), np.bincount(codes, ns).tolist()
    for (name, *place, agent), count, time in zip(rows, counts, times, strict=True):
        site = LaunchSite._make((name_key(name), *place, view.run.process.agent(agent)))
        found.counts[site] += count
        found.times_ns[site] += int(time)
