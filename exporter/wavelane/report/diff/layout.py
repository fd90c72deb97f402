"""What a diff says, in which order: the verdict, then where the change lies, then why."""

from collections.abc import Iterator, Sequence

from wavelane.report.diff import cells
from wavelane.report.diff.att.layout import detail_blocks
from wavelane.report.diff.comparison import FIGURES, Change, Comparison, Measure
from wavelane.report.document import (
    Block,
    Cell,
    Column,
    Heading,
    Paragraph,
    Tone,
    Verdict,
    name_cell,
    table,
)
from wavelane.words import amount, counted, signed_amount

_TONES: dict[str, Tone] = {
    "slower": "bad",
    "incomplete": "bad",
    "not_slower": "good",
    "cannot_tell": "undecided",
}
_KINDS = {
    "simd_time": "SIMD time",
    "gpu_time": "GPU time",
    "workgroup_total": "workgroups",
    "idle": "GPU idle",
}
_HOST = ("range", "call", "between_steps")
_ORDER = ("slower", "missing", "faster", "new", "same")
_MEASURED = (
    Column("Added", "New less base"),
    cells.BASE,
    cells.NEW,
    cells.CHANGE,
    Column("Count", "Steps, launches or calls: of the base, and of the new build if that differs"),
)
_SHOWN_SENTENCES = 5


def blocks(comparison: Comparison, top: int) -> Iterator[Block]:
    yield from opening(comparison, top)
    yield Heading(1, title_of(comparison))
    yield from tables(comparison, top)
    for detail in comparison.details:
        yield from detail_blocks(detail, top)


def title_of(comparison: Comparison) -> str:
    return f"{', '.join(comparison.new)} against {', '.join(comparison.base)}"


def opening(comparison: Comparison, top: int) -> Iterator[Block]:
    tone = _TONES[comparison.outcome]
    yield Verdict(comparison.verdict, tone, comparison.reason, comparison.title)
    yield from (Verdict(f"FAILED: {it}", "bad") for it in comparison.failures[1:_SHOWN_SENTENCES])
    if more := comparison.failures[_SHOWN_SENTENCES:]:
        yield Paragraph(f"The JSON has {counted(len(more), 'more failure')}.")
    yield from (Paragraph(it.text) for it in comparison.replacements[:_SHOWN_SENTENCES])
    yield from map(Paragraph, comparison.warnings[:top])


def tables(comparison: Comparison, top: int) -> Iterator[Block]:
    yield from _wholes(comparison.wholes, top)
    wholes = {(it.quantity, it.name) for it in comparison.wholes}
    parts = [it for it in comparison.parts if (it.quantity, it.name) not in wholes]
    on_gpu = [it for it in parts if it.quantity not in _HOST]
    yield from _parts("Where the change lies", on_gpu, top)
    yield from _parts("On the host", [it for it in parts if it.quantity in _HOST], top)
    for figure in comparison.gated:
        own = [it for it in comparison.changes if it.figure == figure]
        yield from _figure(FIGURES[figure], own, top)


def _kind(it: Measure) -> str:
    return _KINDS.get(it.quantity, it.quantity.replace("_", " "))


def _measured(it: Measure) -> list[Cell]:
    if it.percent is None:
        change = Cell("gone" if it.base_count else "new", -100 if it.base_count else 100)
    elif it.percent < -(it.noise_percent or 0):
        change = cells.percent_cell(it.percent, "good")
    else:
        change = cells.percent_cell(it.percent, "bad" if it.outcome == "slower" else "neutral")
    counts = dict.fromkeys(f"{count:,.0f}" for count in (it.base_count, it.new_count))
    return [
        Cell(signed_amount(it.new - it.base, it.unit), it.new - it.base),
        *(Cell(amount(value, it.unit) if value else "", value) for value in (it.base, it.new)),
        change,
        Cell(" → ".join(counts), it.new_count),
    ]


def _wholes(wholes: Sequence[Measure], top: int) -> Iterator[Block]:
    outcome = Column("Outcome", "Against the limit and the noise")
    columns = (*_MEASURED, cells.NOISE, outcome, Column("Of", "What is timed, and on which rank"))
    rows = []
    for it in wholes[:top]:
        what = f"{_kind(it)} {it.label}".strip() + (f", on {it.rank}" if it.rank else "")
        said = (it.outcome or "").replace("_", " ")
        rows.append([*_measured(it), cells.noise_cell(it.noise_percent), Cell(said), Cell(what)])
    has_steps = any(it.quantity == "steps" for it in wholes)
    title = "The whole, without the time between steps" if has_steps else "The whole"
    return table(cells.titled(title, top, len(wholes)), columns, rows)


def _parts(title: str, parts: Sequence[Measure], top: int) -> Iterator[Block]:
    ranks = {it.rank for it in parts if it.rank}
    title += f", on {min(ranks)}" if len(ranks) == 1 else ""
    kind = Column("Kind", "What is timed. Ranges and calls nest, so their times overlap")
    rows = []
    for it in parts[:top]:
        what = _kind(it) + (f" on {it.rank}" if len(ranks) > 1 else "")
        rows.append([*_measured(it), Cell(what), name_cell(it.name, it.label)])
    columns = (*_MEASURED, kind, Column("Name", "As the base calls it"))
    return table(cells.titled(title, top, len(parts)), columns, rows)


def _figure(words: str, changes: list[Change], top: int) -> Iterator[Block]:
    changes.sort(key=lambda it: (_ORDER.index(it.verdict), -abs(it.percent or 0)))
    shown = changes[: max(top, sum(it.verdict == "slower" for it in changes))]
    title = cells.titled(f"{words[0].upper()}{words[1:]} (gated)", len(shown), len(changes))
    columns = (Column("Name", "The kernel, and its new name"), *cells.FIGURE_COLUMNS)
    return table(title, columns, map(cells.figure_row, shown))
