"""Write runs to a sink, a process for each."""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from wavelane.analysis.apitrace.origins import Origins
from wavelane.capture.apitrace import columns, domains, problems, selection
from wavelane.capture.apitrace.limits import LimitError
from wavelane.capture.apitrace.run import UNTIMED, TracedRun
from wavelane.capture.apitrace.selection import View
from wavelane.codeobj.short_names import ShortNames
from wavelane.diagnostics import Diagnostic, Diagnostics, WavelaneError
from wavelane.filters import Options
from wavelane.model import INSTANT, Annotations, Regions, Samples, Sink
from wavelane.timeline.apitrace import counters, losses
from wavelane.timeline.apitrace.annotations import LabelTable, annotations_of
from wavelane.timeline.apitrace.arrows import DispatchArrows, LaunchArrows, backward_arrows
from wavelane.timeline.apitrace.lanes import NO_LANE
from wavelane.timeline.apitrace.summary import Summary
from wavelane.timeline.apitrace.tracks import Tracks, unused_pid

FIRST_ARROW = 2**61
"""Arrows from calls have ids from here up, and below 2^62. Lower ids are the caller's."""
_FIRST_BACKWARD_ARROW = FIRST_ARROW + 2**60
_MOST_THREADS_ABOVE = 16
"""More would push the summary off the first screen, if it stayed in its process."""
_ORIGIN = (
    "range",
    "launched_by",
    "operator",
    "operator_dims",
    "operator_types",
    "step",
    "step_number",
)


@dataclass
class Drawn:
    slices: Counter[str] = field(default_factory=Counter)
    """How many each category has, without those of category `diagnostic`."""
    samples: int = 0
    pids: dict[TracedRun, int] = field(default_factory=dict)
    """The pid of each run in the trace: its own, unless an earlier run has that."""
    processes: dict[TracedRun, int] = field(default_factory=dict)
    """The track of each run for which the caller gave arrows."""
    arrows: set[int] = field(default_factory=set)
    """The caller's arrows whose dispatch was drawn."""
    bounds_ns: list[int] = field(default_factory=list)
    """The first start and last end of each batch."""

    def __bool__(self) -> bool:
        return bool(self.slices or self.samples)


def draw(
    runs: Sequence[TracedRun],
    sink: Sink,
    options: Options,
    diagnostics: Diagnostics,
    arrows: Mapping[TracedRun, DispatchArrows] | None = None,
    summaries: bool = False,
) -> Drawn:
    """Draw each run as a process. With `summaries`, it also gets the rows of `summary`."""
    drawn, pids, first_arrow = Drawn(), set[int](), FIRST_ARROW
    labels = LabelTable(sink, annotated=options.annotations)
    views = [view for view in selection.views(runs, options, diagnostics) if view.run.span]
    for view, title in zip(views, _titles(views), strict=True):
        drawn.pids[view.run] = unused_pid(view.run.process.pid, pids)
        tracks = Tracks(view, sink, drawn.pids[view.run])
        linker = LaunchArrows(view.run, first_arrow)
        painter = _Painter(view, sink, tracks, labels, linker, (arrows or {}).get(view.run), drawn)
        try:
            painter.paint()
        except LimitError as error:
            raise WavelaneError(f"{view.run.files[0]} cannot be drawn: {error}") from error
        if summaries and painter.has_work and (profile := painter.origins.profile):
            if not title and tracks.threads > _MOST_THREADS_ABOVE:
                title = view.run.files[0].name
            Summary(sink, profile, tracks, view.window, title).draw()
        if arrows and view.run in arrows:
            drawn.processes[view.run] = tracks.process
        first_arrow += len(linker)
    if drawn:
        losses.draw_unread_files(sink, views, diagnostics)
    return drawn


def _titles(views: Sequence[View]) -> list[str]:
    """What tells the runs apart, in an order that survives sorting. A lone run needs nothing."""
    ranks = [view.run.process.rank for view in views]
    if len(views) < 2:
        return ["" for _ in views]
    if None not in ranks and len(set(ranks)) == len(ranks):
        width = max(len(str(it)) for it in ranks)
        return [f"Rank {it:{width}}" for it in ranks]
    files = [view.run.files[0] for view in views]
    for names in ([it.parent.name for it in files], [it.name.partition(".")[0] for it in files]):
        if len(set(names)) == len(names):
            return names
    width = len(str(len(views)))
    return [f"Run {at:{width}}, pid {view.run.process.pid}" for at, view in enumerate(views)]


def nothing_to_draw(runs: Sequence[TracedRun]) -> WavelaneError:
    """The error for runs of which `draw` drew nothing."""
    file = runs[0].files[0]
    if any(run.span for run in runs):
        return WavelaneError(f"the filters leave nothing of {file} to draw.\nLoosen them.")
    count = sum(run.shelves[UNTIMED].count for run in runs)
    return WavelaneError(
        f"{file} has nothing to draw: it holds only dispatches with no times ({count:,}).\n"
        "List them with `wavelane export --table kernels`, or profile again with timestamps on."
    )


@dataclass
class _Painter:
    view: View
    sink: Sink
    tracks: Tracks
    labels: LabelTable
    linker: LaunchArrows
    extra: DispatchArrows | None
    drawn: Drawn
    has_work: bool = False
    """Whether the filters have left any kernel, copy or fill."""
    _crowded: list[tuple[int, int]] = field(default_factory=list)
    """For each batch with slices that found no lane: the first one's start, and how many."""

    @functools.cached_property
    def origins(self) -> Origins:
        return Origins(self.view)

    def paint(self) -> None:
        view, file = self.view, str(self.view.run.files[0])
        for table in view.batches(view.run.slice_categories):
            self._add_slices(table)
        for table in view.selected([domains.COUNTER]):
            self._add_samples(counters.stored_samples(table, self.tracks))
        for samples in counters.live_bytes(view, self.tracks):
            self._add_samples(samples)

        view.diagnostics.add(problems.BACKWARD_LINK, file, self.linker.early)
        undrawn = [(at, Diagnostic(problems.TOO_MANY_LANES, file, n)) for at, n in self._crowded]
        view.diagnostics.add(problems.TOO_MANY_LANES, file, sum(it.count for _, it in undrawn))
        losses.draw_losses(self.sink, view, self.tracks, undrawn)

    def _add_slices(self, table: pa.Table) -> None:
        start, end = columns.numbers_of(table, "start", "end")
        kinds, codes = columns.distinct(table["category"])
        launched, kept = columns.among(table["category"], domains.LAUNCHED), self.view.keeps(table)
        order = np.lexsort((-end, launched, start))
        linked = self.linker.ends(table, launched, order, kept)
        if not kept.any():
            return
        order, row = order[kept[order]], np.zeros(len(table), np.int64)
        row[kept] = self.tracks.rows_of(table if kept.all() else table.filter(kept))
        lane, depth = self.tracks.lanes.assign(order, row, start, end)
        if len(lost := order[lane[order] == NO_LANE]):
            self._crowded.append((int(start[lost[0]]), len(lost)))
            order = order[lane[order] != NO_LANE]
        track = self.tracks.of_lanes()[lane]
        self.drawn.bounds_ns += [int(start[kept].min()), int(end[kept].max())]
        order = order[np.argsort(track[order], kind="stable")]
        for (category,), count in zip(kinds, np.bincount(codes[order]).tolist(), strict=False):
            self.drawn.slices += Counter({category: count})

        # Calls go first: of two slices that start together, an arrow leaves the one written first.
        for is_work in (False, True):
            rows = order[launched[order] == is_work]
            if not len(rows):
                continue
            part = self.view.trimmed(columns.without_empty(table).take(rows))
            annotations = linked.annotations(rows, launched=is_work)
            if is_work:
                self.has_work = True
                if self.view.options.annotations:
                    part = _with_origin(part, self.origins)
                part = self.view.renamed(part)
                part = _with_short_names(part, self.view.run.short_name)
                if self.extra:
                    leaving = self.extra.annotations(part)
                    self.drawn.arrows.update(leaving.value.tolist())
                    annotations = annotations.beside(leaving)
                self._add_samples(counters.dispatch_samples(part, self.tracks))
            elif backward := backward_arrows(part, self._first_backward_arrow):
                annotations = annotations.beside(Annotations.of(len(part), backward))
            # Perfetto nests instants of one time, so launched work stays a slice even if empty.
            ends = np.where((end[rows] == start[rows]) & ~launched[rows], INSTANT, end[rows])
            annotations = annotations_of(part, self.view, annotations)
            labels = self.labels.ids_of(part)
            self.sink.add_regions(
                Regions(track[rows], start[rows], ends, depth[rows], labels, annotations)
            )

    @property
    def _first_backward_arrow(self) -> int:
        return _FIRST_BACKWARD_ARROW + (self.drawn.pids[self.view.run] << 32)

    def _add_samples(self, samples: Samples) -> None:
        if len(samples.track):
            self.sink.add_samples(samples)
            self.drawn.samples += len(samples.track)


def _with_origin(work: pa.Table, origins: Origins) -> pa.Table:
    linked = origins.of(work)
    known = [it for it in _ORIGIN if it in linked.column_names]
    return columns.put(work, **{name: linked[name] for name in known})


def _with_short_names(work: pa.Table, short_name: ShortNames) -> pa.Table:
    """Kernels that were not renamed get their short names. A longer name becomes `kernel`."""
    own = columns.get(work, "kernel", columns.TEXT)
    chosen = columns.among(work["category"], [domains.KERNEL]) & columns.flags(own.is_null())
    chosen &= columns.matching(work["name"], lambda it: short_name(it) != it)
    if not chosen.any():
        return work
    full = columns.where(chosen, work["name"])
    name = columns.first_text(columns.per_text(full, short_name), work["name"])
    return columns.put(work, name=name, kernel=columns.first_text(own, full))
