"""Choosing within a thread trace gives just the chosen rows of the whole."""

import shutil

import pytest

import wavelane
from fixtures.build import BUFFER_NAME
from fixtures.script import assemble
from tests.corpus import FIXTURES
from tests.perfetto.engine import query, tuples

DEMO = FIXTURES / "demo"
BY_CATEGORY = """select iif(category glob 'inst.*', 'inst', category) c, count(*) from slice
                 where category in ('wave', 'source') or category glob 'inst.*' group by 1"""


def rows(table, inputs=DEMO, **selection):
    return wavelane.load(inputs, **selection).table(table).to_pylist()


def test_by_simd_and_by_wave():
    waves, records = rows("waves"), rows("instructions")
    assert rows("waves", simd=[1, 3]) == [wave for wave in waves if wave["simd"] in (1, 3)]
    assert rows("instructions", wave=[2, 9]) == [it for it in records if it["wave"] in (2, 9)]
    assert rows("occupancy", cu=5) == [it for it in rows("occupancy") if it["cu"] == 5]
    assert rows("instructions", cu=5) == []


def test_by_engine_without_reading_the_others(demo):
    (demo / "demo_1_shader_engine_3_1.att").write_bytes((demo / BUFFER_NAME).read_bytes()[:9001])
    capture = wavelane.load(demo, se=0)
    assert capture.table("waves").num_rows == 16 and capture.diagnostics == []
    assert {(wave["att"], wave["se"]) for wave in rows("waves", demo, se=3)} == {(1, 3)}


def test_waves_are_numbered_across_buffers_alike_in_tables_and_trace(demo, tmp_path):
    shutil.copy(demo / BUFFER_NAME, demo / "demo_1_shader_engine_1_1.att")
    assert [(it["se"], it["wave"]) for it in rows("waves", demo, wave=17)] == [(1, 17)]
    wavelane.convert(demo, trace := tmp_path / "t.pftrace", wave=17)
    arguments = "extract_arg(arg_set_id, 'debug.se') a, extract_arg(arg_set_id, 'debug.wave') b"
    assert tuples(query(trace, f"select {arguments} from slice where category='wave'")[0]) == [
        (1, 17)
    ]


@pytest.mark.parametrize("name", ["demo", "gfx12"])
def test_a_window_keeps_the_records_that_overlap_it(name, tmp_path):
    folder, start, end = FIXTURES / name, 4000, 9000
    overlapping = [
        it
        for it in rows("instructions", folder)
        if it["time"] < end and it["time"] + it["duration"] > start
    ]
    assert rows("instructions", folder, cycles=(start, end)) == overlapping
    wavelane.convert(folder, trace := tmp_path / "t.pftrace", cycles=(start, end), wave_states=True)
    [drawn] = query(
        trace, "select ts from slice where category glob 'inst.*' and depth=1 order by 1"
    )
    assert [row["ts"] for row in drawn] == sorted(it["time"] for it in overlapping)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"detail": "occupancy"}, {}),
        ({"detail": "waves"}, {"wave": 128}),
        ({"detail": "waves", "wave": [3, 4]}, {"wave": 2}),
        ({"simd": 0}, {"wave": 32, "inst": 4928 // 4}),
        # Each instruction of the demo has a line of its own, and a barrier has two records.
        ({"source_lines": True}, {"wave": 128, "inst": 4928, "source": 4928 - 16 * 8}),
    ],
)
def test_levels_of_detail(options, expected, tmp_path):
    wavelane.convert(DEMO, trace := tmp_path / "t.pftrace", **options)
    counts, peak = query(trace, BY_CATEGORY, "select max(value) n from counter")
    assert dict(tuples(counts)) == expected
    assert options != {"detail": "occupancy"} or peak[0]["n"] == 64


def test_a_kernel_is_chosen_among_those_of_one_buffer():
    script = """
        0 dispatch entry=0x100
        4 wave_start slot=0
        8 dispatch entry=0x200
        12 wave_start slot=1
        12 wave_start slot=1 cu=2
        40 wave_end slot=0
        44 wave_end slot=1
        48 wave_end slot=1 cu=2
    """
    waves = rows("waves", assemble("gfx9", script), kernel="0x200")
    assert [(wave["wave"], wave["slot"]) for wave in waves] == [(1, 1)]


def test_the_sentence_counts_the_cycles_of_the_chosen_waves_alone(demo, tmp_path):
    idle = assemble("gfx9", "900000 reg_cs addr=0x7f value=7")
    (demo / "demo_1_shader_engine_1_1.att").write_bytes(idle)
    for options, cycles in [({"detail": "waves"}, "23,856"), ({"cycles": (4000, 5000)}, "1,000")]:
        wavelane.convert(demo, trace := tmp_path / "t.pftrace", **options)
        [[found]] = query(trace, "select name from slice where category = 'summary'")
        assert f"tiled_gemm, {cycles} cycles" in found["name"]


def test_states_in_a_window_keep_their_times():
    whole = {tuple(row.values()) for row in rows("wave_states")}
    chosen = rows("wave_states", cycles=(6000, 7000))
    assert chosen and {tuple(row.values()) for row in chosen} < whole


def test_instructions_carry_their_source_line(tmp_path):
    wavelane.convert(DEMO, trace := tmp_path / "t.pftrace")
    [[found]] = query(
        trace,
        "select distinct extract_arg(arg_set_id, 'debug.source') s from slice where "
        "name='s_barrier'",
    )
    line = (FIXTURES / "kernels/tiled_gemm.s").read_text().splitlines().index("\ts_barrier") + 1
    assert found["s"].endswith(f"tiled_gemm.s:{line}")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--se", "4"], "no shader engine 4"),
        (["--cu", "11"], "have: 0, 1, 2, 3, 4, 5, 6, 7."),
        (["--wave", "16"], "have: 0 to 15."),
        (["--cycles", "900,000:"], "Waves run from cycle 2,000"),
        (["--cycles", "9:3"], "no stretch of time"),
        (["--cycles", "soon"], "START:END"),
    ],
)
def test_a_choice_of_nothing_says_what_there_is(cli, flags, cause):
    status, _, err = cli("convert", DEMO, *flags)
    assert status == 2 and cause in err
