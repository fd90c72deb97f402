"""The tables of one process of an API trace."""

from wavelane.advice.apitrace.rules import advise
from wavelane.analysis.apitrace import attribution, traffic
from wavelane.analysis.apitrace.calls import time_by_name
from wavelane.analysis.apitrace.gemms import Gemm, gemms_of
from wavelane.analysis.apitrace.launches import launch_latency
from wavelane.analysis.apitrace.profile import RunProfile
from wavelane.capture.apitrace import domains
from wavelane.report.apitrace.findings import findings_of
from wavelane.report.apitrace.gpus import gpus_of, steps_of
from wavelane.report.apitrace.timing import timing_of
from wavelane.report.model import apitrace
from wavelane.report.model.spread import spread


def run_of(profile: RunProfile) -> apitrace.Run:
    view, work, steps = profile.view, profile.work, profile.steps
    run, process = view.run, view.run.process
    kernels, transfers, calls, ranges = (list[apitrace.Named]() for _ in range(4))
    times = time_by_name(view, profile.steady if profile.steady_count else None)
    for (category, name), (lengths, *_) in sorted(times.items(), key=lambda it: it[0]):
        if category == domains.KERNEL:
            kernels.append(apitrace.Named(category, name, spread(lengths), run.short_name(name)))
        elif lengths.total:
            host = calls if domains.is_call(category) else ranges
            table = transfers if category in domains.LAUNCHED else host
            table.append(apitrace.Named(category, name, spread(lengths, samples=1)))
    for table in (kernels, transfers, calls, ranges):
        table.sort(key=lambda it: -it.ns.total)

    start, end = view.span
    collective_ns = int(work.ns[work.is_communication].sum()) // max(len(profile.gpus), 1)
    launch, queued = (spread(it, samples=1) if it else None for it in launch_latency(profile))
    pid_or_file = f"pid {process.pid}" if process.pid else run.files[0].name
    origin = f"{process.host} {pid_or_file}" if process.host else pid_or_file
    stored_steps, step_kinds = steps_of(profile)
    gemms = [_gemm(it) for it in gemms_of(profile, work.is_selected)]
    found = apitrace.Run(
        name=origin,
        origin=origin,
        rank=0 if process.rank is None and "kineto" in run.formats else process.rank,
        findings=[],
        span_ns=end - start,
        own_ns=max(end - start - collective_ns, 0),
        kernels=kernels,
        transfers=transfers,
        calls=calls,
        ranges=ranges,
        gpus=gpus_of(profile),
        launch_ns=launch,
        queued_ns=queued,
        timing=timing_of(profile),
        is_filtered=not work.is_selected.all(),
        step_source=steps.source if steps else None,
        step_label=steps.label if steps else "",
        step_count=len(steps) if steps else 0,
        steps=stored_steps,
        step_kinds=step_kinds,
        advice=advise(profile),
        operators=attribution.by_operator(profile, work.is_selected),
        kernels_without_operator=_without_operator(profile),
        kernels_by_range=attribution.by_range(profile),
        kernels_by_kind=attribution.by_kind(profile),
        gemm_flops=sum(it.flops for it in gemms) if gemms else None,
        gemms=gemms,
        copies=traffic.copies(work, work.is_selected),
        communication=traffic.collectives(work, work.is_selected),
        counters=[
            apitrace.Counter(run.short_name(kernel), name, *sums)
            for (kernel, name), sums in traffic.counters_by_kernel(view).items()
        ],
    )
    found.findings = findings_of(profile, found, times)
    return found


def _without_operator(profile: RunProfile) -> apitrace.WithoutOperator:
    work = profile.work
    lacking = work.is_kernel & work.is_selected & ~attribution.has_operator(work)
    no_call = lacking & (work.numbers("call_start") < 0)
    sums = lacking, work.ns[lacking], no_call, lacking & work.in_graph
    return apitrace.WithoutOperator(*(int(it.sum()) for it in sums))


def _gemm(gemm: Gemm) -> apitrace.Gemm:
    return apitrace.Gemm(
        *gemm.shape,
        count=gemm.executions,
        flops=gemm.shape.flops * gemm.executions,
        kernel_ns=gemm.kernel_ns,
        tflops=round(gemm.flops_per_ns / 1e3, 3),
        peak_share=round(gemm.flops_per_ns / gemm.peak.flops_per_ns, 6) if gemm.peak else None,
    )
