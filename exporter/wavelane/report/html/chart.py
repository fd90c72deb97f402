"""Lanes of stacked areas over one time axis. script/charts.js reads out the values."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from wavelane.report.html.elements import css_share, data, tag

_MOST_TICKS = 10
_HEIGHT = 100


class ChartAxis(NamedTuple):
    """Time runs from `start` to `end`. A label is a time divided by `per_unit`."""

    start: float
    end: float
    unit: str
    per_unit: float = 1

    def share(self, time: float) -> float:
        return (time - self.start) / ((self.end - self.start) or 1)


class Series(NamedTuple):
    """`colour` is a class of style/base.css."""

    name: str
    colour: str
    values: Sequence[float]


class Lane(NamedTuple):
    """Series that lie on top of each other, in bins of `width` from `start`, on a scale to `top`.

    `limit` is a dashed line, with its meaning.
    """

    name: str
    start: float
    width: float
    series: Sequence[Series]
    top: float = 100
    unit: str = "%"
    limit: tuple[float, str] | None = None


def chart(
    label: str, axis: ChartAxis, lanes: Sequence[Lane], above: Sequence[Element] = ()
) -> Element:
    """`above` are further rows on the same axis, each made by `row`."""
    ticks = list(_ticks(axis))
    marks = (tag("span", text, style=f"left:{css_share(at)}") for at, text in ticks)
    parts = [
        *above,
        *(_lane(it, axis, [at for at, _ in ticks]) for it in lanes),
        row("axis", axis.unit, marks=list(marks)),
        data({"axis": axis._asdict(), "lanes": [_readings(it) for it in lanes]}),
    ]
    hint = f"{label}. The arrow keys read out its values."
    return tag("div.chart", parts, tabindex=0, role="group", aria_label=hint)


def row(kind: str, name: str, marks: Sequence[Element], scale: Sequence[str] = ()) -> Element:
    """`scale` are the labels of the vertical axis, from the top."""
    parts = [
        tag("span.label", name),
        tag("span.scale", (tag("span", it) for it in scale)),
        tag("div.area", marks),
    ]
    return tag(f"div.row.{kind}", parts)


def _lane(lane: Lane, axis: ChartAxis, ticks: Sequence[float]) -> Element:
    span = (axis.end - axis.start) / lane.width or 1
    left = (axis.start - lane.start) / lane.width
    shapes = [tag("path.grid", d="".join(f"M{left + at * span:.2f} 0V{_HEIGHT}" for at in ticks))]
    sums = [0.0] * max(len(it.values) for it in lane.series)
    for series in lane.series:
        sums = [below + value for below, value in zip(sums, series.values, strict=False)]
        steps = "".join(f"V{_height(it, lane):g}h1" for it in sums)
        shapes.insert(0, tag(f"path.{series.colour}", d=f"M0 {_HEIGHT}{steps}V{_HEIGHT}z"))
    if lane.limit:
        shapes.append(tag("path.limit", d=f"M{left:.2f} {_height(lane.limit[0], lane)}h{span:.2f}"))
    box = f"{left:.2f} 0 {span:.2f} {_HEIGHT}"
    picture = tag("svg", shapes, viewBox=box, preserveAspectRatio="none", aria_hidden="true")
    top = f"{lane.top:,g}" + (lane.unit if lane.unit == "%" else "")
    return row("lane" if lane.unit == "%" else "lane.tall", lane.name, [picture], [top, "0"])


def _height(value: float, lane: Lane) -> float:
    return round(_HEIGHT * (1 - min(value / (lane.top or 1), 1)), 1)


def _readings(lane: Lane) -> dict[str, object]:
    series = [
        {"name": it.name, "colour": it.colour, "values": [round(v, 1) for v in it.values]}
        for it in lane.series
    ]
    return {**lane._asdict(), "series": series}


def round_up(value: float) -> float:
    """The next of 1, 2, 5, 10, 20 and so on."""
    power: float = 10 ** math.floor(math.log10(value)) if value > 0 else 1
    return next(power * it for it in (1, 2, 5, 10) if power * it >= value)


def _ticks(axis: ChartAxis) -> Iterator[tuple[float, str]]:
    """Round times, each with its share of the axis."""
    start, end = axis.start / axis.per_unit, axis.end / axis.per_unit
    step = round_up((end - start) / _MOST_TICKS)
    decimals = max(-math.floor(math.log10(step)), 0)
    for number in range(math.ceil(start / step), math.floor(end / step) + 1):
        yield axis.share(number * step * axis.per_unit), f"{number * step:,.{decimals}f}"
