"""Damaged input gives a WavelaneError or a counted problem, and never another exception.

WAVELANE_FUZZ_RUNS sets how many inputs each parser gets.
"""

import contextlib
import copy
import itertools
import json
import os
import random

import msgspec
import pytest

import wavelane
from fixtures.inputs import containers, decoded
from fixtures.inputs.build import HERE
from tests.corpus import FIXTURES
from tests.inputs.common import parts, write
from wavelane.codeobj.containers import extract
from wavelane.codeobj.elf import CodeObject
from wavelane.codeobj.gpu import Gpu
from wavelane.codeobj.library import Library
from wavelane.codeobj.names import full_name, short_name
from wavelane.codeobj.sections import Elf
from wavelane.diagnostics import Diagnostics, WavelaneError
from wavelane.readers.att.documents import DocumentError
from wavelane.readers.att.find import find_dispatches
from wavelane.readers.att.listing import FolderListing
from wavelane.readers.att.ui_output.matrix import read_matrix
from wavelane.readers.sources import File
from wavelane.sqtt.program import Program

RUNS = int(os.environ.get("WAVELANE_FUZZ_RUNS", "100"))
_WORDS = [0, 1, 0x7F, 0x80, 0xFF, 0xFFFF, 2**31, 2**32 - 1, 2**62, 2**63, 2**64 - 1]
_VALUES = [None, True, -1, 0, 1, 3, 15, 31, 255, 2**47, 2**61, 2**64, 0.5, [], {}, [[]]]
_VALUES += ["", "..", "/", "\0", ";", "0x10", "x" * 300, "gfx942", "s_branch 9" + "9" * 5000]


def mutants(seeds, spans=None):
    """`spans` are the offsets and sizes in which to do the damage."""
    generator = random.Random(1)
    for seed in itertools.islice(itertools.cycle(seeds), RUNS):
        data = bytearray(seed)
        for _ in range(generator.randint(1, 3)):
            offset, size = generator.choice(spans(seed) if spans else [(0, len(seed))])
            at, width = offset + generator.randrange(size), generator.choice([1, 1, 2, 4, 8])
            word = generator.choice([*_WORDS, *(generator.getrandbits(64) for _ in range(4))])
            data[at : at + width] = word.to_bytes(8, "little")[:width]
        yield bytes(data[: generator.randrange(len(data))] if generator.random() < 0.05 else data)


def json_mutants(files):
    """The name and text of one file at a time, with a value replaced or removed."""
    generator = random.Random(1)
    for name in itertools.islice(itertools.cycle(files), RUNS):
        root = [copy.deepcopy(files[name])]
        parent, key = root, 0
        while isinstance(node := parent[key], list | dict) and node and generator.random() < 0.9:
            keys = list(node) if isinstance(node, dict) else range(len(node))
            parent, key = node, generator.choice(keys)
        if parent is not root and generator.random() < 0.2:
            del parent[key]
        else:
            parent[key] = generator.choice(_VALUES)
        yield name, json.dumps(root[0])


def find(folder):
    files = [File(path.name, path) for path in folder.iterdir()]
    with contextlib.suppress(WavelaneError):
        return find_dispatches(files, [], Diagnostics())
    return []


def section_spans(image, *names):
    elf = Elf(image)
    return [(s.offset, s.size_bytes) for name in names if (s := elf.find(name))]


def test_elf():
    it, used = parts("gfx11"), 0
    table = len(Elf(it.image).sections) * 64
    spans = [(0, 64), (len(it.image) - table, table), *section_spans(it.image, b".symtab")]
    for image in mutants([it.image], lambda _: spans):
        library = Library({}, Diagnostics(), unnumbered=[CodeObject("", image)])
        library.infer_placement(int(it.kernel.addresses[0]), "")
        used += library.function_at(1, int(it.kernel.addresses[0])) is not None
    assert 0 < used < RUNS


def test_dwarf():
    seeds = [(HERE / f"inlined_dwarf{version}.out").read_bytes() for version in (4, 5)]
    names = [b".debug_" + name for name in b"info abbrev line ranges rnglists addr".split()]
    spans = {seed: section_spans(seed, *names) for seed in seeds}
    addresses, found = CodeObject("", seeds[0]).starts[:1] + range(0, 96, 8), Diagnostics()
    for image in mutants(seeds, spans.get):
        stacks = Library({1: CodeObject("", image)}, found).sources_at(1, addresses)
        assert all(list(map(type, frame)) == [str, int, str] for stack in stacks for frame in stack)
    assert "damaged_debug_info" in [entry.problem.name for entry in found]


def test_bundles(tmp_path):
    plain = containers.bundle({"gfx1100": b"first", "gfx1102": b"second"}, alignment=8)
    seeds = [containers.compressed(plain, v, m) for v in (1, 2, 3) for m in ("zlib", "zstd")]
    seeds += [
        plain + plain,
        containers.elf(62, 0, [containers.Section(".hip_fatbin", 1, 2, plain)]),
    ]
    found = Diagnostics()
    for data in filter(None, mutants(seeds)):
        list(extract("app", write(tmp_path, {"app": data}) / "app", Gpu("gfx11"), None, found))
    assert len(found)


def test_rgp(tmp_path):
    loads = [
        containers.Load(containers.pipeline(bytes(8), 0x41, 7), 0x1000, b"\7\0\0\0\0\0\0\0" * 2)
    ]
    arguments = [
        ("gfx11", {0: parts("gfx11").unmarked[:32]}, loads),
        ("gfx9", {1: bytes(32)}, loads),
    ]
    seeds = [make(*a) for a in arguments for make in (containers.chunked_rgp, containers.rdf_rgp)]
    seeds += [containers.rdf_rgp(*a, compress=True) for a in arguments]
    read = sum(bool(find(write(tmp_path, {"a.rgp": data}))) for data in mutants(seeds))
    assert 0 < read < RUNS


def test_case_json(tmp_path):
    it = parts("gfx11")
    code = {"id": 1, "file": "k", "kernel": "k", "load_base": "0x1000", "load_size": 4096}
    code |= {"text_vaddr": 0, "text_offset": 0, "text_size": 8}
    dispatch = {"id": 1, "att": ["x"], "kernel": "k", "code_object_id": 1, "agent": 2}
    case = {"version": 1, "target": it.target, "code_objects": [code], "dispatches": [dispatch]}
    write(tmp_path, {"x": it.unmarked, "k": bytes(8)})
    used = 0
    for name, text in json_mutants({"case.json": case}):
        for dispatch in find(write(tmp_path, {name: text})):
            used += dispatch.library.function_at(1, 0) is not None
    assert 0 < used < RUNS


def test_rocprofv2_kernel_file(tmp_path):
    write(tmp_path, {"k_v0_se0.att": parts("gfx11").buffer, "a.out": parts("gfx11").image})
    for data in mutants([b"k dispatch[1] GPU[2]: _Z1kv.kd\n0x7f00 0x7b9 1 a.out\n"]):
        assert find(write(tmp_path, {"k_v0_kernel.txt": data}))


def test_symbols():
    for data in mutants([parts("gfx11").kernel.symbol.encode(), b"void a::k<b<1>>(int (*)[2])"]):
        assert len(short_name.__wrapped__(full_name.__wrapped__(data.decode("latin-1")))) <= 80


def test_listing_and_snapshots(tmp_path):
    files = {"code.json": decoded.decode(FIXTURES / "gfx11", "7.0")["code.json"]}
    files["snapshots.json"] = {"/": {"src": {"k.hip": "code.json"}}}
    for name, text in json_mutants(files):
        listing = FolderListing(File(name, write(tmp_path, {name: text}) / name), Diagnostics())
        program = Program(Library({}, Diagnostics(), listings=[listing]), 11)
        for function in listing.functions:
            assert program.texts[program.include(function)] == function.texts[0]
        assert all(path.parent == tmp_path for path in listing.source_snapshots().values())


def test_matrices_are_what_a_json_parser_reads():
    for _, text in json_mutants({"rows": [[1, -20, 300], [4, 5, 6], [7, 8, 9]], "flat": [1, 2]}):
        rows = [row if isinstance(row, list) else [row] for row in _as_list(json.loads(text))]
        with contextlib.suppress(DocumentError):
            matrix = read_matrix(msgspec.Raw(text.encode()), 1)
            assert matrix.tolist() == (rows if any(rows) else [])


def _as_list(value):
    return value if isinstance(value, list) else [] if value is None else [value]


@pytest.mark.parametrize("form", ["rocprofv2", "3.1.0"])
def test_decoded_folder(tmp_path, form):
    """One input in eleven is also drawn."""
    files = decoded.decode(FIXTURES / "gfx11", form)
    slots = files["filenames.json"]["wave_filenames"]["0"]["0"]
    files["filenames.json"]["wave_filenames"]["0"]["0"] = {"0": slots["0"]}
    kept = [part[0] for part in slots["0"].values()]
    files = {name: it for name, it in files.items() if name in kept or "_wv" not in name}
    files["occupancy.json"]["0"] = files["occupancy.json"]["0"][::16]
    files["se0_perfcounter.json"] = {"data": [[2200, 10, 11, 12, 13, 6, 1]]}
    folder, read = decoded.write(tmp_path / decoded.FOLDER, files), 0
    for run, (name, text) in enumerate(json_mutants(files)):
        for dispatch in find(write(folder, {name: text})):
            for engine in dispatch.engines:
                assert (
                    engine.survey.counters and engine.survey.realtime and engine.survey.dispatches
                )
                read += bool(list(engine.batches(states=True)))
            if run % 11 == 0:
                wavelane.convert(folder, tmp_path / "out.pftrace")
        decoded.write(folder, {name: files[name]})
    assert read
