"""Source lines from DWARF and from listings, and the capture's copies of source files."""

import json
import shutil
import subprocess
import sys

import pytest

import wavelane
from fixtures.build import BUFFER_NAME, RECIPES
from fixtures.inputs import decoded
from fixtures.inputs.build import HERE, VARIANTS
from tests.corpus import FIXTURES, case
from tests.inputs.common import parts, write
from wavelane.codeobj.elf import CodeObject
from wavelane.codeobj.function import Frame
from wavelane.codeobj.library import Library
from wavelane.codeobj.sections import Elf
from wavelane.diagnostics import Diagnostics
from wavelane.model import ints
from wavelane.readers.att.find import find_dispatches
from wavelane.readers.sources import Sources


def library_of(*inputs):
    return find_dispatches(Sources(inputs).files, [], Diagnostics())[0].library


def stacks_of(image, kernel=0, diagnostics=None):
    code = CodeObject("kernel.out", image)
    function = code.function_at(int(code.starts[kernel]), 1)
    library = Library({1: code}, Diagnostics() if diagnostics is None else diagnostics)
    return function, library.sources_at(1, function.addresses)


@pytest.mark.parametrize("name", VARIANTS)
@pytest.mark.parametrize(("unit", "kernel"), [(0, "scale"), (1, "other")])
def test_inlined_calls_are_listed_from_the_inside_out(name, unit, kernel):
    function, stacks = stacks_of(HERE / name, unit)
    rows = zip(function.texts, stacks, strict=True)
    assert [stack for text, stack in rows if text.startswith("global_load")] == [
        (
            Frame("/src/include/helpers.h", 3, "load"),
            Frame("/src/include/helpers.h", 8, "twice"),
            Frame(f"/src/{kernel}.hip", line, kernel),
        )
        for line in (21, 22)
    ]


@pytest.mark.skipif(not shutil.which("llvm-symbolizer-22"), reason="needs LLVM 22")
@pytest.mark.parametrize("name", VARIANTS)
def test_every_instruction_has_the_frames_that_llvm_gives(name):
    function, stacks = stacks_of(HERE / name, 1)
    command = ["llvm-symbolizer-22", "--output-style=JSON", "--functions=short", "-e", HERE / name]
    answers = json.loads(subprocess.check_output([*command, *map(hex, function.addresses)]))
    assert stacks == [
        tuple((f["FileName"], f["Line"], f["FunctionName"]) for f in it["Symbol"] if f["Line"])
        for it in answers
    ]


def test_lines_of_assembly_are_those_of_its_instructions():
    function, stacks = stacks_of(parts("gfx10").image)
    source = (FIXTURES / "kernels/row_sum.s").read_text().splitlines()
    assert {(frame.file, frame.function) for (frame,) in stacks} == {
        ("kernels/row_sum.s", "row_sum")
    }
    for text, (frame,) in zip(function.texts, stacks, strict=True):
        assert text.startswith(source[frame.line - 1].split()[0])


def test_unknown_addresses_and_objects_have_no_frames():
    library = Library({1: CodeObject("", HERE / "inlined_dwarf5.out")}, Diagnostics())
    assert (
        library.sources_at(1, ints([0, 2**40])) == library.sources_at(2, ints([0, 1])) == [(), ()]
    )


def test_damaged_debug_information_is_counted_and_keeps_the_code():
    image = bytearray((HERE / "inlined_dwarf5.out").read_bytes())
    section = Elf(bytes(image)).find(b".debug_abbrev")
    image[section.offset : section.offset + section.size_bytes] = b"\xff" * section.size_bytes
    function, stacks = stacks_of(bytes(image), diagnostics=(found := Diagnostics()))
    assert "s_endpgm" in function.texts and not any(stacks)
    assert [entry.problem.name for entry in found] == ["damaged_debug_info"]


def test_a_line_table_of_countless_empty_entries_ends():
    image = bytearray((HERE / "inlined_dwarf5.out").read_bytes())
    at = Elf(bytes(image)).find(b".debug_line").offset + 30  # The number of fields of a folder.
    image[at : at + 9] = b"\0" + b"\xff" * 7 + b"\x7f"
    assert not any(stacks_of(bytes(image))[1])


def test_a_line_before_the_first_is_damage():
    image = (HERE / "inlined_dwarf5.out").read_bytes()
    at = Elf(image).find(b".debug_line").offset + 15  # What each step adds to the line.
    _, stacks = stacks_of(
        image[:at] + b"\x80" + image[at + 1 :], diagnostics=(found := Diagnostics())
    )
    assert not any(stacks) and [it.detail for it in found] == ["a line number is out of range"]


def test_a_conversion_does_not_import_the_dwarf_reader_to_find_code():
    script = "import sys, wavelane; wavelane.load(sys.argv[1]); print('elftools' in sys.modules)"
    assert (
        subprocess.check_output([sys.executable, "-c", script, FIXTURES / "gfx11"]).strip()
        == b"False"
    )


def test_a_listing_gives_lines_and_callers(tmp_path):
    files = decoded.decode(FIXTURES / "gfx11", "7.0")
    files["code.json"]["code"][2][3] = r"C:\src\a.h:5 -> /src/../b.hip:0 -> /src/./k.hip:7"
    library = library_of(decoded.write(tmp_path, files))
    assert library.sources_at(1, parts("gfx11").kernel.addresses[[1, 0]]) == [
        (Frame(r"C:\src\a.h", 5, ""), Frame("/src/k.hip", 7, "row_sum")),
        (Frame("/src/kernel.hip", 10, "row_sum"),),
    ]


def test_code_with_no_lines_takes_them_only_from_a_listing_of_the_same_kernel(tmp_path):
    it, files = parts("gfx11"), decoded.decode(FIXTURES / "gfx11", "7.0")
    stripped = it.image.replace(b".debug_line", b".other_line")
    write(tmp_path, {"a_1_shader_engine_0_1.att": it.buffer})
    write(tmp_path, {"a_gfx1100_code_object_id_1.out": stripped})
    for symbol, lines in ((it.kernel.symbol, [10]), ("another", [])):
        files["code.json"]["code"][0][0] = f"; {symbol}"
        decoded.write(tmp_path / "renamed", {"code.json": files["code.json"]})
        (stack,) = library_of(tmp_path).sources_at(1, it.kernel.addresses[:1])
        assert [frame.line for frame in stack] == lines


def test_snapshots_are_found_for_raw_buffers_and_stay_inside_their_folder(tmp_path):
    run = shutil.copytree(FIXTURES / "gfx11", tmp_path / "run")
    outside = write(run, {"secret": "x"}) / "secret"
    names = {"k.hip": "source_0_k.hip", "up": "../secret", "root": str(outside), "link": "link"}
    files = decoded.decode(FIXTURES / "gfx11", "7.0") | {"snapshots.json": {"/": {"src": names}}}
    folder = write(decoded.write(run / decoded.FOLDER, files), {"source_0_k.hip": "int x;"})
    if sys.platform != "win32":
        (folder / "link").symlink_to(outside)
    for given in (run, folder):
        assert library_of(given).source_snapshots() == {"/src/k.hip": folder / "source_0_k.hip"}


@pytest.mark.parametrize("folder", ["kernels", "../away", "absolute"])
def test_a_path_in_the_capture_pulls_no_local_file_into_a_report(tmp_path, monkeypatch, folder):
    it, root, here = parts("gfx11"), write(tmp_path / "root", {}), write(tmp_path / "here", {})
    monkeypatch.chdir(here)
    local = write(here / folder, {"row_sum.s": "secret\n" * 200}) / "row_sum.s"
    if folder == "absolute":
        files = decoded.decode(FIXTURES / "gfx11", "7.0")
        for row in files["code.json"]["code"]:
            row[3] = f"{local}:1"
        decoded.write(here, files)
    else:
        image = it.image.replace(b"kernels", folder.encode())
        write(here, {BUFFER_NAME: it.buffer, RECIPES["gfx11"].code_object_name: image})
    with wavelane.load(here) as capture:
        for given, is_quoted in ((None, False), (root, False), (local.parent, True)):
            assert ("secret" in str(wavelane.analyse(capture, source_root=given))) == is_quoted


def test_a_real_listing_names_the_files_of_its_snapshots():
    folder = next(case("sqtt/gfx9/gfx950_triton_mxfp4").glob("ui_output_*"))
    rows = json.loads((folder / "code.json").read_bytes())["code"][1:]
    stacks = library_of(folder).sources_at(rows[0][4], ints([row[5] for row in rows]))
    known = [row[3] for row in rows if not row[3].endswith(":0")]
    assert [f"{stack[0].file}:{stack[0].line}" for stack in stacks if stack] == known
