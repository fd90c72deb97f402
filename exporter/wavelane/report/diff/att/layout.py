"""What a diff says of the inside of one traced kernel."""

from collections.abc import Iterator, Sequence

from wavelane.report.diff import cells
from wavelane.report.diff.comparison import Detail, LoopRow, Shift
from wavelane.report.document import (
    Block,
    Cell,
    Column,
    Heading,
    Paragraph,
    count_cell,
    name_cell,
    table,
)

_LOOP_COLUMNS = (
    Column("Base", "A wave's cycles at the instruction, in the base's mean iteration"),
    Column("New", "A wave's cycles at the instruction, in the new build's mean iteration"),
    Column("Was at", "Its address in the base"),
    Column("Is at", "Its address in the new build"),
    Column("Instruction", "+ is added, and - is removed"),
)


def detail_blocks(detail: Detail, top: int) -> Iterator[Block]:
    if not (detail.summary or detail.lost or detail.lines):
        return
    yield Heading(2, f"Inside {detail.label}")
    yield from map(Paragraph, detail.summary)
    yield from _main_loop(detail.main_loop, top)
    columns = (Column("Loop", "Its place in each build"), *cells.FIGURE_COLUMNS)
    rows = map(cells.figure_row, detail.loops[:top])
    yield from table("Mean cycles per iteration", columns, rows)
    cause, line = Column("Lost to", "Why every pipe was idle"), Column("Line", "Of the source")
    yield from _shifts("Lost SIMD cycles per wave", cause, detail.lost[:top])
    yield from _shifts("SIMD cycles per wave, by source line", line, detail.lines[:top])


def _main_loop(aligned: Sequence[LoopRow], top: int) -> Iterator[Block]:
    """The rows whose cycles changed most, in the order of the loop."""
    changed = [at for at, it in enumerate(aligned) if it.added_cycles or not (it.base and it.new)]
    shown = sorted(sorted(changed, key=lambda at: -abs(aligned[at].added_cycles))[:top])
    title = cells.titled("Changes in the main loop, in cycles per iteration", top, len(changed))
    return table(title, _LOOP_COLUMNS, (_loop_row(aligned[at]) for at in shown), is_drawn=True)


def _loop_row(row: LoopRow) -> list[Cell]:
    sign = "-" if not row.new else "+" if not row.base else " "
    return [
        *(count_cell(it.cycles if it else None) for it in (row.base, row.new)),
        *(Cell(f"{it.address:#x}" if it else "") for it in (row.base, row.new)),
        name_cell(f"{sign} {row.text}"),
    ]


def _shifts(title: str, what: Column, shifts: Sequence[Shift]) -> Iterator[Block]:
    rows = []
    for it in shifts:
        change = Cell(f"{it.new - it.base:+z,.0f}", it.new - it.base)
        rows.append([count_cell(it.base), count_cell(it.new), change, name_cell(it.name)])
    return table(title, (cells.BASE, cells.NEW, cells.CHANGE, what), rows)
