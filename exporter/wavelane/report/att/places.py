"""Where a finding is in a kernel's code, and when in its trace."""

import numpy as np

from wavelane.analysis.att.kernel_profile import KernelProfile
from wavelane.analysis.att.loops import Sighting
from wavelane.analysis.att.stretches import SLOTS
from wavelane.capture.att.trace import Engine, unit_name
from wavelane.findings import Advice, Finding


def point_at_site(
    item: Finding | Advice, kernel: KernelProfile, site: int, sighting: Sighting | None = None
) -> None:
    """Unless a `sighting` says when, the item points at the longest run of the instruction."""
    att, lane, start, end = sighting or _longest_run(kernel, site)
    engine = _engine(kernel, att)
    item.look = f"{unit(engine)}, SIMD {lane // SLOTS} slot {lane % SLOTS}"
    item.buffer, item.cycle, item.cycles = att, start, end - start
    item.wave = _wave_at(engine, lane, start)
    if site >= kernel.sites.first_placed:
        item.address = kernel.sites.address(site)
    if frame := next((it for it in kernel.stacks.get(site, ()) if it.line), None):
        item.file, item.line = frame.file, frame.line


def point_at_launch(advice: Advice, kernel: KernelProfile) -> None:
    """Advice on the tail points at that, and any other at the whole launch."""
    assert kernel.launch is not None
    is_tail = advice.rule == "tail"
    att, start, end = kernel.launch.tail if is_tail else kernel.launch.longest
    engine, scope = _engine(kernel, att), kernel.profile.dispatch.scope
    start, end = (min(max(it, scope.start_cycles), scope.end_cycles) for it in (start, end))
    advice.look = _name(engine) + (", from when its first CU is done" if is_tail else "")
    advice.buffer, advice.cycle, advice.cycles = att, start, end - start


def _longest_run(kernel: KernelProfile, site: int) -> Sighting:
    """The run of an instruction that took longest, with the pause before it."""
    counts = kernel.counts[site]
    names = ("longest_att", "longest_lane", "longest_start", "longest")
    att, lane, start, cycles = (int(counts[name]) for name in names)
    return Sighting(att, lane, start, start + cycles)


def _engine(kernel: KernelProfile, att: int) -> Engine:
    return next(it for it in kernel.profile.dispatch.engines if it.att == att)


def _wave_at(engine: Engine, lane: int, cycle: int) -> int | None:
    """The number that the tables and --wave have for the wave in a slot."""
    stays = engine.survey.stays
    in_slot = engine.survey.is_traced & (stays["simd"] * SLOTS + stays["slot"] == lane)
    latest = stays["position"][in_slot & (stays["begin"] <= cycle)][-1:]
    numbers, positions = np.concatenate(engine.totals.launches, axis=1)
    found = numbers[np.isin(positions, latest)]
    return engine.first_wave + int(found[0]) if len(found) else None


def _name(engine: Engine) -> str:
    dispatch = "" if engine.dispatch.id is None else f"dispatch {engine.dispatch.id}, "
    return f"{dispatch}SE{engine.se}"


def unit(engine: Engine) -> str:
    return f"{_name(engine)} {unit_name(engine, engine.survey.header.cu)}"
