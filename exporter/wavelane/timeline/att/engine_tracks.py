"""Draw what a shader engine reports besides its waves: dispatches, events and counters."""

import numpy as np

from wavelane.capture.att.trace import Engine
from wavelane.model import (
    INSTANT,
    Coded,
    Column,
    Flags,
    Ints,
    Kind,
    Sink,
    Table,
    Track,
    ints,
    rows_of,
)
from wavelane.sqtt.records import Event
from wavelane.timeline.att.counters import draw_performance_counters
from wavelane.timeline.att.tracks import FlatTracks
from wavelane.timeline.colours import Colour
from wavelane.timeline.regions import add_labels, flat_regions

_FIELDS = (
    "index code_object_id threads_x threads_y threads_z vgprs sgprs user_sgprs lds_bytes flags"
)
_EVENT_NAMES = {event.value: event.name.lower().replace("_", " ") for event in Event}
_MARGIN = 0.05
_FIRST_RANK = -2


def draw_engine(sink: Sink, tracks: FlatTracks, engine: Engine) -> None:
    draw_performance_counters(sink, tracks, engine)
    survey, scope = engine.survey, engine.dispatch.scope
    dispatches = survey.dispatches | {"index": np.arange(len(survey.dispatches["time"]))}
    dispatches = rows_of(dispatches, scope.keeps_rows(dispatches))
    events = survey.rare_events
    events = rows_of(events, scope.keeps_rows(events) & _is_near_work(engine, events["time"]))
    count = len(dispatches["time"])
    if not count + len(events["time"]):
        return
    numbers, codes = np.unique(events["type"], return_inverse=True)
    names = [_EVENT_NAMES.get(number, f"event {number}") for number in numbers.tolist()]
    first_event = add_labels(sink, "event", names, Colour.NOP)
    labels = _add_dispatch_labels(sink, engine, dispatches) + np.arange(count)

    time, me, pipe = (np.append(dispatches[name], events[name]) for name in ("time", "me", "pipe"))
    kind, flags, payload = (np.pad(events[n], (count, 0)) for n in ("type", "flags", "payload"))
    is_load = np.isin(kind, [Event.CODE_OBJECT_LOAD, Event.CODE_OBJECT_UNLOAD])
    regions = flat_regions(
        tracks.child(tracks.others(engine), Track("dispatches and events", rank=_FIRST_RANK)),
        time,
        time,
        np.append(labels, first_event + codes),
        Column("me", me),
        Column("pipe", pipe),
        Column("flags", flags, present=kind != 0),
        Column("code_object_id", payload, present=is_load),
    )
    regions.end[:] = INSTANT
    sink.add_regions(regions)


def _is_near_work(engine: Engine, time: Ints) -> Flags:
    """Setting the tracer up can take far longer than the kernel, and dwarf it."""
    survey, (begin, end) = engine.survey, engine.span_cycles
    margin = _MARGIN * (end - begin)
    begin = survey.dispatches["time"].min(initial=begin)
    has_work = len(survey.stays["begin"]) > 0
    return np.asarray((begin - margin <= time) & (time <= end + margin) & has_work)


def _add_dispatch_labels(sink: Sink, engine: Engine, dispatches: Table) -> int:
    kernels = engine.kernel_names(dispatches)
    columns = [
        Column("kernel", kernels),
        *(Column(name, dispatches[name], Kind.POINTER) for name in ("address", "packet_address")),
        *(Column(name, ints(dispatches[name])) for name in _FIELDS.split()),
    ]
    names = Coded.of(map(engine.dispatch.short_name, kernels.texts.tolist()), kernels.codes)
    return add_labels(sink, "dispatch", names, Colour.MATRIX, *columns)
