"""The decoder against the simulator, which knows what really happened."""

import shutil

import pytest

import wavelane
from fixtures.build import BUFFER_NAME, RECIPES, compile_kernel, simulate
from tests.corpus import FIXTURES


@pytest.mark.parametrize("name", RECIPES)
def test_each_record_has_the_time_and_pc_of_its_step(name):
    recipe, folder = RECIPES[name], FIXTURES / name
    waves, buffer = simulate((folder / recipe.code_object_name).read_bytes(), recipe)
    assert buffer == (folder / BUFFER_NAME).read_bytes(), "run python -m fixtures.build"

    capture, is_gfx9 = wavelane.load(folder), recipe.generation == "gfx9"
    records = capture.table("instructions").to_pylist()
    for number, wave in enumerate(sorted(waves, key=lambda w: (w.begin, w.simd, w.slot))):
        found = [record for record in records if record["wave"] == number]
        assert [record["address"] for record in found] == [step.address for step in wave.steps]
        for record, step in zip(found, wave.steps, strict=True):
            issued = record["time"] + record["stall"]
            if step.pipe == "wait":
                assert issued == step.time + 4 * is_gfx9
            elif step.pipe != "end" or is_gfx9:
                assert (record["time"], issued) == (step.since, step.time)
    assert capture.diagnostics == []


@pytest.mark.skipif(not shutil.which("ld.lld-22"), reason="needs llvm-22 and lld-22")
@pytest.mark.parametrize("name", RECIPES)
def test_the_stored_code_is_built_from_the_kernels(name):
    recipe = RECIPES[name]
    stored = (FIXTURES / name / recipe.code_object_name).read_bytes()
    assert (
        simulate(compile_kernel(recipe.kernel, recipe.target), recipe)[1]
        == simulate(stored, recipe)[1]
    )
