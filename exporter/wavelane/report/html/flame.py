"""The flame graph. Each frame is a link to its costliest instruction in the listing."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree.ElementTree import Element

from wavelane.isa.brief import brief
from wavelane.report.html.elements import css_share, tag
from wavelane.report.html.places import Places
from wavelane.report.model.att import Instruction
from wavelane.words import base_name, percent

_LEAST_SHARE = 0.001
_MOST_FRAMES = 48
_CAPTION = (
    "Width is time, and the redder a frame, the more of its time is lost. "
    "Choose a frame to zoom in and find it in the listing."
)


class _Label(NamedTuple):
    """A narrow frame shortens `head` and `tail`, but shows `number` whole or not at all."""

    head: str
    number: str = ""
    tail: str = ""
    line: str | None = None


@dataclass
class _Frame:
    costliest: Instruction
    share: float = 0
    lost: float = 0
    inner: dict[_Label, "_Frame"] = field(default_factory=dict)


def flame_graph(places: Places) -> Element:
    """Callers lie above what was inlined into them. Without source lines, loops do."""
    instructions = sorted(places.kernel.instructions, key=lambda it: -it.cost.share)
    root = _Frame(instructions[0], sum(it.cost.share for it in instructions))
    for instruction in instructions:
        frame = root
        for label in (_Label(places.kernel.short_name), *_path(instruction, places)):
            if label not in frame.inner:
                frame.inner[label] = _Frame(instruction)
            frame = frame.inner[label]
            frame.share += instruction.cost.share
            frame.lost += instruction.cost.lost_share
    graph = tag("div", _frames(root, places, ""), role="group", aria_label="Flame graph")
    return tag("figure.flame", [tag("figcaption", _CAPTION), graph])


def _path(instruction: Instruction, places: Places) -> Iterator[_Label]:
    """The outermost frame is in the kernel itself, so it does not repeat that name."""
    for depth, it in enumerate(reversed(instruction.source[-_MOST_FRAMES:])):
        line = places.lines.get((it.file, it.line))
        yield _Label(base_name(it.file), f":{it.line}", it.function if depth else "", line)
    if not instruction.source and instruction.address is not None:
        loop = instruction.loop
        yield _Label("outside loops") if loop is None else _Label("loop ", f"{loop:#x}")
    yield _Label(brief(instruction.text))


def _frames(parent: _Frame, places: Places, path: str) -> Iterator[Element]:
    """A frame's path is its rank among its siblings, after those of the frames above it."""
    ranked = sorted(parent.inner.items(), key=lambda it: -it[1].share)
    for rank, (label, frame) in enumerate(ranked):
        if frame.share < _LEAST_SHARE:
            return
        own = f"{path}{rank}"
        selection = {"line": label.line} if label.line else {}
        selection |= {"at": places.name_of(frame.costliest), "frame": own}
        name = f"{label.head}{label.number} {label.tail}".strip()
        link = tag(
            "a",
            [tag("span", label.head), tag("b", label.number), tag("small", label.tail)],
            href=places.url(**selection),
            tabindex=-1 if path else 0,
            data_tip=f"{name}: {percent(frame.share)} of the time, {percent(frame.lost)} lost",
            style=f"--lost:{css_share(frame.lost / frame.share)}",
        )
        inner = tag("div", _frames(frame, places, f"{own}."))
        width = f"width:{css_share(frame.share / parent.share)}"
        yield tag("div.frame", [link, inner], style=width, data_frame=own)
