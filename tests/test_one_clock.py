"""Thread traces in nanoseconds: on their own clock, and under their dispatch."""

import shutil

import pytest

import wavelane
from fixtures.build import BUFFER_NAME
from fixtures.script import assemble
from tests.corpus import case
from tests.perfetto.engine import query, tuples

START_NS = 2**53 + 1001
HEADER = (
    "Kind,Agent_Id,Queue_Id,Dispatch_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp"
)
WAVES = "select min(ts) a, max(ts + dur) b from slice where category = 'wave'"
ARROWS = """select o.category a, extract_arg(o.arg_set_id, 'debug.dispatch_id') id, i.category b
            from flow join slice o on o.id = slice_out join slice i on i.id = slice_in
            where o.category = 'kernel_dispatch'"""
CLOCK = """select distinct extract_arg(arg_set_id, 'debug.clock_mhz') mhz,
                  extract_arg(arg_set_id, 'debug.clock_source') source,
                  extract_arg(arg_set_id, 'debug.placement') placement
           from slice where category = 'summary'"""
DEMO_CYCLES = 23_856  # From the first wave's start to the last one's end, at 2,000 MHz.


def kernel_trace(folder, *kernels, prefix="demo"):
    rows = [
        f"KERNEL_DISPATCH,2,1,{number},{name},{number},{START_NS + start},{START_NS + end}"
        for number, name, start, end in kernels
    ]
    (folder / f"{prefix}_kernel_trace.csv").write_text("\n".join([HEADER, *rows, ""]))


def problems(result):
    return {entry.problem.name for entry in result.diagnostics}


def one_wave(start, samples=()):
    """A gfx11 buffer with a wave of 2,000 cycles, and realtime samples as (cycle, tick)."""
    lines = [(start, "wave_start"), (start + 2000, "wave_end")]
    lines += [(cycle, f"realtime value={tick}") for cycle, tick in samples]
    return assemble("gfx11", "\n".join(f"{time} {token}" for time, token in sorted(lines)))


def test_waves_are_centred_in_their_dispatch_and_an_arrow_leads_to_them(demo, tmp_path):
    kernel_trace(demo, (2, "other", 0, 500), (1, "tiled_gemm.kd", 1000, 15_000))
    result = wavelane.convert(demo, trace := tmp_path / "t.pftrace")
    waves, arrows, [clock] = query(trace, WAVES, ARROWS, CLOCK)
    slack = (14_000 - (DEMO_CYCLES + 4) // 2) // 2
    assert tuples(waves) == [(START_NS + 1000 + slack, START_NS + 15_000 - slack)]
    assert tuples(arrows) == [("kernel_dispatch", 1, "wave")]
    assert clock["mhz"] == 2000 and "realtime samples" in clock["source"]
    assert f"within {slack + 1:,} ns" in clock["placement"]
    assert (result.api_records, result.instructions, problems(result)) == (2, 4928, set())


def test_a_shifted_api_trace_takes_its_thread_trace_along(demo, tmp_path):
    kernel_trace(demo, (1, "tiled_gemm", 0, (DEMO_CYCLES + 4) // 2))
    wavelane.convert(demo, trace := tmp_path / "t.pftrace", offset=[f"{demo}=5us"])
    assert query(trace, WAVES)[0][0]["a"] == START_NS + 5000


def test_of_two_ranks_with_the_same_dispatch_the_one_with_the_same_prefix_has_it(demo, tmp_path):
    kernel_trace(demo, (1, "tiled_gemm", 0, 20_000), prefix="another")
    kernel_trace(demo, (1, "tiled_gemm", 50_000, 70_000))
    wavelane.convert(demo, trace := tmp_path / "t.pftrace")
    assert query(trace, WAVES)[0][0]["a"] > START_NS + 50_000


@pytest.mark.parametrize(
    ("kernel", "problem"),
    [
        ((1, "attention", 0, 20_000), "not_placed"),
        ((7, "tiled_gemm", 0, 20_000), "not_placed"),
        ((1, "tiled_gemm", 0, 5000), "longer_than_dispatch"),
    ],
)
def test_an_api_trace_of_another_run_is_not_passed_off_as_this_one(demo, tmp_path, kernel, problem):
    kernel_trace(demo, kernel)
    assert problems(wavelane.convert(demo, tmp_path / "t.pftrace")) == {problem}


def test_a_kernel_of_a_process_with_another_prefix_is_a_doubtful_match(demo, tmp_path):
    kernel_trace(demo, (1, "tiled_gemm", 0, 20_000), prefix="another")
    assert problems(wavelane.convert(demo, tmp_path / "t.pftrace")) == {"placed_by_id_alone"}


def test_two_runs_with_equal_names_each_find_their_own_kernel(demo, tmp_path):
    for name, start in (("before", 0), ("after", 100_000)):
        folder = shutil.copytree(demo, tmp_path / "runs" / name / "host")
        kernel_trace(folder, (1, "tiled_gemm", start, start + 20_000))
    result = wavelane.convert(tmp_path / "runs", trace := tmp_path / "t.pftrace")
    assert not problems(result) and len(query(trace, ARROWS)[0]) == 2


def test_the_problems_of_one_conversion_do_not_reach_the_next(demo, tmp_path):
    kernel_trace(demo, (1, "tiled_gemm", 0, 20_000))
    capture, trace = wavelane.load(demo), tmp_path / "t.pftrace"
    assert problems(wavelane.convert(capture, trace, shader_mhz=100)) == {"longer_than_dispatch"}
    assert not problems(wavelane.convert(capture, trace))


def test_cycles_can_be_chosen_beside_an_api_trace(demo, tmp_path):
    kernel_trace(demo, (1, "tiled_gemm", 0, 20_000))
    result = wavelane.convert(demo, trace := tmp_path / "t.pftrace", clock="cycles")
    assert tuples(query(trace, WAVES)[0]) == [(2000, 2000 + DEMO_CYCLES + 4)]
    assert problems(result) == {"left_out"}


def test_engines_line_up_by_their_samples_and_follow_a_changing_rate(tmp_path):
    files = {
        "a_1_shader_engine_0_1.att": one_wave(3000, [(1000, 100), (5000, 300)]),
        "a_1_shader_engine_1_1.att": one_wave(9000, [(7000, 100), (11000, 300)]),
        "a_1_shader_engine_2_1.att": one_wave(500),
        # 2,000 MHz for 20 µs, then 500 MHz.
        "a_1_shader_engine_0_2.att": one_wave(39_000, [(0, 1000), (40_000, 3000), (50_000, 5000)]),
    }
    wavelane.convert(files, trace := tmp_path / "t.pftrace", clock="ns")
    [waves] = query(trace, "select ts, dur from slice where category = 'wave' order by ts")
    assert tuples(waves) == [(2000, 1000)] * 3 + [(29_500, 500 + 2000)]


def test_without_samples_the_rate_is_given_or_fitted_but_never_made_up(tmp_path):
    (tmp_path / BUFFER_NAME).write_bytes(one_wave(500))
    trace = tmp_path / "t.pftrace"
    with pytest.raises(wavelane.WavelaneError, match="--shader-mhz"):
        wavelane.convert(tmp_path, trace, clock="ns")
    wavelane.convert(tmp_path, trace, shader_mhz=500)
    assert tuples(query(trace, WAVES)[0]) == [(1000, 5000)]

    kernel_trace(tmp_path, (1, "k", 0, 8002))
    wavelane.convert(tmp_path, trace)
    assert "stretching" in query(trace, CLOCK)[0][0]["source"]
    agents = (
        "Node_Id,Logical_Node_Id,Agent_Type,Name,Max_Engine_Clk_Fcompute\n2,2,GPU,gfx1100,1000\n"
    )
    (tmp_path / "demo_agent_info.csv").write_text(agents)
    wavelane.convert(tmp_path, trace)
    waves, [clock] = query(trace, WAVES, CLOCK)
    assert tuples(waves) == [(START_NS + 2999, START_NS + 4999)] and "nominal" in clock["source"]


def test_a_real_capture_lies_inside_its_kernel_with_named_counters(tmp_path):
    result = wavelane.convert(
        case("sqtt/gfx9/gfx950_wave_gemm_perf"), trace := tmp_path / "t.pftrace"
    )
    [waves], [kernel], arrows, counters = query(
        trace,
        WAVES,
        "select ts a, ts + dur b from slice where extract_arg(arg_set_id, 'debug.dispatch_id') = 3",
        ARROWS,
        "select distinct name from counter_track where name glob 'SQ_*'",
    )
    assert kernel["a"] < waves["a"] < waves["b"] < kernel["b"]
    assert tuples(arrows) == [("kernel_dispatch", 3, "wave")] * 2
    assert len(counters) == 8 and not problems(result) - {"code_missing"}
