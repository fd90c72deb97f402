"""Mark the stretches of a timeline to which a kernel's advice applies."""

from collections.abc import Sequence

import numpy as np

from wavelane.advice.att.advise import advise
from wavelane.advice.att.evidence import KernelEvidence, Suggestion
from wavelane.analysis.att.kernel_profile import KernelProfile
from wavelane.analysis.att.profile import Profile
from wavelane.analysis.att.profiler import Profiler
from wavelane.analysis.att.stretches import SLOTS, awaited
from wavelane.capture.att.scope import FOREVER
from wavelane.capture.att.trace import Dispatch, Engine
from wavelane.model import Coded, Column, Kind, Regions, Sink, Track, ints
from wavelane.options.drawing import Drawing
from wavelane.timeline.att.axis import Axis
from wavelane.timeline.att.traced import DrawnUnit
from wavelane.timeline.att.tracks import ACTIVITIES, FlatTracks
from wavelane.timeline.colours import Colour
from wavelane.timeline.regions import add_labels

_MOST_DISPATCHES, _MOST_ADVICE = 8, 3
MOST_ADVICE_SLICES = 2 * _MOST_ADVICE * _MOST_DISPATCHES
_SAMPLE_RECORDS = 1 << 19
"""Analysing an instruction takes as long as drawing it, so a large capture is only sampled."""
_MOST_STAYS = 1 << 19
"""The analysis of a launch takes about 100 bytes for each wave of a buffer, on any CU."""
_DESCRIPTION = "A change that may shorten the kernel. `wavelane report` has all of them."


def worth_advising(dispatches: Sequence[Dispatch], options: Drawing) -> list[Dispatch]:
    """The longest dispatches whose instructions are drawn and analysed."""
    if options.analyses == "none" or options.detail != "instructions":
        return []
    traced = [
        dispatch
        for dispatch in dispatches
        if dispatch.traced_engines
        and all(len(it.survey.stays["begin"]) <= _MOST_STAYS for it in dispatch.engines)
    ]
    cycles = {it: max(np.ptp(own.span_cycles) for own in it.traced_engines) for it in traced}
    return sorted(traced, key=lambda it: -cycles[it])[:_MOST_DISPATCHES]


def sampler(dispatches: Sequence[Dispatch]) -> Profiler:
    engines = sum(len(dispatch.traced_engines) for dispatch in dispatches)
    return Profiler(dispatches, most_records=_SAMPLE_RECORDS // max(engines, 1))


def draw_advice(
    sink: Sink, tracks: FlatTracks, axis: Axis, profile: Profile, units: Sequence[DrawnUnit]
) -> None:
    """A row for each of the largest gains of the dispatch's costliest kernel.

    Its bar spans the loop or the waves that it is about. Below that is the costliest instance.
    """
    number = np.bincount(profile.counts["kernel"], profile.use["time"]).argmax()
    kernel = KernelProfile(profile, int(number))
    evidence, engines = KernelEvidence(kernel), {it.att: it for it in profile.dispatch.engines}
    for rank, (rule, suggestion) in enumerate(advise(evidence)[:_MOST_ADVICE], 1):
        site, names = suggestion.site, [f"up to {suggestion.gain:.0%}: {suggestion.change}"]
        if site is None:
            assert kernel.launch is not None
            att, *stretch = kernel.launch.tail if rule == "tail" else kernel.launch.longest
            engine, spans = engines[att], [stretch]
        else:
            longest = kernel.counts[site]
            engine, start = engines[int(longest["longest_att"])], int(longest["longest_start"])
            spans = [_reach(kernel, site, engine, units), [start, start + int(longest["longest"])]]
            simd, slot = divmod(int(longest["longest_lane"]), SLOTS)
            names.append(f"{evidence.place(site)}, SIMD {simd} slot {slot}")
        # The bar has to hold the instance, and neither may leave the chosen cycles.
        cycles = np.clip(ints(spans), *engine.chosen_span_cycles)
        cycles[0] = cycles.min(), cycles.max()
        starts, ends = (axis.times(engine, it) for it in cycles.T)
        row = Track(
            f"advice {rank}: {rule}",
            rank=ACTIVITIES - _MOST_ADVICE - 1 + rank,
            description=_DESCRIPTION,
        )
        track, depths = tracks.child(tracks.dispatch(profile.dispatch), row), np.arange(len(names))
        columns = _columns(kernel, engine, rule, suggestion, len(names))
        labels = add_labels(sink, "advice", names, Colour.LDS, *columns) + depths
        sink.add_regions(Regions(np.full(len(names), track), starts, ends, depths, labels))


def _reach(
    kernel: KernelProfile, site: int, engine: Engine, units: Sequence[DrawnUnit]
) -> list[int]:
    """From the first iteration to the last of the loop around a site, or else all traced waves."""
    loop = int(kernel.sites.table["loop"][site])
    spans = [it.loop_spans[loop] for it in units if it.engine is engine and loop in it.loop_spans]
    starts, ends = zip(*spans or [engine.span_of(awaited(engine))], strict=True)
    return [min(starts), max(ends)]


def _columns(
    kernel: KernelProfile, engine: Engine, rule: str, suggestion: Suggestion, rows: int
) -> list[Column]:
    site = suggestion.site
    is_placed = site is not None and site >= kernel.sites.first_placed
    is_sampled = any(it.until < FOREVER for it in kernel.profile.in_flight)
    address = kernel.sites.address(site) if site is not None and is_placed else 0
    return [
        Column("rule", Coded.repeat(rule, rows)),
        Column("gain", np.full(rows, round(float(suggestion.gain), 4))),
        Column("why", Coded.repeat(suggestion.text, rows)),
        Column("se", np.full(rows, engine.se)),
        Column("pc", np.full(rows, address), Kind.POINTER, np.full(rows, is_placed)),
        Column("sampled", np.full(rows, True), present=np.full(rows, is_sampled)),
    ]
