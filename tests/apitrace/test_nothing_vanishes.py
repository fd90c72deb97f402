"""Whatever has a profiler's name is read or named in a warning."""

import errno
import gzip
import io
import json
import shutil
import tarfile
import tempfile
from pathlib import Path

import pytest

import wavelane
from tests.apitrace import inputs, writers
from tests.apitrace.support import Picture, records, runs_of
from wavelane.diagnostics import Diagnostics, WavelaneError
from wavelane.output import OutputError
from wavelane.readers.apitrace import documents
from wavelane.readers.apitrace.find import find_runs


def tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def warnings(*given):
    with wavelane.load(given) as capture:
        capture.table("kernels")
        return {
            it.file.replace("\\", "/").rpartition("/")[2]: (it.problem.name, it.problem.loses_data)
            for it in capture.diagnostics
        }


def test_each_file_of_a_folder_that_gives_nothing_is_named(tmp_path):
    job = inputs.rocprofv3_csv(tmp_path / "job")
    whole = (job / "7_kernel_trace.csv").read_bytes()
    empty = ["2_results.json", "3_results.json.gz", "4_hip_api_trace.txt", "results.csv", "5.db"]
    empty += ["6_results.db", "out_regions_trace.csv", "a.pt.trace.json", "trace.rpd"]
    files = dict.fromkeys(empty, b"") | {
        "8_results.json": b'{\n"rocprofiler-s',
        "9_results.json.gz": gzip.compress(b""),
        "1_kernel_trace.csv": whole.splitlines(keepends=True)[0],
        "1_results.json": writers.rocprofv3_json({"kernel_dispatch": []}).encode(),
        "2_agent_info.csv": b"Node_Id,Agent_Type\n0,CPU\n",
        "eval_results.json": b'{"accuracy": 0.9}',
        "rank1.tar.gz": gzip.compress(tar({"rank1/9_kernel_trace.csv": whole})),
        "rank2.zip": b"PK\x03\x04 and no more",
        "1_2_shader_engine_0_1.att.gz": gzip.compress(bytes(8)),
        "3_kernel_trace.csv.zst": b"?",
        "sources.tar": tar({"app.cpp": b""}),
        "copy.tar": tar({"7_kernel_trace.csv": whole}),
        "notes.txt.gz": gzip.compress(b"notes"),
    }
    for name, data in files.items():
        (job / name).write_bytes(data)
    tables = {f"rocpd_{it}_0a": "id start end" for it in ("region", "kernel_dispatch")}
    inputs.write_database(job / "died" / "701_results.db", tables)
    (job / "gone_results.db").symlink_to("nowhere")
    (tmp_path / "rank3").mkdir()
    inputs.write_lines(tmp_path / "rank4" / "job.log", "Killed")
    packed = ["rank1.tar.gz", "rank2.zip", "1_2_shader_engine_0_1.att.gz", "3_kernel_trace.csv.zst"]
    assert warnings(job, tmp_path / "rank3", tmp_path / "rank4") == {
        **dict.fromkeys([*empty, "8_results.json", "9_results.json.gz"], ("unreadable_file", True)),
        **dict.fromkeys(
            ["1_kernel_trace.csv", "1_results.json", "701_results.db"], ("no_records", True)
        ),
        **dict.fromkeys(packed, ("not_unpacked", True)),
        **dict.fromkeys(["rank3", "rank4"], ("empty_input", True)),
        "gone_results.db": ("broken_link", True),
        "2_agent_info.csv": ("agents_only", False),
        "eval_results.json": ("other_results", False),
    }


def test_beside_a_thread_trace_only_a_damaged_file_is_a_loss(demo):
    inputs.Rocpd().write(demo / "demo_results.db")
    (demo / "2_results.json").touch()
    with wavelane.load(demo) as capture:
        assert "kernels" not in capture.tables
        assert [it.file for it in capture.diagnostics] == [str(Path("demo/2_results.json"))]


def test_a_folder_of_archives_says_how_to_read_them(tmp_path):
    (tmp_path / "rank0.tar").write_bytes(tar({"7_results.db": b""}))
    with pytest.raises(WavelaneError, match=r"rank0.tar \(name it as an input"):
        wavelane.load(tmp_path)


def test_a_gzipped_twin_does_not_double_a_process(tmp_path):
    path = inputs.kernels_csv(tmp_path, ("a", 1, 100, 200))
    path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
    picture = Picture.of(tmp_path)
    assert picture.problems == {"repeated_run": 1} and picture.names.count("a") == 1


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[:1024], "cut short or damaged"),
        (lambda data: data[:1100], "cut short or damaged"),
        (lambda data: data[:1030] + b"?" + data[1031:], "cut short or damaged"),
        (lambda data: data + data, "goes on after its end"),
        (lambda data: gzip.compress(data, 0).replace(b"100,200", b"100,900"), "CRC"),
        (lambda data: gzip.compress(data)[:-4], "ended before"),
    ],
)
def test_a_tar_that_loses_or_changes_a_file_is_refused(damage, words, tmp_path):
    text = inputs.kernels_csv(tmp_path, ("a", 1, 100, 200)).read_bytes()
    whole = tar({"7_kernel_trace.csv": text, "8_kernel_trace.csv": text})
    assert len(wavelane.load(whole).table("kernels")) == 2
    with pytest.raises(WavelaneError, match=words):
        wavelane.load(damage(whole))


@pytest.mark.parametrize("piece_bytes", [1, documents.PIECE_BYTES])
def test_json_that_is_cut_anywhere_gives_its_whole_records(piece_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "PIECE_BYTES", piece_bytes * 100)
    kernels = [writers.json_kernel(at, 10 * at, 10 * at + 5) for at in (1, 2, 3)]
    text = writers.rocprofv3_json({"kernel_dispatch": kernels, "hip_api": []}, kernel='a"],}')
    texts = [json.dumps(it, separators=(",", ":")) for it in kernels]
    ends = [text.index(it) + len(it) for it in texts]
    sizes = {*range(30, len(text), 41), *(end + it for end in ends for it in (-1, 0, 1, 2))}
    for size in sorted(sizes | {len(text) - 1}):
        path, diagnostics = tmp_path / "7_results.json", Diagnostics()
        path.write_bytes(text[:size].encode() + bytes(size % 2 * 64))
        found = records(find_runs([path], diagnostics).runs)
        assert sum(map(len, found)) == sum(end <= size for end in ends), size
        assert ["cut short" in it.detail for it in diagnostics] == [True], size


def test_kernels_whose_symbols_are_cut_off_go_by_their_ids(tmp_path):
    document = json.loads(
        writers.rocprofv3_json({"kernel_dispatch": [writers.json_kernel(1, 5, 9)]})
    )
    text = json.dumps(document, sort_keys=True, indent=1)
    path = tmp_path / "7_results.json.gz"
    path.write_bytes(gzip.compress(text[: text.index("axpy") + 2].encode())[:-8])
    picture = Picture.of(path)
    assert picture.named("kernel 1").end == 9 and picture.problems == {"unreadable_file": 1}


def test_rocprofs_json_that_is_cut_gives_its_whole_records(tmp_path):
    path = inputs.rocprof_v1_json(tmp_path)
    whole = shutil.copy(path, tmp_path / "whole.json")
    path.write_bytes(path.read_bytes()[:-20])
    picture = Picture.of(path)
    assert len(records(picture.runs)[0]) == len(records(runs_of(whole))[0]) == 2
    assert picture.problems == {"unreadable_file": 1}


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space"), MemoryError()])
def test_a_machine_with_no_room_is_no_fault_of_a_file(error, tmp_path, monkeypatch):
    def fail(*_):
        raise error

    inputs.rocprofv3_json(inputs.rocprofv3_csv(tmp_path / "job"))
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "seek", fail)
    with pytest.raises((OutputError, MemoryError)):
        wavelane.load(tmp_path / "job")
