"""The steps and the GPUs of one process, as a report stores them."""

import numpy as np

from wavelane.analysis.apitrace import gpu_time, idle
from wavelane.analysis.apitrace.gaps import Gap, longest_gaps
from wavelane.analysis.apitrace.profile import RunProfile
from wavelane.analysis.tally import Distribution
from wavelane.model import Ints, ints
from wavelane.report.model import apitrace
from wavelane.report.model.spread import spread
from wavelane.report.model.steps import Breakdown, Step, StepKind, Strip

MOST_STEPS = 1000
BINS = 400


def breakdown(parts: Ints) -> Breakdown:
    """`parts` has the time in each of `gpu_time.PARTS`."""
    compute, communication, copy, *idle_ns = parts.tolist()
    causes = {cause: ns for cause, ns in zip(idle.CAUSES, idle_ns, strict=True) if ns}
    by_time = dict(sorted(causes.items(), key=lambda it: -it[1]))
    return Breakdown(compute, communication, copy, sum(idle_ns), by_time)


def steps_of(profile: RunProfile) -> tuple[list[Step], list[StepKind]]:
    """The steps, and the kinds of the steady ones by falling time."""
    steps, work = profile.steps, profile.work
    if not steps:
        return [], []
    ns = steps.times.end - steps.times.start
    parts = profile.parts(*steps.times)
    counted = work.is_kernel & (profile.step >= 0)
    kernels = np.bincount(profile.step[counted], minlength=len(steps))
    kernel_ns = np.zeros(len(steps), np.int64)
    np.add.at(kernel_ns, profile.step[counted], work.ns[counted])
    host_ns = steps.marks.end - steps.marks.start
    stored = [
        Step(
            name=steps.name(at),
            kind=steps.kinds[at],
            is_warmup=bool(steps.is_warmup[at]),
            start_ns=int(steps.times.start[at]),
            ns=int(ns[at]),
            host_ns=int(host_ns[at]) if steps.source == "range" else None,
            kernels=int(kernels[at]),
            kernel_ns=int(kernel_ns[at]),
            time=breakdown(parts[:, at]),
        )
        for at in ints(np.linspace(0, len(steps) - 1, min(len(steps), MOST_STEPS)).round()).tolist()
    ]
    names, kind = np.unique(steps.kinds, return_inverse=True)
    lengths, kinds = Distribution(), []
    lengths.add(kind[steps.is_steady], ns[steps.is_steady])
    for number, found in lengths:
        own = steps.is_steady & (kind == number)
        time = breakdown(parts[:, own].sum(axis=1))
        kinds.append(StepKind(str(names[number]), spread(found, 1), int(kernels[own].sum()), time))
    return stored, sorted(kinds, key=lambda it: -it.ns.total)


def gpus_of(profile: RunProfile) -> list[apitrace.Gpu]:
    return [_gpu(profile, key, gaps) for key, gaps in longest_gaps(profile).items()]


def _gpu(profile: RunProfile, key: int | None, gaps: list[Gap]) -> apitrace.Gpu:
    gpu, agent, steady = profile.gpus[key], profile.view.run.process.agent(key), profile.steady
    whole = breakdown(gpu.parts(ints([gpu.start_ns]), ints([gpu.end_ns]))[:, 0])
    strips = [_strip(gpu, gpu.start_ns, gpu.end_ns)]
    if 2 * (steady.end[-1] - steady.start[0]) < gpu.end_ns - gpu.start_ns:
        strips.append(_strip(gpu, int(steady.start[0]), int(steady.end[-1])))
    return apitrace.Gpu(
        name=profile.view.gpu_name(key),
        span_ns=gpu.end_ns - gpu.start_ns,
        idle_ns=whole.idle_ns,
        gaps=len(gpu.gaps.start),
        longest_gaps=gaps,
        device=key,
        product=agent.product or agent.name,
        busy_ns=gpu.busy.total_ns,
        compute_ns=whole.compute_ns,
        communication_ns=gpu.work.busy(gpu.work.is_communication).total_ns,
        exposed_communication_ns=whole.exposed_communication_ns,
        copy_ns=gpu.work.busy(gpu.work.is_copy).total_ns,
        exposed_copy_ns=whole.exposed_copy_ns,
        idle_by_cause=whole.idle_by_cause,
        steady=breakdown(gpu.parts(*steady).sum(axis=1)) if profile.steady_count else None,
        strips=strips,
    )


def _strip(gpu: gpu_time.GpuTime, start_ns: int, end_ns: int) -> Strip:
    bin_ns = max(-((start_ns - end_ns) // BINS), 1)
    start = np.arange(start_ns, end_ns, bin_ns)
    # Rounding the running sum keeps the three parts from adding up to more than all.
    busy = gpu.parts(start, start + bin_ns)[:3].cumsum(axis=0)
    percent = np.diff(ints(np.round(100.0 * busy / bin_ns)), axis=0, prepend=0)
    return Strip(start_ns, bin_ns, *percent.tolist())
