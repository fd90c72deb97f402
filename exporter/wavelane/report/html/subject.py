"""A section of the page, which is about one kernel or one process, and the list of them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple
from xml.etree.ElementTree import Element

from wavelane.report.document import Block, Column, Findings, Heading, Paragraph, Proposals, Verdict
from wavelane.report.html.blocks import flow
from wavelane.report.html.context import Context
from wavelane.report.html.elements import tag
from wavelane.report.html.tables import frame, heading
from wavelane.words import percent

_MOST_LINKS = 6


class Subsection(NamedTuple):
    title: str
    content: Sequence[Element]


class Subject(NamedTuple):
    """`opening` holds its conclusions. `figures` follow the verdict, and `extras` go beside the
    links to its parts."""

    id: str
    title: str
    opening: Sequence[Block]
    context: Context
    parts: Sequence[Subsection]
    is_folded: bool = False
    figures: Sequence[Element] = ()
    extras: Sequence[Element] = ()

    def id_of(self, part: Subsection) -> str:
        return f"{self.id}-{part.title.lower().replace(' ', '-')}"

    @property
    def verdict(self) -> Verdict | None:
        return next((it for it in self.opening if isinstance(it, Verdict)), None)

    @property
    def gain(self) -> float | None:
        """The most that any of its advice promises."""
        proposals = (it for it in self.opening if isinstance(it, Proposals))
        return max((advice.gain for it in proposals for advice in it.items), default=None)


def headed(blocks: Iterable[Block]) -> tuple[str, list[Block]]:
    """The text of the heading with which the blocks begin, and the blocks after it."""
    match list(blocks):
        case [Heading(_, title), *rest]:
            return title, list(_without_lead_ins(rest))
        case rest:
            return "", rest


def _without_lead_ins(blocks: Iterable[Block]) -> Iterator[Block]:
    """A sentence that ends in a colon introduces a list, to which the page gives a heading."""
    for block in blocks:
        if not (isinstance(block, Paragraph) and block.text.endswith(":")):
            yield block
        elif before := block.text.rpartition(". ")[0]:
            yield Paragraph(f"{before}.")


def section(subject: Subject) -> Element:
    ids = [subject.id_of(it) for it in subject.parts]
    links = [tag("a", it.title, href=f"#{id}") for id, it in zip(ids, subject.parts, strict=True)]
    content = []
    if links := [*(links if len(links) > 1 else []), *subject.extras]:
        content.append(tag("nav.links", links, aria_label=f"Parts of {subject.title}"))
    verdicts = [it for it in subject.opening if isinstance(it, Verdict)]
    rest: list[Block] = [it for it in subject.opening if not isinstance(it, Verdict)]
    if any(isinstance(it, Proposals) for it in rest):
        rest = _lists_together(rest)
    content += [flow(verdicts, subject.context)] if verdicts else []
    content += subject.figures
    content += [flow(rest, subject.context)] if rest else []
    for id, part in zip(ids, subject.parts, strict=True):
        content.append(tag("section.part", [tag("h3", part.title), *part.content], id=id))
    title = tag("h2", subject.title)
    if subject.is_folded:
        return tag(
            "details.subject",
            [tag("summary", [title, tag("small", _conclusion(subject))]), *content],
            id=subject.id,
        )
    return tag("section.subject", [title, *content], id=subject.id)


def _lists_together(blocks: Sequence[Block]) -> list[Block]:
    """Advice and findings go side by side. A remark that closes the advice goes above both, since
    below them it would seem to be about the findings."""
    remarks: list[Block] = [
        block
        for before, block in pairwise(blocks)
        if isinstance(before, Proposals) and isinstance(block, Paragraph)
    ]
    rest = [it for it in blocks if it not in remarks]
    return remarks + sorted(rest, key=lambda it: not isinstance(it, Proposals | Findings))


def contents(subjects: Sequence[Subject], top: int) -> Iterator[Element]:
    """A line of links to the first subjects. If there are more, a table of all unfolds."""
    if len(subjects) < 2:
        return
    entries = [
        tag("a", [it.title, tag("small", _conclusion(it))], href=f"#{it.id}")
        for it in subjects[:_MOST_LINKS]
    ]
    if len(subjects) > _MOST_LINKS:
        entries.append(
            tag("details", [tag("summary", f"All {len(subjects):,}"), _table(subjects, top)])
        )
    yield tag("nav.contents", entries, aria_label="Contents")


def _conclusion(subject: Subject) -> str:
    return subject.verdict.title if subject.verdict else ""


def _table(subjects: Sequence[Subject], top: int) -> Element:
    header = [
        heading(Column("Section", "A kernel of a thread trace, or a process."), False),
        heading(Column("Verdict", "What its time is bound by."), False),
        heading(Column("Gain", "The most that one piece of advice can save, in percent."), True),
    ]
    rows = [
        [
            tag("td.long", [tag("a", it.title, href=f"#{it.id}")]),
            tag("td", _conclusion(it)),
            tag("td.number", "" if it.gain is None else percent(it.gain), data_value=it.gain),
        ]
        for it in subjects
    ]
    return frame("Contents", header, rows, top)
