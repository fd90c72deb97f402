"""What a kernel computes and asks of memory, per cycle of a compute unit that holds its waves.

Only the traced CU's instructions are known. Where only some of its waves are traced, as on RDNA,
the others are taken to do as much in each cycle of their lives.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavelane.analysis.att.in_flight import InFlight, median_latency
from wavelane.analysis.att.launch_figures import Launch, Rate, Throughput
from wavelane.analysis.att.profile import Profile
from wavelane.analysis.att.residency import residency
from wavelane.analysis.att.stretches import awaited
from wavelane.capture.att.scope import FOREVER
from wavelane.isa.semantics.volume import arithmetic, lane_bytes
from wavelane.isa.semantics.work import Work
from wavelane.model import Ints

_VECTOR_PEAKS = [
    # Operations per cycle and SIMD: lanes, times two for a multiply-add, times two if the type is
    # packed or dual-issued. The first row that fits wins.
    (("gfx90a", "gfx94", "gfx95"), {"f64": 32, "f32": 64, "f16": 64}),
    (("gfx10",), {"f32": 64, "f16": 128}),
    (("gfx11", "gfx120"), {"f32": 128}),
]


class _Presence(NamedTuple):
    """A kernel's waves on the traced unit of one engine."""

    held_cycles: int
    traced_part: float
    """Of the cycles of all its waves there, those of the traced ones."""
    levels: NDArray[np.float64]
    """Their bytes in flight, in each bin from the first start to the last end."""


def throughput_of(profile: Profile, kernel: int, rows: Ints) -> Throughput | None:
    """`rows` are the kernel's sites that ran. None unless nearly all of them have their code."""
    sites, hits = profile.sites, profile.counts["hits"]
    if (launch := profile.launches.get(sites.kernels[kernel])) is None:
        return None
    present = [it for part in profile.in_flight for it in _presence(profile, part, kernel, launch)]
    placed = rows[rows >= sites.first_placed]
    if not present or hits[placed].sum() < 0.99 * max(hits[rows].sum(), 1):
        return None
    cycles = sum(it.held_cycles * it.traced_part for it in present)
    lanes, moved = launch.wave_size or 32, Counter[str]()
    for site in placed.tolist():
        kind = "store" if sites.semantics(site).writes_only else "load"
        kind = "lds" if sites.table["work"][site] == Work.LDS else kind
        moved[kind] += int(hits[site]) * lanes * lane_bytes(sites.text(site))

    flops = sorted(_rates(profile, kernel, placed, launch, cycles), key=lambda it: -it.per_cycle)
    requested = (moved["load"] + moved["store"]) / cycles
    levels = np.concatenate([it.levels / it.traced_part for it in present])
    latencies = np.sum([it.latencies[kernel] for it in profile.in_flight], axis=0)
    waits = sum(int(it.waits[kernel]) for it in profile.in_flight)
    return Throughput(
        flops=flops,
        load_bytes=round(moved["load"] / cycles, 3),
        store_bytes=round(moved["store"] / cycles, 3),
        lds_bytes=round(moved["lds"] / cycles, 3),
        intensity=round(sum(it.per_cycle for it in flops) / requested, 3) if requested else None,
        in_flight_mean=round(levels.mean()) if waits else None,
        in_flight_p90=round(np.quantile(levels, 0.9)) if waits else None,
        load_latency=median_latency(latencies),
        blocked_share=round(int(latencies.sum()) / waits, 4) if waits else None,
    )


def _presence(profile: Profile, part: InFlight, kernel: int, launch: Launch) -> Iterator[_Presence]:
    engine, scope = part.engine, part.engine.dispatch.scope
    header, stays = engine.survey.header, engine.survey.stays
    on_unit = stays["cu"] == header.cu
    if launch.simds == 2:  # The even SIMDs of a WGP are one CU, and the odd ones the other.
        on_unit &= stays["simd"] % 2 == header.simds[0] % 2
    rows = np.flatnonzero(on_unit)
    entries = {name: stays[name][rows] for name in ("code_object_id", "address")}
    rows = rows[profile.sites.kernel_numbers(engine.kernel_names(entries)) == kernel]
    begin, end = (
        np.clip(stays[it][rows], scope.start_cycles, min(scope.end_cycles, part.until))
        for it in ("begin", "end")
    )
    is_traced = awaited(engine)[rows] & np.isin(stays["simd"][rows], header.simds)
    if not (traced_cycles := int((end - begin)[is_traced].sum())):
        return
    held = int(residency(np.zeros_like(rows), np.zeros_like(rows), begin, end).held_cycles.sum())
    levels = part.levels
    edges = part.start + part.width * np.arange(len(levels) + 1)
    waves = np.sort(begin).searchsorted(edges[1:]) - np.sort(end).searchsorted(edges[:-1], "right")
    if launch.launches == 1:  # A pause between two workgroups counts, and one between launches not.
        waves = np.maximum.accumulate(waves) * np.maximum.accumulate(waves[::-1])[::-1]
    yield _Presence(held, traced_cycles / int((end - begin).sum()), levels[waves > 0])


def _rates(
    profile: Profile, kernel: int, rows: Ints, launch: Launch, cycles: float
) -> Iterator[Rate]:
    sites, hits = profile.sites, profile.counts["hits"]
    done, pipe_cycles = Counter[tuple[bool, str]](), Counter[tuple[bool, str]]()
    for site in rows.tolist():
        for is_matrix, kind, operations in arithmetic(sites.text(site), launch.wave_size or 32):
            done[is_matrix, kind] += int(hits[site]) * operations
            pipe_cycles[is_matrix, kind] += int(hits[site]) * sites.semantics(site).matrix_cycles

    target, scope = profile.dispatch.target or "", profile.dispatch.scope
    vector_peaks = next((it for names, it in _VECTOR_PEAKS if target.startswith(names)), {})
    waves = int(profile.waves["count"][profile.waves.rows_of(kernel)].sum())
    has_whole_waves = (
        launch.is_whole and waves and (scope.start_cycles, scope.end_cycles) == (0, FOREVER)
    )
    for (is_matrix, kind), operations in done.items():
        peak: float | None = vector_peaks.get(kind)
        if is_matrix:
            peak = operations / pipe_cycles[True, kind] if pipe_cycles[True, kind] else None
        yield Rate(
            "matrix" if is_matrix else "valu",
            kind,
            round(operations / cycles, 3),
            round(float(peak) * launch.simds, 1) if peak and launch.simds else None,
            float(operations * launch.waves_per_workgroup // waves) if has_whole_waves else None,
        )
