"""Chains of elementwise kernels each read and write memory, where one kernel would do."""

from collections.abc import Iterator

import numpy as np

from wavelane.advice.apitrace.steady import Steady
from wavelane.analysis.apitrace import attribution, kernel_kinds
from wavelane.analysis.apitrace.attention import unfused_attention
from wavelane.findings import Advice

_LEAST_GAIN = 0.1
"""Neighbours in time need not share their data, so the bound is a loose one."""
_NAMED = 3


def advise(steady: Steady) -> Iterator[Advice]:
    work = steady.work
    order = np.argsort(work.numbers("gpu"), kind="stable")
    rows = work.is_kind(kernel_kinds.ELEMENTWISE, kernel_kinds.REDUCTION) & steady.is_critical
    rows &= work.has("name", lambda it: "at::native" in it and "multi_tensor" not in it)
    rows &= ~unfused_attention(work)
    chain = np.cumsum(~rows[order])[rows[order]]
    if not len(chain):
        return
    ns, firsts = work.ns[order][rows[order]], np.flatnonzero(np.diff(chain, prepend=-1))
    gain = steady.gain(ns.sum() - np.maximum.reduceat(ns, firsts).sum())
    if gain < _LEAST_GAIN:
        return
    operators = [it.name for it in attribution.by_operator(steady.profile, rows)[:_NAMED]]
    text = (
        f"PyTorch's elementwise and reduction kernels take {steady.each(ns.sum())}: "
        f"{steady.times(len(ns), 'kernel')}, in "
        f"{steady.times(len(firsts), 'chain')}. Fused, a chain would take about as long as its "
        "longest kernel."
    )
    change = "Fuse elementwise operators: use torch.compile, or fused norms and activations."
    place = ", ".join(operators) or steady.name_of(steady.longest(rows))
    yield steady.about_work(rows, gain, text, change, place)
