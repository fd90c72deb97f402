"""Real captures against the records of AMD's decoder."""

import json
import lzma

import numpy as np
import pytest

import wavelane
from tests.corpus import cases

TABLES = "waves instructions wave_states occupancy perf realtime other_simd events dispatches"
PC = ["code_object_id", "address"]


def read_expected(folder, name):
    with lzma.open(folder / f"{name}.csv.xz", "rt") as file:
        names = file.readline().strip().split(",")
        return dict(zip(names, np.loadtxt(file, np.int64, delimiter=",", ndmin=2).T, strict=True))


def expected_table(folder, name):
    """AMD's table, with what its decoder is known to get wrong put right."""
    case, has_code = folder.parent.name, any(folder.parent.rglob("*.out"))
    has_code |= any(folder.parent.glob("ui_output*/code.json"))
    # AMD takes this kernel's barrier waits for silent, though each has a token.
    misjudged = case == "gfx1201_sync_waves"
    plain = f"{name}_without_code"
    use_plain = (misjudged or not has_code) and (folder / f"{plain}.csv.xz").exists()
    table = read_expected(folder, plain if use_plain else name)
    if name == "waves" and (folder / "instructions.csv.xz").exists():
        waves = expected_table(folder, "instructions")["wave"]
        table["instructions"] = np.bincount(waves, minlength=len(table["wave"]))
    if name == "instructions" and not has_code:
        table |= dict.fromkeys(PC, 0 * table["wave"])
    elif name == "instructions" and misjudged:
        table["code_object_id"] = np.ones_like(table["wave"])
        table["address"] = np.tile(np.arange(256, 372, 4), table["wave"].max() + 1)
    if case == "gfx942_v2_fill" and name in ("occupancy", "dispatches"):
        table["code_object_id"][:], table["address"][:] = 1, 276992
    if case.startswith("gfx950") and name == "dispatches":
        table["lds_bytes"] = table["lds_bytes"] * 5 // 2
    return table


@pytest.mark.parametrize("folder", cases("sqtt/*/*/expected/summary.json"))
def test_every_table_equals_amds_row_for_row(folder):
    with wavelane.load(folder.parent) as capture:
        for name in TABLES.split():
            table = capture.table(name)
            if not (folder / f"{name}.csv.xz").exists():
                assert table.num_rows == 0, name
                continue
            expected = expected_table(folder, name)
            assert table.column_names[: len(expected)] == list(expected)
            for column, values in expected.items():
                np.testing.assert_array_equal(table[column], values, f"{name}.{column}")
        buffers = [b for trace in capture.info()["thread_traces"] for b in trace["buffers"]]
        problems = {entry.problem.name for entry in capture.diagnostics}
    summary = json.loads((folder / "summary.json").read_text())["files"]
    assert {b["att"]: b["size_bytes"] for b in buffers} == {
        entry["att"]: entry["bytes"] for entry in summary.values()
    }
    assert problems <= {"code_missing", "no_instructions"}
