"""The rows that show a run at a glance: its steps, what bounds each stretch, its longest gaps.

Perfetto sorts these rows by name, so theirs begin with spaces, which it does not show. Where it
opens with several processes it collapses them all, and so these rows then lie above them.
Each then has a row under it, since Perfetto would hide a root that has none in a collapsed group.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wavelane.analysis.apitrace import gpu_time, host, idle
from wavelane.analysis.apitrace.bounds import Bounds, bounds_of
from wavelane.analysis.apitrace.busy import Intervals
from wavelane.analysis.apitrace.gaps import Gap, longest_gaps
from wavelane.analysis.apitrace.gpu_time import PARTS, GpuTime
from wavelane.analysis.apitrace.profile import RunProfile
from wavelane.analysis.apitrace.steps import Steps
from wavelane.model import Coded, Column, Ints, Sink, Track, ints
from wavelane.timeline.apitrace.tracks import Tracks
from wavelane.timeline.colours import Colour
from wavelane.timeline.regions import add_labels, flat_regions

_BOUNDS = {
    gpu_time.COMPUTE: ("compute", Colour.ISSUE),
    gpu_time.COMMUNICATION: ("communication", Colour.BARRIER),
    gpu_time.COPY: ("copies", Colour.VMEM),
    idle.LAUNCH: ("launches", Colour.LDS),
    idle.SYNC: ("synchronization", Colour.STALL),
    idle.HOST: ("host", Colour.WAIT),
    idle.GRAPH_LAUNCH: ("graph launch", Colour.LDS),
    idle.COPY_CALL: ("copy call", Colour.VMEM),
    idle.QUEUED: ("dispatch or another stream", Colour.IDLE),
    idle.UNKNOWN: ("unknown: idle", Colour.NOP),
}
_MOST_NAMED = 64
"""So many of a GPU's longest waits for the host are named after what the host does."""
_STEPS = "A step lasts from the end of the one before until its range and its GPU work have ended."
_BOUND = "What the GPU does, or waits for, most. Each slice has the exact times as annotations."
_GAPS = "Each is named by the call or range that the launching thread was in meanwhile."


def slice_starts(profile: RunProfile) -> Ints:
    """Of the rows that grow with a run. A step counts twice, since its kind may have a row too."""
    steps = [profile.steps.times.start] * 2 if profile.steps else []
    bounds = [bounds_of(gpu, profile.steps).start for gpu in profile.gpus_in_use.values()]
    return np.sort(np.concatenate([ints([]), *steps, *bounds]))


@dataclass
class Summary:
    """`profile` is of the whole run. With a `title`, the rows lie outside the process."""

    sink: Sink
    profile: RunProfile
    tracks: Tracks
    window: tuple[int, int]
    title: str = ""

    def draw(self) -> None:
        profile, gpus = self.profile, self.profile.gpus_in_use
        if profile.steps:
            self._draw_steps(profile.steps)
        gpus = {key: gpu for key, gpu in gpus.items() if len(gpu.work) > 1}
        bounds = {key: bounds_of(gpu, profile.steps) for key, gpu in gpus.items()}
        rows = {}
        for key, names in zip(gpus, self._names(bounds), strict=True):
            name = f"{profile.view.gpu_name(key)} is bound by" if len(gpus) > 1 else "Bound by"
            rows[key] = self._draw_bounds(name, gpus[key], bounds[key], names)
        within = Intervals(ints(self.window[:1]), ints(self.window[1:]))
        for key, gaps in longest_gaps(profile, within).items():
            if gaps and key in self.tracks.working:
                root = rows.get(key) if self.title else None
                self._draw_gaps(root or self.tracks.gpu(key), gaps)

    def _draw_steps(self, steps: Steps) -> None:
        names = [steps.name(it) for it in range(len(steps))]
        colours = [Colour.WAVE if it else Colour.NOP for it in steps.is_steady]
        notes = [
            Column("step_number", np.arange(len(steps)) + 1),
            Column("step_kind", Coded.each(steps.kinds)),
            Column("warmup", steps.is_warmup),
            Column("found_by", Coded.repeat(steps.source, len(steps))),
        ]
        row = self._add(self._track(" Steps", _STEPS), "step", names, colours, steps.times, *notes)
        if row and self.title:
            pairs = zip(steps.kinds, steps.is_warmup, strict=True)
            kinds = ["warm-up" if is_warmup else kind or "steady" for kind, is_warmup in pairs]
            self._add(Track("Kinds of step", row), "step_kind", kinds, colours, steps.times)

    def _draw_bounds(self, name: str, gpu: GpuTime, bounds: Bounds, names: list[str]) -> int | None:
        times = Intervals(*(np.clip(it, *self.window) for it in bounds[:2]))
        compute, communication, copy, *causes = gpu.parts(*times)
        notes = [
            Column("compute_ns", compute),
            Column("exposed_communication_ns", communication),
            Column("exposed_copy_ns", copy),
            Column("idle_ns", np.sum(causes, axis=0)),
        ]
        colours = [_BOUNDS[PARTS[it]][1] for it in bounds.part]
        return self._add(self._track(name, _BOUND), "bound", names, colours, times, *notes)

    def _draw_gaps(self, parent: int, gaps: list[Gap]) -> None:
        names = ["idle" if it.host is None else f"idle: {it.host}" for it in gaps]
        start = ints([it.start_ns for it in gaps])
        times = Intervals(start, start + ints([it.length_ns for it in gaps]))
        before = Column("before", Coded.each([gap.before for gap in gaps]))
        track = Track("Longest gaps", parent, -1, description=_GAPS)
        self._add(track, "gpu_idle", names, [Colour.WAIT] * len(gaps), times, before)

    def _names(self, bounds: dict[int | None, Bounds]) -> list[list[str]]:
        names = [[_BOUNDS[PARTS[it]][0] for it in own.part] for own in bounds.values()]
        asked = []
        for own, (key, (start, end, part)) in zip(names, bounds.items(), strict=True):
            work, rows = self.profile.gpus[key].work, np.flatnonzero(part == PARTS.index(idle.HOST))
            threads = work.numbers("tid")
            for row in rows[np.argsort((start - end)[rows], kind="stable")][:_MOST_NAMED].tolist():
                following = min(int(work.start.searchsorted(end[row])), len(work) - 1)
                times = Intervals(start[row : row + 1], end[row : row + 1])
                asked.append((own, row, host.HostActivity(times, [threads[following]])))
        host.look_up(self.profile.view, [activity for _, _, activity in asked])
        steps = self.profile.step_names
        for own, row, activity in asked:
            if path := activity.path(leave_out=steps):
                own[row] += f": {path[0]}"
        return names

    def _track(self, name: str, description: str) -> Track:
        if self.title:
            return Track(f" {self.title}: {name}", description=description)
        return Track(f" {name}", self.tracks.process, description=description)

    def _add(
        self,
        track: Track,
        category: str,
        names: Sequence[str],
        colours: Sequence[str],
        times: Intervals,
        *notes: Column,
    ) -> int | None:
        """Return the track, unless the window leaves it empty."""
        start, end = (np.clip(it, *self.window) for it in times)
        if not len(rows := np.flatnonzero(start < end)):
            return None
        kept_names, kept_colours = ([own[it] for it in rows.tolist()] for own in (names, colours))
        first = add_labels(self.sink, category, kept_names, kept_colours)
        label = first + np.arange(len(rows))
        shown = [it.take(rows) for it in notes if self.profile.view.options.annotations]
        number = self.sink.add_track(track)
        self.sink.add_regions(flat_regions(number, start[rows], end[rows], label, *shown))
        return number
