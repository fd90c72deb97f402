"""Radeon GPU Profiler files. No real one was at hand, so they are written here."""

import functools
import json
import struct

import pytest

import wavelane
from fixtures.inputs.containers import Load, chunked_rgp, pipeline, rdf_rgp
from fixtures.tracer import LOAD_BASE
from tests.corpus import case
from tests.inputs.common import entry_address, parts, problems, texts, write
from wavelane.codeobj.sections import Elf
from wavelane.diagnostics import WavelaneError

CONTAINERS = {
    "chunked": chunked_rgp,
    "rdf": rdf_rgp,
    "rdf_zstd": functools.partial(rdf_rgp, compress=True),
}
each_container = pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)


def load(data):
    return wavelane.load({"frame.rgp": data})


def twin(it, base=LOAD_BASE + 0x100000, time=0):
    """Another object whose kernel fits the same entry address, so only the events can tell."""
    return Load(it.image.replace(b"demo", b"twin"), base, time=time)


@each_container
@pytest.mark.parametrize("fixture", ["demo", "gfx10", "gfx11", "gfx12"])
def test_buffers_and_code_are_those_of_the_capture(tmp_path, container, fixture):
    it = parts(fixture)
    loads = [Load(it.image + b"more", LOAD_BASE + 0x100000), Load(it.image, LOAD_BASE)]
    data = container(it.generation, {0: it.unmarked, 3: it.unmarked}, loads)
    loaded = wavelane.load(write(tmp_path, {"frame.rgp": data}))
    (trace,) = loaded.info()["thread_traces"]
    assert [buffer["se"] for buffer in trace["buffers"]] == [0, 3] and trace["target"] == it.target
    assert texts(loaded) == 2 * it.texts and problems(loaded) == {}
    assert set(loaded.table("waves")["code_object_id"].to_pylist()) == {2}


@each_container
def test_a_gfx9_buffer_with_no_header_takes_its_unit_from_the_description(container):
    it = parts("demo")
    data = container("gfx9", {0: it.unmarked[8:]}, [Load(it.image, LOAD_BASE)], cu=1)
    assert texts(wavelane.load(data)) == it.texts


@each_container
def test_a_pipeline_of_mesa_is_placed_by_its_hash(container):
    it, elf = parts("gfx11"), Elf(parts("gfx11").image)
    bases = {2**63 + 5: entry_address("gfx11") | 0xFFFF << 48, 7: entry_address("gfx11") + 0x1000}
    loads = [
        Load(
            pipeline(elf.data(elf.find(b".text")), elf.flags, key), base, struct.pack("<Q", key) * 2
        )
        for key, base in bases.items()
    ]
    loaded = load(container("gfx11", {0: it.unmarked}, loads))
    waves = loaded.table("waves").select(["code_object_id", "kernel"]).to_pylist()
    assert texts(loaded) == it.texts and tuple(waves[0].values()) == (1, "_amdgpu_cs_main")


def test_of_two_objects_at_one_address_the_later_is_used_and_that_is_said():
    it = parts("gfx11")
    loads = [Load(it.image, LOAD_BASE, time=9), twin(it, LOAD_BASE, time=5)]
    loaded = load(chunked_rgp("gfx11", {0: it.unmarked}, loads))
    assert list(problems(loaded)) == ["address_reused"]
    assert "demo::" in loaded.info()["thread_traces"][0]["kernels"][0]


def test_an_object_that_no_event_names_is_placed_by_its_entry():
    it = parts("gfx11")
    data = chunked_rgp("gfx11", {0: it.unmarked}, [Load(it.image, 0, b"unknown")])
    assert texts(load(data)) == it.texts


def test_each_gpu_is_a_dispatch():
    it = parts("gfx11")
    data = rdf_rgp("gfx11", {0: it.unmarked}, [Load(it.image, LOAD_BASE), twin(it)], gpus=[3, 4])
    assert [trace["gpu"] for trace in load(data).info()["thread_traces"]] == [3, 4]
    assert texts(load(data)) == 2 * it.texts


def test_what_comes_before_a_cut_is_kept():
    it = parts("gfx11")
    data = chunked_rgp("gfx11", {0: it.unmarked, 1: it.unmarked}, [Load(it.image, LOAD_BASE)])
    loaded = load(data[: -len(it.unmarked) // 2])
    assert {"damaged_rgp", "cut_short"} <= set(problems(loaded))
    assert it.texts == texts(loaded)[: len(it.texts)] != texts(loaded)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "does not start as"),
        (b"B00P", "ends at byte 4"),
        (b"B00P\2" + bytes(60), "version 2"),
        (chunked_rgp("gfx11", {}, []), "holds no thread trace"),
        (chunked_rgp("gfx8", {0: bytes(32)}, []), "older than gfx9"),
        (chunked_rgp("gfx11", {0: bytes(32)}, []), "no SQTT header"),
        (rdf_rgp("gfx11", {0: bytes(32)}, [])[:-1], "inside a chunk or its index"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_with_nothing_to_read_is_refused(data, message):
    with pytest.raises(WavelaneError, match=f"frame.rgp cannot be read: .*{message}"):
        load(data)


@pytest.mark.parametrize("name", ["gfx11/gfx1100_gemm_big", "gfx12/gfx1200_gemm_big"])
def test_real_buffers_joined_as_tinygrad_joins_them(name):
    folder = case(f"sqtt/{name}")
    if not any(folder.glob("*.out")):
        pytest.skip("the corpus lacks its code objects")
    described = json.loads((folder / "case.json").read_bytes())
    loads = [
        Load((folder / c["file"]).read_bytes(), c["load_base"]) for c in described["code_objects"]
    ]
    paths = sorted(folder.glob("*_shader_engine_0_*.att"))
    joined = b"".join(path.read_bytes() for path in paths)
    loaded = load(chunked_rgp(name[:5], {0: joined}, loads))
    assert texts(loaded) == texts(wavelane.load(paths))
