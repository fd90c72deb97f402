import io

import numpy as np
import pytest

from tests.perfetto.engine import query, tuples
from wavelane.model import (
    INSTANT,
    OPEN,
    Annotations,
    Coded,
    Column,
    Counter,
    Key,
    Kind,
    Labels,
    Process,
    Regions,
    Samples,
    Thread,
    Track,
    ints,
)
from wavelane.pftrace.writer import TraceWriter

SLICES = """select t.name track, s.name, ts, dur, depth from slice s join track t on t.id = track_id
            where category = 'c' order by t.name, ts, depth, s.id"""


def labels(writer, *names, **more):
    return writer.add_labels(Labels(Coded.each(names), Coded.repeat("c", len(names)), **more))


def regions(rows, annotations=None):
    return Regions(*map(ints, zip(*rows, strict=True)), annotations)


@pytest.mark.parametrize("relative", [False, True])
def test_ties_pieces_and_instants_keep_their_nesting(tmp_path, relative):
    path, late = tmp_path / "t.pftrace", 2**53 + 1
    with path.open("wb") as file, TraceWriter(file, relative_times=relative) as writer:
        a, b = writer.add_track(Track("a")), writer.add_track(Track("b"))
        outer = labels(writer, "outer", "inner", "mark")
        inner, mark = outer + 1, outer + 2
        writer.add_regions(
            regions([(b, late, late + 3, 0, outer), (a, 0, OPEN, 0, outer), (a, 0, 5, 1, inner)])
        )
        writer.add_regions(
            regions(
                [
                    (a, OPEN, 10, 0, outer),
                    (a, 5, 10, 1, inner),
                    (a, 10, 10, 1, inner),
                    (a, 10, 20, 0, outer),
                    (a, 12, INSTANT, 1, mark),
                ]
            )
        )
    assert writer.slices == 7
    assert tuples(query(path, SLICES)[0]) == [
        ("a", "outer", 0, 10, 0),
        ("a", "inner", 0, 5, 1),
        ("a", "inner", 5, 5, 1),
        ("a", "outer", 10, 10, 0),
        ("a", "inner", 10, 0, 1),
        ("a", "mark", 12, 0, 1),
        ("b", "outer", late, 3, 0),
    ]


def test_annotations_counters_threads_and_a_fan_larger_than_a_chunk(tmp_path, monkeypatch):
    monkeypatch.setattr("wavelane.pftrace.deflate.CHUNK_BYTES", 100_000)
    path, fan = tmp_path / "t.pftrace", 60_000
    with path.open("wb") as file, TraceWriter(file) as writer:
        process = writer.add_track(Track("app", role=Process(7)))
        thread = writer.add_track(Track("main", process, role=Thread(7, 8)))
        queue, load = writer.add_track(Track("q")), writer.add_track(Track("n", role=Counter()))
        columns = [
            Column("int", ints([-5])),
            Column("pointer", ints([4096]), Kind.POINTER),
            Column("float", np.array([0.5])),
            Column("bool", np.array([True])),
            Column("text", Coded.each(["é" * 3000])),
            Column("absent", ints([1]), present=np.array([False])),
        ]
        call = labels(writer, "call", annotations=Annotations.of(1, columns))
        ids = np.arange(1, fan + 1)
        arrows = Annotations([Key("", Kind.FLOW_OUT)], ints([0, fan]), ids * 0, ids)
        writer.add_regions(regions([(thread, 0, 1, 0, call)], arrows))
        targets = Annotations.of(fan, [Column("", ids, Kind.FLOW_IN)])
        same = np.ones(fan, np.int64)
        kernel = labels(writer, "kernel")
        writer.add_regions(Regions(queue * same, ids, ids + 1, same * 0, kernel * same, targets))
        writer.add_samples(Samples(ints([load, load]), ints([9, 3]), ints([-1, 2])))
        writer.add_samples(Samples(ints([load]), ints([11]), np.array([0.25])))
    arguments, flows, samples, threads = query(
        path,
        """select key, display_value from args join slice using (arg_set_id)
           where name = 'call' and key like 'debug.%' order by key""",
        "select count(*), count(distinct slice_out) from flow",
        "select ts, value from counter order by ts",
        "select tid, t.name a, pid, p.name b from thread t join process p using (upid) where tid=8",
    )
    assert tuples(arguments) == [
        ("debug.bool", "true"),
        ("debug.float", "0.5"),
        ("debug.int", "-5"),
        ("debug.pointer", "0x1000"),
        ("debug.text", "é" * 3000),
    ]
    assert tuples(flows) == [(fan, 1)]
    assert tuples(samples) == [(3, 2), (9, -1), (11, 0.25)]
    assert tuples(threads) == [(8, "main", 7, "app")]


@pytest.mark.parametrize(
    "spans", [[(0, 300, 0), (200, 500, 0)], [(0, 300, 0), (200, 500, 1)], [(5, 4, 0)], [(0, 1, 1)]]
)
def test_regions_that_perfetto_would_draw_wrong_are_refused(spans):
    with pytest.raises(ValueError, match="do not nest"), TraceWriter(io.BytesIO()) as writer:
        track, label = writer.add_track(Track("a")), labels(writer, "x")
        writer.add_regions(regions([(track, *span, label) for span in spans]))


def test_bytes_do_not_depend_on_the_number_of_threads():
    def written(threads):
        file, start = io.BytesIO(), np.arange(200_000) * 3
        with TraceWriter(file, threads=threads) as writer:
            track, label = writer.add_track(Track("a")), labels(writer, "x")
            zero = start * 0
            writer.add_regions(Regions(zero + track, start, start + 2, zero, zero + label))
        return file.getvalue()

    assert written(0) == written(1) == written(2)
