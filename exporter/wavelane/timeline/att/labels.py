"""The names, colours and fixed annotations of instruction and wave slices."""

from collections.abc import Sequence

import numpy as np

from wavelane import jit
from wavelane.analysis.att.sites import CATEGORIES
from wavelane.analysis.att.sources import stacks_of
from wavelane.capture.att.trace import Engine
from wavelane.model import Annotations, Coded, Column, Ints, Kind, Labels, Sink, Table, ints
from wavelane.sqtt.program import Program
from wavelane.sqtt.records import Category
from wavelane.timeline.att.sources import source_columns
from wavelane.timeline.att.styles import ending_of, style_of
from wavelane.timeline.colours import Colour
from wavelane.timeline.regions import add_labels

UNUSED, WANTED = 0, -1
LOOK = jit.struct(
    label=np.int32,
    stalled=np.uint8,
    issuing=np.uint8,
    shows_stall=np.bool_,
    stores=np.uint8,
    may_end=np.bool_,
)
"""A `Style` for kernels. Until it has a label, `label` is `UNUSED` or `WANTED`."""


class InstructionLabels:
    """A label for each instruction and category that occurs.

    `looks` is indexed by `(instruction + 1) * CATEGORIES + category`, so that records with no
    instruction come first.
    """

    def __init__(self, sink: Sink, program: Program) -> None:
        self._sink, self._program = sink, program
        self.looks = jit.structs(0, LOOK)
        self.stall = add_labels(sink, "stall", ["stall"], Colour.STALL)

    def grow(self) -> None:
        """Make room for the functions that the program has loaded since the last call."""
        if missing := (len(self._program) + 1) * CATEGORIES - len(self.looks):
            self.looks = np.concatenate((self.looks, jit.structs(missing, LOOK)), dtype=LOOK)

    def add_wanted(self) -> None:
        rows = np.flatnonzero(self.looks["label"] == WANTED)
        numbers = rows // CATEGORIES - 1
        categories = [Category(int(row) % CATEGORIES) for row in rows]
        texts = [self._program.texts[number] if number >= 0 else "" for number in numbers.tolist()]
        classes = [category.name.lower() for category in categories]
        generation = self._program.generation
        styles = [style_of(*it, generation) for it in zip(texts, categories, strict=True)]
        endings = map(ending_of, texts, categories, [generation] * len(rows))
        ids, addresses = self._program.pcs(numbers)
        columns = [
            Column("pc", addresses, Kind.POINTER, numbers >= 0),
            Column("code_object_id", ids, present=numbers >= 0),
            *source_columns(stacks_of(self._program, numbers)),
        ]
        first = self._sink.add_labels(
            Labels(
                name=Coded.each([text or name for text, name in zip(texts, classes, strict=True)]),
                category=Coded.each([f"inst.{name}" for name in classes]),
                colour=Coded.each([style.colour for style in styles]),
                annotations=Annotations.of(len(rows), columns),
            )
        )
        self.looks[rows] = [
            (label, style.stalled, style.issuing, style.shows_stall, *ending)
            for label, (style, ending) in enumerate(zip(styles, endings, strict=True), first)
        ]


def add_kernel_labels(
    sink: Sink, engine: Engine, kernels: Coded, rows: Ints, columns: Sequence[Column] = ()
) -> int:
    """Labels of category `wave`, for the kernels with the codes `rows`."""
    names = Coded.of(map(engine.dispatch.short_name, kernels.texts.tolist()), rows)
    kernel = Column("kernel", Coded(kernels.texts, rows))
    return add_labels(sink, "wave", names, Colour.WAVE, kernel, *columns)


def wave_columns(engine: Engine, stays: Table) -> list[Column]:
    """What every wave slice carries, whether or not its instructions were traced."""
    whole = stays["has_start"] & stays["has_end"]
    return [
        Column("se", np.full(len(whole), engine.se)),
        *(Column(name, ints(stays[name])) for name in ("cu", "simd", "slot")),
        Column("workgroup", stays["workgroup"], present=stays["workgroup"] >= 0),
        *(Column(name, stays[name], present=stays["has_start"]) for name in ("me", "pipe")),
        Column("complete", whole, present=~whole),
    ]
