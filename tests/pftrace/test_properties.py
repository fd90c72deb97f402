"""Any valid regions and samples come back from `protobuf`, and from Perfetto's engine."""

import io
import zlib
from collections import defaultdict

import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

from tests.fuzzing import fuzz
from tests.perfetto.engine import query, tuples
from tests.pftrace.scenes import Scene, Slice
from wavelane.model import INSTANT, Key, Kind
from wavelane.pftrace.writer import TraceWriter

_KINDS = {
    "int_value": Kind.INT,
    "uint_value": Kind.UINT,
    "pointer_value": Kind.POINTER,
    "double_value": Kind.FLOAT,
    "bool_value": Kind.BOOL,
    "string_value_iid": Kind.TEXT,
}


def packets(data):
    for packet in Trace.FromString(data).packet:
        if packet.HasField("compressed_packets"):
            yield from packets(zlib.decompress(packet.compressed_packets))
        else:
            yield packet


def events(data):
    """Each with the name of its track, its time, and the interned strings."""
    tracks, texts, clock, is_relative = {}, defaultdict(dict), 0, False
    for packet in packets(data):
        is_relative |= any(it.is_incremental for it in packet.clock_snapshot.clocks)
        tracks[packet.track_descriptor.uuid] = packet.track_descriptor.name
        for table, entries in packet.interned_data.ListFields():
            for entry in entries:
                assert entry.iid not in texts[table.name]
                text = entry.name if hasattr(entry, "name") else entry.str.decode()
                texts[table.name][entry.iid] = text
        if packet.HasField("track_event"):
            clock = (clock * is_relative + packet.timestamp) % 2**64
            yield packet.track_event, tracks[packet.track_event.track_uuid], clock, texts


def parsed(data):
    """The slices by track, each with its three texts for a label; and the samples."""
    slices, stacks, samples = defaultdict(list), defaultdict(list), []
    for event, track, time, texts in events(data):
        if event.type == TrackEvent.TYPE_COUNTER:
            samples.append((track, time, getattr(event, event.WhichOneof("counter_value_field"))))
        elif event.type == TrackEvent.TYPE_SLICE_END:
            stacks[track].pop().end = time
        else:
            label = (
                texts["event_names"][event.name_iid],
                *(texts["event_categories"][iid] for iid in event.category_iids),
                texts["correlation_id_str"].get(event.correlation_id_str_iid, ""),
            )
            values = dict(_annotation(it, texts) for it in event.debug_annotations)
            flows = [(Kind.FLOW_OUT, id_) for id_ in event.flow_ids]
            flows += [(Kind.FLOW_IN, id_) for id_ in event.terminating_flow_ids]
            it = Slice(track, time, INSTANT, len(stacks[track]), label, values, sorted(flows))
            slices[track].append(it)
            stacks[track] += [it] * (event.type == TrackEvent.TYPE_SLICE_BEGIN)
    assert not any(stacks.values())
    return slices, sorted(samples)


def _annotation(annotation, texts):
    field = annotation.WhichOneof("value")
    key = Key(texts["debug_annotation_names"][annotation.name_iid], _KINDS[field])
    value = getattr(annotation, field)
    return key, texts["debug_annotation_string_values"][value] if key.kind is Kind.TEXT else value


def expected(scene):
    slices = defaultdict(list)
    for it in scene.slices:
        label = scene.labels[it.label]
        texts, values = (label.name, label.category, label.colour), label.values | it.values
        span = (it.track, it.start, it.end, it.depth)
        slices[it.track].append(Slice(*span, texts, values, sorted(it.flows)))
    return slices, sorted(scene.samples)


def written(scenes, batches, **options):
    file = io.BytesIO()
    with TraceWriter(file, **options) as writer:
        for scene in scenes:
            scene.write(writer, batches)
    assert writer.slices == sum(len(scene.slices) for scene in scenes)
    return file.getvalue()


def test_protobuf_reads_what_was_written_whatever_the_batches():
    def exercise(seed):
        scene = Scene(seed, is_huge=seed % 16 < 2)
        for batches, threads in ((1, 0), (2 + seed % 9, 2)):
            data = written([scene], batches, relative_times=bool(seed % 2), threads=threads)
            assert parsed(data) == expected(scene)
        return scene.flows and scene.samples

    assert fuzz(exercise, 16) > 0.2


def _as_in_sql(key, value):
    """The engine has no unsigned integers."""
    is_word = key.kind in (Kind.UINT, Kind.POINTER)
    return (value + 2**63) % 2**64 - 2**63 if is_word else value


@pytest.mark.parametrize("relative", [False, True])
def test_the_engine_reads_what_was_written(tmp_path, relative):
    """It stacks instants of one time on each other, so the depth of instants is left out."""
    scenes = [Scene(seed, is_huge=seed == 100) for seed in range(100, 106)]
    (path := tmp_path / "t.pftrace").write_bytes(written(scenes, 5, relative_times=relative))
    drawn, arguments, flows, samples = query(
        path,
        """select s.id, t.name track, ts, dur, depth, s.name, category
           from slice s join track t on t.id = track_id order by t.name, s.id""",
        """select slice.id, substr(key, 7), int_value, real_value, string_value
           from slice join args using (arg_set_id) where key glob 'debug.*'""",
        "select slice_out, slice_in from flow",
        "select name, ts, value from counter join track t on t.id = track_id order by 1, 2",
    )
    pairs = [(it, scene.labels[it.label]) for scene in scenes for it in scene.slices]
    pairs.sort(key=lambda pair: pair[0].track)
    for row, (it, label) in zip(tuples(drawn), pairs, strict=True):
        duration, depth = (0, row[4]) if it.end == INSTANT else (it.end - it.start, it.depth)
        assert row[1:] == (it.track, it.start, duration, depth, label.name, label.category)
    ids = {id(it): row["id"] for (it, _), row in zip(pairs, drawn, strict=True)}
    assert {
        (slice_id, name): next(value for value in values if value is not None)
        for slice_id, name, *values in tuples(arguments)
    } == {
        (ids[id(it)], key.name): _as_in_sql(key, value)
        for it, label in pairs
        for key, value in (label.values | it.values).items()
    }
    arrows = [(ids[id(a)], ids[id(b)]) for scene in scenes for a, b in scene.flows]
    assert sorted(tuples(flows)) == sorted(arrows)
    assert [(name, time, float(value)) for name, time, value in tuples(samples)] == sorted(
        (name, time, float(value)) for scene in scenes for name, time, value in scene.samples
    )
