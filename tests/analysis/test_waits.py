"""Wait links. The tests named `unlike_amd` are all the ways in which they differ on purpose."""

import json
from collections import defaultdict

import pytest

import wavelane
from tests.analysis.support import sites_of, wave
from tests.corpus import case
from wavelane.analysis.att.sites import Sites
from wavelane.analysis.att.stretches import SLOTS, Stretcher
from wavelane.analysis.att.waits import Waits
from wavelane.isa.semantics.counters import UNORDERED, Queue


def linked(texts, generation, durations=10):
    sites = sites_of(texts, generation=generation)
    links = Waits(sites).add(wave(sites, range(len(texts)), durations)).links
    return links, links["site"] - sites.first_placed


def retired(generation, *texts):
    """For each wait's index, those of the instructions that it retires."""
    links, operations = linked(texts, generation)
    return {int(wait): sorted(operations[links["wait"] == wait]) for wait in links["wait"]}


def test_a_wait_retires_all_but_the_newest():
    loads = ["global_load_dword v0", "buffer_load_dword v1", "global_store_dword v2"]
    waits = [f"s_waitcnt vmcnt({count})" for count in (3, 1, 1, 0)]
    assert retired(9, *loads, *waits) == {4: [0, 1], 6: [2]}


def test_stores_have_their_own_counter_from_gfx10():
    code = ["global_store_b32 v0", "global_load_b32 v1", "s_waitcnt vmcnt(0)"]
    assert retired(11, *code, "s_waitcnt_vscnt null, 0x0") == {2: [1], 3: [0]}


@pytest.mark.parametrize(
    ("operation", "counter"),
    [
        ("s_load_b64 s0", "kmcnt"),
        ("s_sendmsg_rtn_b32 s0", "kmcnt"),
        ("ds_load_b32 v0", "dscnt"),
        ("ds_param_load v0", "expcnt"),
        ("global_inv", "loadcnt"),
        ("global_wb", "storecnt"),
        ("scratch_store_b32 v0", "storecnt"),
        ("image_bvh_intersect_ray v0", "bvhcnt"),
        ("tensor_load_to_lds s0", "tensorcnt"),
        ("global_load_async_to_lds_b32 v0", "asynccnt"),
    ],
)
def test_each_gfx12_counter(operation, counter):
    counters = ["km", "ds", "exp", "load", "store", "sample", "bvh", "tensor", "async"]
    others = [f"s_wait_{it}cnt 0x0" for it in counters if f"{it}cnt" != counter]
    assert retired(12, operation, *others, f"s_wait_{counter} 0x0") == {len(counters): [0]}
    assert retired(12, operation, "s_wait_idle") == {1: [0]}


def test_a_scalar_load_needs_a_wait_for_zero():
    loads = ["s_load_dword s0", "s_load_dword s1"]
    assert retired(9, *loads, "s_waitcnt lgkmcnt(1)", "s_waitcnt lgkmcnt(0)") == {3: [0, 1]}


def test_unlike_amd_lds_stays_in_order_beside_a_scalar_load():
    code = ["ds_read_b32 v0", "s_load_dword s0", "ds_read_b32 v1", "s_waitcnt lgkmcnt(1)"]
    assert retired(9, *code) == {3: [0]}


def test_unlike_amd_a_flat_instruction_is_linked_to_both_its_waits():
    code = ["flat_load_dword v0", "s_waitcnt lgkmcnt(0)", "s_waitcnt vmcnt(0)"]
    assert retired(9, *code) == {1: [0], 2: [0]}


def test_unlike_amd_scalar_buffer_loads_and_image_samples_are_counted():
    code = ["s_buffer_load_dword s0", "image_sample v0"]
    assert retired(10, *code, "s_waitcnt lgkmcnt(0)", "s_waitcnt vmcnt(0)") == {2: [0], 3: [1]}
    assert retired(12, *code, "s_wait_loadcnt 0x0", "s_wait_samplecnt 0x0") == {3: [1]}


@pytest.mark.parametrize(
    ("generation", "returns", "wait"),
    [(11, "glc", "s_waitcnt vmcnt(0)"), (12, "th:TH_ATOMIC_RETURN", "s_wait_loadcnt 0x0")],
)
def test_unlike_amd_an_atomic_that_returns_nothing_is_a_store(generation, returns, wait):
    atomics = ["global_atomic_add_u32 v0, v1", f"global_atomic_add_u32 v0, v1 {returns}"]
    assert retired(generation, *atomics, wait) == {2: [1]}


def test_unlike_amd_counts_above_zero_are_read_in_every_form():
    stores = ["global_store_b32 v0"] * 3
    assert retired(11, *stores, "s_waitcnt_vscnt null, 0x1") == {3: [0, 1]}
    mixed = ["global_load_b32 v0"] * 3 + ["ds_load_b32 v0"] * 3
    assert retired(12, *mixed, "s_wait_loadcnt_dscnt 0x201") == {6: [0, 3, 4]}


@pytest.mark.parametrize(("since_load", "wait", "charged"), [(3000, 60, 2), (100, 900, 0)])
def test_a_wait_on_two_counters_is_charged_to_the_likelier(since_load, wait, charged):
    code = ["global_load_dword v0", "s_nop 0", "ds_read_b32 v1", "s_waitcnt vmcnt(0) lgkmcnt(0)"]
    links, operations = linked(code, 9, [4, since_load, 4, wait])
    assert sorted(operations) == [0, 2] and set(links["cycles"]) == {wait}
    assert operations[links["is_charged"]].tolist() == [charged]


def entries_by_wave(engine):
    """As AMD lists them: per wait and counter, the PC of the wait and those that it retires."""
    sites, found, lgkm = Sites(engine.dispatch), defaultdict(list), (Queue.LDS, Queue.SCALAR)
    waits = Waits(sites)
    for stretches in map(Stretcher(sites, engine).of, engine.batches()):
        links = waits.add(stretches).links
        for row in stretches.rows:
            entries = defaultdict(list)
            own = links[(row.first <= links["wait"]) & (links["wait"] < row.stop)]
            for wait, wait_site, site, queue, *_ in own.tolist():
                assert queue == Queue.SCALAR or queue not in UNORDERED
                entries[wait, sites.address(wait_site), queue in lgkm].append(sites.address(site))
            key = (engine.se, *divmod(row.lane, SLOTS), row.begin)
            found[key] += [(pc, sorted(pcs)) for (_, pc, _), pcs in entries.items()]
    return found


@pytest.mark.parametrize(
    ("name", "waves"),
    [
        ("gfx950_torch", 550),
        ("gfx950_triton_mxfp4", 56),
        ("gfx950_wave_gemm_perf", 16),
        ("gfx942_ui_gemm", 8),
        ("gfx942_v2_fill", 564),
    ],
)
def test_links_equal_amds(name, waves):
    compared = 0
    for listing in case(f"sqtt/gfx9/{name}").rglob("code.json"):
        rows = json.loads(listing.read_text())["code"] or []
        (dispatch,) = wavelane.load(listing.parent)._contents.dispatches
        ours = {k: v for it in dispatch.traced_engines for k, v in entries_by_wave(it).items()}
        listed = [row[2] for row in rows if not row[0].startswith(";")]
        by_text = {row[2]: row[0] for row in rows}
        address = {row[2]: row[5] for row in rows}
        if name == "gfx942_v2_fill":  # Its listing has no addresses, so the reader makes them up.
            assert [by_text[line] for line in listed] == dispatch.program.texts
            address = dict(zip(listed, dispatch.program.addresses.tolist(), strict=True))
        for path in listing.parent.glob("se*_sm*.json"):
            amd = json.loads(path.read_text())["wave"]
            key = (int(path.name[2:].partition("_")[0]), amd["simd"], amd["slot"], amd["begin"])
            theirs = [
                (address[wait], sorted(address[line] for line, _ in lines))
                for wait, lines in amd["waitcnt"] or ()
            ]
            assert [pc for pc, _ in ours[key]] == [pc for pc, _ in theirs]
            assert sorted(ours[key]) == sorted(theirs)
            compared += 1
    assert compared == waves
