"""Find attention that runs as separate kernels: a GEMM, a softmax, and a second GEMM."""

import re

import numpy as np

from wavelane.analysis.apitrace.kernel_kinds import COPY, ELEMENTWISE, GEMM, SOFTMAX
from wavelane.analysis.apitrace.work import GpuWork
from wavelane.model import Flags

_MOST_BETWEEN = 8
"""Scaling, masks, casts and dropout come between a GEMM and the softmax."""
_NOT_OF_SCORES = re.compile(r"log_?softmax|topk|gating|cross_?entropy", re.IGNORECASE)
_BATCHED = ("aten::bmm", "aten::baddbmm")


def unfused_attention(work: GpuWork) -> Flags:
    """The rows from the first GEMM to the second. Where operators are known, both are batched."""
    order = np.argsort(work.numbers("gpu"), kind="stable")
    is_glue = work.is_kind(ELEMENTWISE, COPY) | work.is_communication
    anchors = np.flatnonzero(~is_glue[order])
    is_gemm = work.is_kind(GEMM) & (work.has("gemm", _BATCHED.__contains__) | ~work.has("gemm"))
    is_softmax = work.is_kind(SOFTMAX) & ~work.has("name", _NOT_OF_SCORES.search)
    is_softmax &= ~work.has("operator", _NOT_OF_SCORES.search)
    is_gemm, is_softmax = is_gemm[order[anchors]], is_softmax[order[anchors]]
    is_near = np.diff(anchors) <= _MOST_BETWEEN + 1
    found = is_gemm[:-2] & is_softmax[1:-1] & is_gemm[2:] & is_near[:-1] & is_near[1:]
    depth = np.bincount(anchors[:-2][found], minlength=len(work) + 1)
    depth -= np.bincount(anchors[2:][found] + 1, minlength=len(work) + 1)
    rows = np.zeros(len(work), np.bool_)
    rows[order] = depth.cumsum()[:-1] > 0
    return rows & ~work.is_communication
