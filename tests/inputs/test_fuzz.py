"""Damaged input gives a WavelaneError or a counted problem, and never another exception."""

import contextlib
import copy
import json
import random
import re

import msgspec
import pytest

import wavelane
from fixtures.inputs import containers, decoded
from fixtures.inputs.build import HERE, VARIANTS
from tests.corpus import FIXTURES
from tests.fuzzing import fuzz
from tests.inputs.common import parts, write
from wavelane import isa
from wavelane.codeobj.containers import extract
from wavelane.codeobj.elf import CodeObject, StatedFunction
from wavelane.codeobj.funcmap import parse_funcmap
from wavelane.codeobj.gpu import TracedGpu
from wavelane.codeobj.library import Library
from wavelane.codeobj.names import full_name
from wavelane.codeobj.sections import Elf
from wavelane.codeobj.short_names import MAX_SHORT_NAME, ShortNames, kernels_named
from wavelane.diagnostics import Diagnostics, FormatError, WavelaneError
from wavelane.isa.layouts import ARCHITECTURES
from wavelane.model import ints
from wavelane.readers.att.find import find_dispatches
from wavelane.readers.att.listing import FolderListing
from wavelane.readers.att.ui_output.matrix import read_matrix
from wavelane.readers.sources import File, Sources
from wavelane.sqtt.markers import read_markers
from wavelane.sqtt.program import Program

RUNS = 100
_WORDS = [0, 1, 0x7F, 0x80, 0xFF, 0xFFFF, 2**31, 2**32 - 1, 2**62, 2**63, 2**64 - 1]
_VALUES = [None, True, -1, 0, 1, 3, 15, 31, 255, 2**47, 2**61, 2**64, 0.5, [], {}, [[]]]
_VALUES += ["", "..", "/", "\0", ";", "0x10", "x" * 300, "gfx942", "s_branch 9" + "9" * 5000]


def fuzz_with(exercise):
    """Give `exercise` a seeded generator. Some of its results have to be true, and some false."""
    share = fuzz(lambda seed: exercise(random.Random(seed)), RUNS)
    assert 0 < share < 1


def mutant(generator, original, spans=None):
    """`spans` are the offsets and sizes in which to do the damage."""
    data = bytearray(original)
    for _ in range(generator.randint(1, 3)):
        offset, size = generator.choice(spans or [(0, len(original))])
        at, width = offset + generator.randrange(size), generator.choice([1, 1, 2, 4, 8])
        word = generator.choice([*_WORDS, *(generator.getrandbits(64) for _ in range(4))])
        data[at : at + width] = word.to_bytes(8, "little")[:width]
    return bytes(data[: generator.randrange(1, len(data))] if generator.random() < 0.05 else data)


def json_mutant(generator, files):
    """The name and text of one file, with a value replaced or removed."""
    name = generator.choice(list(files))
    root = [files[name]]
    parent, key = root, 0
    while isinstance(node := parent[key], list | dict) and node and generator.random() < 0.9:
        parent[key] = parent = copy.copy(node)
        key = generator.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if parent is not root and generator.random() < 0.2:
        del parent[key]
    else:
        parent[key] = generator.choice(_VALUES)
    return name, json.dumps(root[0])


def find(folder):
    files = [File(path.name, path) for path in folder.iterdir()]
    with contextlib.suppress(WavelaneError):
        return find_dispatches(files, [], Diagnostics())
    return []


def section_spans(image, *names):
    elf = Elf(image)
    return [(s.offset, s.size_bytes) for name in names if (s := elf.find(name))]


def instruction(generator, family):
    """Mostly a known opcode. Its other bits are random, sparse or dense."""
    encoding = generator.choice(list(ARCHITECTURES[family].encodings.values()))
    a, b, c = (generator.getrandbits(160) for _ in range(3))
    mask, value = generator.choice(encoding.signatures)
    word = generator.choice([a, a & b & c, a | b | c]) & ~mask | value
    for part in filter(None, (encoding, encoding.second)):
        if (opcodes := isa.table.load(family)[part.name]) and generator.random() < 0.9:
            word = part.fields["op"].write(word, generator.choice(list(opcodes)))
    return word.to_bytes(20, "little")[: 4 * encoding.dwords + generator.choice([0, 0, 0, 4])]


def test_instruction_words():
    def exercise(generator):
        family, wave64 = generator.choice(list(ARCHITECTURES)), generator.random() < 0.5
        code = mutant(generator, b"".join(instruction(generator, family) for _ in range(6)))
        listing = isa.disassemble(code, family, wave64=wave64)
        assert [*listing.offsets, len(code)] == [0, *(listing.offsets + listing.sizes)]
        assert all(
            text.isascii() and text == " ".join(text.split()) != "" for text in listing.texts
        )
        row = generator.randrange(len(listing.texts))
        rest = isa.disassemble(code[listing.offsets[row] :], family, wave64=wave64)
        assert rest.texts == listing.texts[row:]

        bare = CodeObject("", code, family, StatedFunction("k", 0, 0, len(code)))
        program = Program(Library({1: bare}, Diagnostics()), ARCHITECTURES[family].generation)
        program.locate(ints([1]), ints([0]))
        assert max(program.instructions["target"]) < len(program) == len(listing.texts)
        return any(text.startswith(".") for text in listing.texts)

    fuzz_with(exercise)


def test_dwarf():
    names = b"info abbrev line line_str str str_offsets ranges rnglists addr".split()
    sections = [b".debug_" + name for name in (*names, *names[:3] * 2)]
    images = [(HERE / name).read_bytes() for name in VARIANTS] + [parts("gfx11").image]
    spans = {image: section_spans(image, *sections) for image in images}
    starts = {image: CodeObject("", image).starts.tolist() for image in images}

    def exercise(generator):
        image, found = generator.choice(images), Diagnostics()
        library = Library({1: CodeObject("", mutant(generator, image, spans[image]))}, found)
        stacks = library.sources_at(1, generator.choice(starts[image]) + ints(range(0, 96, 8)))
        for file, line, function in (frame for stack in stacks for frame in stack):
            assert isinstance(file + function, str) and 0 < line < 2**32
        return "damaged_debug_info" in [entry.problem.name for entry in found]

    fuzz_with(exercise)


def test_funcmap():
    """What it says steers a kernel through the words of real markers."""
    (dispatch,) = find_dispatches(Sources([FIXTURES / "markers"]).files, [], Diagnostics())
    survey, text = dispatch.engines[0].survey, dispatch.library.objects[1].section(".sqtt_funcmap")
    text += b"R:4:extra_payload_count=0\nR:5:extra_payload_count=0\n"
    text += b"M:shader_clock_bits=12;shader_clock_shift=4\n"
    pieces = re.split(rb"([0-9]+)", text)
    numbers = [0, 1, 2, 3, 4, 29, 30, 32, 99, 10**9 - 1, 2**64]

    def exercise(generator):
        changed = pieces.copy()
        for _ in range(generator.randint(0, 3)):
            changed[generator.randrange(1, len(pieces), 2)] = b"%d" % generator.choice(numbers)
        funcmap = parse_funcmap(mutant(generator, b"".join(changed)).decode("utf-8", "replace"))
        markers = read_markers(survey.shader_data, survey.stays, ints([]), {1: funcmap})
        records = markers.records
        assert ((records["name"] >= 0) & (records["name"] < len(markers.names))).all()
        assert (records["payload"] + records["payload_words"] <= len(markers.words)).all()
        return markers.incomplete

    fuzz_with(exercise)


def test_elf():
    it = parts("gfx11")
    table, entry = len(Elf(it.image).sections) * 64, int(it.kernel.addresses[0])
    spans = [(0, 64), (len(it.image) - table, table), *section_spans(it.image, b".symtab")]

    def exercise(generator):
        code = CodeObject("", mutant(generator, it.image, spans))
        library = Library({}, Diagnostics(), unnumbered=[code])
        library.infer_placement(entry, "")
        return library.function_at(1, entry)

    fuzz_with(exercise)


def test_bundles(tmp_path):
    plain = containers.bundle({"gfx1100": b"first", "gfx1102": b"second"}, alignment=8)
    host = containers.elf(62, 0, [containers.Section(".hip_fatbin", 1, 2, plain)])
    forms = [(version, method) for version in (1, 2, 3) for method in ("zlib", "zstd")]

    def exercise(generator):
        form = generator.choice(forms)
        if generator.random() < 0.25:  # Damage behind a sound checksum.
            data = containers.compressed(mutant(generator, plain), *form)
        else:
            sound = generator.choice([containers.compressed(plain, *form) * 2, plain * 2, host])
            data = mutant(generator, sound)
        path = write(tmp_path, {"app": data}) / "app"
        return list(extract("app", path, TracedGpu("gfx11"), None, Diagnostics()))

    fuzz_with(exercise)


@pytest.mark.parametrize("container", ["chunked", "rdf"])
def test_rgp(tmp_path, container):
    loads = [
        containers.Load(containers.pipeline(bytes(8), 0x41, 7), 0x1000, b"\7\0\0\0\0\0\0\0" * 2)
    ]
    contents = [
        ("gfx11", {0: parts("gfx11").unmarked[:32]}, loads),
        ("gfx9", {1: bytes(32)}, loads),
    ]
    files = {
        "chunked": [containers.chunked_rgp(*it) for it in contents],
        "rdf": [containers.rdf_rgp(*it, compress=how) for it in contents for how in (False, True)],
    }[container]

    def exercise(generator):
        data = generator.choice(files)
        in_use = [match.span() for match in re.finditer(rb"(?s)(?:[^\0].{0,15})+", data)]
        spans = [(start, end - start) for start, end in in_use]
        return find(write(tmp_path, {"a.rgp": mutant(generator, data, spans)}))

    fuzz_with(exercise)


def test_case_json(tmp_path):
    it = parts("gfx11")
    code = {"id": 1, "file": "k", "kernel": "k", "load_base": "0x1000", "load_size": 4096}
    code |= {"text_vaddr": 0, "text_offset": 0, "text_size": 8}
    dispatch = {"id": 1, "att": ["x"], "kernel": "k", "code_object_id": 1, "agent": 2}
    case = {"version": 1, "target": it.target, "code_objects": [code], "dispatches": [dispatch]}
    write(tmp_path, {"x": it.unmarked, "k": bytes(8)})

    def exercise(generator):
        name, text = json_mutant(generator, {"case.json": case})
        return any(it.library.function_at(1, 0) for it in find(write(tmp_path, {name: text})))

    fuzz_with(exercise)


def test_rocprofv2_kernel_file(tmp_path):
    write(tmp_path, {"k_v0_se0.att": parts("gfx11").buffer, "a.out": parts("gfx11").image})

    def exercise(generator):
        data = mutant(generator, b"k dispatch[1] GPU[2]: _Z1kv.kd\n0x7f00 0x7b9 1 a.out\n")
        (dispatch,) = find(write(tmp_path, {"k_v0_kernel.txt": data}))
        return dispatch.library.objects

    fuzz_with(exercise)


def test_symbols():
    symbols = [parts("gfx11").kernel.symbol.encode(), b"void a::k<b<1>>(int (*)[2])"]
    symbols.append(b"_ZN1a1kIJNS_1bILi1EEES2_EEEvDpT_")

    def exercise(generator):
        symbol = mutant(generator, generator.choice(symbols)).decode("latin-1")
        names = [full_name.__wrapped__(symbol), "void a::k<b<2>>(int)"]
        short = ShortNames(names)(names[0])
        assert names[0] in kernels_named(short, names)
        assert bool(symbol) <= len(short) <= MAX_SHORT_NAME
        return short == symbol

    fuzz_with(exercise)


def test_listing_and_snapshots(tmp_path):
    files = {"code.json": decoded.decode(FIXTURES / "gfx11", "7.0")["code.json"]}
    files["snapshots.json"] = {"/": {"src": {"k.hip": "code.json"}}}
    decoded.write(tmp_path, files)
    sound = {name: (tmp_path / name).read_bytes() for name in files}

    def exercise(generator):
        (name, text), found = json_mutant(generator, files), Diagnostics()
        listing = FolderListing(File(name, write(tmp_path, {name: text}) / name), found)
        program = Program(Library({}, found, listings=[listing]), 11)
        for function in listing.functions:
            assert program.texts[program.include(function)] == function.texts[0]
        assert all(path.parent == tmp_path for path in listing.source_snapshots().values())
        write(tmp_path, {name: sound[name]})
        return len(found)

    fuzz_with(exercise)


def test_matrices_are_what_a_json_parser_reads():
    arrays = {"rows": [[1, -20, 300], [4, 5, 6], [7, 8, 9]], "flat": [1, 2]}

    def exercise(generator):
        _, text = json_mutant(generator, arrays)
        rows = [row if isinstance(row, list) else [row] for row in _as_list(json.loads(text))]
        try:
            matrix = read_matrix(msgspec.Raw(text.encode()), 1)
        except FormatError:
            return False
        assert matrix.tolist() == (rows if any(rows) else [])
        return True

    fuzz_with(exercise)


def _as_list(value):
    return value if isinstance(value, list) else [] if value is None else [value]


@pytest.mark.parametrize("form", ["rocprofv2", "3.1.0"])
def test_decoded_folder(tmp_path, form):
    """Some inputs are also drawn."""
    files = decoded.decode(FIXTURES / "gfx11", form)
    slots = files["filenames.json"]["wave_filenames"]["0"]["0"]
    files["filenames.json"]["wave_filenames"]["0"]["0"] = {"0": slots["0"]}
    kept = [part[0] for part in slots["0"].values()]
    files = {name: it for name, it in files.items() if name in kept or "_wv" not in name}
    files["occupancy.json"]["0"] = files["occupancy.json"]["0"][::16]
    files["se0_perfcounter.json"] = {"data": [[2200, 10, 11, 12, 13, 6, 1]]}
    folder = decoded.write(tmp_path / decoded.FOLDER, files)

    def exercise(generator):
        name, text = json_mutant(generator, files)
        sound = (folder / name).read_bytes()
        dispatches = find(write(folder, {name: text}))
        for engine in (engine for dispatch in dispatches for engine in dispatch.engines):
            assert engine.survey.counters and engine.survey.realtime and engine.survey.dispatches
            list(engine.batches(states=True))
        if dispatches and generator.random() < 0.05:
            wavelane.convert(folder, tmp_path / "out.pftrace")
        write(folder, {name: sound})
        return dispatches

    fuzz_with(exercise)
