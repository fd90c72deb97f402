"""Finding steps, and dividing their time."""

import numpy as np
import pytest

import wavelane
from fixtures.profiler import Profiler
from tests.apitrace import inputs
from tests.corpus import FIXTURES
from tests.steps.support import ELEMENTWISE, US, gemm, program, run_of, whole
from wavelane.analysis.apitrace.busy import busy_intervals
from wavelane.analysis.apitrace.kernel_kinds import kind_of
from wavelane.analysis.apitrace.peaks import peak_of
from wavelane.capture.apitrace.records import Agent


def layers(host, count=6, attention="attn_fwd", us=100):
    host.launch("embed", 10 * US)
    for _ in range(count):
        host.launch("rms_norm", 10 * US)
        host.launch(attention, us * US)
        host.launch("matmul", 50 * US)
    for name in ("lm_head", "sample"):
        host.launch(name, 20 * US)
    host.synchronize()
    host.spend(100 * US)


def test_intervals_agree_with_a_flag_for_each_nanosecond():
    random = np.random.default_rng(1)
    found, flags = [], np.zeros((2, 700), bool)
    for own in flags:
        start = np.sort(random.integers(0, 600, 40))
        end = start + random.integers(0, 25, 40)
        for first, last in zip(start, end, strict=True):
            own[first:last] = True
        found.append(busy_intervals(start, end))
    assert found[0].before(np.arange(700)).tolist() == [0, *flags[0].cumsum()[:-1]]
    both = flags.all(axis=0).sum()
    assert (found[0].shared_ns(found[1]), found[0].cut_to(found[1]).total_ns) == (both, both)


def test_repetition_finds_steps_and_not_their_layers_and_keeps_warm_up_apart():
    def step(host, number):
        host.spend(20_000 * US * (number == 1))
        layers(host, count=32, us=900 if number == 0 else 100)

    host = Profiler()
    host.launch("initialize", 500 * US)
    run = run_of(program(step, 8, name=None, host=host))
    assert (run["step_source"], [it["kernels"] for it in run["steps"]]) == ("repetition", [99] * 8)
    assert [it["is_warmup"] for it in run["steps"]] == [True] + [False] * 7
    (kind,) = run["step_kinds"]  # The pause before the second step is part of none.
    assert (kind["ns"]["count"], kind["ns"]["p90"] < 6000 * US) == (7, True)
    assert run["timing"]["steps"] is None, "steps found by repetition are not gated"


@pytest.mark.parametrize("operator", ["aten::mm", "_C::cutlass_scaled_mm"])
def test_an_operator_that_is_recorded_as_a_range_marks_no_step(operator):
    def step(host, _):
        for name in ("embed", "sample", "gather"):
            host.launch(name, 10 * US)
        for _ in range(4):
            with host.range(operator):
                host.launch("gemm", 100 * US)

    run = run_of(program(step, count=5, name=None))
    assert (run["step_source"], run["step_count"]) == ("repetition", 5)


def test_kernels_that_all_start_at_once_are_no_steps(tmp_path):
    rows = [("abc"[at % 3], 0, 100, 200 + at) for at in range(37)]
    (run,) = wavelane.analyse(inputs.kernels_csv(tmp_path, *rows))["runs"]
    assert (run["step_count"], len(run["kernels"])) == (0, 3)


def test_kernels_in_no_order_are_no_steps():
    host = Profiler()
    for name in np.random.default_rng(1).integers(0, 12, 300):
        host.launch(f"kernel{name}", 10 * US)
    assert (run_of(host)["step_source"], run_of(host)["steps"]) == (None, [])


@pytest.mark.parametrize(("pieces", "source"), [(1, "graph"), (4, "repetition")])
def test_a_step_is_a_graph_launch_unless_it_replays_several(pieces, source):
    def step(host, _):
        host.launch("prepare", 5 * US)
        for piece in range(pieces):
            host.replay([(f"kernel{piece}_{at}", 20 * US) for at in range(12 // pieces)])
        host.launch("sample", 5 * US)
        host.synchronize()
        host.spend(200 * US)

    run = run_of(program(step, 5, name=None))
    assert (run["step_source"], [it["kernels"] for it in run["steps"]]) == (source, [14] * 5)


def test_prefill_and_decode_are_kinds_of_their_own():
    def step(host, number):
        layers(host, **({"us": 5000} if number in (0, 4) else {"attention": "paged_attention"}))

    run = run_of(program(step, 9, name="execute"))
    kinds = [(it["name"], it["ns"]["count"]) for it in run["step_kinds"]]
    assert kinds == [("prefill", 2), ("decode", 7)]
    named = program(lambda host, _: layers(host), 2, "execute_context_{0}(9)_generation_4(4)")
    assert [it["kind"] for it in run_of(named)["steps"]] == ["decode", "mixed"]


def test_a_gpu_that_runs_behind_sets_the_length_of_a_step():
    run = run_of(program(lambda host, _: host.launch("long", 5000 * US)))
    assert [it["ns"] for it in run["steps"]] == pytest.approx([5000 * US] * 4, rel=0.03)
    assert max(it["host_ns"] for it in run["steps"]) < 100 * US


def test_a_wait_behind_work_that_was_not_recorded_is_no_idle_time():
    host = Profiler()
    host.free_at[0] = host.now + 50_000 * US
    (step,) = run_of(program(lambda host, _: host.launch("a", 1000 * US), 1, host=host))["steps"]
    assert (step["time"]["idle_ns"], step["ns"]) == (0, step["kernel_ns"])


def test_the_parts_add_up_and_a_filter_invents_no_idle_time(cli):
    folder = next((FIXTURES / "training/ranks").glob("rank0*"))
    (run,) = wavelane.analyse(folder)["runs"]
    (gpu,) = run["gpus"]
    parts = ("compute_ns", "exposed_communication_ns", "exposed_copy_ns", "idle_ns")
    assert sum(gpu[it] for it in parts) == gpu["span_ns"]
    assert sum(gpu["idle_by_cause"].values()) == gpu["idle_ns"] > 0
    assert [whole(it["time"]) for it in run["steps"]] == [it["ns"] for it in run["steps"]]
    strip = gpu["strips"][0]
    assert sum(strip["compute"]) * strip["bin_ns"] / 100 == pytest.approx(gpu["compute_ns"], 0.01)

    (few,) = wavelane.analyse(folder, operations="kernel_dispatch=tiled")["runs"]
    assert (few["gpus"], few["steps"], len(few["kernels"])) == (run["gpus"], run["steps"], 1)
    assert "the filters narrow only the tables" in " ".join(
        cli("report", folder, "--operations", "kernel_dispatch=tiled").out.split()
    )
    (part,) = wavelane.analyse(folder, start="30%", end="80%")["runs"]
    assert 0 < len(part["steps"]) < len(run["steps"])
    assert {it["kernels"] for it in part["steps"]} == {run["steps"][3]["kernels"]}


def test_time_by_operator_range_kind_and_shape():
    def step(host, _):
        with host.range("forward"), host.operator("aten::linear"):
            gemm(host, 4096, 2048, 1024, 100)
        with host.range("backward"), host.autograd_thread(), host.operator("AddBackward0"):
            host.launch(ELEMENTWISE, 30 * US)
        host.copy("HtoD", 1_000_000, 40 * US)

    host = program(step)
    run = run_of(host)
    for table, names in [
        ("operators", ["aten::mm", "AddBackward0"]),
        ("kernels_by_kind", ["GEMM", "elementwise"]),
        ("kernels_by_range", ["ProfilerStep#N", "forward", "backward"]),
    ]:
        assert [it["name"] for it in run[table]] == names
    (shape,), (copies,) = run["gemms"], run["copies"]
    assert run["gemm_flops"] == shape["flops"] == 4 * 2 * 4096 * 2048 * 1024
    assert (shape["tflops"], shape["peak_share"]) == pytest.approx((171.8, 171.8 / 1307.4), 0.02)
    assert (copies["bytes"], copies["gb_per_s"]) == (4_000_000, pytest.approx(25, 0.02))
    assert run_of(host, kernel_rename=True)["kernels"][0]["name"] == "forward"


def test_counters_are_summed_by_kernel(tmp_path):
    header = "Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value"
    rows = ["1,Agent 1,a,SQ_WAVES,4,100,200", "2,Agent 1,a,SQ_WAVES,6,300,400"]
    header = f"Correlation_Id,Queue_Id,{header},Start_Timestamp,End_Timestamp"
    path = tmp_path / "1_counter_collection.csv"
    inputs.write_lines(path, header, *(f"{at},1,{it}" for at, it in enumerate(rows, 1)))
    (run,) = wavelane.analyse(path)["runs"]
    assert run["counters"] == [{"kernel": "a", "name": "SQ_WAVES", "dispatches": 2, "total": 10}]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("__amd_rocclr_copyBuffer", "copy or fill"),
        ("void vllm::cross_device_reduce_1stage<half, 8>(int)", "collective"),
        ("std::enable_if<(8 > 0), void>::type vllm::fused_add_rms_norm_kernel<half>(int)", "norm"),
        ("void ck_tile::kentry<256, ck_tile::FmhaFwdKernel<int> >(int)", "attention"),
        ("triton_poi_fused_addmm_native_layer_norm_3", "elementwise"),
        ("igemm_wrw_gtcx2_nhwc_bf16", "convolution"),
    ],
)
def test_kinds_of_kernel(name, kind):
    assert kind_of(name) == kind


def test_a_peak_is_known_by_name_or_by_size_and_else_not_guessed():
    unnamed = Agent(name="gfx942", compute_units=304)
    partition = Agent(product="AMD Instinct MI300X", compute_units=38)
    assert peak_of(unnamed, "fp8").flops_per_ns == 16 * peak_of(partition, "bf16").flops_per_ns
    assert peak_of(Agent(name="gfx942", compute_units=80), "bf16") is None
    assert peak_of(Agent(product="AMD Instinct MI210"), "fp8") is None


def test_the_headline_gives_the_length_that_its_shares_are_of(cli, tmp_path):
    def text_of(step):
        (tmp_path / "trace.json").write_text(program(step, 5).text())
        return " ".join(cli("report", tmp_path / "trace.json").out.split())

    uneven = text_of(lambda host, number: host.launch("k", (2000 if number == 1 else 1000) * US))
    assert "A step takes 1.19 ms on average (median 1.00 ms)" in uneven
    assert "shows no work on a GPU" in text_of(lambda host, _: host.spend(100 * US))
