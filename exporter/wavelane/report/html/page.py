"""Put the page together: the gate's verdict, lost data, conclusions, and then the evidence."""

from collections.abc import Iterable
from importlib import resources
from xml.etree.ElementTree import Element, tostring

from wavelane.report.diff import layout as diff_layout
from wavelane.report.diff.comparison import Comparison
from wavelane.report.html import problems
from wavelane.report.html.blocks import flow
from wavelane.report.html.comparison import changes
from wavelane.report.html.context import ALL_ROWS, Context
from wavelane.report.html.elements import tag
from wavelane.report.html.kernel import kernel_subject
from wavelane.report.html.perfetto import Artifact, controls
from wavelane.report.html.places import Places
from wavelane.report.html.runs import run_subjects
from wavelane.report.html.subject import Subsection, contents, section
from wavelane.report.model import Report

_STYLES = ("base", "page", "tables", "figures", "workbench", "loops")
_SCRIPTS = (
    *("dom", "tips", "tables", "charts", "flame", "perfetto"),
    *("pane", "kernel", "inspector", "workbench", "routes"),
)


def report_page(
    report: Report, top: int, comparison: Comparison | None = None, folder: Artifact | None = None
) -> str:
    """`comparison` has the report as its new side. With `folder`, the page is an artifact's."""
    name = ", ".join(report.inputs)
    context = Context(top)
    if folder and folder.has_default_clock:
        context = Context(top, has_trace=True, has_parts=folder.has_parts)
    kernels = [Places(number, kernel) for number, kernel in enumerate(report.kernels)]
    subjects = [kernel_subject(it, report, context) for it in kernels]
    subjects += run_subjects(report, context)
    headline = [it.verdict.title or it.verdict.text for it in subjects[:1] if it.verdict]
    banner = []
    if comparison:
        headline, banner = [comparison.title], [_banner(comparison, context)]
        if subjects and (content := list(changes(comparison, context, kernels))):
            part = Subsection("What changed", content)
            subjects[0] = subjects[0]._replace(parts=[part, *subjects[0].parts])
            banner[0].append(tag("a", "See what changed", href=f"#{subjects[0].id_of(part)}"))
    body = [
        *banner,
        *problems.warnings(report.diagnostics),
        *contents(subjects, top),
        *map(section, subjects),
        *problems.notes(report.diagnostics),
    ]
    return _page(name, headline, controls(folder, name) if folder else [], body)


def comparison_page(comparison: Comparison, top: int) -> str:
    body = [_banner(comparison, Context(top)), *changes(comparison, Context(top), [])]
    return _page(diff_layout.title_of(comparison), [comparison.title], [], body)


def _banner(comparison: Comparison, context: Context) -> Element:
    verdict = flow(diff_layout.opening(comparison, ALL_ROWS), context)
    return tag("div.banner", [verdict], id="verdict")


def _page(name: str, headline: list[str], buttons: list[Element], body: list[Element]) -> str:
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", name="generator", content="wavelane"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", " · ".join([*headline, name, "wavelane"])),
        tag("link", rel="icon", href="data:,"),
        _joined("style", (f"style/{it}.css" for it in _STYLES)),
    ]
    bar = tag("header.bar", [tag("a", "wavelane", href="#top"), tag("h1", name), *buttons])
    noscript = tag("noscript", [tag("p.note", "The listing and the controls need JavaScript.")])
    script = _joined("script", (f"script/{it}.js" for it in _SCRIPTS))
    main = tag("main", body, id="top")
    page = tag("html", [tag("head", head), tag("body", [bar, noscript, main, script])], lang="en")
    return f"<!doctype html>\n{tostring(page, 'unicode', method='html')}\n"


def _joined(kind: str, files: Iterable[str]) -> Element:
    element, folder = Element(kind), resources.files(__package__)
    element.text = "\n".join(folder.joinpath(name).read_text("utf-8") for name in files)
    return element
