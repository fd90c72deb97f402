"""What a worker says of a rank and its processes, for the trace and the report of the whole job."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wavelane.analysis.apitrace import origins
from wavelane.analysis.apitrace.profile import RunProfile
from wavelane.capture.apitrace.run import TracedRun
from wavelane.capture.apitrace.selection import View, marker_span, views
from wavelane.cluster.ranks import RankInputs
from wavelane.diagnostics import Diagnostic, Diagnostics, WavelaneError
from wavelane.filters import Options
from wavelane.report.apitrace.job import Member, member_of
from wavelane.timeline.compose import Counts

BINS = 64
LONGEST = 16


class LongKernel(NamedTuple):
    name: str
    start_ns: int
    end_ns: int


@dataclass
class ProcessSummary:
    """Times are as stored."""

    pid: int | None
    start_ns: int
    end_ns: int
    marker_ns: int | None
    """When the marker of the alignment first starts."""
    busy: list[tuple[int, float]]
    """When each bin starts, and the percentage of it for which the average GPU works."""
    longest: list[LongKernel]
    member: Member
    shift_ns: int = 0
    """What the job adds to its times, to line it up with the other ranks."""
    groups: Sequence[str] = ()
    """The groups of tracks to expand in its rank's trace."""


@dataclass(frozen=True, eq=False)
class Outcome:
    rank: RankInputs
    files: list[str] = field(default_factory=list)
    """The names of the trace and then of any parts of it, or nothing if there is an `error`."""
    size_bytes: int = 0
    dispatches: int = 0
    counts: Counts = field(default_factory=Counts)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    summaries: list[ProcessSummary] = field(default_factory=list)
    """One for each process of its API traces."""
    hosts: list[str] = field(default_factory=list)
    ruler: tuple[int, int] = (0, 0)
    """When its trace starts and ends."""
    error: str | None = None
    crashed: bool = False
    """The error was unexpected, such as a lack of memory or a worker that kept dying."""


def summaries(runs: Sequence[TracedRun], options: Options) -> list[ProcessSummary]:
    """Summarise each process. Alignment needs all ranks, so it only says which marker to find."""
    found = []
    for view in stored_views(runs, options):
        profile = RunProfile(view)
        found.append(_summary(profile, options.align_marker))
        if len(runs) == 1:  # The trace is drawn next. Of several, one at a time is in memory.
            origins.hand_on(profile)
    return found


def stored_views(runs: Sequence[TracedRun], options: Options) -> list[View]:
    return views([run for run in runs if run.span], options.unshifted(), Diagnostics())


def _summary(profile: RunProfile, marker: str | None) -> ProcessSummary:
    view = profile.view
    marker_ns = None if marker is None else marker_span(view.run, marker)[0]
    if marker is not None and marker_ns is None:
        raise WavelaneError(
            f"{view.run.files[0]} has no marker named {marker!r}.\n"
            "Name a marker that every rank has, or use --align-start or --offset."
        )
    start, end = view.span
    edges = np.unique([start + (end - start) * at // BINS for at in range(BINS + 1)])
    busy_ns = [np.diff(it.busy.before(edges)) for it in profile.gpus.values()]
    busy = []
    if busy_ns:
        percent = np.round(100 * np.mean(busy_ns, axis=0) / np.diff(edges), 1)
        busy = list(zip(edges.tolist(), [*percent.tolist(), 0.0], strict=True))
    return ProcessSummary(
        view.run.process.pid, start, end, marker_ns, busy, _longest(profile), member_of(profile)
    )


def _longest(profile: RunProfile) -> list[LongKernel]:
    work, short_name = profile.work, profile.view.run.short_name
    rows = np.flatnonzero(work.is_kernel & work.is_selected)
    longest = work.table.take(rows[np.argsort(-work.ns[rows], kind="stable")[:LONGEST]]).to_pylist()
    return [LongKernel(short_name(it["name"]), it["start"], it["end"]) for it in longest]
