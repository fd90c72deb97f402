"""A trace per rank on local threads: the division, the overview, the report and the manifest."""

import shutil
import sys
from collections import Counter

import jsonschema
import msgspec
import numpy as np
import pytest

import wavelane
from tests.apitrace import inputs
from tests.cluster.support import BEGIN_NS, read_json, write_job, write_rank
from tests.corpus import FIXTURES, REPOSITORY
from tests.perfetto.engine import query, tuples
from wavelane.analysis.apitrace.profile import RunProfile
from wavelane.capture.apitrace import records
from wavelane.capture.apitrace.links import Links
from wavelane.cluster import manifest, summary
from wavelane.cluster.ranks import find_ranks


def test_inputs_divide_into_ranks(tmp_path):
    job = tmp_path / "job"
    for number in (1, 2):
        write_rank(job / "node0", number)
    inputs.rocprofv3_csv(job / "node0")
    inputs.roctracer(job / "node1")
    shutil.copytree(FIXTURES / "demo", job / "traced")
    inputs.write_lines(job / "logs/slurm-1.txt", "Hello")
    (job / "loop").symlink_to(job)
    assert {it.name: [file.name for file in it.inputs] for it in find_ranks([job])} == {
        "node0-7": ["7_hip_api_trace.csv", "7_kernel_trace.csv"],
        "node0-101": ["101_results.db"],
        "node0-102": ["102_results.db"],
        "node1": ["node1"],
        "traced": ["traced"],
    }
    named = [*(job / "node0").iterdir()] * 2
    assert [it.name for it in find_ranks(named)] == ["7", "101", "102"]
    for name in ("a b", "A_b"):
        write_rank(tmp_path / "alike" / name, 0)
    assert [it.name for it in find_ranks([tmp_path / "alike"])] == ["A_b", "a_b-1"]


def test_a_broken_rank_is_named_and_the_others_convert(cli, tmp_path):
    job = write_job(tmp_path / "job", 3)
    shutil.copytree(FIXTURES / "demo", job / "traced")
    assert cli("convert", "job", "--per-input", "--strict").status == 0
    broken = job / "rank1/101_results.db"
    broken.write_bytes(broken.read_bytes()[:6000])
    run = cli("convert", "job", "--per-input", "--strict")
    assert run.status == 1
    assert "could not be converted" in run.err
    assert "job/rank1/101_results.db" in run.err
    traces = [f"{it}.pftrace" for it in ("rank0", "rank1", "rank2", "traced")]  # rank1 is kept.
    assert sorted(it.name for it in (tmp_path / "job.ranks").iterdir()) == traces

    alone = wavelane.convert(job / "rank2", tmp_path / "alone.pftrace")
    assert alone.path.read_bytes() == (tmp_path / "job.ranks/rank2.pftrace").read_bytes()
    spans, kernels = query(
        tmp_path / "job.pftrace",
        """select name, dur, extract_arg(arg_set_id, 'debug.trace') trace from slice
            where category != 'kernel_dispatch' order by 1""",
        """select extract_arg(arg_set_id, 'debug.trace') trace, count(*), max(dur) from slice
            where category = 'kernel_dispatch' group by 1""",
    )
    assert tuples(spans) == [
        ("rank0", 26_001, "job.ranks/rank0.pftrace"),
        ("rank2", 26_003, "job.ranks/rank2.pftrace"),
        ("rank_failed", 0, None),
        ("traced", 0, "job.ranks/traced.pftrace"),
    ]
    assert [row[1:] for row in tuples(kernels)] == [(3, 4001), (3, 4003)]
    assert "cannot tell whether one of the 2 processes" in cli("report", "job.report.json").out

    for name, file in (("cluster", "job.ranks.json"), ("report", "job.report.json")):
        schema = read_json(REPOSITORY / f"schemas/{name}.schema.json")
        jsonschema.validate(read_json(tmp_path / file), schema)
    listed = read_json(tmp_path / "job.ranks.json")["ranks"]
    assert [it["name"] for it in listed if it["error"]] == ["rank1"]


def test_the_report_of_a_rank_says_what_its_own_report_does(tmp_path):
    source = inputs.rich_rocpd().write(tmp_path / "rich.db")
    result = wavelane.convert(source, tmp_path / "o.pftrace", per_input=True)
    (ours,), (own,) = read_json(result.report)["runs"], wavelane.analyse(source)["runs"]
    for item in (*ours["findings"], *own["findings"], *ours["advice"], *own["advice"]):
        assert item.pop("open_arguments")[0] in ("o.ranks/rich.pftrace", "rich.db")
        del item["groups"]  # These are arguments of that command too.
    assert ours == own


def test_the_schema_is_that_of_the_types():
    stored = read_json(REPOSITORY / "schemas/cluster.schema.json")
    del stored["$schema"]
    assert stored == msgspec.json.schema(manifest.Manifest)


@pytest.mark.parametrize(
    ("flags", "shifts"),
    [
        ({}, [0, 0]),
        ({"align_start": True}, [500, 0]),
        ({"align_marker": "step"}, [501, 0]),
        ({"align_start": True, "offset": "rank1=-2us"}, [500, -2000]),
    ],
)
def test_alignment_moves_the_ranks_of_the_overview(flags, shifts, tmp_path):
    for number in (0, 1):
        write_rank(tmp_path / f"job/rank{number}", number, shift_ns=500 * number)
    result = wavelane.convert(tmp_path / "job", tmp_path / "o.pftrace", per_input=True, **flags)
    assert [it["processes"][0]["shift_ns"] for it in read_json(result.manifest)["ranks"]] == shifts
    if len(flags) > 1:
        (rows,) = query(result.path, "select ts from slice where category = 'rank' order by name")
        assert tuples(rows) == [(BEGIN_NS + 500,), (BEGIN_NS - 1500,)]


def test_a_summary_is_exact_and_keeps_every_kernel(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "BATCH_ROWS", 16)
    random = np.random.default_rng(1)
    starts, lengths = random.integers(100, 6000, 200), random.permutation(200) // 4 + 1
    rows = [(f"k{at}", 0, it, it + lengths[at]) for at, it in enumerate(starts)]
    with wavelane.load(inputs.kernels_csv(tmp_path, *rows)) as capture:
        (found,) = summary.summaries(capture._contents.runs, capture._contents.filters)
    busy = np.zeros(7000, bool)
    for _, _, start, end in rows:
        busy[start:end] = True
    edges, percent = zip(*found.busy, strict=True)
    expected = [100 * busy[edges[at] : edges[at + 1]].mean() for at in range(summary.BINS)]
    assert percent == pytest.approx([*expected, 0], abs=0.051)
    longest = [it.end_ns - it.start_ns for it in found.longest]
    assert longest == sorted(lengths, reverse=True)[: summary.LONGEST]
    assert len(found.member.run.kernels) == 200
    assert sum(it.ns.total for it in found.member.run.kernels) == lengths.sum()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["job", "missing"], "missing does not exist"),
        (["empty"], "no rank could be converted"),
        (["job", "--align-marker", "nope"], "has no marker named 'nope'"),
        (["job", "--offset", "rank9=1"], "--offset names rank9"),
        (["job", "--format", "chrome"], "Leave out --format"),
        (["job", "-o", "empty"], "not a regular file"),
        (["job", "--scheduler", "tcp://127.0.0.1:1"], "dask[distributed]"),
    ],
)
def test_bad_usage_is_refused(arguments, message, cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    write_job(tmp_path / "job", 2)
    (tmp_path / "empty").mkdir()
    run = cli("convert", *arguments, "--per-input")
    assert (run.status, message in run.err) == (2, True), run.err
    assert sorted(it.name for it in tmp_path.iterdir()) == ["empty", "job"]


def test_a_rank_is_linked_and_profiled_once_for_its_trace_and_the_report(tmp_path, monkeypatch):
    made = []
    for kind in (Links, RunProfile):

        def counted(self, *arguments, make=kind.__init__):
            made.append(type(self))
            make(self, *arguments)

        monkeypatch.setattr(kind, "__init__", counted)
    database = inputs.rich_rocpd().write(tmp_path / "rich.db")
    assert wavelane.load(database).info()["api_traces"][0]["host"]  # Hiding it copies the run.
    wavelane.convert(database, tmp_path / "job.pftrace", per_input=True)
    assert Counter(made) == {Links: 1, RunProfile: 1}
