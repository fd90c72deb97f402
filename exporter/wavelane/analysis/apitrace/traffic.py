"""The bytes that copies and collectives move, and the counters of kernels."""

import numpy as np
from msgspec import Struct

from wavelane.analysis.apitrace.work import GpuWork
from wavelane.capture.apitrace import arguments, columns, domains
from wavelane.capture.apitrace.selection import View
from wavelane.findings import Amount, Count
from wavelane.model import Flags, Ints


class Traffic(Struct):
    """Copies of one direction, or collectives of one name. The rate is over those with a size."""

    name: str
    count: Count
    ns: Count
    bytes: Count | None
    gb_per_s: Amount | None


def copies(work: GpuWork, chosen: Flags) -> list[Traffic]:
    """The copies of each direction, by falling time. ROCm 6.2 gives the size only on the call."""
    stated = work.numbers("bytes")
    size_bytes = np.where(stated >= 0, stated, work.numbers("requested_bytes"))
    return _traffic(work, "name", chosen & work.is_copy, size_bytes)


def collectives(work: GpuWork, chosen: Flags) -> list[Traffic]:
    """The collectives that the trace names. Their time includes the wait for other ranks."""
    named = chosen & work.is_kernel & work.has("collective")
    return _traffic(work, "collective", named, work.numbers("message_bytes"))


def _traffic(work: GpuWork, column: str, chosen: Flags, size_bytes: Ints) -> list[Traffic]:
    names, codes = work.texts(column)
    codes, ns, size_bytes = codes[chosen], work.ns[chosen], size_bytes[chosen]
    found = []
    for code in np.unique(codes).tolist():
        own = codes == code
        total, rate, sized = None, None, own & (size_bytes >= 0)
        if sized.any():
            total = int(min(size_bytes[sized].sum(dtype=float), 2**62))
            rate = round(total / max(int(ns[sized].sum()), 1), 3)
        found.append(Traffic(names[code][0], int(own.sum()), int(ns[own].sum()), total, rate))
    return sorted(found, key=lambda it: -it.ns)


def counters_by_kernel(view: View) -> dict[tuple[str, str], tuple[int, float]]:
    """By kernel and counter: how many dispatches have a value, and the sum of those values."""
    found: dict[tuple[str, str], tuple[int, float]] = {}
    for table in view.selected([domains.KERNEL], ["args"]):
        counters = arguments.of_type(table, arguments.COUNTER)
        if not len(counters):
            continue
        kernels = view.renamed(table)["name"].take(counters["row"])
        keys, codes = columns.distinct(kernels, counters["name"])
        values = np.nan_to_num(counters["value"].cast(columns.FLOAT).to_numpy(), posinf=0, neginf=0)
        counts, totals = np.bincount(codes).tolist(), np.bincount(codes, values).tolist()
        for key, count, total in zip(keys, counts, totals, strict=True):
            known_count, known_total = found.get(key, (0, 0))
            found[key] = known_count + count, known_total + total
    return dict(sorted(found.items()))
