"""The instructions that ran, beside their source. script/workbench.js draws the rows in view."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element

from wavelane.report.html.elements import data, key, tag
from wavelane.report.html.places import Places
from wavelane.report.html.source import source_rows, why_no_source
from wavelane.report.html.tables import filter_box
from wavelane.report.model import Report
from wavelane.report.model.att import Frame, Kernel
from wavelane.words import base_name, percent, visible


class _Column(NamedTuple):
    """A column that `is_extra` is shown only where there is room, or on request."""

    field: str
    name: str
    meaning: str
    is_extra: bool = False


_LOST = "The part of the time in which every pipe of the SIMD was idle, in percent of all time."
_INSTRUCTION_COLUMNS = [
    _Column("share", "Time", "Percent of the traced SIMDs' time that waves spent here."),
    _Column("lost", "Lost", _LOST),
    _Column("hits", "Hits", "How many times the traced waves ran it."),
    _Column("each", "Per hit", "Mean cycles each time it ran: latency and idle, over hits."),
    _Column("latency", "Latency", "Cycles in stall and issue, summed over all hits.", True),
    _Column("stall", "Stall", "Cycles for which waves were held at it, summed.", True),
    _Column("idle", "Idle", "Cycles between the instruction before and this one, summed.", True),
    _Column("exposed", "Exposed", "Its cycles that no other wave's work hid, summed.", True),
    _Column("waitedFor", "Waited for", "Cycles of the waits that ended on it, summed.", True),
    _Column("line", "Line", "The source line that it was compiled from.", True),
    _Column("order", "Address", "Its address in the code object. A bar marks each loop around it."),
    _Column(
        "text", "Instruction", "As disassembled. Arrows lead from a wait to its loads and back."
    ),
]
_SOURCE_COLUMNS = [
    _Column("share", "Time", "Percent of the time in this line and in what was inlined there."),
    _Column("lost", "Lost", _LOST),
    _Column("order", "Line", "The line's number in its file."),
    _Column(
        "text", "Source", "Choose a line for its costliest instruction, and again for the next."
    ),
]
_KEYS = "Arrow keys move. Enter follows a wait, or steps through a line. / filters."
_ADDRESS = re.compile(r" at (0x[0-9a-f]+)")


def listing(places: Places, report: Report) -> Element:
    kernel, lines = places.kernel, source_rows(places, report)
    panes = [_pane("isa", "Instructions", _columns(kernel, has_source_pane=bool(lines)))]
    if lines:
        panes.insert(0, _pane("source", "Source", _SOURCE_COLUMNS))
    stacks: dict[tuple[Frame, ...], int] = {}
    for it in kernel.instructions:
        stacks.setdefault(tuple(it.source), len(stacks))
    content = {
        "instructions": _instructions(places, stacks),
        "stacks": [[_frame(places, frame) for frame in stack] for stack in stacks],
        "lines": lines,
        "waits": _waits(kernel),
        "advice": _advice(kernel),
    }
    note = why_no_source(kernel, report)
    parts = [
        *([tag("p.note", note)] if note else []),
        _toolbar(kernel, has_source_pane=bool(lines)),
        tag("div.panes", panes),
        tag("div.inspector", role="region", aria_label="The chosen instruction"),
        tag("p.hint", _KEYS),
        data(content),
    ]
    return tag("div.workbench", parts, data_kernel=places.number)


def _columns(kernel: Kernel, has_source_pane: bool) -> Iterator[_Column]:
    """The columns that this kernel can fill. With no source pane, the listing names the lines."""
    for column in _INSTRUCTION_COLUMNS:
        if column.field == "line":
            if kernel.lines:
                yield column._replace(is_extra=has_source_pane)
        elif column.field != "waitedFor" or kernel.waits:
            yield column


def _toolbar(kernel: Kernel, has_source_pane: bool) -> Element:
    controls = [filter_box("instructions")]
    if kernel.loops:
        options = [tag("option", "All code", value="")]
        for loop in kernel.loops:
            name = f"{'Main loop' if loop.is_main else 'Loop'} at {loop.address:#x}"
            options.append(tag("option", f"{name}, {percent(loop.share)}", value=loop.address))
        controls.append(tag("select", options, aria_label="Part of the code"))
    controls.append(tag("label", [tag("input.all-columns", type="checkbox"), "All columns"]))
    if has_source_pane:
        controls.append(tag("label", [tag("input.hide-source", type="checkbox"), "Hide source"]))
    colours = key([("cost", "lost: every pipe idle"), ("work", "other time")])
    return tag("div.toolbar", [*controls, tag("output"), colours])


def _pane(kind: str, label: str, columns: Iterable[_Column]) -> Element:
    header = (
        tag(
            f"div.{it.field}.extra" if it.is_extra else f"div.{it.field}",
            [tag("button", it.name, data_tip=it.meaning)],
            role="columnheader",
            data_field=it.field,
        )
        for it in columns
    )
    parts = [tag("div.head", header, role="row"), tag("div.body", role="rowgroup")]
    return tag(f"div.pane.{kind}", parts, role="grid", tabindex=0, aria_label=label)


def _instructions(places: Places, stacks: Mapping[tuple[Frame, ...], int]) -> list[list[object]]:
    """The instructions as lists, a third the size of objects. script/kernel.js names the fields."""
    rows: list[list[object]] = []
    for it in places.kernel.instructions:
        cost, stack = it.cost, stacks[tuple(it.source)]
        identity = (places.name_of(it), it.address, visible(it.text), it.loop, stack)
        cycles = (cost.latency, cost.stall, cost.idle, cost.exposed, it.waited_for)
        rows.append([*identity, cost.share, cost.lost_share, cost.hits, *cycles])
    return rows


def _frame(places: Places, frame: Frame) -> dict[str, str | None]:
    return {
        "name": places.lines.get((frame.file, frame.line)),
        "label": visible(f"{base_name(frame.file)}:{frame.line}"),
        "function": visible(frame.function),
    }


def _advice(kernel: Kernel) -> list[dict[str, object]]:
    return [
        {"at": f"{it.address:#x}", "text": visible(f"Up to {percent(it.gain)}: {it.change}")}
        for it in kernel.advice
        if it.address is not None
    ]


def _waits(kernel: Kernel) -> list[dict[str, object]]:
    return [
        {
            "wait": _name(it.address, it.wait),
            "operation": _name(it.operation_address, it.operation),
            "count": it.count,
            "cycles": it.cycles,
            "lead": it.lead_cycles,
            "retired": [_name(address) for address in it.retired_addresses],
            "firstUse": it.dependence and _name(it.dependence.first_use),
            "addressSource": it.dependence and _name(it.dependence.address_source),
        }
        for it in kernel.waits
    ]


def _name(address: int | None, place: str = "") -> str | None:
    """An instruction's name in URLs. A version 1 report has the address only in words."""
    if address is not None:
        return f"{address:#x}"
    match = _ADDRESS.search(place)
    return match and match[1]
