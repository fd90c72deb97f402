"""What the verdict has to know of a GPU beyond its compute unit. docs/advice.md has the sources."""

from typing import NamedTuple

from wavelane.analysis.att.launch import TracedLaunch
from wavelane.products import PRODUCTS

START_UP_CYCLES = 4000
"""About 2 µs, for a wave to fetch its code, its arguments and its first data with cold caches.
Workgroups that do the same work can end this far apart."""
LOADED_LATENCY_CYCLES = 2000
"""Twice what a load takes that misses every cache of an idle GPU. The rest is spent in queues."""
MEMORY_EFFICIENCY = 0.9
"""Refresh and the opening of rows keep DRAM below this part of its peak."""

_ESTIMATED_CUS = {
    # The fewest CUs in an engine, for targets with no row in PRODUCTS. The first that fits wins.
    ("gfx9",): 5,
    ("gfx1100", "gfx1101", "gfx1102", "gfx1151", "gfx120"): 12,
    ("",): 4,
}


class MemoryPeak(NamedTuple):
    """One CU's part of the memory's bandwidth. A trace names its target, but not the product."""

    bytes_per_cycle: float
    product: str


def least_units_per_engine(target: str, unit: str) -> int:
    """The fewest of any product with this target. `unit` is a CU, or a WGP, which has two."""
    known = (it.fewest_cus for it in PRODUCTS if it.fewest_cus and target.startswith(it.target))
    estimate = next(cus for prefixes, cus in _ESTIMATED_CUS.items() if target.startswith(prefixes))
    cus = min(known, default=estimate)
    return cus // 2 if unit == "WGP" else cus


def memory_peak(target: str, launch: TracedLaunch | None) -> MemoryPeak | None:
    """There is none for RDNA, where the boards of one target differ too much, nor for what may be
    an MI308X, which shares like memory among a quarter of the CUs."""
    target = target.partition(":")[0]
    product = next((it for it in PRODUCTS if it.target == target and it.clock_ghz), None)
    if not (launch and product and product.clock_ghz and product.terabytes_per_s):
        return None
    if target == "gfx942" and launch.cus <= least_units_per_engine(target, "CU") * launch.engines:
        return None
    ghz = product.clock_ghz
    if launch.span_ns and launch.span_cycles:  # Under load the clock drops, and memory's does not.
        ghz = min(ghz, launch.span_cycles / launch.span_ns)
    return MemoryPeak(1e3 * product.terabytes_per_s / product.compute_units / ghz, product.name)
