"""What the analyses say, and leave unsaid, of waves that are cut or left out."""

import pytest

import wavelane
from tests.analysis.support import PLANTED, sites_of
from tests.corpus import FIXTURES
from tests.perfetto.engine import query, tuples

DEMO, LATE = FIXTURES / "demo", PLANTED / "late_wave/slow"
VERDICTS = """select name, extract_arg(arg_set_id, 'debug.simd') simd,
    extract_arg(arg_set_id, 'debug.waves') waves, dur from slice where category = 'barrier'"""
LAPS = """select extract_arg(arg_set_id, 'debug.iteration') iteration,
    extract_arg(arg_set_id, 'debug.cycles') cycles from slice where category = 'loop'"""


def names(diagnostics):
    return [it["name"] for it in diagnostics]


def rows(trace, sql):
    return tuples(query(trace, sql)[0])


@pytest.mark.parametrize(
    "selection", [{"simd": [0, 1, 2]}, {"wave": [0, 1]}, {"wave": [0, 1, 2, 4]}]
)
def test_part_of_a_workgroup_gets_no_verdict(tmp_path, selection):
    report = wavelane.analyse(DEMO, **selection)
    (barrier,) = report["kernels"][0]["barriers"]
    assert (barrier["last_wave"], barrier["judged_cycles"]) == (None, 0)
    assert "part_of_workgroup" in names(report["diagnostics"])
    capture = wavelane.load(DEMO, **selection)
    wavelane.convert(capture, tmp_path / "trace.pftrace")
    assert rows(tmp_path / "trace.pftrace", VERDICTS) == []
    assert "part_of_workgroup" in [it.problem.name for it in capture.diagnostics]


def test_the_finding_says_that_the_last_wave_is_unknown():
    first = wavelane.analyse(LATE, simd=[0, 1])["kernels"][0]["findings"][0]
    assert first["text"].endswith("are seen to tell which comes last.")


def test_a_whole_workgroup_keeps_its_verdict():
    report = wavelane.analyse(LATE, wave=[0, 1, 2, 3])
    assert report["kernels"][0]["barriers"][0]["last_wave"] == 3
    assert names(report["diagnostics"]) == ["part_of_simd"]


def test_part_of_a_simd_has_no_bubbles_and_no_pipe_rows(cli, tmp_path):
    capture = PLANTED / "matrix_bubbles/slow"
    assert "goes to bubbles" in cli("report", capture, "--simd", "0").out
    text = cli("report", capture, "--wave", "0").out
    assert (text.startswith("Only the chosen waves"), "goes to bubbles" in text) == (True, False)
    assert "Only the chosen waves" in cli("convert", capture, "--wave", "0", "-o", "t.pftrace").err
    assert rows(tmp_path / "t.pftrace", "select id from slice where category = 'pipe'") == []


def test_cut_waves_keep_their_verdicts_and_lose_their_iteration_numbers(tmp_path):
    wavelane.convert(LATE, tmp_path / "whole.pftrace")
    whole, laps = (rows(tmp_path / "whole.pftrace", it) for it in (VERDICTS, LAPS))
    assert None not in [value for lap in laps for value in lap]
    parts = wavelane.convert(LATE, tmp_path / "cut.pftrace", max_slices=1000).parts
    found = [list(map(tuples, query(part, VERDICTS, LAPS))) for part in parts]
    verdicts, cut_laps = ([row for part in found for row in part[it]] for it in (0, 1))
    assert len(parts) > 1
    assert set(verdicts) <= set(whole)
    assert len(verdicts) >= len(whole) - 2 * (len(parts) - 1)
    assert {lap for lap in cut_laps if None not in lap} <= set(laps)
    assert all(None in column for column in zip(*cut_laps, strict=True))


def test_no_window_blames_another_wave_or_counts_half_an_iteration():
    (whole,) = wavelane.analyse(LATE)["kernels"]
    cycles = whole["loops"][0]["iteration_cycles"]["samples"]
    for start in range(3000, 3000 + cycles[-1], cycles[-1] // 7):
        (kernel,) = wavelane.analyse(LATE, cycles=(start, start + 4 * cycles[-1]))["kernels"]
        (barrier,) = kernel["barriers"]
        assert (barrier["last_wave"], barrier["last_wave_share"]) == (3, 1)
        assert set(kernel["loops"][0]["iteration_cycles"]["samples"]) <= set(cycles)


def test_loop_rows_hang_under_their_simd_in_a_tree(tmp_path):
    wavelane.convert(LATE, tmp_path / "tree.pftrace", tree=True)
    homes = """select distinct p.name parent, t.name from slice s join track t on t.id = s.track_id
        join track p on p.id = t.parent_id where category = 'loop' order by 1"""
    assert rows(tmp_path / "tree.pftrace", homes) == [
        (f"SIMD {simd}", "wave slot 0 loops") for simd in range(4)
    ]


def test_only_code_that_can_reach_a_barrier_is_followed():
    functions = ["v_add", "s_cbranch_scc0 0"], ["s_barrier"], ["s_swappc_b64"], ["s_branch 9"]
    sites = sites_of(*functions)
    assert sites.table["may_meet"][sites.first_placed :].tolist() == [False] * 2 + [True] * 3
