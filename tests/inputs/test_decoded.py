"""Folders of decoded files, alone and beside raw buffers."""

import json
import shutil

import numpy as np
import pytest

import wavelane
from fixtures.build import BUFFER_NAME
from fixtures.inputs.decoded import FOLDER, FORMS, decode, tables, write
from tests.corpus import FIXTURES, cases
from tests.inputs.common import parts, problems, texts
from tests.perfetto.engine import query, tuples
from wavelane.capture.att.trace import RawEngine
from wavelane.diagnostics import Diagnostics, WavelaneError
from wavelane.readers.att.find import find_dispatches, is_att_input
from wavelane.readers.att.ui_output import waves
from wavelane.readers.sources import File, Sources

DEMO, GFX12 = FIXTURES / "demo", FIXTURES / "gfx12"
WAVE = "se0_sm0_sl0_wv0.json"


def dispatches(*inputs):
    return find_dispatches(Sources(inputs).files, [], Diagnostics())


def rows(table, without=()):
    table = table if isinstance(table, list) else table.to_pylist()
    return [{key: value for key, value in row.items() if key not in without} for row in table]


@pytest.mark.parametrize(
    ("capture", "form"),
    [*((DEMO, form) for form in FORMS), (FIXTURES / "gfx11", "7.1"), (GFX12, "3.1.0")],
)
def test_each_form_gives_the_tables_of_the_raw_buffer(tmp_path, capture, form):
    loaded, raw = wavelane.load(write(tmp_path / FOLDER, decode(capture, form))), tables(capture)
    unknown = {"code_object_id", "address"} if form == "rocprofv2" else set()
    unknown |= set() if form == "3.1.0" else {"me", "pipe", "workgroup", "workgroup_valid"}
    if capture == DEMO:  # For a gfx9 wave, the raw decoder reports a field that no file keeps.
        unknown.add("workgroup")
    names = [
        "waves",
        "instructions",
        "wave_states",
        "occupancy",
        "realtime",
        "dispatches",
        "events",
    ]
    held = {"rocprofv2": 3, "early": 3, "7.0": 4, "7.1": 5, "3.1.0": 7}[form]
    for name in names[:held]:
        assert raw[name] and rows(loaded.table(name), unknown) == rows(raw[name], unknown), name
    assert list(problems(loaded)) == ["no_addresses"] * (form == "rocprofv2")


def test_the_timeline_is_that_of_the_raw_buffer_whatever_the_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(waves, "BATCH_RECORDS", 500)
    folder = write(tmp_path / FOLDER, decode(DEMO, "3.1.0"))
    sql = """select ts, dur, name, depth from slice
        where category glob 'inst.*' or category in ('wave', 'stall') order by 1, 2, 3, 4"""
    drawn = []
    for given in (folder, DEMO):
        wavelane.convert(given, tmp_path / "out.pftrace")
        drawn.append(tuples(query(tmp_path / "out.pftrace", sql)[0]))
    assert len(drawn[0]) > len(parts("demo").texts) and drawn[0] == drawn[1]


def test_batches_advance_in_time_and_lose_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(waves, "BATCH_RECORDS", 500)
    folder = write(tmp_path / FOLDER, decode(DEMO, "7.0"))
    batches = [b.records["time"] for b in dispatches(folder)[0].engines[0].batches()]
    spans = [edge for times in batches if len(times) for edge in (times.min(), times.max())]
    assert len(batches) > 5 and max(map(len, batches)) < 600 and spans == sorted(spans)
    for name in ("instructions", "wave_states"):
        assert rows(wavelane.load(folder).table(name)) == tables(DEMO)[name]


def test_samples_follow_their_schemas(tmp_path):
    files = decode(GFX12, "3.1.0")
    files["filenames.json"] |= {
        "shaderdata_filenames": {"0": [["shaderdata_0_0.json", 0, 9]]},
        "other_simd_filenames": {"0": [["other_simd_se0_0.json", 0, 9]]},
    }
    files["shaderdata_0_0.json"] = {"records": [[2000, 77, 1, 0, 3, 1]]}
    schema = ["category", "time", "duration"]
    files["other_simd_se0_0.json"] = {"instructions_schema": schema, "instructions": [[5, 2100, 8]]}
    files["se0_perfcounter.json"] = {"data": [[2200, 10, 11, 12, 13, 6, 1]]}
    loaded = wavelane.load(write(tmp_path / FOLDER, files))

    def only_row(table, columns):
        return tuples(loaded.table(table).select(columns.split()).to_pylist())

    assert only_row("shader_data", "time value cu simd slot flags") == [(2000, 77, 1, 0, 3, 1)]
    assert only_row("other_simd", "time cycles category") == [(2100, 8, 5)]
    assert only_row("perf", "time cu bank counter0 counter3") == [(2200, 6, 1, 10, 13)]
    assert dispatches(tmp_path)[0].engines[0].survey.realtime_hz == 100_000_000


@pytest.mark.parametrize("name", [FOLDER, "renamed"])
def test_raw_buffers_win_and_take_the_names_of_counters(tmp_path, name):
    files = decode(GFX12, "7.0")
    files["filenames.json"]["counter_names"] = ["SQ_BUSY_CU_CYCLES"]
    write(tmp_path / name, files)
    (tmp_path / "host").mkdir()
    shutil.copy(GFX12 / BUFFER_NAME, tmp_path / "host")
    (dispatch,) = dispatches(tmp_path)
    assert isinstance(dispatch.engines[0], RawEngine)
    assert dispatch.counter_names == ["SQ_BUSY_CU_CYCLES"]
    assert texts(wavelane.load(tmp_path)) == parts("gfx12").texts


@pytest.mark.parametrize(("name", "id_"), [("ui_output_agent_1_dispatch_2", 2), ("renamed", None)])
def test_a_folder_with_no_buffers_is_read_beside_other_dispatches(tmp_path, name, id_):
    run = shutil.copytree(GFX12, tmp_path / "run")
    write(run / name, decode(DEMO, "7.0"))
    loaded = wavelane.load(run)
    assert [trace["dispatch"] for trace in loaded.info()["thread_traces"]] == [1, id_]
    assert texts(loaded) == parts("gfx12").texts + parts("demo").texts


def test_target_and_id_come_from_the_files_around_the_folder(tmp_path):
    write(tmp_path / "gemm_v0_ui", decode(DEMO, "rocprofv2"))
    (tmp_path / "gemm_v0_kernel.txt").write_text("gemm dispatch[117] GPU[5]: gemm.kd\n")
    (tmp_path / "7_agent_info.csv").write_text("Name\nAMD EPYC\ngfx942\n")
    (dispatch,) = dispatches(tmp_path)
    assert (dispatch.id, dispatch.agent, dispatch.target) == (117, 5, "gfx942")


def test_a_folder_with_no_traced_wave_still_shows_occupancy(tmp_path):
    files = decode(GFX12, "7.0")
    files["filenames.json"]["wave_filenames"] = files["code.json"]["code"] = None
    loaded = wavelane.load(write(tmp_path / FOLDER, files))
    assert list(problems(loaded)) == ["no_instructions"]
    assert loaded.table("occupancy")["kernel"].to_pylist() == [
        row["kernel"] for row in tables(GFX12)["occupancy"]
    ]
    wavelane.convert(tmp_path / FOLDER, tmp_path / "out.pftrace")


@pytest.mark.parametrize(
    "instructions", [[[1, 2, 3, 4]], [[1, 2, 3, 4, 5], [1, 2]], [[1.5, 2, 3, 4, 5]], [[-1] * 5], 7]
)
def test_a_damaged_wave_file_costs_only_its_own_instructions(tmp_path, instructions):
    files = decode(GFX12, "7.0")
    lost = len(files[WAVE]["wave"]["instructions"])
    files[WAVE]["wave"]["instructions"] = instructions
    loaded = wavelane.load(write(tmp_path / FOLDER, files))
    assert texts(loaded) == parts("gfx12").texts[lost:]
    assert problems(loaded)["unreadable_decoded_file"].startswith(WAVE)


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        (WAVE, "unreadable_decoded_file"),
        ("occupancy.json", "unreadable_decoded_file"),
        ("code.json", "rows_missing"),
    ],
)
def test_a_missing_file_is_counted_and_every_wave_is_kept(tmp_path, name, problem):
    files = decode(GFX12, "7.0")
    del files[name]
    loaded = wavelane.load(write(tmp_path / FOLDER, files))
    assert list(problems(loaded)) == [problem]
    assert loaded.table("waves")["end"].to_pylist() == [w["end"] for w in tables(GFX12)["waves"]]


@pytest.mark.parametrize("content", [{"SE0": [[1, "2"]]}, {"metadata": {"frequency": "fast"}}])
def test_damaged_clocks_are_counted(tmp_path, content):
    loaded = wavelane.load(write(tmp_path, decode(GFX12, "7.1") | {"realtime.json": content}))
    assert problems(loaded)["unreadable_decoded_file"].startswith("realtime.json")


def test_a_wave_file_outside_the_folder_is_not_read(tmp_path):
    files = decode(GFX12, "7.0")
    write(tmp_path, {WAVE: files.pop(WAVE)})
    files["filenames.json"]["wave_filenames"]["0"]["0"]["0"]["0"][0] = f"../{WAVE}"
    assert (
        "missing"
        in problems(wavelane.load(write(tmp_path / FOLDER, files)))["unreadable_decoded_file"]
    )


def test_lost_packets_and_unfinished_waves_are_reported(tmp_path):
    files = decode(GFX12, "3.1.0")
    files["occupancy.json"]["0"].pop()
    files["occupancy.json"]["events"]["0"].append({"kind": "event", "time": 2000, "type": 6})
    assert set(problems(wavelane.load(write(tmp_path, files)))) == {"data_lost", "cut_short"}


def test_a_bad_index_is_refused_with_its_name(tmp_path):
    folder = write(tmp_path / FOLDER, decode(GFX12, "7.0") | {"filenames.json": {"gfxv": 3}})
    with pytest.raises(WavelaneError, match=r"filenames\.json is not the index.*\$\.gfxv"):
        wavelane.load(folder)


def test_the_files_of_a_folder_can_be_named_one_by_one(tmp_path):
    paths = list(write(tmp_path / FOLDER, decode(GFX12, "7.1")).iterdir())
    assert all(is_att_input(File(str(path), path, named=True)) for path in paths)
    assert texts(wavelane.load(paths)) == parts("gfx12").texts
    stranger = write(tmp_path, {"filenames.json": ["a.txt"]}) / "filenames.json"
    assert not is_att_input(File("", stranger, named=True))


@pytest.mark.parametrize("folder", cases("sqtt/*/*/*/filenames.json"))
def test_real_folders_give_the_hits_and_latency_of_their_own_listing(folder):
    (dispatch,) = dispatches(folder)
    records = np.concatenate([b.records for engine in dispatch.engines for b in engine.batches()])
    numbers, program = records["instruction"], dispatch.program
    hits = np.bincount(numbers, minlength=len(program))
    latency = np.bincount(numbers, records["duration"], len(program))
    listed = json.loads((folder / "code.json").read_bytes())["code"]
    assert list(zip(program.addresses, program.texts, hits, latency, strict=True)) == [
        (row[5], " ".join(row[0].split()), row[6], row[7]) for row in listed if row[0][0] != ";"
    ]
    buffers = [e for d in dispatches(folder.parent) if d.id == dispatch.id for e in d.engines]
    assert [(e.se, e.survey.header.cu, len(e.survey.stays["cu"])) for e in dispatch.engines] == [
        (e.se, e.survey.header.cu, len(e.survey.stays["cu"])) for e in buffers
    ]


@pytest.mark.parametrize("name", [FOLDER, "renamed"])
@pytest.mark.parametrize("delay_cycles", [0, 64])
def test_a_distant_folder_is_the_same_dispatch_only_if_its_waves_are(tmp_path, name, delay_cycles):
    files = decode(GFX12, "7.0")
    files["filenames.json"]["counter_names"] = ["SQ_BUSY_CU_CYCLES"]
    for row in files["occupancy.json"]["0"]:
        row[0] += delay_cycles
    write(tmp_path / "b" / name, files)
    (tmp_path / "a").mkdir()
    shutil.copy(GFX12 / BUFFER_NAME, tmp_path / "a")
    raw, *others = dispatches(tmp_path)
    assert len(others) == bool(delay_cycles)
    assert bool(raw.counter_names) == ("row_sum" in raw.kernels[0]) == (not delay_cycles)


@pytest.mark.parametrize("name", [FOLDER, "renamed"])
def test_a_distant_listing_alone_is_used_only_if_it_is_named(tmp_path, name):
    folder = write(tmp_path / "b" / name, {"code.json": decode(GFX12, "7.0")["code.json"]})
    (tmp_path / "a").mkdir()
    shutil.copy(GFX12 / BUFFER_NAME, tmp_path / "a")
    assert not any(texts(wavelane.load(tmp_path)))
    assert texts(wavelane.load([tmp_path / "a", folder / "code.json"])) == parts("gfx12").texts


@pytest.mark.parametrize(("name", "shown"), [("", "unknown kernel"), (".kd", ".kd")])
def test_a_kernel_without_a_name(tmp_path, name, shown):
    files = decode(FIXTURES / "gfx11", "3.1.0")
    kernels = files["occupancy.json"]["dispatches"]
    kernels.update(dict.fromkeys(kernels, name))
    with wavelane.load(write(tmp_path / FOLDER, files)) as capture:
        assert capture.info()["thread_traces"][0]["kernels"] == [shown]


@pytest.mark.parametrize("target", [0, None, 1])
def test_rocprofv2_names_rows_by_position_and_may_have_no_source(target, tmp_path):
    """Its `att.py` gives a row: text, type, branch target, source, two numbers, hits, cycles."""
    texts_ = ["axpy:", "v_add_f32 v0, v0, v1", "label_1:", "s_waitcnt vmcnt(0)"]
    code = [[text, 6, target, None, at, at + 1, 0, 0] for at, text in enumerate(texts_)]
    wave = {"instructions": [[104, 6, 0, 4, 1], [108, 6, 0, 4, 1], [112, 9, 0, 40, 3]]}
    listed = {"0": {"0": {"0": {"0": [WAVE, 100, 156]}}}}
    files = {
        "code.json": {"code": code, "top_n": []},
        "filenames.json": {"wave_filenames": listed, "gfxv": "vega"},
        "occupancy.json": {"0": [], "dispatches": {"0": "#addr0"}},
        WAVE: {"wave": wave},
    }
    loaded = wavelane.load(write(tmp_path / "axpy_v0_ui", files))
    assert texts(loaded) == [texts_[1], texts_[1], texts_[3]]
    assert list(problems(loaded)) == ["no_addresses"]
    (trace,) = loaded.info()["thread_traces"]
    assert trace["buffer_use_bytes"] is None


def test_the_viewers_folder_of_pc_samples_is_called_that(tmp_path):
    index = {"gfxv": "vega", "pc_sampling": True, "thread_trace": False, "wave_filenames": None}
    folder = write(tmp_path / "ui", {"filenames.json": index, "code.json": {"code": []}})
    with pytest.raises(WavelaneError, match="index of PC samples"):
        wavelane.load(folder)
    assert "PC samples" in problems(wavelane.load([folder, GFX12]))["unreadable_buffer"]
