"""The host does something long, such as loading a batch, with nothing queued for the GPU."""

import re
from collections.abc import Iterator

from wavelane.advice.apitrace.steady import Steady, joined
from wavelane.analysis.apitrace import idle, step_kinds
from wavelane.analysis.apitrace.busy import union
from wavelane.findings import Advice
from wavelane.words import duration

_LOADING = re.compile(r"loader|batch|dataset", re.IGNORECASE)
_FIRST_USE = re.compile(r"(hip|cuda|cu)\w*(LaunchKernel|ModuleLoad)\w*")
_ALLOCATING = re.compile(r"(hip|cuda)(Host)?(Malloc|Free|Alloc)\w*")
_FEWEST_WITHOUT_STEPS = 3


def advise(steady: Steady) -> Iterator[Advice]:
    gaps = steady.idle(idle.HOST)
    lost_ns, merged = sum(it.total_ns for it in gaps), union(gaps)
    if not steady.gain(lost_ns) or not steady.knows_host:
        return
    start, end = merged.longest()
    is_once = 2 * (end - start) > merged.total_ns
    if not steady.steps and (is_once or len(merged.start) < _FEWEST_WITHOUT_STEPS):
        return  # It is the program's start-up.
    path, count = steady.host_path(merged), sum(len(it.start) for it in gaps)
    text = (
        f"The GPU is idle for {steady.each(lost_ns)} while the host launches nothing, in "
        f"{steady.times(count, 'gap')}. The longest lasts {duration(end - start)}."
    )
    if is_once and steady.steps > 2:
        text += " One gap is most of that, so it may not recur."
    if not path:
        text += " No range or call fills much of it: mark the host's work with ranges to name it."
    change = _change(path, serves=steady.kind == step_kinds.DECODE)
    place = joined(path) or "between launches, outside any range"
    yield steady.about_gaps(gaps, text, change, place)


def _change(path: list[str], serves: bool) -> str:
    if path and _FIRST_USE.fullmatch(path[-1]):
        return "Warm up before you profile: a launch this slow is usually a kernel's first use."
    if path and _ALLOCATING.fullmatch(path[-1]):
        return f"Allocate once and use the memory again, in place of calling {path[-1]} each time."
    if serves:
        return "Prepare the next step while the GPU runs this one (asynchronous scheduling)."
    if any(map(_LOADING.search, path)):
        return (
            "Load the next batch while the GPU works on this one: give the DataLoader more "
            "num_workers and pin_memory=True, or make loading cheaper."
        )
    return "Shorten this work of the host, or queue the GPU's next work before it."
