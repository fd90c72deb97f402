"""Converted thread traces, read back by Perfetto's engine and compared with the tables."""

import shutil

import numpy as np
import pytest

import wavelane
from fixtures.build import BUFFER_NAME, RECIPES, simulate
from fixtures.simulator import Launch
from tests.corpus import FIXTURES, case, cases
from tests.perfetto.engine import query, tuples
from wavelane.sqtt import decode
from wavelane.sqtt.records import Category
from wavelane.timeline.att import slices

# One row of text per wave, since a JSON object per slice would take most of the time.
INSTRUCTIONS = """
    select extract_arg(w.arg_set_id, 'debug.wave') wave, t.name track, w.ts, w.dur, w.depth,
           group_concat(i.ts || ' ' || i.dur || ' ' || i.depth, ' ') numbers,
           group_concat(i.category, ' ') categories
    from slice w join track t on t.id = w.track_id
    join (select * from slice where category glob 'inst.*' order by id) i on i.parent_id = w.id
    group by w.id order by 1"""
COUNTS = "select sum(category glob 'inst.*') a, sum(category = 'wave') b from slice"
PATHS = """
    with recursive path(id, name) as (
        select id, name from track where parent_id is null
        union all select t.id, p.name || ' > ' || t.name
        from track t join path p on t.parent_id = p.id
    ) select distinct name from path order by 1"""


def check_slices_against_tables(folder, trace, **options):
    capture = wavelane.load(folder)
    wavelane.convert(capture, trace, clock="cycles", **options)
    drawn, counts = query(trace, INSTRUCTIONS, COUNTS)
    records, waves = capture.table("instructions"), capture.table("waves").to_pylist()
    wave, time, duration, category = (
        records[name].to_numpy() for name in ("wave", "time", "duration", "category")
    )
    starts = sum(capture.table("occupancy")["start"].to_pylist())
    assert tuples(counts) == [(len(wave), starts)]
    assert [row["wave"] for row in drawn] == np.unique(wave).tolist()
    for row in drawn:
        known, rows = waves[row["wave"]], slice(*wave.searchsorted([row["wave"], row["wave"] + 1]))
        assert row["track"] == f"SIMD {known['simd']} slot {known['slot']}"
        assert (row["ts"], row["ts"] + row["dur"], row["depth"]) == (
            known["begin"],
            known["end"],
            0,
        )
        room = np.diff(time[rows], append=known["end"])
        expected = np.stack((time[rows], np.minimum(duration[rows], room), 1 + 0 * room), axis=1)
        np.testing.assert_array_equal(np.array(row["numbers"].split(), int), expected.ravel())
        names = [f"inst.{member.name.lower()}" for member in map(Category, category[rows])]
        assert row["categories"].split() == names


@pytest.mark.parametrize("folder", cases("sqtt/*/*/expected/summary.json"))
def test_real_captures_have_one_exact_slice_per_record(folder, tmp_path):
    check_slices_against_tables(folder.parent, tmp_path / "t.pftrace")


@pytest.mark.parametrize("name", RECIPES)
def test_fixtures_have_one_exact_slice_per_record(name, tmp_path):
    check_slices_against_tables(FIXTURES / name, tmp_path / "t.pftrace")


def test_waves_handed_on_in_pieces_are_drawn_whole(tmp_path, monkeypatch):
    recipe = RECIPES["demo"]
    long_waves = recipe._replace(launch=Launch(workgroups=3, trips=50))
    image = (FIXTURES / "demo" / recipe.code_object_name).read_bytes()
    files = {BUFFER_NAME: simulate(image, long_waves)[1], recipe.code_object_name: image}
    monkeypatch.setattr(decode, "BATCH_RECORDS", 1000)
    monkeypatch.setattr(slices, "CANVAS_ROWS", 1500)  # So that batches are halved too.
    check_slices_against_tables(files, tmp_path / "t.pftrace", wave_states=True)


def test_an_overlapped_instruction_is_clipped_and_keeps_its_true_duration(tmp_path):
    wavelane.convert(case("sqtt/gfx12/gfx1201_wmma"), trace := tmp_path / "t.pftrace")
    [rows] = query(
        trace,
        """select dur, extract_arg(arg_set_id, 'debug.duration_cycles') cycles
           from slice where category = 'inst.valu' order by ts limit 1""",
    )
    assert rows == [{"dur": 1, "cycles": 16}]


def test_the_first_screen_adds_up_and_long_stalls_nest(tmp_path):
    capture = wavelane.load(FIXTURES / "demo")
    wavelane.convert(capture, trace := tmp_path / "t.pftrace")
    roots, summary, total, counters, stalls = query(
        trace,
        "select name from track where parent_id is null",
        "select s.name from slice s join track t on t.id = track_id "
        "where category = 'summary' and t.parent_id is null",
        "select sum(int_value) n from args join slice using (arg_set_id) "
        "where category = 'summary' and key glob 'debug.*_cycles'",
        "select name from counter_track where name glob 'waves in:*'",
        "select count(*) n, sum(s.dur) cycles from slice s join slice i on i.id = s.parent_id "
        "where s.category = 'stall' and s.depth = 2 and s.ts = i.ts",
    )
    assert tuples(roots) == [("Dispatch 1 SE0 CU1 (traced)",)]
    assert summary[0]["name"].startswith("tiled_gemm") and "1 ns = 1 cycle" in summary[0]["name"]
    assert ": wait vmem 33%, stall matrix 22%" in summary[0]["name"]
    assert total[0]["n"] == sum(w["end"] - w["begin"] for w in capture.table("waves").to_pylist())
    assert len(counters) == 5
    long = [
        record["stall"]
        for record in capture.table("instructions").to_pylist()
        if record["stall"] >= 16 and not record["text"].startswith(("s_wait", "s_barrier"))
    ]
    assert tuples(stalls) == [(len(long), sum(long))]


def test_tree_and_state_rows_are_options(tmp_path):
    capture = wavelane.load(FIXTURES / "gfx11")
    wavelane.convert(capture, trace := tmp_path / "t.pftrace", tree=True, wave_states=True)
    paths, states = query(
        trace, PATHS, "select name, sum(dur) from slice where category = 'wave_state' group by 1"
    )
    unit = "GPU 1 > Dispatch 1 > SE0 > SA0 WGP1 (traced)"
    assert {f"{unit} > SIMD 0 > wave slot 3", f"{unit} > SIMD 0 > wave slot 3 state"} <= {
        row["name"] for row in paths
    }
    expected = capture.table("wave_states").group_by("state").aggregate([("duration", "sum")])
    names = ["empty", "idle", "exec", "wait", "stall"]
    assert dict(tuples(states)) == {names[s]: cycles for s, cycles in tuples(expected.to_pylist())}


def test_dispatches_and_gpus_stay_apart(demo, tmp_path):
    for name in ("demo_1_shader_engine_0_2.att", "demo_7_shader_engine_0_3.att"):
        shutil.copy(demo / BUFFER_NAME, demo / name)
    wavelane.convert(demo, trace := tmp_path / "t.pftrace")
    [groups] = query(
        trace,
        """select g.name, count(*) from slice s join track t on t.id = s.track_id
           join track g on g.id = t.parent_id where category glob 'inst.*'
           group by g.id order by 1""",
    )
    assert tuples(groups) == [
        (f"GPU {gpu} Dispatch {dispatch} SE0 CU1 (traced)", 4928)
        for gpu, dispatch in [(1, 1), (1, 2), (7, 3)]
    ]


def test_without_code_slices_are_named_by_class_and_the_trace_says_why(tmp_path):
    wavelane.convert(
        (FIXTURES / "demo" / BUFFER_NAME).read_bytes(), trace := tmp_path / "t.pftrace"
    )
    names, marks = query(
        trace,
        "select distinct name, category from slice where category glob 'inst.*'",
        "select extract_arg(arg_set_id, 'debug.problem') from slice where category = 'diagnostic'",
    )
    assert len(names) == 9 and all(f"inst.{name}" == category for name, category in tuples(names))
    assert tuples(marks) == [("code_missing",)]


@pytest.mark.parametrize("name", RECIPES)
def test_a_cut_keeps_what_came_before_and_is_marked(name, tmp_path):
    folder = shutil.copytree(FIXTURES / name, tmp_path / name)
    whole = wavelane.load(folder).table("instructions").to_pylist()
    data = (folder / BUFFER_NAME).read_bytes()
    (folder / BUFFER_NAME).write_bytes(data[: len(data) // 2 + 1])
    capture = wavelane.load(folder)
    wavelane.convert(capture, trace := tmp_path / "t.pftrace")
    [[mark], [drawn]] = query(
        trace,
        "select ts, extract_arg(arg_set_id, 'debug.problem') p from slice where "
        "category='diagnostic'",
        COUNTS,
    )
    assert mark["p"] == "cut_short"
    kept = capture.table("instructions").to_pylist()
    before = [record for record in whole if record["time"] + record["duration"] < mark["ts"]]
    assert len(before) > len(whole) // 4 and drawn["a"] == len(kept)
    assert {tuple(r.values()) for r in before} <= {tuple(r.values()) for r in kept}
