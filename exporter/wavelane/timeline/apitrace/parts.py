"""Divide API traces by time, where they have too many records for one file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wavelane.analysis.apitrace.origins import Origins
from wavelane.capture.apitrace import columns, domains, selection
from wavelane.capture.apitrace.run import TracedRun
from wavelane.diagnostics import Diagnostics
from wavelane.filters import Options
from wavelane.model import Annotations, Coded, Column, Labels, Regions, Samples, Sink, Track, ints
from wavelane.timeline.apitrace.summary import slice_starts
from wavelane.timeline.contents import Span, draw_contents

_SAMPLES_PER_PART = 1000
_FILL = 0.9  # Leaves room for the records that cross a border, which are in both parts.


def windows(
    runs: Sequence[TracedRun], options: Options, max_slices: int, has_summaries: bool
) -> Iterator[tuple[Options, int, int]]:
    """The options, start and end of each part, unless half a file holds all the records."""
    if sum(run.count(run.slice_categories) for run in runs) <= max_slices // 2:
        return
    step, starts = max(max_slices // _SAMPLES_PER_PART, 1), [ints([])]
    views = selection.views(runs, options, Diagnostics())
    for view in views:
        for table in view.batches(view.run.slice_categories):
            starts.append(np.sort(columns.numbers(table["start"])[view.keeps(table)])[::step])
    if sum(map(len, starts)) * step <= max_slices // 2:
        return
    for view in views if has_summaries else ():
        if view.run.span and (profile := Origins(view).profile):
            derived = slice_starts(profile)
            starts.append(derived[view.in_window(derived, derived)][::step])
    sampled = np.sort(np.concatenate(starts))
    spans = [view.span for view in views if view.run.span]
    first, last = min(start for start, _ in spans), max(end for _, end in spans)
    borders = np.unique(sampled[:: int(_FILL * max_slices / step)][1:]).tolist()
    borders = [border for border in borders if first < border <= last]
    for start, stop in zip([first, *borders], [*borders, last + 1], strict=True):
        chosen = replace(
            options, start=start, end=stop - 1, start_marker=None, end_marker=None, inclusive=True
        )
        yield chosen, start, stop - 1


def overview_options(
    runs: Sequence[TracedRun], options: Options, max_slices: int
) -> Options | None:
    """The filters that keep markers and kernels, or as many of the two as fit."""
    for kept in ([domains.MARKER, domains.KERNEL], [domains.KERNEL], [domains.MARKER]):
        if 0 < sum(run.count(kept) for run in runs) <= max_slices:
            return replace(options, categories=tuple(kept))
    return None


@dataclass
class NamingParts:
    """A sink that tells each slice of an API trace which part it starts in."""

    sink: Sink
    parts: Sequence[Span]
    _is_naming: bool = True

    def add_track(self, track: Track) -> int:
        return self.sink.add_track(track)

    def add_labels(self, labels: Labels) -> int:
        return self.sink.add_labels(labels)

    def add_samples(self, samples: Samples) -> None:
        self.sink.add_samples(samples)

    def add_regions(self, regions: Regions) -> None:
        if self._is_naming:
            names, starts, _ = zip(*self.parts, strict=True)
            part = np.maximum(ints(starts).searchsorted(regions.start, "right") - 1, 0)
            named = Annotations.of(len(regions), [Column("part", Coded.of(names, part))])
            own = regions.annotations or Annotations.of(len(regions))
            regions = replace(regions, annotations=own.beside(named))
        self.sink.add_regions(regions)

    def finish(self) -> None:
        """List the parts. What is added from now on is no API record, and passes unchanged."""
        self._is_naming = False
        draw_contents(self.sink, Track("Parts of the API trace"), self.parts)
