"""The join of a thread trace with the launches of its kernel in a PyTorch trace."""

import shutil

import pytest

import wavelane
from fixtures.profiler import Profiler
from tests.apitrace import inputs
from tests.corpus import FIXTURES

DEMO = FIXTURES / "demo"
"""Its one shader engine, of an MI300X's 32, runs 32 workgroups of 256 work-items."""


def origin(folder, *workgroups, thread_trace=DEMO, edit=str):
    host = Profiler()
    for count in workgroups:
        with host.operator("aten::mm", [count, 8], [8, 8]):
            host.launch("tiled_gemm", 1000 * count, count)
    (folder / "trace.json").write_text(edit(host.text()))
    (kernel,) = wavelane.analyse([folder / "trace.json", thread_trace])["kernels"]
    found = kernel["origin"]
    return found and (found["match"], [it["grid_size"] for it in found["callers"]])


def test_the_report_leads_from_the_operator_to_its_costliest_wait(cli):
    text = " ".join(cli("report", FIXTURES / "training/fast", DEMO).out.split())
    assert "From aten::mm, this kernel runs 96 times and takes 94% of all kernel time." in text
    assert "The wait that holds aten::mm up most is s_waitcnt vmcnt(0)" in text
    assert "[[4096, 8192], [8192, 4096]]" in text


@pytest.mark.parametrize(
    ("workgroups", "edit", "found"),
    [
        ((16, 1024, 8192), str, ("workgroups", [1024 * 256])),
        ((16, 8192), str, ("other_grid", [8192 * 256, 16 * 256])),
        ((1024,), lambda it: it.replace("[256, 1", "[64, 1"), ("other_grid", [1024 * 64])),
        ((1024,), lambda it: it.replace('"grid"', '"_"'), ("name", [None])),
        ((1024,), lambda it: it.replace('Minor": 4', 'Minor": 5'), ("other_gpu", [1024 * 256])),
        ((1024,), lambda it: it.replace("tiled_gemm", "other"), None),
    ],
)
def test_launches_are_told_apart_by_their_workgroups(workgroups, edit, found, tmp_path):
    assert origin(tmp_path, *workgroups, edit=edit) == found


@pytest.mark.parametrize(
    ("cus", "workgroups"), [(304, 1024), (38, 128), (228, 768), (80, 512), (20, 128)]
)
def test_each_product_and_partition_spreads_a_grid_over_its_own_engines(cus, workgroups, tmp_path):
    """80 CUs are the 16 engines of an MI308X, and 38 or 20 are a partition with 4."""

    def edit(text):
        return text.replace('"numSms": 304', f'"numSms": {cus}')

    found = origin(tmp_path, workgroups // 2, workgroups, workgroups * 2, edit=edit)
    assert found == ("workgroups", [workgroups * 256])


def test_the_record_of_the_traced_dispatch_gives_its_exact_grid(tmp_path):
    folder = shutil.copytree(DEMO, tmp_path / "att")
    header = "Kind,Agent_Id,Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp"
    header += ",Grid_Size_X,Grid_Size_Y,Grid_Size_Z"
    row = f"KERNEL_DISPATCH,1,1,tiled_gemm,1000,21000,{1000 * 256},1,1"
    inputs.write_lines(folder / "demo_kernel_trace.csv", header, row)
    assert origin(tmp_path, 1000, 1024, thread_trace=folder) == ("grid", [1000 * 256])
