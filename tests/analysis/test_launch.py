"""The launch: spans, how many workgroups fit, rounds and empty CUs."""

import re
import shutil
import subprocess

import pytest

import wavelane
from fixtures.build import BUFFER_NAME
from fixtures.script import assemble
from tests.corpus import case, cases
from wavelane.analysis.att.capacity import Demand, capacity_of, fit
from wavelane.analysis.att.profiler import profile_of
from wavelane.codeobj.descriptor import descriptor_at
from wavelane.codeobj.elf import CodeObject
from wavelane.isa.targets import FAMILY_OF

LLC, LINKER = "llc-22", "ld.lld-22"
SCRATCH, WGP_MODE = 1, 1 << 29


def launches(capture, **selection):
    dispatches = wavelane.load(capture, **selection)._contents.dispatches
    return [launch for dispatch in dispatches for launch in profile_of(dispatch).launches.values()]


def scripted(generation, dispatches, waves):
    """`waves` are (begin, end, cu, simd, slot), and `dispatches` lines of a token script."""
    lines = [*dispatches]
    for begin, end, cu, simd, slot in waves:
        place = f"cu={cu} simd={simd} slot={slot}"
        lines += [f"{begin} wave_start {place}", f"{end} wave_end {place}"]
    lines.sort(key=lambda line: int(line.split()[0]))
    return {BUFFER_NAME: assemble(generation, "\n".join(["0 header cu=1", *lines]))}


def workgroup(begin, end, cu, simds=(0, 1), slot=0):
    return [(begin, end, cu, simd, slot) for simd in simds]


def rsrc(vgprs, lds_bytes=0, scratch=0, mode=0):
    return f"rsrc1={vgprs // 8 - 1 | mode} rsrc2={lds_bytes // 512 << 15 | scratch}"


def test_three_workgroups_on_two_cus_leave_a_tail():
    waves = [*workgroup(100, 1100, 0), *workgroup(100, 1100, 2), *workgroup(1200, 2100, 0)]
    dispatch = f"0 dispatch entry=4096 threads=128 {rsrc(72, 40960, SCRATCH)}"
    capture = scripted("gfx9", [dispatch], waves)
    (kernel,) = wavelane.analyse(capture)["kernels"]
    assert (kernel["span_cycles"], kernel["span_ns"]) == (2000, None)
    assert kernel["launch"] | {"unevenness": None} == {
        "launches": 1,
        "is_whole": True,
        "engines": 1,
        "idle_engines": 0,
        "unit": "CU",
        "cus": 2,
        "simds": 4,
        "wave_slots": 8,
        "workgroups": 3,
        "waves_per_workgroup": 2,
        "wave_size": 64,
        "vgprs": 72,
        "sgprs": 16,
        "lds_bytes": 40960,
        "uses_scratch": True,
        "scratch_bytes": None,
        "workgroups_per_cu": 1,
        "limited_by": "lds",
        "fits": {"vgprs": 14, "sgprs": 100, "lds": 1, "waves": 16},
        "one_more": {"lds": 32768},
        "most_resident": 1,
        "rounds": 1.5,
        "unevenness": None,
        "empty_share": (1000 + 100) / 4000,
        "tail_share": 1000 / 4000,
    }
    (launch,) = launches(capture, cu=2, cycles=(0, 500))
    assert (launch.workgroups, launch.tail) == (3, (0, 1100, 2100))


def test_a_table_that_the_records_contradict_is_not_believed():
    waves = [*workgroup(100, 1100, 0), *workgroup(200, 1100, 0, slot=1)]
    dispatch = f"0 dispatch entry=4096 threads=128 {rsrc(8, 40960)}"
    (launch,) = launches(scripted("gfx9", [dispatch], waves))
    assert (launch.most_resident, launch.workgroups_per_cu, launch.limited_by) == (2, None, None)


def test_launches_that_share_a_buffer_are_averaged_without_the_pause_between_them():
    dispatches = [f"{time} dispatch entry=4096 threads=128" for time in (0, 9000)]
    waves = [*workgroup(100, 1100, 0), *workgroup(9100, 11100, 0)]
    (launch,) = launches(scripted("gfx9", dispatches, waves))
    assert (launch.launches, launch.span_cycles, launch.workgroups) == (2, 1500, 1)
    assert launch.empty_share == 0


@pytest.mark.parametrize(
    ("mode", "wave32", "expected"),
    [(0, 1, ("CU", 2, 2, 2, 64)), (WGP_MODE, 1, ("WGP", 1, 2, 2, 64)), (0, 0, ("CU", 2, 4, 1, 32))],
)
def test_rdna_workgroups_follow_the_dispatchs_wave_size_and_mode(mode, wave32, expected):
    waves = [*workgroup(100, 900, 0, (0, 2)), *workgroup(101, 900, 0, (1, 3))]
    dispatch = f"0 dispatch entry=4096 threads=64 wave32={wave32} {rsrc(64, mode=mode)}"
    (it,) = launches(scripted("gfx11", [dispatch], waves))
    assert (it.unit, it.cus, it.workgroups, it.waves_per_workgroup, it.vgprs) == expected


@pytest.mark.parametrize("target", ["gfx90a", "gfx950", "gfx1030", "gfx1100"])
def test_the_budget_for_one_more_workgroup_is_the_largest_that_fits_it(target):
    unit = capacity_of(target, 32)
    for demand in (Demand(w, v, 48, s) for w in (3, 8) for v in (40, 128) for s in (0, 30_000)):
        found = fit(demand, unit)
        names = {"vgprs": "vgprs", "lds": "lds_bytes"}
        budget = {names[it]: most for it, most in found.one_more.items()}
        assert (found.limited_by == "waves") == (not budget)
        assert not budget or fit(demand._replace(**budget), unit).workgroups > found.workgroups
        for name, most in budget.items():
            too_much = demand._replace(**budget | {name: most + 1})
            assert fit(too_much, unit).workgroups == found.workgroups


@pytest.mark.skipif(not shutil.which(LLC), reason=f"{LLC} is not installed")
@pytest.mark.parametrize("target", [it for it in FAMILY_OF if "generic" not in it])
def test_waves_per_simd_are_those_that_llvm_reports(target):
    counts = (8, 25, 65, 100, 129, 250)
    source = "\n".join(
        f"define amdgpu_kernel void @k{n}() #0 {{\n"
        f'  call void asm sideeffect "", "~{{v{n - 1}}}"()\n  ret void\n}}'
        for n in counts
    )
    source += '\nattributes #0 = { "amdgpu-flat-work-group-size"="1,32" }'
    command = [LLC, "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={target}", "-o", "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    if "not a recognized processor" in result.stderr:
        pytest.skip("LLVM has dropped this target")
    unit = capacity_of(target, 64 if target.startswith("gfx9") else 32)
    ours = [fit(Demand(1, count, 16, 0), unit).workgroups // unit.simds for count in counts]
    assert ours == list(map(int, re.findall(r"; Occupancy: (\d+)", result.stdout)))


@pytest.mark.skipif(not all(map(shutil.which, (LLC, LINKER))), reason="LLVM is not installed")
@pytest.mark.parametrize(
    ("features", "lanes", "wgp_mode"), [("", 32, True), ("+wavefrontsize64,+cumode", 64, False)]
)
def test_descriptors_say_what_llvm_compiled(tmp_path, features, lanes, wgp_mode):
    source = """
        define amdgpu_kernel void @plain() { ret void }
        define amdgpu_kernel void @spills(i32 %at) {
          %array = alloca [100 x i32], addrspace(5)
          %item = getelementptr i32, ptr addrspace(5) %array, i32 %at
          store volatile i32 1, ptr addrspace(5) %item
          ret void
        }"""
    flags = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1100", f"-mattr={features}"]
    for kind in ("obj", "asm"):
        command = [LLC, *flags, f"-filetype={kind}", "-o", tmp_path / kind]
        subprocess.run(command, input=source, text=True, check=True)
    subprocess.run([LINKER, "-shared", tmp_path / "obj", "-o", tmp_path / "out"], check=True)
    code = CodeObject("out", tmp_path / "out")
    sizes = re.findall(r"; ScratchSize: (\d+)", (tmp_path / "asm").read_text())
    assert int(sizes[1]) >= 400
    found = [descriptor_at(code, start) for start in code.starts.tolist()]
    assert found == [(int(size), lanes, wgp_mode) for size in sizes]


@pytest.mark.parametrize(
    ("name", "span", "workgroups", "waves", "vgprs", "lds_bytes", "by_vgprs", "empty"),
    [
        ("m128_0_plain", 536_228, 104, 8, 120, 139_520, 2, 0.168),
        ("m128_2_prefetch", 449_188, 104, 8, 200, 139_520, 1, 0.161),
        ("m32_drained", 257_112, 104, 4, 72, 122_880, 7, 0.167),
        ("m32_wide_tile", 231_804, 52, 4, 128, 163_840, 4, 0.183),
    ],
)
def test_real_tuning_steps(name, span, workgroups, waves, vgprs, lds_bytes, by_vgprs, empty):
    (it,) = launches(case(f"tuning/{name}"))
    assert (it.span_cycles, it.workgroups, it.waves_per_workgroup) == (span, workgroups, waves)
    assert (it.vgprs, it.lds_bytes, it.fits["vgprs"]) == (vgprs, lds_bytes, by_vgprs)
    assert (it.workgroups_per_cu, it.limited_by, it.rounds) == (1, "lds", workgroups / 32)
    # The corpus measures each engine against its own span, and not against the dispatch's.
    assert empty <= it.empty_share < empty + 0.01


@pytest.mark.parametrize("folder", cases("sqtt/gfx*/*/*.att"))
def test_real_cus_hold_as_many_workgroups_as_the_table_says(folder):
    for launch in launches(folder):
        assert launch.uses_scratch == ("flash_mla" in folder.name)
        assert launch.most_resident <= launch.workgroups_per_cu
        assert launch.rounds <= 1 or launch.most_resident == launch.workgroups_per_cu
