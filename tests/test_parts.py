"""Past --max-slices: an overview, and parts that together hold everything."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest

import wavelane
from fixtures.build import BUFFER_NAME
from fixtures.script import assemble
from tests.corpus import FIXTURES, REPOSITORY, case
from tests.perfetto.engine import query, tuples
from wavelane import parallel
from wavelane.capture.att import trace

SCHEMA = json.loads((REPOSITORY / "schemas/manifest.schema.json").read_text())
TOTAL = "select count(*) n from slice"
INSTRUCTIONS = """select extract_arg(w.arg_set_id, 'debug.wave') wave, i.ts, i.dur, i.name
                  from slice i join slice w on w.id = i.parent_id where i.category glob 'inst.*'"""
NAMED = "select extract_arg(arg_set_id, 'debug.{}') a, extract_arg(arg_set_id, 'debug.part') b"


def manifest(folder):
    found = json.loads((folder / "t.manifest.json").read_text())
    jsonschema.validate(found, SCHEMA)
    return found


def test_parts_hold_each_instruction_once_and_the_overview_names_them(demo, tmp_path):
    shutil.copy(demo / BUFFER_NAME, demo / "demo_1_shader_engine_0_2.att")
    wavelane.convert(demo, whole := tmp_path / "whole.pftrace")
    result = wavelane.convert(demo, tmp_path / "t.pftrace", max_slices=4000, analyses="light")
    assert (result.instructions, result.traced_waves, result.waves) == (2 * 4928, 32, 256)
    listed = manifest(tmp_path)["parts"]
    assert [tmp_path / part["file"] for part in listed] == result.parts and len(listed) > 3

    found, first_part = [], {}
    for part in listed:
        rows, total = query(tmp_path / part["file"], INSTRUCTIONS, TOTAL)
        assert total[0]["n"] == part["slices"] <= 4000
        assert all(part["start"] <= row["ts"] <= part["end"] for row in rows)
        found += tuples(rows)
        first_part = {row["wave"]: part["file"] for row in rows} | first_part
    assert sorted(found) == sorted(tuples(query(whole, INSTRUCTIONS)[0]))

    waves, summaries = query(
        result.path,
        NAMED.format("wave") + " from slice where category = 'wave' and b is not null order by a",
        "select name from slice where category = 'summary'",
    )
    assert dict(tuples(waves)) == first_part
    assert summaries == query(whole, "select name from slice where category = 'summary'")[0]


def test_api_traces_are_divided_by_time(tmp_path):
    rows = [f"HIP_RUNTIME_API,hipMalloc,7,7,{n},{10 * n},{10 * n + 5}" for n in range(1, 2501)]
    header = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp"
    kernels = (
        "Kind,Agent_Id,Kernel_Name,Start_Timestamp,End_Timestamp\nKERNEL_DISPATCH,2,k,24000,24001"
    )
    files = {"7_hip_api_trace.csv": "\n".join([header, *rows]), "7_kernel_trace.csv": kernels}
    files = {name: text.encode() for name, text in files.items()}
    result = wavelane.convert(files, tmp_path / "t.pftrace", max_slices=1000)
    calls = "select ts from slice where category = 'hip_api' order by ts"
    starts = [[row["ts"] for row in query(part, calls)[0]] for part in result.parts]
    assert [time for part in starts for time in part] == list(range(10, 25_001, 10))
    assert max(map(len, starts)) <= 1000 and manifest(tmp_path)["clock"] == "ns"
    [kernels] = query(result.path, NAMED.format("kind") + " from slice where category != 'part'")
    assert tuples(kernels) == [("KERNEL_DISPATCH", result.parts[-1].name)]


def test_the_steps_of_an_api_trace_count_towards_the_limit(tmp_path):
    capture = case("sqtt/gfx9/gfx950_wave_gemm_perf")
    wavelane.convert(capture, tmp_path / "t.pftrace", max_slices=1000, analyses="light")
    assert max(part["slices"] for part in manifest(tmp_path)["parts"]) <= 1000


def test_the_summary_says_how_to_get_one_file_and_old_parts_do_not_linger(cli):
    out = cli("convert", FIXTURES / "demo", "-o", "t.pftrace", "--max-slices", "2000").out
    assert "an overview, and" in out and "--cycles" in out
    Path("t.part-notes.pftrace").touch()
    assert cli("convert", FIXTURES / "demo", "-o", "t.pftrace", "--max-slices", "0").status == 0
    assert sorted(path.name for path in Path().iterdir()) == ["t.part-notes.pftrace", "t.pftrace"]


def test_files_that_only_look_like_parts_are_left_alone(tmp_path):
    parts = wavelane.convert(FIXTURES / "demo", tmp_path / "t.pftrace", max_slices=4000).parts
    (tmp_path / "mine.manifest.json").write_text("mine")
    for name in ("t.proto", "mine.pftrace"):
        wavelane.convert(FIXTURES / "demo", tmp_path / name)
    assert all(it.exists() for it in [*parts, tmp_path / "mine.manifest.json"])


def test_an_interrupted_run_leaves_the_earlier_output_alone(tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    (tmp_path / "t.pftrace").write_bytes(b"old")
    for limit in (0, 2000):
        with pytest.raises(KeyboardInterrupt):
            wavelane.convert(
                FIXTURES / "demo", tmp_path / "t.pftrace", max_slices=limit, progress=interrupt
            )
        assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [
            ("t.pftrace", b"old")
        ]


@pytest.mark.parametrize("limit", [0, 3000])
def test_the_bytes_do_not_depend_on_the_number_of_jobs(demo, tmp_path, limit, monkeypatch):
    monkeypatch.setattr(trace, "_SHARD_BYTES", 0)
    for se in (1, 2):
        shutil.copy(demo / BUFFER_NAME, demo / BUFFER_NAME.replace("engine_0", f"engine_{se}"))

    def written(jobs):
        inputs = [demo, FIXTURES / "gfx11", FIXTURES / "gfx12"]
        wavelane.convert(inputs, tmp_path / str(jobs) / "t.pftrace", jobs=jobs, max_slices=limit)
        return {path.name: path.read_bytes() for path in (tmp_path / str(jobs)).iterdir()}

    assert written(1) == written(2) == written(4) == written(20)


def test_a_trace_of_exactly_the_limit_is_one_file(tmp_path):
    whole = wavelane.convert(FIXTURES / "demo", tmp_path / "whole.pftrace").path
    slices = query(whole, TOTAL)[0][0]["n"]
    result = wavelane.convert(FIXTURES / "demo", tmp_path / "t.pftrace", max_slices=slices)
    assert result.path.read_bytes() == whole.read_bytes()
    assert wavelane.convert(FIXTURES / "demo", result.path, max_slices=slices - 1).parts


def test_small_buffers_share_a_part(demo, tmp_path):
    for dispatch in range(2, 7):
        shutil.copy(demo / BUFFER_NAME, demo / f"demo_1_shader_engine_0_{dispatch}.att")
    wavelane.convert(demo, tmp_path / "t.pftrace", max_slices=25_000, analyses="light")
    parts = manifest(tmp_path)["parts"]
    assert [it["dispatch"] for part in parts for it in part["buffers"]] == [1, 2, 3, 4, 5, 6]
    assert len(parts) == 2


def test_a_wave_that_the_first_pass_misses_moves_the_numbers_of_later_buffers(tmp_path):
    """The wave in slot 2 has neither a start nor an end."""
    script = "0 wave_start slot=1\n4 issue mask=8\n4 inst slot=1 op=5\n{}40 wave_end slot=1"
    files = {
        "a_1_shader_engine_0_1.att": assemble("gfx9", script.format("8 inst slot=2 op=5\n")),
        "a_1_shader_engine_1_1.att": assemble("gfx9", script.format("")),
    }
    wavelane.convert(files, tmp_path / "t.pftrace")
    numbers = """select extract_arg(arg_set_id, 'debug.se') a,
                        extract_arg(arg_set_id, 'debug.wave') b
                 from slice where category = 'wave' order by b"""
    assert tuples(query(tmp_path / "t.pftrace", numbers)[0]) == [(0, 0), (0, 1), (1, 2)]


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("per_input", [False, True])
def test_no_more_threads_scan_than_there_are_jobs(demo, tmp_path, monkeypatch, jobs, per_input):
    sizes, in_order = [], parallel.in_order

    def counting(function, items, threads):
        if function is trace.RawEngine.scan:
            sizes.append(threads)
        return in_order(function, items, threads)

    monkeypatch.setattr(parallel, "in_order", counting)
    wavelane.convert(demo, tmp_path / "t.pftrace", jobs=jobs, per_input=per_input)
    assert sizes == [1 if per_input else jobs]
