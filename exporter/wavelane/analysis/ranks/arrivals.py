"""What one GPU tells the job: when it arrived at each collective."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavelane.analysis.apitrace.gpu_time import COMMUNICATION, PARTS
from wavelane.analysis.apitrace.profile import RunProfile
from wavelane.analysis.apitrace.work import GpuWork
from wavelane.model import Flags, Ints


class Arrivals(NamedTuple):
    """The communication kernels of a GPU, by their starts. Times are as stored."""

    agent: int | None
    gpu_name: str
    host: str
    shift_ns: int
    """What its report adds to its times."""
    aligned_ns: int
    """What the user asked to add to them, to line it up with the others."""
    steady_ns: int
    steady_count: int
    """The number of steady steps. With none, `steady_ns` is the span."""
    parts: Ints
    """How much of `steady_ns` is in each of `PARTS`."""
    keys: list[tuple[str | None, ...]]
    """The distinct pairs of a group and the name of a collective, which `key` indexes."""
    key: Ints
    start: Ints
    end: Ints
    is_steady: Flags
    group_size: Ints
    size_bytes: Ints
    bus_bytes: NDArray[np.float64]
    """What crosses the busiest link, or NaN if that is not known."""

    @property
    def exposed_ns(self) -> int:
        return int(self.parts[PARTS.index(COMMUNICATION)])


def arrivals_of(profile: RunProfile) -> list[Arrivals]:
    """The arrivals of each GPU that communicates."""
    found, steady, shift_ns = [], profile.steady, profile.view.shift_ns
    for agent, gpu in profile.gpus.items():
        if not len(work := gpu.work.where(gpu.work.is_communication)):
            continue
        keys, key = work.texts("group", "collective")
        arrivals = Arrivals(
            agent=agent,
            gpu_name=profile.view.gpu_name(agent),
            host=profile.view.run.process.host,
            shift_ns=shift_ns,
            aligned_ns=shift_ns,
            steady_ns=steady.total_ns,
            steady_count=profile.steady_count,
            parts=gpu.parts(*steady).sum(axis=1),
            keys=keys,
            key=key,
            start=work.start - shift_ns,
            end=work.end - shift_ns,
            is_steady=steady.within(work.start, work.start + 1) > 0,
            group_size=work.numbers("group_size"),
            size_bytes=work.numbers("message_bytes"),
            bus_bytes=_bus_bytes(work),
        )
        found.append(arrivals)
    return found


def _bus_bytes(work: GpuWork) -> NDArray[np.float64]:
    """Bus bytes as rccl-tests count them: each of n ranks passes on (n - 1) / n of the whole array,
    and an all-reduce does that twice. The whole array of an all-gather is its output."""

    def is_named(*words: str) -> Flags:
        return work.has("collective", lambda it: any(w in it.replace("_", "") for w in words))

    size, ranks = work.numbers("message_bytes"), work.numbers("group_size")
    elements = np.maximum(work.numbers("in_elements"), 1)
    whole = size * np.maximum(work.numbers("out_elements") / elements, 1)
    passed_on = whole * (ranks - 1) / np.maximum(ranks, 1)
    is_shared = is_named("allgather", "reducescatter", "alltoall")
    bus_bytes = np.select(
        [is_named("allreduce"), is_shared, is_named("broadcast", "reduce", "send", "recv")],
        [2 * passed_on, passed_on, whole],
        np.nan,
    )
    return np.where((size >= 0) & (ranks > 0), bus_bytes, np.nan)
