"""Give findings and advice their time on Perfetto's ruler, and the arguments that open it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from wavelane.capture.apitrace.selection import View
from wavelane.capture.att.trace import Engine, engines_of
from wavelane.capture.contents import Contents
from wavelane.options.drawing import DEFAULT_MAX_SLICES
from wavelane.options.flags import flags_of
from wavelane.options.selection import Selection
from wavelane.paths import tails
from wavelane.report.model import Report
from wavelane.report.ruler import LEAST_MARGIN_NS, Item, at_flag, items_of, place, place_run
from wavelane.timeline.ruler import Ruler

_MOST_RECORDS = DEFAULT_MAX_SLICES // 2
"""A timeline with more may be written in parts. The command then converts only what is in view."""


def locate(report: Report, contents: Contents, views: Sequence[View], keeps_paths: bool) -> None:
    """Unless `keeps_paths`, a path that is absolute or leads upwards loses its folders."""
    ruler, shortened = Ruler(contents, views), tails(contents.names)

    def named(path: str) -> str:
        return path if keeps_paths else (tails([path]) | shortened).get(path, path)

    inputs = [f"./{it}" if it.startswith("-") else it for it in map(named, contents.names)]
    engines = {engine.att: engine for engine in engines_of(contents.dispatches)}
    records = sum(it.cost.hits for kernel in report.kernels for it in kernel.instructions)
    records += sum(shelf.count for view in views for shelf in view.run.shelves.values())

    def aim(item: Item, selection: Selection, groups: Sequence[str]) -> None:
        flags = [at_flag(item), *(f"--expand={it}" for it in groups)]
        item.open_arguments = [*inputs, *flags_of(selection, named), *flags]

    for item in (it for kernel in report.kernels for it in items_of(kernel)):
        if item.buffer is None or item.cycle is None:
            continue
        engine, cycles = engines[item.buffer], (item.cycle, item.cycle + (item.cycles or 0))
        start, end = (ruler.time(engine, cycle) for cycle in cycles)
        item.time_ns, item.length_ns = start, end - start
        item.groups = ruler.groups(engine, is_traced=item.wave is not None)
        place(item, ruler.start_ns, ruler.end_ns)
        if records > _MOST_RECORDS and item.wave is not None:  # An overview shows the launch.
            aim(item, _around_cycles(contents.selection, engine, *cycles), [])
        else:
            aim(item, contents.selection, item.groups)
    for run in report.runs:
        pid = re.search(r"pid (\d+)$", run.origin)
        gpus = [it.device for it in run.gpus]
        groups = ruler.groups_of_process(int(pid[1]) if pid else None, run.rank, gpus)
        for item in place_run(run, ruler.start_ns, ruler.end_ns):
            item.groups, selection = groups, contents.selection
            if records > _MOST_RECORDS:
                window = {"start": item.start_ns, "end": item.end_ns, "inclusive": True}
                selection = replace(selection, filters=selection.filters | window)
            aim(item, selection, groups)


def _around_cycles(selection: Selection, engine: Engine, start: int, end: int) -> Selection:
    dispatch, margin = engine.dispatch, 4 * max(end - start, 5 * LEAST_MARGIN_NS)
    return replace(
        selection,
        dispatch=() if dispatch.id is None else (dispatch.id,),
        gpu=() if dispatch.agent is None else (dispatch.agent,),
        se=(engine.se,),
        wave=(),
        cycles=(max(start - margin, 0), end + margin),
    )
