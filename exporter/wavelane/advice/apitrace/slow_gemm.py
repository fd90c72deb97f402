"""A GEMM shape runs far below what the GPU's arithmetic and memory allow."""

from collections.abc import Iterator

import numpy as np

from wavelane.advice.apitrace.steady import Steady
from wavelane.analysis.apitrace.attention import unfused_attention
from wavelane.analysis.apitrace.gemms import Gemm, gemms_of
from wavelane.findings import Advice
from wavelane.words import percent

_SLOW, _SLOW_IF_UNALIGNED = 5, 2.5
"""How many times the roofline's time is slow. Tuned libraries need 1.3 to 3 times that."""
_LATENCY_NS = 5_000
"""What even the smallest kernel takes."""
_VECTOR_BYTES = 16
_PADDED_TO = 64


def advise(steady: Steady) -> Iterator[Advice]:
    work = steady.work
    gemms = gemms_of(steady.profile, steady.is_steady & ~unfused_attention(work))
    for gemm in gemms:
        shape, unaligned = gemm.shape, _unaligned(gemm)
        if (least_ns := _least_ns(gemm, gemms)) is None:
            continue
        limit = _SLOW_IF_UNALIGNED if unaligned else _SLOW
        if gemm.kernel_ns < limit * (least_ns + _LATENCY_NS) * gemm.executions:
            continue
        rows = np.zeros(len(work), np.bool_)
        rows[gemm.rows] = True
        counted_ns = work.ns[rows & steady.is_critical].sum()
        gain = steady.gain(counted_ns * (1 - least_ns * gemm.executions / gemm.kernel_ns))
        if not gain:
            continue
        text = (
            f"{shape} takes {steady.each(gemm.kernel_ns)} at {gemm.flops_per_ns / 1e3:,.1f} TFLOP/s"
        )
        reached = percent(least_ns * gemm.executions / gemm.kernel_ns)
        if gemm.peak:
            text += f", which is {reached} of what the GPU's arithmetic and memory allow."
        else:
            text += f", which is {reached} of the rate of the run's fastest {shape.dtype} GEMM."
        if unaligned:
            text += f" Its rows are no multiple of {_VECTOR_BYTES} bytes, so wide loads do not fit."
            sizes = (f"{it} from {n:,} to {n + -n % _PADDED_TO:,}" for it, n in unaligned.items())
            change = f"Pad {' and '.join(sizes)}."
        else:
            change = (
                "Tune the library for this shape (PYTORCH_TUNABLEOP_ENABLED=1 on ROCm, or "
                'torch.compile with mode="max-autotune"), or merge it with its neighbours.'
            )
        yield steady.about_work(rows, gain, text, change)


def _unaligned(gemm: Gemm) -> dict[str, int]:
    """A row of a matrix has N or K elements, unless it is transposed. A vector has no rows."""
    shape = gemm.shape
    sizes = {"N": shape.n, "K": shape.k}
    return {
        name: count
        for name, count in sizes.items()
        if count * shape.element_bytes % _VECTOR_BYTES and count > _PADDED_TO
    }


def _least_ns(gemm: Gemm, gemms: list[Gemm]) -> float | None:
    """The time that the roofline allows.

    With no known peak, the rate is that of the fastest shape that is no easier on memory.
    """
    shape = gemm.shape
    if peak := gemm.peak:
        return max(shape.flops / peak.flops_per_ns, shape.moved_bytes / peak.bytes_per_ns)
    rates = [
        it.flops_per_ns
        for it in gemms
        if it.shape.dtype == shape.dtype
        and it.shape.flops * shape.moved_bytes <= 2 * shape.flops * it.shape.moved_bytes
    ]
    return shape.flops / max(rates) if any(rates) else None
