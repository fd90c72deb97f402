"""Attention runs as two GEMMs around a softmax, with its scores going through memory."""

from collections.abc import Iterator

from wavelane.advice.apitrace.steady import Steady
from wavelane.analysis.apitrace import kernel_kinds
from wavelane.analysis.apitrace.attention import unfused_attention
from wavelane.findings import Advice


def advise(steady: Steady) -> Iterator[Advice]:
    work, found = steady.work, unfused_attention(steady.work)
    rows = found & steady.is_steady
    softmax = rows & work.is_kind(kernel_kinds.SOFTMAX)
    gain = steady.gain(work.ns[rows & steady.is_critical].sum())
    if not gain or not softmax.any():
        return
    text = (
        f"A GEMM, a softmax and a second GEMM run as separate kernels, "
        f"{steady.times(int(softmax.sum()), 'time')}. They take "
        f"{steady.each(work.ns[rows].sum())}, and write and read all scores in between."
    )
    change = (
        "Use a fused attention kernel, such as F.scaled_dot_product_attention or "
        "FlashAttention. If you call one already, see why it falls back."
    )
    yield steady.about_work(softmax, gain, text, change)
