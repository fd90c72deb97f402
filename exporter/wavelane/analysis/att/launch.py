"""How each kernel was launched, and how well its workgroups filled the traced shader engines.

This takes only wave starts and ends, which every compute unit reports. It describes the whole
launch in the chosen engines, whichever CUs, waves or cycles are selected.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from wavelane.analysis.att.capacity import Demand, Fit, fit
from wavelane.analysis.att.launch_figures import Launch
from wavelane.analysis.att.residency import Residency, residency
from wavelane.analysis.att.resources import Resources, resources_of
from wavelane.analysis.att.workgroups import Workgroups, dispatch_rows
from wavelane.capture.att.timing import Timing, measured_timing
from wavelane.capture.att.trace import Dispatch, Engine
from wavelane.model import Ints, ints


class Stretch(NamedTuple):
    """Some cycles of the buffer `att`."""

    att: int
    start: int
    end: int


class TracedLaunch(Launch, kw_only=True):
    """A launch, with its span and its place in the trace."""

    span_cycles: int
    span_ns: int | None
    longest: Stretch
    """The launch, in the engine where it lasted longest."""
    tail: Stretch
    """Of that, the part after the first CU is done."""


class EnginePart(NamedTuple):
    """What one shader engine ran of a kernel."""

    kernel: str
    engine: Engine
    resources: Resources
    residency: Residency
    workgroup_waves: Ints
    workgroup_cycles: Ints
    """Only of workgroups whose every start and end is in the trace."""
    is_whole: bool


def launches_of(dispatch: Dispatch, parts: Iterable[EnginePart]) -> dict[str, TracedLaunch]:
    """By the full name of each kernel that had a wave."""
    by_kernel: dict[str, list[EnginePart]] = {}
    for part in parts:
        by_kernel.setdefault(part.kernel, []).append(part)
    timing = measured_timing(dispatch)
    return {name: _launch(own, len(dispatch.engines), timing) for name, own in by_kernel.items()}


def parts_of(engine: Engine, workgroups: Workgroups) -> Iterator[EnginePart]:
    survey, stays = engine.survey, engine.survey.stays
    if not len(stays["begin"]):
        return
    names = engine.kernel_names(stays)
    records = dispatch_rows(survey, np.arange(len(stays["begin"])))
    # A wave that a context switch brought back is no new workgroup.
    is_first_stay = stays.get("launch", stays["position"]) == stays["position"]
    is_launched = is_first_stay[workgroups.first_stay]
    for code, name in enumerate(names.texts.tolist()):
        is_own = names.codes == code
        rows = np.flatnonzero(is_own)
        usual = int(np.bincount(records[rows] + 1).argmax()) - 1
        resources = resources_of(engine, int(rows[records[rows] == usual][0]), usual)
        units = ints(stays["cu"][rows])
        if resources.is_half_wgp:  # The even SIMDs of a WGP are one CU, and the odd ones the other.
            units = 2 * units + stays["simd"][rows] % 2
        own = is_own[workgroups.first_stay]
        launched = own & is_launched if (own & is_launched).any() else own
        yield EnginePart(
            name,
            engine,
            resources,
            residency(records[rows], units, stays["begin"][rows], stays["end"][rows]),
            workgroups.waves[launched],
            workgroups.cycles[own & workgroups.is_whole],
            bool((stays["has_start"] & stays["has_end"])[rows].all())
            and not len(survey.loss_cycles),
        )


def _launch(parts: Sequence[EnginePart], engines: int, timing: Timing | None) -> TracedLaunch:
    asked = max(parts, key=lambda part: len(part.workgroup_waves)).resources
    sizes = np.concatenate([part.workgroup_waves for part in parts])
    waves = asked.waves_per_workgroup or int(np.bincount(sizes, minlength=2)[1:].argmax()) + 1
    most_resident = max(max(part.residency.most_waves for part in parts) // waves, 1)
    fitting = _checked_fit(asked, most_resident)

    launch, begin, end, units, held, done, first_done = (
        np.concatenate([getattr(part.residency, name) for part in parts])
        for name in ("launch", "begin", "end", "units", "held_cycles", "done_cycles", "first_done")
    )
    atts = [part.engine.att for part in parts for _ in part.residency.launch]
    row = int((end - begin).argmax())
    longest = Stretch(atts[row], int(begin[row]), int(end[row]))
    launch = np.unique(launch, return_inverse=True)[1]
    spans = _longest(launch, end - begin)
    unit_cycles = max(int((units * spans[launch]).sum()), 1)
    cus = int(np.bincount(launch, units).max())
    workgroups = max(round(len(sizes) / len(spans)), 1)
    return TracedLaunch(
        span_cycles=round(spans.mean()),
        span_ns=round(_longest(launch, _lengths_ns(parts, timing)).mean()) if timing else None,
        launches=len(spans),
        is_whole=all(part.is_whole for part in parts),
        engines=engines,
        idle_engines=engines - len(parts),
        unit=asked.unit,
        cus=cus,
        simds=asked.capacity.simds if asked.capacity else None,
        wave_slots=asked.capacity.wave_slots if asked.capacity else None,
        workgroups=workgroups,
        waves_per_workgroup=waves,
        wave_size=asked.wave_size,
        vgprs=asked.vgprs,
        sgprs=asked.sgprs,
        lds_bytes=asked.lds_bytes,
        uses_scratch=asked.uses_scratch,
        scratch_bytes=asked.scratch_bytes,
        workgroups_per_cu=fitting.workgroups if fitting else None,
        limited_by=fitting.limited_by if fitting else None,
        fits=fitting.by_resource if fitting else {},
        one_more=fitting.one_more if fitting else {},
        most_resident=most_resident,
        rounds=round(workgroups / (cus * (fitting.workgroups if fitting else most_resident)), 4),
        empty_share=round(max(1 - int(held.sum()) / unit_cycles, 0), 4),
        tail_share=round(max(1 - int(done.sum()) / unit_cycles, 0), 4),
        unevenness=_unevenness(np.concatenate([part.workgroup_cycles for part in parts])),
        longest=longest,
        tail=longest._replace(start=int(first_done[row]))
        if first_done[row] < end[row]
        else longest,
    )


def _checked_fit(asked: Resources, most_resident: int) -> Fit | None:
    """None if the capture lacks a figure, or if more workgroups were resident than should fit."""
    if not (asked.capacity and asked.waves_per_workgroup and asked.vgprs):
        return None
    demand = Demand(asked.waves_per_workgroup, asked.vgprs, asked.sgprs or 0, asked.lds_bytes or 0)
    found = fit(demand, asked.capacity)
    return found if found.workgroups >= most_resident else None


def _longest(launch: Ints, lengths: Ints) -> Ints:
    """For each launch, its length in the engine where it lasted longest."""
    longest = np.zeros(launch.max() + 1, np.int64)
    np.maximum.at(longest, launch, lengths)
    return longest


def _lengths_ns(parts: Sequence[EnginePart], timing: Timing) -> Ints:
    clocks = ((timing.maps[part.engine], part.residency) for part in parts)
    return np.concatenate([clock.to_ns(it.end) - clock.to_ns(it.begin) for clock, it in clocks])


def _unevenness(cycles: Ints) -> float | None:
    if len(cycles) < 2:
        return None
    short, long = np.quantile(cycles, [0.1, 0.9]).tolist()
    return round(float(long / max(short, 1)), 3)
