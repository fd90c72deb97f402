"""The largest costs of one process: in its steady steps, or with none in all of its time."""

from collections.abc import Iterator, Mapping

from wavelane.analysis.apitrace.calls import Times
from wavelane.analysis.apitrace.gaps import longest_gaps
from wavelane.analysis.apitrace.profile import RunProfile
from wavelane.findings import Finding, largest
from wavelane.report.model import apitrace
from wavelane.words import counted, duration, percent

_NOTABLE_OVERLAP = 1.05


def findings_of(
    profile: RunProfile, run: apitrace.Run, times: Mapping[tuple[str, str], Times]
) -> list[Finding]:
    gpus = profile.gpus_in_use.values()
    if profile.steady_count:
        whole_ns = profile.steady.total_ns * len(gpus)
    else:
        whole_ns = sum(it.end_ns - it.start_ns for it in gpus) if gpus else run.span_ns
    busy_ns = sum(it.busy.shared_ns(profile.steady) for it in gpus)
    whole = "the steady steps" if profile.steady_count else "the time"
    records = [*run.kernels, *run.transfers] if gpus else [*run.calls, *run.ranges]
    return largest(
        [
            *_idle(profile, 1 - busy_ns / max(whole_ns, 1)),
            *(_record(it, times[it.category, it.name], whole, whole_ns, busy_ns) for it in records),
        ]
    )


def _idle(profile: RunProfile, share: float) -> Iterator[Finding]:
    in_use, found = profile.gpus_in_use, longest_gaps(profile, profile.steady)
    gaps = [(gap, key) for key in in_use for gap in found[key]]
    if not gaps:
        return
    gap, key = max(gaps, key=lambda it: it[0].length_ns)
    who = "The GPU is" if len(in_use) == 1 else "The GPUs are"
    whole = (
        "the steady steps" if profile.steady_count else "the time from the first work to the last"
    )
    count = sum(len(it.gaps.inside(profile.steady).start) for it in in_use.values())
    text = f"{who} idle for {percent(share)} of {whole}, in {counted(count, 'gap')}"
    lead_ns = min(it.start_ns for it in in_use.values()) - int(profile.steady.start[0])
    if lead_ns > gap.length_ns:
        text += f" and the {duration(lead_ns)} before the first work. The longest gap"
    else:
        text += ". The longest"
    text += f" lasts {duration(gap.length_ns)}"
    if gap.is_explained:
        text += f", and the host spends {percent(gap.host_ns / gap.length_ns)} of it in {gap.host}."
    elif profile.view.run.callers:
        text += ". No traced call or range fills half of it."
    else:
        text += ". There are no traced calls or ranges to say what the host did."
    if profile.steady_count:
        idle_ns = sum(it.gaps.total_ns for it in in_use.values())
        span_ns = sum(it.end_ns - it.start_ns for it in in_use.values())
        text += f" From the first work to the last, {percent(idle_ns / span_ns)} is idle."
    place, look = f"before {gap.short_name}", profile.view.gpu_name(key)
    yield Finding(
        "gpu_idle",
        round(share, 6),
        text,
        place,
        look,
        time_ns=gap.start_ns,
        length_ns=gap.length_ns,
    )


def _record(it: apitrace.Named, times: Times, whole: str, whole_ns: int, busy_ns: int) -> Finding:
    """A finding about work on the GPUs or, in a trace of the host alone, about a call or range."""
    share, name = min(times.covered_ns / max(whole_ns, 1), 1), it.short_name or it.name
    text = f"{name} takes {percent(share)} of {whole}"
    if 0 < busy_ns < whole_ns:
        text += f", or {percent(min(times.covered_ns / busy_ns, 1))} of the GPU's busy time"
    text += ". It runs "
    if it.ns.count == 1:
        text += f"once, for {duration(it.ns.median)}."
    else:
        text += f"{it.ns.count:,} times, with a median of {duration(it.ns.median)}"
        at_once = times.summed_ns / max(times.covered_ns, 1)
        text += f", and on average {at_once:.1f} at once." if at_once > _NOTABLE_OVERLAP else "."
    look = f"search for {name.removesuffix('…')}; the longest"
    return Finding(
        it.category,
        round(share, 6),
        text,
        name,
        look,
        time_ns=times.longest_start_ns,
        length_ns=times.longest_ns,
    )
