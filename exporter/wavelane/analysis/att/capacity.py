"""How many workgroups fit a compute unit, and which resource limits that.

The sources:

- Wave slots, registers and barriers: `getMaxWavesPerEU`, `getTotalNumVGPRs`, `getVGPRAllocGranule`,
  `getTotalNumSGPRs` and `getMaxWorkGroupsPerCU` in LLVM's `AMDGPUBaseInfo.cpp`. The tests compare
  every row with the occupancy that LLVM's `llc` reports.
- LDS: `getLocalMemorySize` in the same file. RDNA 2 and later allocate it in units of 1,024 bytes
  (`lds_alloc_granularity` in Mesa's `ac_gpu_info.c`).
"""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from wavelane.analysis.att.launch_figures import Resource

_KIB = 1024
_SGPR_GRANULE = 16


@dataclass(frozen=True)
class Capacity:
    """What the waves of one workgroup have to share: a CU or, in RDNA's WGP mode, two."""

    simds: int
    wave_slots: int
    """This and the registers are those of one SIMD."""
    vgprs: int
    vgpr_granule: int
    lds_bytes: int
    lds_granule: int
    sgprs: int | None = None
    """None where every wave slot has its own."""
    barriers: int = 16


_TARGETS = [
    # The first row that fits wins. The VGPRs of RDNA are those of waves with 32 lanes.
    ("gfx950", Capacity(4, 8, 512, 8, 160 * _KIB, 1280, sgprs=800)),
    # A bare gfx9 is a buffer whose target no file names. Its header is that of gfx90a or later.
    ("gfx9(0a|4.|-4-generic)?", Capacity(4, 8, 512, 8, 64 * _KIB, 512, sgprs=800)),
    ("gfx9.+", Capacity(4, 10, 256, 4, 64 * _KIB, 512, sgprs=800)),
    ("gfx10(1.|-1-generic)", Capacity(2, 20, 1024, 8, 64 * _KIB, 512)),
    ("gfx125.", Capacity(4, 16, 1024, 16, 320 * _KIB, 1024)),
    ("gfx(1100|1101|1151|120.|12-generic)", Capacity(2, 16, 1536, 24, 64 * _KIB, 1024)),
    ("gfx1(03.|0-3-generic|1[05].)", Capacity(2, 16, 1024, 16, 64 * _KIB, 1024)),
]


def capacity_of(target: str, wave_size: int, *, wgp_mode: bool = False) -> Capacity | None:
    """None for a target that the table lacks."""
    name = target.partition(":")[0]
    unit = next((row for pattern, row in _TARGETS if re.fullmatch(pattern, name)), None)
    if unit is None or name.startswith("gfx9"):
        return unit
    if wave_size == 64:
        unit = replace(unit, vgprs=unit.vgprs // 2, vgpr_granule=unit.vgpr_granule // 2)
    if wgp_mode and unit.simds == 2:
        unit = replace(unit, simds=4, lds_bytes=2 * unit.lds_bytes, barriers=2 * unit.barriers)
    return unit


class Demand(NamedTuple):
    """What one workgroup takes. The registers are those of each of its waves."""

    waves: int
    vgprs: int
    sgprs: int
    lds_bytes: int


class Fit(NamedTuple):
    workgroups: int
    limited_by: Resource
    by_resource: dict[Resource, int]
    """How many would fit if only that resource counted. One that sets no limit is left out."""
    one_more: dict[Resource, int]
    """The most that each limiting resource may take for one more workgroup to fit. It is empty if
    the wave slots are full."""


def fit(demand: Demand, unit: Capacity) -> Fit:
    """Of resources that tie, the limit is the one that would have to shrink the most."""
    slots = unit.wave_slots * unit.simds // demand.waves
    if demand.waves > 1:  # A workgroup of one wave needs no barrier.
        slots = min(slots, unit.barriers)
    waves_per_simd = unit.vgprs // _round_up(demand.vgprs, unit.vgpr_granule)
    fits: dict[Resource, int] = {"vgprs": waves_per_simd * unit.simds // demand.waves}
    if unit.sgprs:
        waves_per_simd = unit.sgprs // _round_up(demand.sgprs, _SGPR_GRANULE)
        fits["sgprs"] = waves_per_simd * unit.simds // demand.waves
    if demand.lds_bytes:
        fits["lds"] = unit.lds_bytes // _round_up(demand.lds_bytes, unit.lds_granule)
    fits["waves"] = slots
    count = min(fits.values())
    if count == slots:
        return Fit(count, "waves", fits, {})

    wanted_waves = -(-(count + 1) * demand.waves // unit.simds)
    budgets: dict[Resource, tuple[int, int]] = {
        "vgprs": (_round_down(unit.vgprs // wanted_waves, unit.vgpr_granule), demand.vgprs),
        "sgprs": (_round_down((unit.sgprs or 0) // wanted_waves, _SGPR_GRANULE), demand.sgprs),
        "lds": (_round_down(unit.lds_bytes // (count + 1), unit.lds_granule), demand.lds_bytes),
    }
    one_more = {name: budgets[name][0] for name in fits if fits[name] == count}
    limit = min(one_more, key=lambda name: budgets[name][0] / max(budgets[name][1], 1))
    return Fit(count, limit, fits, one_more)


def _round_up(amount: int, granule: int) -> int:
    return max(-(-amount // granule), 1) * granule


def _round_down(amount: int, granule: int) -> int:
    return amount // granule * granule
