"""The few figures of a kernel from which its verdict follows."""

import functools

import numpy as np

from wavelane.advice.att.hardware import (
    LOADED_LATENCY_CYCLES,
    MEMORY_EFFICIENCY,
    least_units_per_engine,
    memory_peak,
)
from wavelane.analysis.att.causes import lost_cycles
from wavelane.analysis.att.kernel_profile import KernelProfile
from wavelane.isa.semantics.idioms import is_streaming
from wavelane.isa.semantics.volume import lane_bytes
from wavelane.isa.semantics.work import PIPES, Work
from wavelane.model import Ints

HALF = 0.5
HIGH_USE = 0.6
"""From here on, a unit's work is the largest part of the time, whatever else goes on."""
_LONGEST_LDS_WAIT_CYCLES = 256
"""Four round trips to LDS. Waits that last longer on average are not for LDS."""


class Figures:
    """Shares are of the kernel's time on the traced SIMDs."""

    def __init__(self, kernel: KernelProfile) -> None:
        self._kernel, dispatch = kernel, kernel.profile.dispatch
        self.target = dispatch.target or f"gfx{kernel.sites.program.generation}"
        self.busy = self.busy_in(kernel.rows)
        self.pipe = max(self.busy, key=self.busy.__getitem__)
        """The busiest pipe."""
        lost = {cause: kernel.share(list(it.values())) for cause, it in lost_cycles(kernel).items()}
        ranked = sorted(lost, key=lambda it: -lost[it])
        self.lost_by_cause = {it: lost[it] for it in ranked if lost[it]}

        self.memory_stalls = self.lost("memory")
        """The share that is lost while the path to memory does not take an instruction."""
        self.memory_waits = self.lost("wait_load", "wait_store", "wait_scalar", "drain")
        if self._unknown_waits_are_for_memory():
            self.memory_waits += self.lost("wait_unknown")
        held = kernel.rows[kernel.sites.table["needs_memory"][kernel.rows]]
        self.memory_time = kernel.share(kernel.use["time"][held])
        """What waves spend at memory instructions and the waits for them, lost or not."""
        self.memory_peak = memory_peak(self.target, kernel.launch)
        throughput = kernel.throughput
        self.requested = throughput.load_bytes + throughput.store_bytes if throughput else 0
        """Bytes per cycle and CU."""

        self.loop_rows = kernel.rows[:0]
        self.loop_share = self.held_passes = 0.0
        if kernel.main_loop is not None:
            self.loop_rows = kernel.in_loop(kernel.main_loop)
            self.loop_share = kernel.share(kernel.use["time"][self.loop_rows])
            self.held_passes = kernel.held_passes(kernel.main_loop)

        self.units_used = self.room_used = 1.0
        """The shares in use of the traced engines' CUs, and of the room for workgroups on those."""
        if (launch := kernel.launch) and launch.is_whole and launch.rounds <= 1:
            least = least_units_per_engine(self.target, launch.unit)
            per_engine = max(least, launch.cus / (launch.engines - launch.idle_engines))
            self.units_used = launch.cus / (per_engine * launch.engines)
            # If some workgroups had to wait their turn, the room was not there to be used.
            if launch.workgroups <= launch.cus * launch.most_resident:
                self.room_used = launch.rounds

    def lost(self, *causes: str) -> float:
        return sum(self.lost_by_cause.get(cause, 0) for cause in causes)

    def busy_in(self, rows: Ints) -> dict[Work, float]:
        kernel = self._kernel
        cycles = np.bincount(kernel.work[rows], kernel.use["busy"][rows], minlength=PIPES)
        return {Work(pipe): kernel.share(cycles[pipe]) for pipe in range(PIPES)}

    @functools.cached_property
    def memory_slack(self) -> float:
        """The part of the time that memory has free, if it serves only the non-temporal accesses.

        Caches may serve all the others, so those set no limit.
        """
        if self.memory_peak is None or not self.requested:
            return 1
        kernel, all_bytes, streaming_bytes = self._kernel, 0, 0
        for site in kernel.rows[kernel.work[kernel.rows] == Work.MEMORY].tolist():
            text = kernel.sites.text(site)
            moved = int(kernel.counts["hits"][site]) * lane_bytes(text)
            all_bytes += moved
            if is_streaming(text):
                streaming_bytes += moved
        streamed = self.requested * streaming_bytes / max(all_bytes, 1)
        use = streamed * self.units_used / self.memory_peak.bytes_per_cycle
        if use > 1:  # Then caches serve these too.
            return 1
        return max(1 - use / MEMORY_EFFICIENCY, 0)

    @property
    def last_round_share(self) -> float:
        """The part of the span in which the CUs that are done leave memory to the others."""
        if (launch := self._kernel.launch) is None:
            return 0
        if launch.rounds > 1 and (done := -launch.rounds % 1):
            return max(min(launch.tail_share / done, 1 / (launch.rounds + done)), launch.tail_share)
        return launch.tail_share

    @property
    def fills_memory(self) -> bool:
        """Whether the kernel's requests queue for the memory behind the caches.

        No kernel gets the peak, and caches may serve what it asks for. So the bytes must be many,
        and loads must also take as long as they do in memory's queues.
        """
        throughput, launch = self._kernel.throughput, self._kernel.launch
        if not throughput or not launch:
            return False
        if self.memory_peak is None:
            # A short or small launch has slow loads too, since its caches are cold.
            is_steady = launch.rounds > 1 or self.loop_share >= HALF
            return self.has_slow_loads and is_steady and self.units_used * self.room_used > HALF
        peak = self.memory_peak.bytes_per_cycle / self.units_used
        if throughput.load_latency:
            return self.has_slow_loads and self.requested >= HIGH_USE * peak
        return self.requested >= peak or throughput.store_bytes >= HIGH_USE * peak

    @property
    def has_slow_loads(self) -> bool:
        throughput = self._kernel.throughput
        return bool(throughput and (throughput.load_latency or 0) >= LOADED_LATENCY_CYCLES)

    def _unknown_waits_are_for_memory(self) -> bool:
        """Without the code, waits are for memory if LDS is unused or they are too long for it."""
        kernel = self._kernel
        work, counts = kernel.work[kernel.rows], kernel.counts[kernel.rows]
        waits = counts[work == Work.WAIT]
        is_long = waits["latency"].sum() > _LONGEST_LDS_WAIT_CYCLES * waits["hits"].sum()
        return bool((work == Work.MEMORY).any() and (is_long or not (work == Work.LDS).any()))
