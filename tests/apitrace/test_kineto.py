"""PyTorch traces from the stand-in profiler, whole and spoiled in the ways that are on record."""

import gzip
import json
import re
import subprocess
import sys
from collections import Counter
from decimal import Decimal

import pyarrow as pa
import pytest

import wavelane
from fixtures.profiler import BASE_NS, Profiler
from fixtures.training import build
from tests.apitrace.support import Picture, records, runs_of
from tests.corpus import FIXTURES
from wavelane.capture.apitrace import records as record_sizes
from wavelane.diagnostics import Diagnostics
from wavelane.readers.apitrace.kineto import events, values

TRAINING = FIXTURES / "training"


@pytest.fixture(scope="module")
def host():
    return build.train([False], steps=2)[0]


@pytest.fixture(scope="module")
def clean(host, tmp_path_factory):
    return read(tmp_path_factory.mktemp("clean"), host.text())[0]


def read(folder, text):
    """The records of each run, and the count of each problem."""
    path, diagnostics = folder / "any name", Diagnostics()
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    runs = runs_of(path, diagnostics=diagnostics)
    return records(runs), {it.problem.name: it.count for it in diagnostics}


def written(folder, **hosts):
    for name, host in hosts.items():
        (folder / f"{name}.json").write_text(host.text())
    return folder


def test_the_stored_fixtures_are_those_that_the_script_builds():
    for name, text in build.traces().items():
        assert gzip.decompress((TRAINING / name).read_bytes()).decode() == text


def test_each_record_has_its_exact_times_and_each_kernel_its_origin(host, tmp_path):
    picture = Picture.of(written(tmp_path, train=host))
    given = [it for own in host.records.values() for it in own if it["ph"] in "Xi"]
    times = sorted((BASE_NS + it["ts"], BASE_NS + it["ts"] + it.get("dur", 0)) for it in given)
    assert sorted((it.start, it.end) for it in picture.slices) == times
    assert not picture.problems

    gemm = next(it for it in picture.slices if it.name == build.GEMM)
    assert (gemm.row, gemm.category) == ("Stream 0", "kernel_dispatch")
    wanted = {"launched_by": "hipExtModuleLaunchKernel", "operator": "aten::mm", "range": "forward"}
    wanted |= {"operator_dims": "[[8192, 4096], [4096, 4096]]", "agent": "GPU-2", "tid": host.pid}
    assert wanted.items() <= gemm.args.items()
    grids = {
        it.args["launched_by"]: it.args.get("grid_size")
        for it in picture.slices
        if it.row == "Stream 0"
    }
    assert grids["hipExtModuleLaunchKernel"] == 1024 * 256
    assert grids["hipLaunchKernel"] == 4096 * 256
    assert picture.arrows.count(("aten::linear", "LinearBackward0")) == 2 * build.LAYERS
    assert picture.arrows.count(("hipMemcpyAsync", "MEMORY_COPY_HOST_TO_DEVICE")) == 2
    allocated = picture.counters["GPU 2 (AMD Instinct MI300X, gfx942) > Allocated bytes"]
    assert max(value for _, value in allocated) == 2**30 + build.LAYERS * 2**26


@pytest.mark.parametrize(
    ("text", "ns"),
    [
        ("7889237999999.999", 7889237999999999),
        ("1682725898376897", 1682725898376897000),
        ("1682725898376897.123", 1682725898376897123),
        ("218.73", 218730),
        ("68.0", 68000),
        ("0.30000000000000004", 300),
        ("0.0015", 2),
        ("1.5e+3", 1500000),
        ("1e-03", 1),
        ('"12.5"', 12500),
        ("-2", -2000),
        ("1e30", None),
        ("99999999999999999999", None),
        ("null", None),
        ('"soon"', None),
    ],
)
def test_microseconds_are_read_as_digits(text, ns):
    assert values.integers(pa.array([text]), decimals=3).to_pylist() == [ns]


def rewritten(text, change=lambda trace: trace, **style):
    """As a script would write it again, but with the digits of its times."""
    trace = change(json.loads(text, parse_float=Decimal))
    return re.sub(r'"@([\d.]+)"', r"\1", json.dumps(trace, default="@{}".format, **style))


def with_objects(trace):
    """Objects that look like events, where no event is."""
    lookalikes = [{"name": "a"}, {"name": "b"}, {"ph": "c"}]
    for event in trace["traceEvents"]:
        if event["ph"] in "Msf":
            event["args"] = {**event.get("args", {}), "list": lookalikes, "more": 1}
    return {"metadata": ["x" * 100] * 2000, **trace, "trailer": lookalikes}


@pytest.mark.parametrize(
    "form",
    [
        lambda text: rewritten(text, separators=(",", ":")),
        lambda text: rewritten(text, indent=4, sort_keys=True),
        lambda text: rewritten(text, with_objects),
        lambda text: re.sub(r'("(?:pid|tid|correlation)": \d+)', r"\1.0", text),
        lambda text: gzip.compress(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()),
    ],
)
def test_layout_and_the_size_of_pieces_change_nothing(form, host, clean, tmp_path, monkeypatch):
    monkeypatch.setattr(events, "PIECE_BYTES", 3_001)
    monkeypatch.setattr(record_sizes, "BATCH_ROWS", 64)
    found, problems = read(tmp_path, form(host.text()))
    assert not problems
    assert found == clean


FRAME = b"train.py(21): __getitem__"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (FRAME, b"train\x01.py"),
        (FRAME, b"train\xff\xfe.py"),
        (FRAME, b'say "hello\n world'),
        (FRAME, b'one "}], {" quote"'),
        (FRAME, b"C:\\Users\\me\\"),
        (b'"kind": "HtoD"', b'"memory bandwidth (GB/s)": inf'),
        (b'"kind": "HtoD"', b'"Process Group Description": '),
        (b'"kind": "HtoD"', b'"Process Group Description": default_pg'),
    ],
)
@pytest.mark.parametrize("one_line", [False, True])
def test_a_spoiled_record_costs_only_itself(old, new, one_line, host, clean, tmp_path):
    text = rewritten(host.text()) if one_line else host.text()
    (found,), problems = read(tmp_path, text.encode().replace(old, new))
    assert problems == {"spoiled_record": 2}
    assert not found - clean[0]
    assert (clean[0] - found).total() == 2


def test_a_spoiled_last_record_or_description_keeps_the_base(host, clean, tmp_path):
    text = host.text().replace("(pt_autograd_0)", '"')
    assert read(tmp_path, text) == (clean, {"spoiled_record": 1})
    job = '"distributedInfo": {"rank": 3, "pg_config": [{"pg_desc": }]}, "displayTimeUnit"'
    assert read(tmp_path, host.text().replace('"displayTimeUnit"', job))[0] == clean
    assert runs_of(tmp_path)[0].process.rank == 3


@pytest.mark.parametrize("packed", [False, True])
def test_a_cut_file_gives_its_whole_records(packed, host, clean, tmp_path):
    text = host.text().replace("{", f'{{"baseTimeNanoseconds": {BASE_NS},', 1).encode()
    cut = gzip.compress(text)[:-700] if packed else text[: text.rindex(b'"Memset') + 4]
    (found,), problems = read(tmp_path, cut)
    assert problems == {"unreadable_file": 1}
    assert not found - clean[0]
    assert 0 < (clean[0] - found).total() < (40 if packed else 2)


def test_unknown_categories_and_missing_times_are_counted(host, tmp_path):
    text = host.text().replace('"gpu_memset"', '"xpu_fill"')
    text = re.sub(r'("name": "aten::zero_", [^{]*)"ts"', r'\1"when"', text)
    assert read(tmp_path, text)[1] == {"other_category": 2, "bad_times": 2}


def test_a_trace_of_2021_has_other_spellings(tmp_path):
    def event(cat, name, tid, ts, **args):
        return {
            "ph": "X",
            "cat": cat,
            "name": name,
            "pid": 9,
            "tid": tid,
            "ts": ts,
            "dur": 9,
            "args": args,
        }

    trace = [
        event("Operator", "ProfilerStep#3", "9", 100),
        event("Operator", "aten::mm", "9", 101, **{"Input dims": [[2, 3], [3, 4]]}),
        event("Runtime", "cudaLaunchKernel", "9", 102, correlation=5),
        event("Kernel", "sgemm", "stream 7", 120, correlation=5, device=0),
    ]
    (tmp_path / "old.json").write_text(json.dumps(trace))
    kernel = Picture.of(tmp_path).named("sgemm")
    assert (kernel.row, kernel.start) == ("Stream 7", 120_000)
    assert (kernel.args["range"], kernel.args["operator_dims"]) == (
        "ProfilerStep#3",
        "[[2, 3], [3, 4]]",
    )


@pytest.mark.parametrize("tool", ["TraceLens", "SGLang"])
def test_a_merged_file_has_a_run_for_each_rank(tool, tmp_path):
    hosts, merged = build.train([True, False], steps=1), []
    for rank, host in enumerate(hosts):
        for event in json.loads(host.text(), parse_float=Decimal)["traceEvents"]:
            if tool == "SGLang":
                event["pid"] = f"[TP0{rank}] {event['pid']}"
            else:
                event["args"] = {**event.get("args", {}), "rank": rank, "pid_raw": event["pid"]}
                event["pid"] += rank * 10**8
            merged.append(event)
    trace = {"traceEvents": merged, "baseTimeNanoseconds": BASE_NS}
    found = read(tmp_path, rewritten("0", lambda _: trace))[0]
    assert [(it.process.rank, it.process.pid) for it in runs_of(tmp_path)] == [(0, 4000), (1, 4010)]
    assert found == [read(tmp_path, host.text())[0][0] for host in hosts]


def decoder(*batch_sizes):
    """A profiler that captures a graph for each size, and the last of those graphs."""
    host = Profiler()
    for size in batch_sizes:
        with host.capture() as graph:
            for operator, kernel in (("norm", "rms"), ("aten::mm", "gemm"), ("scale", "rms")):
                with host.operator(operator, [size, 64], [64, 64]):
                    host.launch(kernel, 20_000, workgroups=size)
    return host, graph


def replaying(*graphs):
    host = Profiler()
    for graph in graphs:
        host.replay(graph)
    return host


def test_graph_kernels_get_their_operators_from_a_capture(tmp_path, monkeypatch):
    monkeypatch.setattr(record_sizes, "BATCH_ROWS", 4)
    capture, graph = decoder(32)
    reordered = [graph[1], ("__amd_rocclr_copyBuffer", 900), graph[0], graph[2]]
    written(tmp_path, capture=capture, replay=replaying(graph, reordered, graph[:2]))
    with wavelane.load(tmp_path) as loaded:
        kernels = loaded.table("kernels").to_pydict()
        assert {it.problem.name: it.count for it in loaded.diagnostics} == {
            "only_a_capture": 1,
            "uncaptured_graph": 1,
        }
        with pytest.raises(wavelane.WavelaneError):
            wavelane.convert(loaded, tmp_path / "capture.json")
    replays = ["norm", "aten::mm", "scale"], ["aten::mm", None, "norm", "scale"], [None, None]
    assert kernels["operator"] == [it for replay in replays for it in replay]
    assert (kernels["operator_dims"][1], kernels["grid_size"][1]) == ("[[32, 64], [64, 64]]", 8192)
    assert len(set(kernels["operator_id"]) - {None}) == 6


def test_shapes_stay_unknown_where_two_captures_have_the_same_kernels(tmp_path):
    capture, graph = decoder(16, 32)
    picture = Picture.of(written(tmp_path, capture=capture, replay=replaying(graph)))
    args = picture.named("gemm").args
    assert args["operator"] == "aten::mm"
    assert args.keys().isdisjoint(["operator_dims", "grid_size"])


def test_other_formats_and_a_trace_per_rank_keep_every_record(tmp_path):
    ranks = tmp_path / "ranks"
    ranks.mkdir()
    written(ranks, **{f"rank{it.rank}": it for it in build.train([True, False], steps=1)})
    counts = [{key: it.count for key, it in run.shelves.items()} for run in runs_of(ranks)]
    again = runs_of(wavelane.convert(ranks, tmp_path / "a.db", format="rocpd").path)
    assert [{key: it.count for key, it in run.shelves.items()} for run in again] == counts
    assert [run.process.rank for run in again] == [0, 1]
    tables = [wavelane.load(it).table("kernels") for it in (ranks, tmp_path / "a.db")]
    assert len({str(it.select(["start_ns", "operator", "step"]).to_pydict()) for it in tables}) == 1

    chrome = wavelane.convert(ranks, tmp_path / "a.json", format="chrome")
    drawn = Counter(it.get("cat") for it in json.loads(chrome.path.read_text())["traceEvents"])
    assert all(drawn[key] == sum(it[key] for it in counts) for key in counts[0])
    job = wavelane.convert(ranks, tmp_path / "job.pftrace", per_input=True, jobs=1, kernel="gemm")
    others = len(tables[0]) - tables[0]["name"].to_pylist().count(build.GEMM)
    assert job.api_records == chrome.api_records - others < chrome.api_records
    names = sorted(it.name for it in (tmp_path / "job.ranks").iterdir())
    assert names == [f"rank{it}.pftrace" for it in range(2)]


def test_a_report_on_a_usual_trace_needs_no_kernel(host, tmp_path):
    """Importing it would be a fifth of the time, even for 200,000 records."""
    program = "import sys, wavelane.cli as cli; print(cli.run(), 'llvmlite' in sys.modules)"
    command = [sys.executable, "-c", program, "report", written(tmp_path, trace=host)]
    assert subprocess.check_output(command, text=True).endswith("0 False\n")
