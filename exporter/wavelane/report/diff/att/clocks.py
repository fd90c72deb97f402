"""How long a traced kernel takes, by the best measure that all reports have."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from wavelane.report.diff.comparison import Quantity
from wavelane.report.model.att import Kernel


class TraceClock(NamedTuple):
    quantity: Quantity
    unit: Literal["ns", "cycles"]
    read: Callable[[Kernel], int | None]
    caveat: str = ""

    def launches(self, kernel: Kernel) -> int:
        """A span is the mean of those in a buffer. The other measures are sums over the buffer."""
        return max(kernel.launch.launches, 1) if kernel.launch and self.quantity == "span" else 1


_SPAN_NS = TraceClock("span", "ns", lambda it: it.span_ns)
_SPAN_CYCLES = TraceClock("span", "cycles", lambda it: it.span_cycles)
_WORKGROUP_TOTAL = TraceClock(
    "workgroup_total",
    "cycles",
    lambda it: it.workgroup_cycles.total if it.workgroup_cycles else None,
    "A report of version 1 has no span, so the sum of the workgroups' cycles stands in. That also "
    "grows if more workgroups share a CU, or if more shader engines are traced.",
)
_SIMD_TIME = TraceClock(
    "simd_time",
    "cycles",
    lambda it: it.simd_cycles,
    "A report of version 1 has no span, and on RDNA it can join workgroups. So the time of the "
    "traced SIMDs stands in, which also depends on how much of the work they get.",
)


def best_clock(base: Sequence[Kernel], new: Sequence[Kernel]) -> TraceClock:
    timed = [it for it in (*base, *new) if it.span_cycles or it.workgroup_cycles]
    for clock in (_SPAN_NS, _SPAN_CYCLES):
        if all(map(clock.read, timed)):
            return clock
    old, fresh = (
        {it.workgroup_cycles.count for it in side if it.workgroup_cycles} for side in (base, new)
    )
    is_rdna = any((it.target or "").startswith("gfx1") for it in timed)
    return _SIMD_TIME if is_rdna and old != fresh else _WORKGROUP_TOTAL
