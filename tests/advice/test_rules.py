"""Each rule on a simulated kernel that has its fault, and on a twin that does not."""

import functools
import pkgutil
from dataclasses import replace
from types import SimpleNamespace

import pytest

from fixtures.simulator import Launch
from fixtures.twins import ENTRY, EXPOSED, LOAD, TWINS, Kernel, fma, mfma
from tests.perfetto.engine import query
from wavelane import analyse, convert, load
from wavelane.advice.att import rules
from wavelane.advice.att.hardware import memory_peak
from wavelane.analysis.apitrace.peaks import peak_of
from wavelane.capture.apitrace.records import Agent
from wavelane.cli import main
from wavelane.sqtt.records import Category


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    def report(kernel, with_code=True, **options):
        folder = kernel.write(tmp_path_factory.mktemp("twin"), with_code)
        return analyse(folder, **options)["kernels"][0]

    return report


@pytest.fixture(scope="module")
def slow(run):
    return functools.cache(lambda rule: run(TWINS[rule][0]))


def advice(report, rule):
    return next((it for it in report["advice"] if it["rule"] == rule), None)


def test_every_rule_has_twins():
    assert {it.name for it in pkgutil.iter_modules(rules.__path__)} == set(TWINS)


@pytest.mark.parametrize(
    ("rule", "instruction", "words"),
    [
        ("draining_wait", "s_waitcnt vmcnt(0)", "s_waitcnt vmcnt(2) at 0x1004 and the barrier"),
        ("late_load", "global_load_dwordx4", "could rise past 84 instructions"),
        ("few_bytes_in_flight", "s_waitcnt vmcnt(0)", "KiB of loads in flight"),
        ("lds_wait", "s_waitcnt lgkmcnt(0)", "after ds_read_b64"),
        ("bank_conflicts", "ds_read_b32", "at most 16, even with 8 waves"),
        ("occupancy", None, "Use at most 256 VGPRs, so that 2 workgroups fit"),
        ("tail", None, "9 workgroups run 8 at a time"),
        ("small_grid", None, "At most 20% of the CUs"),
        ("spills", "scratch_load_dword", "The main loop has 2 of them"),
        ("matrix_lockstep", "v_fmac_f32", "The SIMD's 2 waves"),
        ("address_arithmetic", "v_lshlrev_b32", "(3 VALU, 0 scalar) only compute addresses"),
        ("narrow_loads", "global_load_dword", "4 loads of 4 bytes"),
        ("hazard_nops", "s_nop 4", "between v_readfirstlane_b32 and"),
        ("costly_expansion", "v_exp_f32", "exp2 in 4 places"),
    ],
)
def test_a_rule_fires_on_its_fault_and_not_on_the_twin(run, slow, rule, instruction, words):
    report, twin = slow(rule), run(TWINS[rule][1])
    found = advice(report, rule)
    assert words in f"{found['text']} {found['change']}"
    if instruction:
        assert TWINS[rule][0].texts[(found["address"] - ENTRY) // 4].startswith(instruction)
    else:
        assert found["address"] is None
    assert advice(twin, rule) is None
    gains = [it["gain"] for it in report["advice"]]
    assert gains == sorted(gains, reverse=True)
    assert all(0.02 <= gain < 1 for gain in gains)


@pytest.mark.parametrize("rule", ["draining_wait", "lds_wait", "spills", "costly_expansion"])
def test_a_gain_is_no_less_than_what_the_change_brings(run, slow, rule):
    measured = 1 - run(TWINS[rule][1])["span_cycles"] / slow(rule)["span_cycles"]
    assert 0.1 < measured <= advice(slow(rule), rule)["gain"] + 0.02


def test_a_cost_in_the_shadow_of_a_load_is_no_gain(run):
    kernel = TWINS["lds_wait"][0]
    report = run(
        replace(kernel, loop=LOAD.replace("0:3", "12:15") + kernel.loop + "s_waitcnt vmcnt(0)")
    )
    assert report["lost"]["wait_lds"] > 0.05
    assert advice(report, "lds_wait") is None


def test_a_cost_beside_a_full_pipe_is_bounded_by_it(run):
    report = run(
        Kernel(TWINS["address_arithmetic"][0].loop + mfma(2), Launch(workgroups=2, trips=30))
    )
    found = advice(report, "address_arithmetic")
    assert found["gain"] <= 1 - report["pipes"]["matrix"] < 0.15
    assert found["text"].endswith("of the time. The matrix pipe's work limits the gain.")


def test_a_wait_for_more_than_is_used_is_told_how_many_to_leave(run):
    loop = LOAD + fma(40) + LOAD.replace("0:3", "12:15") + "s_waitcnt vmcnt(0);" + fma(60, "v0")
    loop += "s_waitcnt vmcnt(0);" + fma(1, "v12")
    report = run(replace(TWINS["late_load"][0], loop=loop))
    assert advice(report, "draining_wait")["change"] == "Let this wait leave 1 more load under way."


def test_removing_a_wait_gains_nothing_if_the_next_one_drains_the_same_loads(run):
    kernel = TWINS["draining_wait"][0]
    read = "ds_read_b32 v0, v5;"
    loop = kernel.loop.replace(read, f"{read} s_waitcnt vmcnt(0); s_barrier;")
    assert advice(run(replace(kernel, loop=loop)), "draining_wait") is None


def test_uneven_workgroups_are_not_called_a_last_round(run):
    kernel = Kernel(
        EXPOSED, Launch(workgroups=1, resident=1, waves_per_workgroup=1, trips=120), lds_bytes=65536
    )
    assert advice(run(kernel), "tail")["change"].startswith("Even out the workgroups")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("/app/gemm.py", "In Triton, raise num_stages"),
        ("/opt/rocm/include/ck/gemm.hpp", "In CK, "),
        ("gemm.hip", "In HIP, "),
    ],
)
def test_the_change_is_in_the_kernels_language(run, slow, source, words):
    rule = "few_bytes_in_flight"
    assert words in advice(run(replace(TWINS[rule][0], source=source)), rule)["change"]
    assert " In " not in advice(slow(rule), rule)["change"]


@pytest.mark.parametrize(
    ("bound", "kernel"),
    [
        ("matrix", Kernel(mfma(8))),
        ("valu", Kernel(fma(40))),
        ("scalar", Kernel("s_mul_i32 s1, s1, s2;" * 40)),
        ("lds", TWINS["bank_conflicts"][0]),
        ("memory_latency", Kernel(EXPOSED)),
        ("memory_bandwidth", Kernel(LOAD * 8 + "s_waitcnt vmcnt(40)")),
        ("too_little_work", Kernel(mfma(8), elsewhere=0)),
        ("too_little_work", Kernel(EXPOSED, vgprs=32)),
        ("memory_latency", Kernel(EXPOSED, Launch(workgroups=2, resident=1, trips=4), vgprs=32)),
        (None, Kernel("s_nop 15;" * 8)),
        (None, Kernel("s_barrier;" * 8 + fma(1))),
    ],
)
def test_each_verdict(run, bound, kernel):
    report = run(kernel)
    assert report["bound"] == bound
    busy = {it["kind"] for it in report["findings"] if it["kind"].startswith("busy_")}
    if bound and bound.startswith("memory"):
        assert not busy
    elif bound in ("matrix", "valu", "scalar"):
        assert busy == {f"busy_{bound}"}


def test_a_reduction_across_lanes_is_bound_by_the_latency_of_lds_and_not_by_its_pipe(run):
    step = "ds_bpermute_b32 v1, v5, v0; s_waitcnt lgkmcnt(0); v_add_f32_e32 v0, v0, v1;"
    report = run(replace(TWINS["lds_wait"][0], loop=step * 6))
    assert (report["bound"], report["verdict"]) == ("lds", "Bound by the latency of LDS.")
    assert report["advice"] == []


def test_loads_that_queue_in_a_full_launch_are_not_told_to_become_more(run):
    launch = Launch(workgroups=2, resident=2, trips=5, latency_cycles={"vmem": (2500, 3500)})
    report = run(Kernel(EXPOSED, launch))
    assert report["bound"] == "memory_bandwidth"
    assert advice(report, "few_bytes_in_flight") is None


@pytest.mark.parametrize(
    "loop",
    [
        "global_load_dword v4, v4, s[4:5]; s_waitcnt vmcnt(0)",
        "global_load_dword v0, v4, s[4:5] sc1; s_waitcnt vmcnt(0); v_readfirstlane_b32 s9, v0",
    ],
    ids=["list", "flag"],
)
def test_a_load_that_decides_the_next_iteration_is_not_told_to_run_ahead(run, loop):
    report = run(replace(TWINS["few_bytes_in_flight"][0], loop=loop))
    assert report["bound"] == "memory_latency"
    assert advice(report, "few_bytes_in_flight") is None


def test_a_wait_that_drains_every_load_must_change_before_a_stage_can_help(run, slow):
    rule = "few_bytes_in_flight"
    assert "let this wait leave" in advice(slow(rule), rule)["change"]
    ahead = replace(TWINS[rule][0], loop=EXPOSED.replace("vmcnt(0)", "vmcnt(1)"))
    assert "load one more iteration ahead" in advice(run(ahead), rule)["change"]


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (Kernel("", before=EXPOSED, elsewhere=0), "give a launch more work"),
        (Kernel(LOAD * 8 + "s_waitcnt vmcnt(40)"), "move fewer bytes"),
    ],
)
def test_a_bound_that_no_rule_addresses_still_has_a_next_step(tmp_path, kernel, words):
    output = tmp_path / "report.txt"
    main(["report", str(kernel.write(tmp_path / "twin")), "-o", str(output)])
    assert words in output.read_text()
    assert "No rule finds" not in output.read_text()


def test_a_cu_with_one_workgroup_more_is_not_put_down_to_uneven_workgroups(run):
    launch = Launch(workgroups=2, resident=2, trips=40)
    found = advice(run(Kernel(mfma(8), launch, elsewhere=1)), "tail")
    assert "9 workgroups share 8 CUs, so some of those get 2" in found["text"]


@pytest.mark.parametrize(
    ("target", "cus", "span_ns", "peak"),
    [("gfx950", 8, None, 13.0), ("gfx950", 8, 1000, 15.6), ("gfx942", 9, None, 9.4)],
)
def test_the_memory_of_a_cu_goes_by_the_measured_clock(target, cus, span_ns, peak):
    launch = SimpleNamespace(cus=cus, engines=1, span_cycles=2000, span_ns=span_ns)
    assert round(memory_peak(target, launch).bytes_per_cycle, 1) == peak


@pytest.mark.parametrize(("target", "cus", "ghz"), [("gfx908", 120, 1.5), ("gfx90a", 104, 1.7)])
def test_a_kernel_and_a_gemm_are_held_to_the_same_bandwidth(target, cus, ghz):
    launch = SimpleNamespace(cus=cus, engines=8, span_cycles=2000, span_ns=None)
    of_gemm = peak_of(Agent(name=target, compute_units=cus), "fp16").bytes_per_ns
    assert memory_peak(target, launch).bytes_per_cycle * cus * ghz == pytest.approx(of_gemm)


def test_an_mi308x_does_not_get_the_memory_of_an_mi325x():
    assert memory_peak("gfx942", SimpleNamespace(cus=20, engines=4)) is None


def test_without_code_matrix_work_is_not_called_valu_work(run):
    assert run(Kernel(mfma(8)), with_code=False)["bound"] is None
    assert run(Kernel(fma(40)), with_code=False)["bound"] == "valu"


def test_some_waves_give_neither_verdict_nor_advice(run):
    report = run(Kernel(EXPOSED), wave=0)
    assert (report["bound"], report["advice"]) == (None, [])


@pytest.mark.parametrize("with_code", [True, False])
def test_the_end_of_a_wave_is_a_drain_only_after_a_store_that_no_wait_follows(run, with_code):
    store = "global_store_dword v1, v2, s[4:5];"
    unawaited, awaited = (
        run(Kernel("", before=fma(2), after=after), with_code)["lost"]
        for after in (store, store + "s_waitcnt vmcnt(0)")
    )
    assert unawaited["drain"] > 0.05
    assert "drain" not in awaited


@pytest.mark.parametrize("with_code", [True, False])
def test_the_timeline_counts_the_same_drain(tmp_path, with_code):
    kernel = Kernel("", before=fma(2), after="global_store_dword v1, v2, s[4:5]")
    convert(kernel.write(tmp_path / "twin", with_code), trace := tmp_path / "t.pftrace")
    (rows,) = query(
        trace,
        "select sum(int_value) n from args join slice using (arg_set_id) "
        "where category = 'summary' and key = 'debug.store_drain_cycles'",
    )
    with load(tmp_path / "twin") as capture:
        records, waves = (capture.table(it).to_pylist() for it in ("instructions", "waves"))
    stored = [it["time"] + it["duration"] for it in records if it["category"] == Category.VMEM]
    assert len(stored) == len(waves) == 8
    assert rows[0]["n"] == sum(it["end"] for it in waves) - sum(stored)
