"""Draw what kernels write into the trace themselves, beside the rows of their waves."""

import numpy as np

from wavelane.capture.att.markers import markers_of, payloads
from wavelane.capture.att.trace import Engine
from wavelane.codeobj.funcmap import MarkerKind
from wavelane.codeobj.names import full_name, function_name
from wavelane.model import (
    INSTANT,
    Annotations,
    Coded,
    Column,
    Flags,
    Ints,
    Kind,
    Regions,
    Sink,
    Table,
    ints,
    rows_of,
)
from wavelane.sqtt.markers import INCOMPLETE, Markers, stay_of
from wavelane.sqtt.samples import FROM_TRAP_HANDLER
from wavelane.sqtt.scopes import marker_regions
from wavelane.timeline.att.tracks import FlatTracks, Row
from wavelane.timeline.colours import Colour
from wavelane.timeline.regions import add_labels, flat_regions

_PLACE = ("cu", "simd", "slot")


def draw_markers(sink: Sink, tracks: FlatTracks, engine: Engine) -> None:
    data = engine.survey.shader_data
    if not len(data["time"]):
        return
    markers = markers_of(engine)
    if len(markers.records["time"]):
        _draw_regions(sink, tracks, engine, markers)
    if markers.is_plain.any():
        data = data | {"stay": stay_of(data, engine.survey.stays)}
        of_no_wave = bool(engine.chosen_stays.all())
        is_shown = markers.is_plain & np.append(engine.chosen_stays, of_no_wave)[data["stay"]]
        _draw_plain(sink, tracks, engine, rows_of(data, is_shown))


def _draw_regions(sink: Sink, tracks: FlatTracks, engine: Engine, markers: Markers) -> None:
    stays, records = engine.survey.stays, markers.records
    regions = marker_regions(markers, stays)
    is_chosen = engine.chosen_stays[regions["stay"]]
    regions = rows_of(regions, is_chosen)
    record, stay = regions["record"], regions["stay"]
    places = {name: stays[name][stay] for name in _PLACE}
    whole = regions["closed"] & (records["flags"][record] & INCOMPLETE == 0)
    columns = [
        Column("payload", payloads(markers)).take(record),
        Column("complete", whole, present=~whole),
    ]
    track = _rows(tracks, engine, places, engine.survey.is_traced[stay], Row.MARKERS)
    label = _marker_labels(sink, markers) + records["name"][record]
    order = np.argsort(track, kind="stable")
    start, end, depth = (ints(regions[name][order]) for name in ("start", "end", "depth"))
    annotations = Annotations.of(len(order), [column.take(order) for column in columns])
    sink.add_regions(Regions(track[order], start, end, depth, label[order], annotations))


def _marker_labels(sink: Sink, markers: Markers) -> int:
    names = markers.names
    functions = [full_name(n.text) if n.kind == MarkerKind.FUNCTION else "" for n in names]
    shown = [
        function_name(full) if full else n.text for n, full in zip(names, functions, strict=True)
    ]
    columns = [
        Column("kind", Coded.each([name.kind.name.lower() for name in names])),
        Column("function", Coded.each(functions)),
        Column("source", Coded.each([name.source for name in names])),
    ]
    return add_labels(sink, "marker", shown, None, *columns)


def _draw_plain(sink: Sink, tracks: FlatTracks, engine: Engine, data: Table) -> None:
    is_traced = np.append(engine.survey.is_traced, False)[data["stay"]]
    in_trap = data["flags"] & FROM_TRAP_HANDLER != 0
    regions = flat_regions(
        _rows(tracks, engine, data, is_traced, Row.DATA),
        data["time"],
        data["time"],
        add_labels(sink, "shader_data", ["shader data"], Colour.MESSAGE),
        Column("value", data["value"], Kind.POINTER),
        Column("trap_handler", in_trap, present=in_trap),
    )
    regions.end[:] = INSTANT
    sink.add_regions(regions)


def _rows(tracks: FlatTracks, engine: Engine, places: Table, is_traced: Flags, row: Row) -> Ints:
    found = np.empty(len(is_traced), np.int64)
    for traced in np.unique(is_traced).tolist():
        own = {name: places[name][is_traced == traced] for name in _PLACE}
        found[is_traced == traced] = tracks.slots(engine, own, traced, row)
    return found
