"""The rows of the source pane, or why there are none."""

from collections import Counter

from wavelane.report.html.places import Places
from wavelane.report.model import Report
from wavelane.report.model.att import Kernel
from wavelane.words import base_name, counted, visible

_NAMED_FILES = 3


def source_rows(places: Places, report: Report) -> list[dict[str, object]]:
    """Each file that has text, the costliest first: its name, and then its quoted lines."""
    costs = {(it.file, it.line): it.total for it in places.kernel.lines}
    rows: list[dict[str, object]] = []
    for file in _files(places.kernel):
        if text := report.sources.get(file):
            rows.append({"text": visible(base_name(file)), "path": visible(file)})
            for number in sorted(text):
                row: dict[str, object] = {"number": number, "text": visible(text[number])}
                if cost := costs.get((file, number)):
                    name = places.lines[file, number]
                    row |= {"name": name, "share": cost.share, "lost": cost.lost_share}
                rows.append(row)
    return rows


def why_no_source(kernel: Kernel, report: Report) -> str:
    """Why some or all of a kernel's source is not shown, and what to do. Empty if all of it is."""
    if all(it.address is None for it in kernel.instructions):
        return (
            "No code: the capture lacks this kernel's code object, so instructions are known only "
            "by class. Keep the .out files that rocprofv3 writes beside the trace."
        )
    if not (files := _files(kernel)):
        return (
            "No source lines: the kernel's code has no line table. Compile it with -g or "
            "-gline-tables-only, and capture again."
        )
    if not (missing := [it for it in files if not report.sources.get(it)]):
        return ""
    names = ", ".join(missing[:_NAMED_FILES])
    if more := len(missing[_NAMED_FILES:]):
        names += f" and {counted(more, 'more file')}"
    if report.source_root is None:
        why = "the capture has no copy. Give --source-root with the folder of the sources"
    else:
        flag = f"--source-root {report.source_root}"
        why = f"no file under {flag} matches. Name a folder on that path"
    return f"No source text for {names}: {why}."


def _files(kernel: Kernel) -> list[str]:
    """The files of the lines that ran, the costliest first."""
    shares = Counter[str]()
    for line in kernel.lines:
        shares[line.file] += line.own.latency + line.own.idle
    return [file for file, _ in shares.most_common()]
