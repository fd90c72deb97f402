"""The matrix multiplications of a run, by operator and shape."""

import math
import re
from typing import NamedTuple

import msgspec
import numpy as np

from wavelane.analysis.apitrace.peaks import Peak, peak_of
from wavelane.analysis.apitrace.profile import RunProfile
from wavelane.model import Flags, Ints, offsets_of

_DTYPES = {
    "fp8": ("Float8", 1),
    "bf16": ("BFloat16", 2),
    "fp16": ("Half", 2),
    "fp32": ("^float$", 4),
    "fp64": ("^double$", 8),
}
"""For each type of element, what PyTorch calls it and its size in bytes."""
_WITH_BIAS = ("aten::addmm", "aten::baddbmm")


class Shape(NamedTuple):
    """`batch` products of an m-by-k and a k-by-n matrix."""

    operator: str
    batch: int
    m: int
    n: int
    k: int
    dtype: str

    def __str__(self) -> str:
        sizes = f"M = {self.m:,}, N = {self.n:,} and K = {self.k:,}"
        batch = f", in batches of {self.batch:,}" if self.batch > 1 else ""
        return f"{self.operator} with {sizes} ({self.dtype or 'of unknown type'}{batch})"

    @property
    def flops(self) -> int:
        return 2 * self.batch * self.m * self.n * self.k

    @property
    def element_bytes(self) -> int:
        return _DTYPES[self.dtype][1] if self.dtype in _DTYPES else 1

    @property
    def moved_bytes(self) -> int:
        """The bytes that it takes to read or write each matrix once."""
        elements = self.m * self.k + self.k * self.n + self.m * self.n
        return self.batch * elements * self.element_bytes


class Gemm(NamedTuple):
    shape: Shape
    executions: int
    kernel_ns: int
    rows: Ints
    """Its kernels, among the work of the profile."""
    peak: Peak | None

    @property
    def flops_per_ns(self) -> float:
        return self.shape.flops * self.executions / max(self.kernel_ns, 1)


def gemms_of(profile: RunProfile, chosen: Flags) -> list[Gemm]:
    """The GEMMs with a chosen kernel and recorded shapes, by falling time."""
    work = profile.work
    keys, codes = work.texts("gemm", "gemm_dims", "gemm_types")
    shapes = [_shape(*key) for key in keys]
    numbers = {it: at for at, it in enumerate(dict.fromkeys(filter(None, shapes)))}
    if not numbers:
        return []
    number = np.array([numbers[it] if it else -1 for it in shapes])[codes]
    rows = np.flatnonzero(chosen & work.is_kernel & (number >= 0))
    rows = rows[np.argsort(number[rows], kind="stable")]
    first = offsets_of(np.bincount(number[rows], minlength=len(numbers)))
    # An operator that a graph captured runs again with each launch.
    replay = np.where(work.in_graph, work.numbers("call_start"), 0)
    executions = np.unique(np.stack((number, work.numbers("gemm_id"), replay))[:, rows], axis=1)
    counts = np.bincount(executions[0], minlength=len(numbers)).tolist()
    gpu, ns, found = work.numbers("gpu"), work.ns, []
    for shape, at in numbers.items():
        if len(own := rows[first[at] : first[at + 1]]):
            peak = peak_of(profile.view.run.process.agent(int(gpu[own[0]])), shape.dtype)
            gemm = Gemm(shape, counts[at], int(ns[own].sum()), own, peak)
            # Faster than the peak: it ran in a mode that the trace does not name, such as TF32.
            is_known = peak and gemm.flops_per_ns <= peak.flops_per_ns
            found.append(gemm if is_known else gemm._replace(peak=None))
    return sorted(found, key=lambda it: -it.kernel_ns)


def _shape(operator: str | None, dims: str | None, types: str | None) -> Shape | None:
    if not operator or not dims:
        return None
    first = 1 if operator in _WITH_BIAS else 0
    try:
        inputs = msgspec.json.decode(dims, type=list[object])[first : first + 2]
        (*batch, m, k), (*_, n) = msgspec.convert(inputs, list[list[int]])
        name = [*msgspec.json.decode(types or "[]", type=list[str])[first:], ""][0]
    except ValueError:  # Without record_shapes, or for a tensor with none.
        return None
    if not all(0 <= it < 2**40 for it in (math.prod(batch), m, n, k)):
        return None
    dtype = next((it for it, (words, _) in _DTYPES.items() if re.search(words, name)), name)
    return Shape(operator, math.prod(batch), m, n, k, dtype)
