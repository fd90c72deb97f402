"""The host launches kernels more slowly than the GPU runs them."""

from collections.abc import Iterator

import numpy as np

from wavelane.advice.apitrace.steady import Steady, joined
from wavelane.analysis.apitrace import idle
from wavelane.analysis.apitrace.busy import union
from wavelane.findings import Advice
from wavelane.model import ints
from wavelane.words import duration

_LEAST_GAIN = 0.1
"""A profiler can double the host's time, so a smaller share may be all its own."""
_FEWEST_LATE = 8
"""So many launches of each step have to be late, since its first few always are."""


def advise(steady: Steady) -> Iterator[Advice]:
    gaps = steady.idle(idle.LAUNCH)
    lost_ns, late = sum(it.total_ns for it in gaps), sum(len(it.start) for it in gaps)
    work = steady.work
    eager = steady.is_steady & work.has_call & ~work.in_graph
    is_often = late >= _FEWEST_LATE * max(steady.steps, 1) * len(gaps)
    if not steady.gain(lost_ns, _LEAST_GAIN) or not is_often or eager.sum() < 2:
        return
    between_ns = np.median(ints(np.diff(np.sort(work.numbers("call_start")[eager]))))
    text = (
        f"The GPU waits {steady.each(lost_ns)} for the host to launch the next kernel, in "
        f"{steady.times(late, 'gap')}. The host launches one every {duration(float(between_ns))}, "
        f"and the median kernel runs for {duration(float(np.median(work.ns[eager])))}."
        f" The profiler slows the host, so the gain without it is smaller."
    )
    if (work.in_graph & steady.is_steady).any():
        change = "Launch fewer kernels outside the graph: capture more of the step, or fuse them."
    else:
        change = (
            "Launch fewer kernels: replay the step as a graph (torch.cuda.graph, or torch.compile "
            'with mode="reduce-overhead"), fuse small kernels, or use a larger batch.'
        )
    place = joined(steady.host_path(union(gaps))) or "no one place: the gaps are spread out"
    yield steady.about_gaps(gaps, text, change, place)
