"""Occupancy and pipe use of a kernel's traced units, all on one axis."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from wavelane.analysis.att.launch_figures import Launch
from wavelane.report.att.launch import RESOURCES
from wavelane.report.html.chart import ChartAxis, Lane, Series, chart, round_up
from wavelane.report.html.elements import key, tag
from wavelane.report.model.att import Plot

_PIPES = {"matrix": "Matrix", "valu": "VALU", "memory": "Memory", "lds": "LDS", "scalar": "Scalar"}


def plots(units: Sequence[Plot], launch: Launch | None) -> Iterator[Element]:
    """The first unit is shown, and the others unfold."""
    start = min(it.start_cycles for it in units)
    end = max(it.start_cycles + it.bin_cycles * len(it.waves) for it in units)
    axis = ChartAxis(start, end, "cycles")
    for plot in units:
        lanes = [_occupancy(plot, launch), *_pipes(plot)]
        colours = [(it.colour, it.name) for lane in lanes for it in lane.series]
        colours += [("limit", lane.limit[1]) for lane in lanes if lane.limit]
        figure = chart(f"Occupancy and pipe use of {plot.unit}", axis, lanes)
        parts = [tag("summary", plot.unit), figure, key(colours)]
        yield tag("details.plot", parts, open="" if plot is units[0] else None)


def _occupancy(plot: Plot, launch: Launch | None) -> Lane:
    """On the scale of the traced SIMDs' wave slots, with a line at what this launch can fill."""
    series = [Series("resident waves", "waves", plot.waves)]
    lane = Lane("Waves", plot.start_cycles, plot.bin_cycles or 1, series, unit="")
    if not (plot.simds and launch and launch.simds and launch.wave_slots):
        unknown = [series[0]._replace(name="resident waves; the report does not say how many fit")]
        return lane._replace(series=unknown, top=round_up(max(plot.waves, default=1)))
    slots = plot.simds * launch.wave_slots
    lane = lane._replace(name=f"Waves, in {slots} slots", top=slots)
    if not (launch.workgroups_per_cu and launch.limited_by):
        return lane
    fitting = launch.workgroups_per_cu * launch.waves_per_workgroup * plot.simds / launch.simds
    return lane._replace(limit=(fitting, f"{fitting:g} fit, by {RESOURCES[launch.limited_by]}"))


def _pipes(plot: Plot) -> Iterator[Lane]:
    for pipe, name in _PIPES.items():
        if any(use := plot.pipes.get(pipe, ())):
            series = Series(f"{name} pipe busy", pipe, [100 * it for it in use])
            yield Lane(name, plot.start_cycles, plot.bin_cycles or 1, [series])
