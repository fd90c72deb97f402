"""A timeline too large for the UI, as an overview and parts that hold the detail."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wavelane.capture.att.trace import Engine
from wavelane.diagnostics import Problem
from wavelane.model import Coded, Column
from wavelane.pftrace.writer import TraceWriter
from wavelane.timeline.att.advice import MOST_ADVICE_SLICES
from wavelane.timeline.att.canvas import AttCanvas
from wavelane.timeline.att.spending import Spending
from wavelane.timeline.att.traced import DrawnUnit
from wavelane.timeline.compose import Counts, Timeline
from wavelane.timeline.shards import SUMMARIES_PER_UNIT, Shard

WAVES_LEFT_OUT = Problem(
    "waves_left_out",
    "There are too many waves for the overview, which has only their occupancy. Choose fewer with "
    "--se, --cu or --cycles, or raise --max-slices.",
    loses_data=False,
)

OpenPart = Callable[[], AbstractContextManager[tuple[str, TraceWriter]]]
"""Starts the next part, and gives its file name and its writer."""


class Part(NamedTuple):
    name: str
    slices: int
    start: int
    end: int
    """On the time axis of the trace."""
    units: Sequence[DrawnUnit] = ()
    """Empty for a part of the API traces."""


def write_parts(
    timeline: Timeline, shards: Sequence[Shard], open_part: OpenPart, counts: Counts
) -> Iterator[Part]:
    """The thread traces in the order of their shards, and then the API traces by time."""
    max_slices = timeline.options.max_slices
    for together in _packed(shards, max_slices):
        with open_part() as (name, writer):
            canvas = timeline.begin(writer, None, Counts())
            assert canvas is not None
            units = [shard.add_to(canvas, writer) for shard in together]
            spendings = [unit.spending for unit in units]
            bounds = canvas.bounds_of(spendings)
            dispatches = list(dict.fromkeys(unit.engine.dispatch for unit in units))
            canvas.add_summaries(dispatches, spendings, bounds, strips=False)
        yield Part(name, writer.slices, *bounds, units)
    timeline.count_waves([shard.unit for shard in shards], counts)
    if timeline.runs:
        from wavelane.timeline.apitrace.parts import windows

        filters, has_summaries = timeline.contents.filters, timeline.options.analyses != "none"
        for options, start, end in windows(timeline.runs, filters, max_slices, has_summaries):
            with open_part() as (name, writer):
                timeline.begin(writer, options, counts)
            yield Part(name, writer.slices, start, end)


def write_overview(
    timeline: Timeline, parts: Sequence[Part], writer: TraceWriter, counts: Counts
) -> None:
    canvas = _begin_overview(timeline, parts, writer, counts)
    if canvas is None:
        return
    spendings = _whole_spendings([unit for part in parts for unit in part.units])
    waves = sum(int(engine.chosen_stays.sum()) for engine in timeline.engines)
    strips = sum(len(spending.cycles) + SUMMARIES_PER_UNIT for spending in spendings)
    has_room = writer.slices + waves + strips + MOST_ADVICE_SLICES <= timeline.options.max_slices
    wants_waves = timeline.options.detail != "occupancy"
    for engine in timeline.engines:
        if wants_waves and has_room:
            canvas.add_engine(engine, "waves", _where_waves_begin(engine, parts))
        else:
            timeline.diagnostics.add(WAVES_LEFT_OUT, engine.name, wants_waves)
            canvas.add_engine(engine, "occupancy")
    canvas.add_summaries(timeline.dispatches, spendings, strips=has_room)
    if has_room:
        timeline.add_advice(canvas, [unit for part in parts for unit in part.units])
    canvas.add_parts([(part.name, part.start, part.end) for part in parts if part.units])
    canvas.add_diagnostics(timeline.untimed_diagnostics())


def _packed(shards: Sequence[Shard], max_slices: int) -> list[list[Shard]]:
    """Neighbours share a part while they fit, unless they are stretches of one buffer."""
    parts: list[list[Shard]] = []
    room = 0
    for shard in shards:
        needed = shard.fragment.slices + SUMMARIES_PER_UNIT
        if needed > room or parts[-1][-1].unit.engine is shard.unit.engine:
            parts.append([])
            room = max_slices
        parts[-1].append(shard)
        room -= needed
    return parts


def _begin_overview(
    timeline: Timeline, parts: Sequence[Part], writer: TraceWriter, counts: Counts
) -> AttCanvas | None:
    filters, spans = (
        timeline.contents.filters,
        [(part.name, part.start, part.end) for part in parts if not part.units],
    )
    if not spans:  # The API traces are small enough to stay in the overview.
        return timeline.begin(writer, filters, counts)
    from wavelane.timeline.apitrace.parts import NamingParts, overview_options

    naming = NamingParts(writer, spans)
    options = overview_options(timeline.runs, filters, timeline.options.max_slices // 2)
    canvas = timeline.begin(naming, options, Counts())
    naming.finish()
    return canvas


def _whole_spendings(units: Sequence[DrawnUnit]) -> list[Spending]:
    """One for each buffer: the sum over its stretches."""
    sums: dict[Engine, Spending] = {}
    for unit in units:
        before = sums[unit.engine].cycles if unit.engine in sums else 0
        sums[unit.engine] = replace(unit.spending, cycles=before + unit.spending.cycles)
    return list(sums.values())


def _where_waves_begin(engine: Engine, parts: Sequence[Part]) -> list[Column]:
    """For each traced wave, its number and the first part that shows it."""
    known = engine.survey.stays["position"]
    first_part, number = np.full((2, len(known)), -1, np.int32)
    for index, part in reversed(list(enumerate(parts))):
        for unit in (it for it in part.units if it.engine is engine):
            rows = known.searchsorted(unit.wave_positions)
            is_known = known.searchsorted(unit.wave_positions, "right") > rows
            first_part[rows[is_known]], number[rows[is_known]] = index, unit.wave_numbers[is_known]
    names = Coded.of((part.name for part in parts), first_part)
    return [Column("wave", number, present=first_part >= 0), Column("part", names)]
