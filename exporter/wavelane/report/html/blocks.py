"""The blocks of report/document.py as elements."""

import re
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

from wavelane.findings import Advice, Finding
from wavelane.report.document import (
    Block,
    Facts,
    Findings,
    Heading,
    Paragraph,
    Proposals,
    Table,
    Verdict,
)
from wavelane.report.html.context import Context
from wavelane.report.html.elements import copyable, css_share, tag
from wavelane.report.html.perfetto import at_time
from wavelane.report.html.places import prose
from wavelane.report.html.tables import table_of
from wavelane.words import percent, visible

_UNFOLDED_ADVICE = 3
_AFTER_LEAD = re.compile(r"(?<=[.:])(?= )")
_LEGEND = "Time is that of the traced SIMDs. It is lost while every pipe of a SIMD is idle."
_USEFUL_KINDS = ("busy_", "kernel")
"""Findings of these kinds are about work that is wanted, so they do not look like a cost."""


def flow(blocks: Iterable[Block], context: Context) -> Element:
    """Blocks in their order, side by side where there is room."""
    shown = (it for it in blocks if not (isinstance(it, Table) and it.is_drawn))
    return tag("div.flow", (_element(it, context) for it in shown))


def _element(block: Block, context: Context) -> Element:
    match block:
        case Heading(level, text):
            return tag(f"h{level + 1}", text)
        case Paragraph(text):
            return tag("div.paragraph", [tag("p", prose(text, context.places))])
        case Verdict(text, tone, detail):
            lines = (tag("p", prose(it, context.places)) for it in (text, detail) if it)
            return tag(f"div.verdict.{tone}", lines)
        case Facts(title, facts):
            entries: list[Element] = []
            for label, text in facts:
                tip = {"data_tip": label.meaning, "tabindex": 0} if label.meaning else {}
                entries += [tag("dt", label.name, **tip), tag("dd", prose(text, context.places))]
            return tag("div.facts", [tag("h3", title), tag("dl", entries)])
        case Proposals(proposals, whole):
            return _proposals(proposals, whole, context)
        case Findings(findings):
            items = tag("ol", (_finding(it, context) for it in findings))
            legend = [tag("p.hint", _LEGEND)] if context.places else []
            return tag("div.findings", [tag("h3", "Where the time goes"), items, *legend])
        case Table():
            return table_of(block, context)


def _proposals(proposals: Sequence[Advice], whole: str, context: Context) -> Element:
    items = [_advice(it, whole, context) for it in proposals]
    parts = [tag("h3", "What to change"), tag("ol", items[:_UNFOLDED_ADVICE])]
    if rest := items[_UNFOLDED_ADVICE:]:
        more = f"{len(rest)} more, of up to {percent(proposals[_UNFOLDED_ADVICE].gain)}"
        parts.append(tag("details.rest", [tag("summary", more), tag("ol", rest)]))
    return tag("div.advice", parts)


def _advice(advice: Advice, whole: str, context: Context) -> Element:
    gain = [tag("small", "up to"), tag("b", percent(advice.gain)), tag("small", f"of {whole}")]
    lead, *rest = _AFTER_LEAD.split(advice.change, maxsplit=1)
    words = [
        tag("p", [tag("b", prose(lead, context.places)), *prose("".join(rest), context.places)]),
        _whereabouts(advice, context),
        tag("p.evidence", prose(advice.text, context.places)),
    ]
    return tag("li", [tag("div.figure", gain), tag("div", words)])


def _finding(finding: Finding, context: Context) -> Element:
    colour = "work" if finding.kind.startswith(_USEFUL_KINDS) else "cost"
    meter = tag(f"span.meter.{colour}", style=f"--bar:{css_share(finding.share)}")
    text = finding.text.removeprefix(f"{percent(finding.share)} ")  # The figure begins it.
    words = [tag("p", prose(text, context.places)), _whereabouts(finding, context)]
    figure = tag("div.figure", [tag("b", percent(finding.share)), meter])
    return tag("li", [figure, tag("div", words)])


def _whereabouts(item: Advice | Finding, context: Context) -> Element:
    """An item's place in the code, and the ways to it in the trace."""
    is_said = item.text.startswith(item.place)
    ways = [] if is_said else [tag("span", prose(item.place, context.places))]
    if context.has_trace and item.start_ns is not None and item.end_ns is not None:
        button = at_time("Show in Perfetto", (item.start_ns, item.end_ns), item.groups)
        button.set("data-tip", visible(item.look))
        ways.append(button)
        if not context.has_parts:
            return tag("div.where", ways)
    if item.look:
        command = [copyable(item.command)] if item.command else []
        ways.append(tag("details", [tag("summary", "In the trace"), tag("p", item.look), *command]))
    return tag("div.where", ways)
