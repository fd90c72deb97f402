"""Draw whole thread traces."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from wavelane.diagnostics import Diagnostics
from wavelane.model import Sink
from wavelane.readers.att.trace import Dispatch, engines_of
from wavelane.timeline.att.incidents import draw_diagnostics, draw_incidents
from wavelane.timeline.att.labels import InstructionLabels
from wavelane.timeline.att.others import draw_other_waves
from wavelane.timeline.att.summary import Spending, draw_counters, draw_summary
from wavelane.timeline.att.traced import TracedUnit
from wavelane.timeline.att.tracks import FlatTracks, TreeTracks

_CYCLES_NOTE = "1 ns = 1 cycle"
_CYCLES_DESCRIPTION = (
    "1 ns on the time axis is 1 shader cycle. Each shader engine of each dispatch counts from its "
    "own zero."
)


@dataclass(frozen=True)
class Options:
    tree: bool = False
    wave_states: bool = False


@dataclass
class Drawn:
    traced_waves: int = 0
    other_waves: int = 0
    instructions: int = 0


def draw(
    sink: Sink,
    dispatches: Sequence[Dispatch],
    options: Options,
    diagnostics: Diagnostics,
    advance: Callable[[int], None],
) -> Drawn:
    """`advance` is told of each further stretch of input bytes that is done."""
    tracks = (TreeTracks if options.tree else FlatTracks)(sink, dispatches, _CYCLES_DESCRIPTION)
    labels = {dispatch: InstructionLabels(sink, dispatch.program) for dispatch in dispatches}
    spendings: dict[Dispatch, list[Spending]] = {dispatch: [] for dispatch in dispatches}
    drawn, first_wave = Drawn(), 0
    for engine in engines_of(dispatches):
        dispatch = engine.dispatch
        if engine.survey.has_instructions:
            unit = TracedUnit(sink, tracks, engine, labels[dispatch], first_wave)
            unit.draw(options.wave_states, advance)
            drawn.traced_waves += engine.totals.waves
            drawn.instructions += engine.totals.instructions
            spendings[dispatch].append(unit.spending)
            draw_counters(sink, tracks, engine, unit.spending)
            if tracks.traced(engine) != tracks.dispatch(dispatch):
                draw_summary(sink, tracks.traced(engine), dispatch, [unit.spending], _CYCLES_NOTE)
        else:
            advance(engine.size_bytes)
        first_wave += engine.totals.waves
        drawn.other_waves += draw_other_waves(sink, tracks, engine)
        draw_incidents(sink, tracks, engine)
    for dispatch in dispatches:
        draw_summary(sink, tracks.dispatch(dispatch), dispatch, spendings[dispatch], _CYCLES_NOTE)
    draw_diagnostics(sink, tracks, dispatches, diagnostics)
    return drawn
