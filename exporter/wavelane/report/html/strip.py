"""What GPUs did over time, with the steps above it."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from wavelane.report.html.chart import ChartAxis, Lane, Series, chart, row
from wavelane.report.html.context import Context
from wavelane.report.html.elements import css_share, key, tag
from wavelane.report.html.perfetto import at_time
from wavelane.report.model.apitrace import Gpu, Run
from wavelane.report.model.steps import Step, Strip
from wavelane.words import TIME_UNITS, duration, percent

_PARTS = (
    ("compute", "compute"),
    ("communication", "exposed communication"),
    ("copy", "exposed copies"),
    ("idle", "idle"),
)
_MOST_LANES = 16
_MOST_MARKS = 250


def strips(runs: Sequence[Run], context: Context) -> Iterator[Element]:
    """The whole run, after the steady steps if they are a small part of it.

    The steps are those of the first run. The axis is that of Perfetto's ruler.
    """
    ranked = sorted(runs, key=lambda run: run.rank or 0)
    gpus = [(_name(run, gpu, runs), gpu) for run in ranked for gpu in run.gpus if gpu.strips]
    if not gpus:
        return
    shown = gpus[:_MOST_LANES]
    views = {
        "The steady steps": [(name, gpu.strips[1]) for name, gpu in shown if gpu.strips[1:]],
        "The whole run": [(name, gpu.strips[0]) for name, gpu in shown],
    }
    for title, named in views.items():
        if named:
            caption = [tag("figcaption", title)] if all(views.values()) else []
            figure = _chart(title, named, runs[0].steps, runs[0].origin_ns, context)
            yield tag("figure.strip", [*caption, figure])
    used = {colour for _, gpu in shown for colour, it in _values(gpu.strips[0]).items() if any(it)}
    yield key(it for it in _PARTS if it[0] in used)
    if len(shown) < len(gpus):
        yield tag("p.hint", f"These are {len(shown)} of {len(gpus):,} GPUs. Each rank has its own.")


def _name(run: Run, gpu: Gpu, runs: Sequence[Run]) -> str:
    if len(runs) == 1:
        return gpu.name
    return run.name if len(run.gpus) == 1 else f"{run.name}, {gpu.name}"


def _values(strip: Strip) -> dict[str, list[int]]:
    busy = {"compute": strip.compute, "communication": strip.communication, "copy": strip.copy}
    idle = [max(100 - sum(parts), 0) for parts in zip(*busy.values(), strict=False)]
    return busy | {"idle": idle}


def _chart(
    title: str,
    named: Sequence[tuple[str, Strip]],
    steps: Sequence[Step],
    origin_ns: int,
    context: Context,
) -> Element:
    """The axis is widened to show whole the steps that the strips touch."""
    start = min(it.start_ns for _, it in named)
    end = max(it.start_ns + it.bin_ns * len(it.compute) for _, it in named)
    slack = max(it.bin_ns for _, it in named)
    inside = [it for it in steps if start + slack - it.ns < it.start_ns < end - slack]
    start = min([start, *(it.start_ns for it in inside)]) - origin_ns
    end = max([end, *(it.start_ns + it.ns for it in inside)]) - origin_ns
    per_unit, unit = next((it for it in TIME_UNITS if end >= 2 * it[0]), (1, "ns"))
    axis, lanes = ChartAxis(start, end, unit, per_unit), []
    for name, strip in named:
        values = _values(strip)
        series = [Series(words, colour, values[colour]) for colour, words in _PARTS]
        lanes.append(Lane(name, strip.start_ns - origin_ns, strip.bin_ns or 1, series))
    size = max(-(-len(inside) // _MOST_MARKS), 1)
    groups = (inside[first : first + size] for first in range(0, len(inside), size))
    has_kinds = len({it.kind for it in steps if not it.is_warmup}) > 1
    marks = [_mark(it, has_kinds, axis, origin_ns, context) for it in groups]
    return chart(title, axis, lanes, [row("steps", "Steps", marks)] if marks else [])


def _mark(
    steps: Sequence[Step], has_kinds: bool, axis: ChartAxis, origin_ns: int, context: Context
) -> Element:
    """The mark of one step, or of several where each would be too narrow to see."""
    first, last = steps[0], steps[-1]
    start, end = first.start_ns, last.start_ns + last.ns
    left, right = (axis.share(it - origin_ns) for it in (start, end))
    name = first.name if first is last else f"{first.name} to {last.name}"
    if kind := "warm-up" if first.is_warmup else first.kind:
        name += f" ({kind})"
    sums = [sum(parts) for parts in zip(*(it.time.parts for it in steps), strict=True)]
    shares = (
        f"{percent(ns / sum(sums))} {words}"
        for ns, (_, words) in zip(sums, _PARTS, strict=True)
        if ns
    )
    label = kind if has_kinds and kind else first.name.removeprefix("ProfilerStep")
    content = at_time(label, (start, end)) if context.has_trace else tag("span", label)
    content.set("tabindex", "-1")  # The table of steps has the same for the keyboard.
    return tag(
        "div.warm-up" if first.is_warmup else "div",
        [content],
        style=f"left:{css_share(left)};width:{css_share(right - left)}",
        data_tip=f"{name}: {duration(end - start)}. {', '.join(shares)}",
    )
