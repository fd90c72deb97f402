"""Where a comparison's change lies, with each kernel's two main loops side by side."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from wavelane.report.diff import layout
from wavelane.report.diff.att.layout import detail_blocks
from wavelane.report.diff.comparison import Comparison, Detail, LoopInstruction
from wavelane.report.document import Column, Table
from wavelane.report.html.blocks import flow
from wavelane.report.html.context import ALL_ROWS, Context
from wavelane.report.html.elements import css_share, key, tag
from wavelane.report.html.places import Places, prose
from wavelane.report.html.subject import headed
from wavelane.report.html.tables import heading, table_of

_CYCLES = "Mean cycles that a wave spends at this instruction in one iteration."
_ADDRESS = "The instruction's address in the code object."
_CHANGE = "New less base, in cycles per iteration."
_NOTABLE_SHARE = 0.02
"""A row that changed by less than this share of an iteration's cycles is not coloured."""
_CONTEXT_ROWS = 3


def changes(comparison: Comparison, context: Context, listed: list[Places]) -> Iterator[Element]:
    """What follows the verdict. `listed` are the kernels whose code the page has."""
    if whole := list(layout.tables(comparison, ALL_ROWS)):
        yield flow(whole, context)
    for detail in comparison.details:
        title, inside = headed(detail_blocks(detail, ALL_ROWS))
        if inside:
            places = next((it for it in listed if it.kernel.short_name == detail.label), None)
            summary = tag("ul.summary", (_sentence(it, detail, places) for it in detail.summary))
            shown = (it for it in inside if isinstance(it, Table) and not it.is_drawn)
            tables = (_table(it, context, places) for it in shown)
            parts = [tag("h3", title), summary, *_loops(detail, places), tag("div.flow", tables)]
            yield tag("section.inside", parts)


def _table(table: Table, context: Context, places: Places | None) -> Element:
    """A table that pairs places, as base → new, has no links: the listing lacks the base."""
    has_pairs = any("→" in cell.text for row in table.rows for cell in row)
    return table_of(table, context._replace(places=None if has_pairs else places))


def _sentence(text: str, detail: Detail, places: Places | None) -> Element:
    """A sentence about a wait that is gone gives the base's address, which the listing lacks."""
    gone = (f"{it.base.address:#x}" for it in detail.waits if it.base and not it.new)
    return tag("li", prose(text, None if any(it in text for it in gone) else places))


def _loops(detail: Detail, places: Places | None) -> Iterator[Element]:
    """At first only the rows around the large changes are shown."""
    if not (rows := detail.main_loop):
        return
    sides = [side for it in rows for side in (it.base, it.new) if side]
    most = max(it.cycles for it in sides)
    least = _NOTABLE_SHARE * sum(it.cycles for it in sides) / 2
    notable = [number for number, it in enumerate(rows) if abs(it.added_cycles) > least]
    near = {number + by for number in notable for by in range(-_CONTEXT_ROWS, _CONTEXT_ROWS + 1)}
    lines = []
    for number, row in enumerate(rows):
        change = row.added_cycles
        tone = "" if abs(change) <= least else ".bad" if change > 0 else ".good"
        cells = [
            tag(f"td.number{tone}", f"{change:+,.0f}" if round(change) else ""),
            *_side(row.base, most, "" if row.new else "-", None),
            *_side(row.new, most, "" if row.base else "+", places),
        ]
        far = ".far" if notable and number not in near else ""
        kind = "added" if not row.base else "removed" if not row.new else "same"
        lines.append(tag(f"tr.{kind}{far}", cells))
    header = [heading(Column("Change", _CHANGE), True)]
    for name in ("Base", "New"):
        header += [
            heading(Column("Cycles", _CYCLES), True),
            heading(Column("Address", _ADDRESS), False),
            heading(Column(name, f"The main loop of the {name.lower()} build, in order."), False),
        ]
    caption = [
        tag("h3", "The main loops, in cycles per iteration"),
        key([("removed", "only in the base"), ("added", "only in the new build")]),
    ]
    if notable and not near.issuperset(range(len(rows))):
        caption.append(tag("label", [tag("input", type="checkbox"), f"All {len(rows):,} rows"]))
    grid = tag("table", [tag("thead", [tag("tr", header)]), tag("tbody", lines)])
    pane = tag("div.scrolls", [grid], tabindex=0, role="group", aria_label="The two main loops")
    yield tag("div.loops", [tag("header", caption), pane])


def _side(
    side: LoopInstruction | None, most: float, sign: str, places: Places | None
) -> list[Element]:
    if side is None:
        return [tag("td.absent") for _ in range(3)]
    bar = f"--bar:{css_share(side.cycles / (most or 1))}"
    return [
        tag("td.number", f"{side.cycles:,.0f}", style=bar),
        tag("td.address", prose(f"{side.address:#x}", places)),
        tag("td.code", f"{sign:2}{side.text}"),
    ]
