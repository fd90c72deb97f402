"""Lanes, nesting, arrows and merging, and the track contract, in Perfetto's engine."""

import json
import re

import numpy as np
import pytest

import wavelane
from tests.apitrace import inputs
from tests.apitrace.support import ARROWS, Picture, convert, runs_of
from tests.corpus import FIXTURES, REPOSITORY
from tests.perfetto.engine import query, tuples
from wavelane.capture.apitrace import records
from wavelane.capture.apitrace.dispatches import dispatches
from wavelane.diagnostics import Diagnostics
from wavelane.filters import Options
from wavelane.model import ints
from wavelane.timeline.apitrace import lanes
from wavelane.timeline.apitrace.arrows import DispatchArrows
from wavelane.timeline.apitrace.draw import draw, nothing_to_draw

LATE = 2**53 + 1


def test_overlapping_kernels_keep_their_times_even_above_2_to_the_53(tmp_path):
    spans = [(0, 100), (10, 20), (100, 110), (LATE, LATE + 2)]
    path = inputs.kernels_csv(tmp_path, *[("k", 0, *span) for span in spans])
    sql = """select cast(ts as text), dur, depth, t.name,
             cast(extract_arg(arg_set_id, 'debug.end_ns') as text)
             from slice join track t on t.id = track_id order by ts"""
    assert tuples(query(convert(tmp_path / "t.pftrace", path), sql)[0]) == [
        (str(start), end - start, 0, "Queue 1", str(end)) for start, end in spans
    ]


def test_twelve_databases_with_one_pid_are_twelve_processes_with_no_arrow_between(tmp_path):
    for rank in range(12):
        inputs.rocpd(tmp_path / f"rank{rank}")
    processes, arrows = query(
        convert(tmp_path / "t.pftrace", tmp_path),
        """select count(distinct upid), count(*), min(tid), max(tid) from slice
           join thread_track t on t.id = track_id join thread using (utid)""",
        """select count(*), count(distinct h.upid), sum(h.upid = q.upid) from flow
           join slice a on a.id = slice_out join thread_track t on t.id = a.track_id
           join thread h using (utid) join slice b on b.id = slice_in
           join process_track q on q.id = b.track_id""",
    )
    assert tuples(processes + arrows) == [(12, 12, 7, 7), (12, 12, 12)]


def test_random_calls_keep_their_times_and_get_only_true_parents(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "BATCH_ROWS", 16)
    random = np.random.default_rng(1)
    start = random.integers(1, 150, 400)
    end = start + random.choice([0, 1, 2, 5, 40], 400)
    spans = list(enumerate(zip(start.tolist(), end.tolist(), strict=True), 1))
    inputs.calls_csv(tmp_path, *[("HIP_RUNTIME_API", f"c{at}", 7, at, *span) for at, span in spans])
    inputs.kernels_csv(tmp_path, *[(f"k{at}", at, *span) for at, span in spans * 2])
    slices, false_parents, arrows = query(
        convert(tmp_path / "t.pftrace", tmp_path),
        "select name, ts, ts + dur from slice",
        """select c.name from slice c join slice p on p.id = c.parent_id
           where c.name like 'k%' or c.ts < p.ts or c.ts + c.dur > p.ts + p.dur""",
        ARROWS,
    )
    assert sorted(tuples(slices)) == sorted(
        (f"{it}{at}", *span) for at, span in spans for it in "ckk"
    )
    assert not false_parents
    assert sorted(tuples(arrows)) == sorted((f"c{at}", f"k{at}") for at, _ in spans * 2)


NOT_IN_THESE_INPUTS = {
    "memory_copy": {"requested_bytes"},
    "gpu_op": {"range"},
    "step": {"step_kind"},
}


def test_the_trace_keeps_the_track_contract_and_holds_no_environment(tmp_path):
    contract = json.loads((REPOSITORY / "schemas/api-tracks.json").read_text())["categories"]
    source = inputs.rich_rocpd().write(tmp_path / "rich.db")
    rows, leaks = query(
        wavelane.convert([source, FIXTURES / "training/ranks"], tmp_path / "t.pftrace").path,
        """select category, ifnull(t.name, '') track,
           (select json_group_object(substr(key, 7), value_type)
           from args a where a.arg_set_id = s.arg_set_id and key like 'debug.%') keys
           from slice s join track t on t.id = track_id""",
        "select key from args where string_value like '%hunter2%'",
    )
    assert not leaks and inputs.SECRET not in repr(Picture.of(source))
    seen = {}
    for row in rows:
        name = row["category"] if row["category"] in contract else "*"
        entry, keys = contract[name], json.loads(row["keys"])
        assert re.fullmatch(entry["track"], row["track"]), row
        assert entry["always"].items() <= keys.items(), row
        seen.setdefault(name, {}).update(keys)
    assert seen.keys() == contract.keys() - {"diagnostic", "gpu_annotation"}
    for name, keys in seen.items():
        stated = contract[name]["when_stored"]
        assert stated.keys() - keys.keys() <= NOT_IN_THESE_INPUTS.get(name, set()), name
        assert all(keys[key] == stated[key] for key in stated.keys() & keys.keys()), name


def test_streams_renames_and_agent_numbers_are_options(tmp_path):
    source = inputs.rich_rocpd().write(tmp_path / "rich.db")
    picture = Picture.of(
        source, group_by_stream=True, kernel_rename=True, agent_index_value="absolute"
    )
    kernel = next(it for it in picture.slices if it.args.get("kernel") == "saxpy(float*)")
    assert (kernel.name, kernel.row) == ("step", "Agent 11 (gfx942) > Stream 5")
    assert picture.named("MEMORY_COPY_HOST_TO_DEVICE").row == kernel.row
    assert (
        Picture.of(source, agent_index_value="relative").named("counted2").args["agent"]
        == "Agent-1"
    )


def test_work_that_starts_before_its_call_and_crowded_rows_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(lanes, "MAX_LANES", 20)
    inputs.calls_csv(tmp_path, ("HIP_RUNTIME_API", "launch", 7, 1, 50, 60))
    crowd = [("crowd", 0, 100, 200)] * (lanes.MAX_LANES + 1)
    inputs.kernels_csv(tmp_path, ("early", 1, 40, 45), ("late", 1, 70, 80), *crowd)
    picture = Picture.of(tmp_path, annotations=False)
    assert picture.arrows == [("early", "launch"), ("launch", "late")]
    assert picture.problems == {"backward_link": 1, "too_many_lanes": 1}
    assert picture.named("too_many_lanes").start == 100


def test_a_caller_can_find_dispatches_and_draw_arrows_from_them(tmp_path):
    (run,) = runs_of(inputs.rich_rocpd().write(tmp_path / "rich.db"))
    found, picture = dispatches(run), Picture()
    rows = zip(found.dispatch_id, found.agent_handle, found.start_ns, strict=True)
    assert sorted(rows) == [(1, 901, 1_003_000), (2, 901, 1_050_000), (3, 902, 1_060_000)]
    draw(
        [run],
        picture,
        Options(),
        Diagnostics(),
        {run: DispatchArrows(ints([3, 1, 3, 99]), ints([5, 6, 7, 8]))},
    )
    assert (picture.named("counted3").leaving, picture.named("saxpy").leaving) == (
        [5, 7],
        [6],
    )


@pytest.mark.parametrize(
    ("times", "words"), [((0, 0), "no times (1)"), ((1, 2), "the filters leave")]
)
def test_nothing_to_draw_says_why(times, words, tmp_path):
    picture = Picture.of(inputs.kernels_csv(tmp_path, ("k", 0, *times)), domains="hip_api")
    assert not picture.drawn and picture.tracks == [None]
    assert words in str(nothing_to_draw(picture.runs))
