"""A traced kernel's part of the page."""

from itertools import dropwhile

from wavelane.report.att import layout
from wavelane.report.document import Facts, Paragraph
from wavelane.report.html.blocks import flow
from wavelane.report.html.context import ALL_ROWS, Context
from wavelane.report.html.elements import copyable, tag
from wavelane.report.html.flame import flame_graph
from wavelane.report.html.listing import listing
from wavelane.report.html.places import Places
from wavelane.report.html.plots import plots
from wavelane.report.html.subject import Subject, Subsection, headed
from wavelane.report.model import Report


def kernel_subject(places: Places, report: Report, context: Context) -> Subject:
    """The code comes straight after the conclusions that point into it, ahead of the launch."""
    kernel, context = places.kernel, context._replace(places=places)
    title, opening = headed(layout.opening(kernel))
    after = dropwhile(lambda it: not isinstance(it, Facts), opening)
    facts = [it for it in after if isinstance(it, Facts | Paragraph)]
    conclusions = [it for it in opening if it not in facts]
    _, details = headed(layout.details(kernel, ALL_ROWS))
    parts = []
    if kernel.instructions:
        parts.append(Subsection("Code", [flame_graph(places), listing(places, report)]))
    if kernel.plots:
        parts.append(Subsection("Over time", list(plots(kernel.plots, kernel.launch))))
    if facts:
        parts.append(Subsection("Launch and throughput", [flow(facts, context)]))
    if details:
        parts.append(Subsection("Details", [flow(details, context)]))
    full_name = tag("details", [tag("summary", "Full name"), copyable(kernel.name)])
    return Subject(
        f"kernel-{places.number}",
        title,
        conclusions,
        context,
        parts,
        is_folded=places.number > 0,
        extras=[] if kernel.name == kernel.short_name else [full_name],
    )
