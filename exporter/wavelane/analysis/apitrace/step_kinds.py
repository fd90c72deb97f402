"""Tell kinds of step apart, such as prefill and decode, and find the steps that warm up."""

import re
from collections import Counter

import numpy as np

from wavelane.analysis.apitrace.kernel_kinds import ATTENTION, GEMM, KINDS
from wavelane.analysis.apitrace.work import GpuWork
from wavelane.model import Flags, Ints

PREFILL, DECODE, MIXED, EMPTY = "prefill", "decode", "mixed", "empty"
IRREGULAR = "irregular"
"""Other work that lies between repeats."""
_NAMED = {
    DECODE: r"decode|context_0\b|context_0_",
    PREFILL: r"prefill|\bextend\b|generation_0\b",
    MIXED: r"\bmixed\b|context_\d.*generation_\d",
}
"""What vLLM, SGLang and people write in a step's name. The first that matches decides."""
_DECODE_KERNEL = re.compile(r"paged_?attention|decode|mul_mat_vec", re.IGNORECASE)
_MOST_KINDS = 8
_ALIKE = 0.7
"""Steps are of one kind if each spends this share of its compute in kernels that the other has,"""
_SIZE_RATIO = 3
"""and neither computes this many times as long."""
_SLOW_START = 1.25
_FEWEST_OF_A_KIND = 3


def kinds_of_steps(work: GpuWork, step: Ints, names: list[str], count: int) -> list[str]:
    """`step` is that of each row of the work, or -1. A kind with no name is a number."""
    by_name = {name: _named_kind(name) for name in set(names)}
    if by_name and all(by_name.values()):
        kinds = np.array([by_name[name] for name in names], object)
    else:
        kinds = _kinds_by_kernels(work, step, count)
    kinds[np.bincount(step[step >= 0], minlength=count) == 0] = EMPTY
    return list(kinds)


def warm_up(kinds: list[str], ns: Ints, compute_ns: Ints) -> Flags:
    """The first steps of a kind, as long as they are much slower than its later ones. So are
    first steps of a nameless kind that does not come back, as when a library tries its kernels."""
    kind, found = np.array(kinds), np.zeros(len(kinds), np.bool_)
    for name in set(kinds) - {EMPTY}:
        rows = np.flatnonzero(kind == name)
        later = rows[len(rows) // 2 :]
        excess = ns[rows] - np.median(ns[later])
        if name in (PREFILL, MIXED):  # A longer prompt takes more compute, and is no warm-up.
            excess -= np.maximum(compute_ns[rows] - np.median(compute_ns[later]), 0)
        is_slow = excess > (_SLOW_START - 1) * np.median(ns[later])
        is_slow &= ns[rows] > np.quantile(ns[later], 0.9)
        found[rows] = np.logical_and.accumulate(is_slow)
    names, firsts, counts = np.unique(kind, return_index=True, return_counts=True)
    settled = firsts[(counts >= _FEWEST_OF_A_KIND) & (names != EMPTY)]
    if len(settled):
        first = settled.min()
        found[:first] |= ~np.isin(kind[:first], [*np.unique(kind[first:]), *_NAMED, EMPTY])
    return found


def named(kinds: list[str], is_warmup: Flags, *, are_marked: bool) -> list[str]:
    """Letters for the kinds that have no name, or "" if the steps after the warm-up are alike."""
    counts = Counter(np.array(kinds)[~is_warmup].tolist())
    fewest = 1 if are_marked else min(_FEWEST_OF_A_KIND, max(counts.values(), default=1))
    usual = [it for it, count in counts.most_common() if it.isdigit() and count >= fewest]
    is_alone = len(usual) == 1 and counts.keys().isdisjoint(_NAMED)
    names = {it: "" if is_alone else f"kind {chr(ord('A') + at)}" for at, it in enumerate(usual)}
    return [names.get(it, IRREGULAR) if it.isdigit() else it for it in kinds]


def _named_kind(name: str) -> str:
    return next((it for it, words in _NAMED.items() if re.search(words, name, re.IGNORECASE)), "")


def _kinds_by_kernels(work: GpuWork, step: Ints, count: int) -> np.ndarray:
    rows = (step >= 0) & work.is_kernel & ~work.is_communication
    names, name = work.texts("name")
    step, name, ns = step[rows], name[rows], work.ns[rows]
    cluster = _clusters(step, name, ns, count)
    kind = work.kind[rows]
    attends, multiplies = (kind == KINDS.index(it) for it in (ATTENTION, GEMM))
    decodes = np.array([bool(_DECODE_KERNEL.search(it)) for (it,) in names], np.bool_)[name]
    labels = np.array([str(it) for it in range(_MOST_KINDS + 1)], object)
    for number in np.unique(cluster).tolist():
        own_ns = np.where(cluster[step] == number, ns, 0)
        # A prefill may end in a few of decode's kernels, so it is time that decides.
        if any(2 * own_ns[it & decodes].sum() > own_ns[it].sum() for it in (attends, multiplies)):
            labels[number] = DECODE
        elif decodes.any() and own_ns[attends].any():
            labels[number] = PREFILL
    return labels[cluster]


def _clusters(step: Ints, name: Ints, ns: Ints, count: int) -> Ints:
    """Each kind gathers round the step of median length among those that are left."""
    total = np.bincount(step, ns, count)
    cluster = np.where(total > 0, _MOST_KINDS, 0)
    names = int(name.max(initial=0)) + 1
    pairs = np.sort(step * names + name)
    pair_step, pair_name = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], names)
    for number in range(_MOST_KINDS):
        if not len(left := np.flatnonzero(cluster == _MOST_KINDS)):
            break
        leader = left[np.argsort(total[left])[len(left) // 2]]
        leader_ns = np.bincount(name[step == leader], ns[step == leader], names)
        is_alike = np.bincount(step, np.where(leader_ns[name], ns, 0), count) >= _ALIKE * total
        is_alike &= np.bincount(pair_step, leader_ns[pair_name], count) >= _ALIKE * total[leader]
        is_alike &= (total < _SIZE_RATIO * total[leader]) & (total[leader] < _SIZE_RATIO * total)
        cluster[left[is_alike[left]]] = number
    return cluster
