"""From an operator to an instruction: join thread traces with API traces of any run.

A kernel is found by its name, and its launches by their grid. A thread trace does not hold its
grid, so that comes from its own dispatch record, or else from the workgroups that it shows.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from wavelane.analysis.apitrace.callers import Callers, LaunchSite, callers_of
from wavelane.analysis.att.launch_figures import Launch
from wavelane.capture.apitrace.records import Agent
from wavelane.capture.apitrace.selection import View
from wavelane.codeobj.signature import name_key
from wavelane.products import cus_per_engine
from wavelane.report.document import (
    TOP_ROWS,
    Block,
    Column,
    Paragraph,
    count_cell,
    duration_cell,
    name_cell,
    share_cell,
    table,
)
from wavelane.report.model.att import Kernel
from wavelane.report.model.origin import Caller, Match, Origin
from wavelane.words import clipped, counted, percent

_UNEVEN = 1.25
"""The traced engines are taken to get their share of the workgroups to within this factor."""
_CAVEATS: dict[Match, str] = {
    "grid": "These launches have the grid of the traced one.",
    "workgroups": "These launches have about as many workgroups as the traced one.",
    "name": "The traces do not say whether these launches have the grid of the traced one.",
    "other_grid": "None has the grid of the traced launch, so its findings may not hold for them.",
    "other_gpu": "They run on another kind of GPU, so the findings here may not hold for them.",
}


def add_origins(kernels: Sequence[Kernel], views: Sequence[View]) -> None:
    keys = {name_key(it.name) for it in kernels}
    ids = {it.dispatch for it in kernels if it.dispatch is not None}
    runs = [callers_of(view, keys, ids) for view in views] if kernels else []
    for kernel in kernels:
        kernel.origin = _origin(kernel, runs)


def _origin(kernel: Kernel, runs: Sequence[Callers]) -> Origin | None:
    key = name_key(kernel.name)
    sites = {it for run in runs for it in run.counts if it.kernel_key == key}
    if not (sites := {it for it in sites if it.operator or it.range}):
        return None
    grids = {run.grids.get((key, kernel.dispatch or 0)) for run in runs} - {None}
    match, sites = _alike(kernel, grids.pop() if len(grids) == 1 else None, sites)
    runs = [run for run in runs if not sites.isdisjoint(run.counts)]
    counts, times = Counter[LaunchSite](), Counter[LaunchSite]()
    for run in runs:
        for site in (it for it in run.counts if it in sites):
            pooled = site._replace(gpu=Agent(), workgroup_size=None)
            counts[pooled] += run.counts[site]
            times[pooled] += run.times_ns[site]
    whole_ns = max(sum(run.all_kernels_ns for run in runs), 1)
    callers = [
        Caller(
            operator=site.operator,
            input_dims=site.input_dims,
            range=site.range,
            grid_size=site.grid_size,
            kernels=counts[site],
            kernel_ns=ns,
            share=ns / whole_ns,
        )
        for site, ns in times.most_common()
    ]
    return Origin(match=match, callers=callers)


def _alike(
    kernel: Kernel, grid_size: int | None, sites: set[LaunchSite]
) -> tuple[Match, set[LaunchSite]]:
    if kernel.target:
        if not (here := {it for it in sites if it.gpu.name in ("", kernel.target)}):
            return "other_gpu", sites
        sites = here
    verdicts = {it: _fits(it, grid_size, kernel.launch) for it in sites}
    if same := {it for it in sites if verdicts[it]}:
        return "grid" if grid_size else "workgroups", same
    if unknown := {it for it in sites if verdicts[it] is None}:
        return "name", unknown
    return "other_grid", sites


def _fits(site: LaunchSite, grid_size: int | None, launch: Launch | None) -> bool | None:
    """Whether a launch could be the traced one, or None if the traces cannot tell."""
    if grid_size and site.grid_size:
        return site.grid_size == grid_size
    if not (launch and site.grid_size and site.workgroup_size):
        return None
    workgroups = -(-site.grid_size // site.workgroup_size)
    waves = -(-site.workgroup_size // launch.wave_size) if launch.wave_size else None
    if workgroups < launch.workgroups or waves not in (None, launch.waves_per_workgroup):
        return False
    cus = site.gpu.compute_units
    if not (launch.is_whole and cus and (per_engine := cus_per_engine(site.gpu.name, cus))):
        return None
    expected = workgroups * per_engine / cus
    traced = launch.workgroups / max(launch.engines, 1)
    return (traced - 1) / _UNEVEN <= expected <= (traced + 1) * _UNEVEN


def origin_blocks(kernel: Kernel) -> Iterator[Block]:
    if not (origin := kernel.origin) or not origin.callers:
        return
    callers, first = origin.callers, origin.callers[0]
    names = [*dict.fromkeys(it.operator or f"the range {it.range}" for it in callers)]
    subject = clipped(names[0]) + (f" and {counted(len(names) - 1, 'other')}" if names[1:] else "")
    count, share = sum(it.kernels for it in callers), sum(it.share for it in callers)
    text = (
        f"From {subject}, this kernel runs {counted(count, 'time')} and takes {percent(share)} of "
        f"all kernel time. {_CAVEATS[origin.match]}"
    )
    if wait := max(kernel.waits, key=lambda it: it.lost_share, default=None):
        holder = clipped(first.operator or "it")
        text += (
            f" The wait that holds {holder} up most is {wait.wait}, for {wait.operation}: "
            f"{percent(wait.lost_share)} of the kernel's time."
        )
    yield Paragraph(text)
    rows = (
        (
            *(duration_cell(it.kernel_ns), share_cell(it.share), count_cell(it.kernels)),
            count_cell(it.grid_size),
            *(name_cell(text or "") for text in (it.operator, it.input_dims, it.range)),
        )
        for it in callers[:TOP_ROWS]
    )
    header = (
        Column("Total", "The time of these launches, summed"),
        Column("Share", "Of the time of all kernels"),
        Column("Count", "Launches"),
        Column("Grid", "Threads in each launch"),
        Column("Operator", "The operator that launched the kernel"),
        Column("Shapes", "Of the operator's inputs"),
        Column("Range", "The range in which it was launched"),
    )
    yield from table("Launched by", header, rows)
