"""What a rendering is made of, and the two plain ones. Every string in a block is only text."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from wavelane.findings import Advice, Finding
from wavelane.words import clipped, duration, percent, ruler_time, visible

Format = Literal["text", "markdown", "json", "html"]
Tone = Literal["good", "bad", "undecided", "neutral"]
Part = Literal["compute", "communication", "copy", "waiting", "idle"]
TOP_ROWS = 10

_WIDTH = 100
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#!$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_RULER_TIME = re.compile(r"\.\d{3} \d{3} \d{3}")
_UNBROKEN = "\0"  # It stands for a space while a text is wrapped. `visible` leaves none.
_NUMBER = re.compile(r"[-+]?[\d,.]+( ?(%|[nµm]?s))?|")


class Cell(NamedTuple):
    """An entry of a table. Text and Markdown print `text`; the rest is for the page.

    It sorts by `value`, has a bar for `share`, shows `full` in place of a shortened text, and opens
    Perfetto at `time_ns`, a start and an end in the trace's own timestamps.
    """

    text: str
    value: float | None = None
    share: float | None = None
    full: str = ""
    tone: Tone = "neutral"
    time_ns: tuple[int, int] | None = None


class Column(NamedTuple):
    """`meaning` says what the column holds, and in which unit.

    The columns of a table that have a `part` add up to a whole, which the page draws as one bar.
    """

    name: str
    meaning: str = ""
    part: Part | None = None


class Heading(NamedTuple):
    level: int
    text: str


class Paragraph(NamedTuple):
    text: str


class Verdict(NamedTuple):
    """A conclusion in one sentence, and the figures behind it. `title` is it in a few words."""

    text: str
    tone: Tone = "neutral"
    detail: str = ""
    title: str = ""


class Facts(NamedTuple):
    """Single figures, each under a label."""

    title: str
    items: Sequence[tuple[Column, str]]


class Findings(NamedTuple):
    items: Sequence[Finding]


class Proposals(NamedTuple):
    """`whole` is what the gains are shares of, such as "the span" or "a step"."""

    items: Sequence[Advice]
    whole: str


class Table(NamedTuple):
    """The page leaves out a table that `is_drawn`, since it has a figure of the same data."""

    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    is_drawn: bool = False

    @property
    def texts(self) -> list[list[str]]:
        """The header, and then the rows."""
        return [[it.name for it in self.columns], *([it.text for it in row] for row in self.rows)]

    @property
    def is_numeric(self) -> list[bool]:
        return [
            all(it.value is not None or _NUMBER.fullmatch(it.text) for it in column)
            for column in zip(*self.rows, strict=True)
        ]


Block = Heading | Paragraph | Verdict | Facts | Findings | Proposals | Table
Rows = Iterable[Sequence[Cell | str]]


def table(
    title: str, columns: Sequence[Column | str], rows: Rows, is_drawn: bool = False
) -> Iterator[Table]:
    """A table, or nothing if there are no rows."""
    if cells := [[Cell(it) if isinstance(it, str) else it for it in row] for row in rows]:
        header = [Column(it) if isinstance(it, str) else it for it in columns]
        yield Table(title, header, cells, is_drawn)


def count_cell(count: float | None) -> Cell:
    return Cell("") if count is None else Cell(f"{count:,.0f}", count)


def share_cell(share: float | None) -> Cell:
    return Cell("") if share is None else Cell(percent(share), share, share)


def duration_cell(ns: float | None) -> Cell:
    return Cell("") if ns is None else Cell(duration(ns), ns)


def time_cell(start_ns: int, length_ns: int, origin_ns: int) -> Cell:
    """A moment of the trace, as Perfetto's ruler shows it."""
    return Cell(
        ruler_time(start_ns - origin_ns), start_ns, time_ns=(start_ns, start_ns + length_ns)
    )


def name_cell(full: str, short: str = "") -> Cell:
    """A kernel's name or an instruction, which only the page has room for."""
    return Cell(short or clipped(full), full=full)


def to_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join("\n".join(_text(block)) for block in blocks) + "\n"


def to_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join("\n".join(_markdown(block)) for block in blocks) + "\n"


def _wrapped(text: str, first: str = "") -> list[str]:
    indent = " " * len(first)
    lines = textwrap.wrap(
        _RULER_TIME.sub(lambda it: it[0].replace(" ", _UNBROKEN), visible(text)),
        _WIDTH,
        initial_indent=first,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )
    return [line.replace(_UNBROKEN, " ") for line in lines]


def _entries(block: Findings | Proposals) -> Iterator[tuple[str, dict[str, str], str]]:
    """For each item of a list: its first line, its labelled lines, and the command to open it."""
    if isinstance(block, Findings):
        for it in block.items:
            yield it.text, {"Code": it.place, "Trace": it.look}, visible(it.command)
        return
    for advice in block.items:
        promise = f"Up to {percent(advice.gain)} of {block.whole}: {advice.change}"
        labelled = {"Why": advice.text, "Code": advice.place, "Trace": advice.look}
        yield promise, {name: it for name, it in labelled.items() if it}, visible(advice.command)


def _text(block: Block) -> Iterator[str]:
    match block:
        case Heading(level, text):
            underline = "-" if level > 1 else "="
            yield from (visible(text), underline * min(len(visible(text)), _WIDTH))
        case Paragraph(text):
            yield from _wrapped(text)
        case Verdict(text, _, detail):
            yield from (*_wrapped(text), *_wrapped(detail))
        case Facts(title, facts):
            width = max((len(label.name) for label, _ in facts), default=0)
            yield f"{visible(title)}:"
            for label, text in facts:
                yield from _wrapped(text, f"  {visible(label.name):{width}}  ")
        case Findings() | Proposals():
            for rank, (lead, labelled, command) in enumerate(_entries(block), 1):
                yield from _wrapped(lead, f"{rank}. ")
                for name, text in labelled.items():
                    yield from _wrapped(text, f"   {name + ':':7}")
                if command:  # It stays on one line, however long, so that it can be pasted.
                    yield f"   Open:  {command}"
        case Table(title):
            cells = [[visible(cell) for cell in row] for row in block.texts]
            widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
            aligns = [">" if is_number else "<" for is_number in block.is_numeric]
            yield f"{visible(title)}:"
            for row in cells:
                padded = (f"{c:{a}{w}}" for c, a, w in zip(row, aligns, widths, strict=True))
                yield "  " + "  ".join(padded).rstrip()


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(text))


def _markdown(block: Block) -> Iterator[str]:
    match block:
        case Heading(level, text):
            yield f"{'#' * (level + 1)} {_escaped(text)}"
        case Paragraph(text):
            yield _escaped(text)
        case Verdict(text, _, detail):
            yield f"**{_escaped(text)}** {_escaped(detail)}".rstrip()
        case Facts(title, facts):
            yield from (f"**{_escaped(title)}**", "")
            yield from (f"- {_escaped(label.name)}: {_escaped(text)}" for label, text in facts)
        case Findings() | Proposals():
            for rank, (lead, labelled, command) in enumerate(_entries(block), 1):
                yield f"{rank}. {_escaped(lead)}"
                yield from (f"   - {name}: {_escaped(text)}" for name, text in labelled.items())
                if command:  # The fence of a code span has more backticks than any run inside it.
                    fence = "`" * (1 + max(map(len, re.findall("`+", command)), default=0))
                    yield f"   - Open: {fence} {command} {fence}"
        case Table(title):
            yield from (f"**{_escaped(title)}**", "")
            header, *rows = block.texts
            aligns = ["---:" if is_number else "---" for is_number in block.is_numeric]
            for row in (header, aligns, *rows):
                yield f"| {' | '.join(map(_escaped, row))} |"
