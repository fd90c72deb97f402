"""Whom a run's GPU time belongs to: operators, ranges and kinds of kernel."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from wavelane.analysis.apitrace import host, kernel_kinds
from wavelane.analysis.apitrace.calls import host_categories
from wavelane.analysis.apitrace.profile import RunProfile
from wavelane.analysis.apitrace.step_ranges import launch_times
from wavelane.analysis.apitrace.work import GpuWork
from wavelane.capture.apitrace import columns, domains
from wavelane.findings import Count
from wavelane.model import Flags, Ints, ints


class KernelTime(Struct):
    """The kernels of an operator, range or kind. steady_ns is the part in steady steps."""

    name: str
    kernels: Count
    kernel_ns: Count
    steady_ns: Count


def operators_of(work: GpuWork) -> tuple[list[str | None], Ints]:
    """The names of operators, and which of them launched each row."""
    pairs, codes = work.texts("operator", "range")
    names = [
        own or (marker if host.is_operator(domains.MARKER, marker or "") else None)
        for own, marker in pairs
    ]
    return names, codes


def has_operator(work: GpuWork) -> Flags:
    names, codes = operators_of(work)
    return np.array([it is not None for it in names], np.bool_)[codes]


def by_operator(profile: RunProfile, chosen: Flags) -> list[KernelTime]:
    """A kernel counts for its own operator, and for none above it."""
    return _shares(*operators_of(profile.work), _weights(profile, chosen))


def by_kind(profile: RunProfile) -> list[KernelTime]:
    weights = _weights(profile, profile.work.is_selected)
    return _shares(kernel_kinds.KINDS, ints(profile.work.kind), weights)


def by_range(profile: RunProfile) -> list[KernelTime]:
    """A range has all kernels that its thread launches in it, however deeply they nest. If that
    thread launches any, the range also has those of autograd's threads, for which it waits."""
    view, work, weights = profile.view, profile.work, _weights(profile, profile.work.is_selected)
    launched, tid = launch_times(view, work.table), work.numbers("tid")
    backward = np.isin(tid, np.unique(tid[work.has("operator", lambda it: "ackward" in it)]))
    sums = {}
    for thread in work.threads:
        own = tid == thread
        rows = np.flatnonzero((own if backward[own].any() else own | backward) & (launched >= 0))
        rows = rows[np.argsort(launched[rows], kind="stable")]
        sums[thread] = launched[rows], np.pad(weights[:, rows].cumsum(axis=1), ((0, 0), (1, 0)))

    steps = dict.fromkeys(profile.steps.names, profile.steps.label) if profile.steps else {}
    categories = {it for it in host_categories(view.run) if not domains.is_call(it)}
    found: list[KernelTime] = []
    for batch in view.batches(categories - {domains.OPERATOR}, ("name", "tid")):
        for (thread,), table in columns.groups(batch, columns.get(batch, "tid")):
            if thread in sums:
                times, totals = sums[thread]
                low, high = map(times.searchsorted, columns.numbers_of(table, "start", "end"))
                names, codes = columns.distinct(table["name"])
                shown = [
                    None if host.is_operator(domains.MARKER, it) else steps.get(it, it)
                    for (it,) in names
                ]
                found += _shares(shown, codes, totals[:, high] - totals[:, low])
    values = ints([astuple(it)[1:] for it in found]).reshape(-1, 3).T
    return _shares([it.name for it in found], np.arange(len(found)), values)


def _weights(profile: RunProfile, chosen: Flags) -> Ints:
    """What each row of the work adds to the three numbers of a `KernelTime`."""
    work = profile.work
    counted = work.is_kernel & chosen
    ns = np.where(counted, work.ns, 0)
    return ints(np.stack((counted, ns, np.where(profile.is_steady(profile.step), ns, 0))))


def _shares(names: Sequence[str | None], codes: Ints, weights: Ints) -> list[KernelTime]:
    """The sums for each name, by falling time and then by name. A name may have several codes."""
    numbers = {name: at for at, name in enumerate(dict.fromkeys(names))}
    number = ints([numbers[it] for it in names])[codes]
    totals = np.zeros((len(weights), len(numbers)), np.int64)
    for total, weight in zip(totals, weights, strict=True):
        np.add.at(total, number, weight)
    rows = zip(numbers, totals.T.tolist(), strict=True)
    found = [KernelTime(name, *sums) for name, sums in rows if name and sums[0]]
    return sorted(found, key=lambda it: (-it.kernel_ns, it.name))
