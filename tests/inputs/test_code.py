"""How the code of a raw buffer is found."""

import json
import re
import shutil

import pytest

import wavelane
from fixtures.build import BUFFER_NAME
from fixtures.inputs.build import HERE
from fixtures.inputs.containers import bundle, compressed, host_binary
from fixtures.tracer import LOAD_BASE
from tests.corpus import cases
from tests.inputs.common import parts, problems, texts, write
from wavelane import isa
from wavelane.codeobj import unpack
from wavelane.codeobj.gpu import TracedGpu
from wavelane.codeobj.sections import Elf
from wavelane.diagnostics import WavelaneError

OBJECT_NAME = "demo_gfx1100_code_object_id_1.out"
OTHER_KERNEL = (b"7row_sum", b"7row_max")
_E_FLAGS = 48


@pytest.fixture
def it():
    return parts("gfx11")


def load(folder, files, *arguments):
    write(folder / "run", files)
    return wavelane.load(folder / "run", code_objects=[f"{folder}/{a}" for a in arguments])


def is_whole(capture, it):
    return texts(capture) == it.texts and problems(capture) == {}


def retargeted(image, machine):
    return image[:_E_FLAGS] + bytes([machine]) + image[_E_FLAGS + 1 :]


@pytest.mark.parametrize("name", [OBJECT_NAME, "kernel.hsaco"])
@pytest.mark.parametrize("buffer", ["buffer", "unmarked"])
def test_code_beside_a_buffer_is_found_with_or_without_load_markers(tmp_path, it, name, buffer):
    assert is_whole(load(tmp_path, {BUFFER_NAME: getattr(it, buffer), name: it.image}), it)


def test_ids_are_those_of_the_buffers_own_process(tmp_path, it):
    files = {BUFFER_NAME: it.buffer, OBJECT_NAME: it.image}
    files["other_gfx1100_code_object_id_1.out"] = it.image.replace(*OTHER_KERNEL)
    assert set(load(tmp_path, files).table("waves")["kernel"].to_pylist()) == {
        "void demo::row_sum<4>(float const*, float*)"
    }


@pytest.mark.parametrize("suffix", ["", f"@{LOAD_BASE:#x}", f"@{LOAD_BASE}"])
def test_code_is_given_as_an_argument(tmp_path, it, suffix):
    write(tmp_path, {"a@b#c": it.image})
    assert is_whole(load(tmp_path, {"x.att": it.unmarked}, f"a@b#c{suffix}"), it)


def test_a_wrong_address_places_nothing_there(tmp_path, it):
    write(tmp_path, {"k": it.image})
    assert "code_missing" in problems(load(tmp_path, {"x.att": it.unmarked}, "k@0x1000"))


def test_a_missing_argument_is_refused(tmp_path, it):
    with pytest.raises(WavelaneError, match="absent does not exist"):
        load(tmp_path, {"x.att": it.buffer}, "absent@0x1000")


@pytest.mark.parametrize("buffer", ["buffer", "unmarked"])
def test_two_kernels_that_fit_are_offered_and_the_offer_works(tmp_path, it, buffer):
    files = {
        "x.att": getattr(it, buffer),
        "a.co": it.image.replace(*OTHER_KERNEL),
        "b.co": it.image,
    }
    offers = problems(load(tmp_path, files))["ambiguous_code_object"]
    argument = re.search(r", or (.*) for row_sum on gfx1100", offers)[1]
    assert is_whole(wavelane.load(tmp_path / "run", code_objects=[argument]), it)


@pytest.mark.parametrize("name", [OBJECT_NAME, "kernel.co"])
def test_code_of_another_generation_is_reported_and_not_used(tmp_path, it, name):
    loaded = load(tmp_path, {BUFFER_NAME: it.buffer, name: parts("gfx10").image})
    assert problems(loaded)["wrong_target"] == "it is for gfx1030, the trace is from gfx11"
    assert not any(texts(loaded))


@pytest.mark.parametrize("keep", [0, 3, 70, 2000, -1])
def test_a_code_object_that_is_cut_short_is_reported(tmp_path, it, keep):
    loaded = load(tmp_path, {BUFFER_NAME: it.buffer, OBJECT_NAME: it.image[:keep]})
    assert set(problems(loaded)) == {"unreadable_code_object", "code_missing"}
    assert len(texts(loaded)) == len(it.texts)


def test_dispatches_of_one_kernel_disassemble_it_once(tmp_path, it, monkeypatch):
    calls, disassemble = [], isa.disassemble
    monkeypatch.setattr(isa, "disassemble", lambda *a: calls.append(a) or disassemble(*a))
    files = {f"demo_1_shader_engine_0_{n}.att": it.buffer for n in range(3)}
    assert texts(load(tmp_path, files | {OBJECT_NAME: it.image})) == 3 * it.texts
    assert len(calls) == 1


def test_rocprofv2_names_and_kernel_file(tmp_path, it):
    name = "memory19#offset=0xd12&size=5486.out"
    lines = [f"row_sum dispatch[117] GPU[18]: {it.kernel.symbol}.kd", f"0x7f00 0x7b91 1 {name}"]
    files = {f"row_sum_v0_se{se}.att": it.buffer for se in (2, 10)}
    files |= {"row_sum_v0_kernel.txt": "\r\n".join(lines), name: it.image}
    loaded = load(tmp_path, files | {"decoy.out": it.image.replace(*OTHER_KERNEL)})
    (trace,) = loaded.info()["thread_traces"]
    assert (trace["dispatch"], trace["gpu"], [b["se"] for b in trace["buffers"]]) == (
        117,
        18,
        [2, 10],
    )
    assert texts(loaded) == 2 * it.texts


def described(it):
    """The capture of a producer with names of its own, and bare machine code."""
    elf = Elf(it.image)
    text = elf.data(elf.find(b".text"))
    code = {"id": 4, "file": "code.bin", "kernel": "mine", "text_size": len(text)}
    code["load_base"] = hex(LOAD_BASE + it.kernel.addresses[0])
    dispatch = {"id": 9, "att": ["z.bin", "a.bin"]}
    case = {"version": 1, "target": it.target, "code_objects": [code], "dispatches": [dispatch]}
    return case, {"z.bin": it.unmarked, "a.bin": it.unmarked, "code.bin": text}


@pytest.mark.parametrize("given", [".", "case.json"])
def test_case_json_describes_any_producer(tmp_path, it, given):
    case, files = described(it)
    loaded = wavelane.load(write(tmp_path, files | {"case.json": json.dumps(case)}) / given)
    (trace,) = loaded.info()["thread_traces"]
    assert (trace["dispatch"], trace["kernels"], trace["target"]) == (9, ["mine"], "gfx1100")
    assert {b["file"][-5:]: b["se"] for b in trace["buffers"]} == {"z.bin": 0, "a.bin": 1}
    assert texts(loaded) == 2 * it.texts and problems(loaded) == {}


def test_case_json_as_an_editor_or_a_script_saves_it(tmp_path, it):
    case, files = described(it)
    case["version"], case["code_objects"][0]["id"], case["dispatches"][0]["id"] = 1.0, "4", 9.0
    text = "\ufeff" + json.dumps(case, indent="\t").replace("\n", "\r\n")
    assert texts(load(tmp_path, files | {"case.json": text})) == 2 * it.texts


def test_case_json_cannot_name_a_file_elsewhere(tmp_path, it):
    case, files = described(it)
    write(tmp_path, {"code.bin": files.pop("code.bin")})
    case["code_objects"][0]["file"] = "../code.bin"
    assert not any(texts(load(tmp_path, files | {"case.json": json.dumps(case)})))


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ('{"version": 2, "dispatches": 5}', "has version 2"),
        ('{"code_objects": [{"id": 1}]}', r"missing required field `file`"),
        ("{", "does not describe a capture"),
    ],
)
def test_a_bad_case_json_is_refused(tmp_path, it, case, message):
    with pytest.raises(WavelaneError, match=message):
        load(tmp_path, {"x.att": it.buffer, "case.json": case})


@pytest.mark.parametrize("folder", cases("sqtt/*/gfx*_[pg]*/case.json"))
def test_real_tinygrad_captures_without_case_json_are_right_or_say_why_not(tmp_path, folder):
    if not any(folder.glob("*.out")):
        pytest.skip("the corpus lacks its code objects")
    bare = shutil.copytree(
        folder, tmp_path / "bare", ignore=shutil.ignore_patterns("*.json", "*.xz")
    )
    loaded, expected = wavelane.load(bare), texts(wavelane.load(folder))
    if "ambiguous_code_object" in problems(loaded):
        assert all(
            not text or text == right for text, right in zip(texts(loaded), expected, strict=True)
        )
    else:
        assert texts(loaded) == expected


def fat(it):
    return bundle({"gfx1030": parts("gfx10").image, "gfx1100": it.image})


@pytest.mark.parametrize("version", [0, 1, 2, 3])
@pytest.mark.parametrize("method", ["zlib", "zstd"])
def test_a_host_binary_with_several_bundles(tmp_path, it, version, method):
    unrelated = bundle({"gfx1100": retargeted((HERE / "inlined_dwarf4.out").read_bytes(), 0x41)})
    bundles = [
        compressed(b, version, method) if version else b for b in (unrelated, fat(it), unrelated)
    ]
    write(tmp_path, {"app": host_binary(bundles)})
    assert is_whole(load(tmp_path, {"x.att": it.buffer}, "app"), it)


def test_a_bundle_as_input_beside_the_buffer_or_at_an_address(tmp_path, it):
    write(tmp_path, {"fat": compressed(fat(it), 3, "zstd"), "x.att": it.unmarked})
    assert is_whole(wavelane.load([tmp_path / "x.att", tmp_path / "fat"]), it)
    assert is_whole(load(tmp_path, {"x.att": it.unmarked}, f"fat@{LOAD_BASE}"), it)
    assert is_whole(load(tmp_path, {"fat.hsaco": fat(it)}), it)


def test_entries_of_one_generation_are_chosen_by_target_or_by_number(tmp_path, it):
    write(tmp_path, {"fat": bundle({"gfx1100": it.image, "gfx1102": retargeted(it.image, 0x47)})})
    files = {"x.att": it.buffer}
    assert (
        "fat#2 for row_sum on gfx1102"
        in problems(load(tmp_path, files, "fat"))["ambiguous_code_object"]
    )
    with pytest.raises(WavelaneError, match="fat#1@0x10"):
        load(tmp_path, files, "fat@16")
    assert load(tmp_path, files, "fat#2").info()["thread_traces"][0]["target"] == "gfx1102"
    assert is_whole(load(tmp_path, files | {"case.json": '{"target": "gfx1100"}'}, "fat"), it)


@pytest.mark.parametrize(
    ("gpu", "chosen"),
    [
        (TracedGpu("gfx9"), "gfx90a:xnack- gfx942 gfx9-4-generic"),
        (TracedGpu("gfx9", "gfx90a"), "gfx90a:xnack-"),
        (TracedGpu("gfx9", "gfx90a:xnack+"), "gfx90a:xnack+"),
        (TracedGpu("gfx9", "gfx950"), "gfx9-4-generic"),
        (TracedGpu("gfx12"), "gfx1201"),
        (TracedGpu("mi400"), "gfx1250"),
        (TracedGpu("gfx11"), ""),
    ],
)
def test_choice_among_targets(gpu, chosen):
    built = ["gfx90a:xnack+", "gfx90a:xnack-", "gfx942", "gfx9-4-generic", "gfx1201", "gfx1250"]
    assert gpu.choose(built) == chosen.split()


@pytest.mark.parametrize(
    ("make", "problem", "detail"),
    [
        (lambda it: bundle({"gfx942": it.image}), "wrong_target", "it is for gfx942"),
        (lambda it: host_binary([b"x"], ".data"), "unreadable_code_object", "no .hip_fatbin"),
        (lambda it: fat(it)[:-9], "unreadable_code_object", "cut short"),
        (lambda it: compressed(fat(it), 1, "zstd")[:-99], "unreadable_code_object", "compressed"),
        (lambda it: b"CCOB\x09\0\0\0" + bytes(64), "unreadable_code_object", "version 9"),
    ],
)
def test_a_container_that_gives_nothing_says_why(tmp_path, it, make, problem, detail):
    write(tmp_path, {"app": make(it)})
    assert detail in problems(load(tmp_path, {"x.att": it.buffer}, "app"))[problem]


def test_unpacking_is_limited(tmp_path, it, monkeypatch):
    monkeypatch.setattr(unpack, "MAX_UNPACKED_BYTES", len(fat(it)) - 1)
    write(tmp_path, {"app": compressed(fat(it), 2, "zlib")})
    assert (
        "limit" in problems(load(tmp_path, {"x.att": it.buffer}, "app"))["unreadable_code_object"]
    )


def kernels(*inputs):
    return [trace["kernels"][0] for trace in wavelane.load(inputs).info()["thread_traces"]]


@pytest.mark.parametrize("given", ["*", "*/*"])
@pytest.mark.parametrize("their_buffer", [BUFFER_NAME, "renamed.att"])
def test_a_run_does_not_take_the_code_of_another(tmp_path, it, given, their_buffer):
    write(tmp_path / "a", {BUFFER_NAME: it.buffer})
    write(tmp_path / "b", {their_buffer: it.buffer, OBJECT_NAME: it.image})
    ours, theirs = kernels(*tmp_path.glob(given))
    assert ours.startswith("unknown kernel") and "row_sum" in theirs


def test_code_in_another_folder_is_used_only_if_no_second_one_offers_it(tmp_path, it):
    write(tmp_path / "a", {BUFFER_NAME: it.buffer})
    write(tmp_path / "b", {OBJECT_NAME: it.image})
    assert is_whole(wavelane.load(tmp_path), it)
    write(tmp_path / "c", {OBJECT_NAME: it.image.replace(*OTHER_KERNEL)})
    assert "code_missing" in problems(wavelane.load(tmp_path))


@pytest.mark.parametrize("name", ["gemm.att", "1_shader_engine_0_1.att"])
def test_a_buffer_with_no_prefix_takes_the_code_of_the_only_process_beside_it(tmp_path, it, name):
    assert is_whole(load(tmp_path, {name: it.buffer, OBJECT_NAME: it.image}), it)
    assert "code_missing" in problems(load(tmp_path, {f"other_{OBJECT_NAME}": it.image}))
