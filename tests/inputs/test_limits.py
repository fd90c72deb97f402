"""Input past a stated limit is refused quickly, and in little memory."""

import gzip
import io
import json
import struct
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import pycxxfilt
import pytest
import zstandard

from fixtures.build import BUFFER_NAME
from fixtures.inputs import containers
from fixtures.inputs.containers import Section
from tests.corpus import REPOSITORY
from tests.inputs.common import parts, write
from wavelane.codeobj.elf import CodeObject
from wavelane.codeobj.names import full_name
from wavelane.codeobj.unpack import unpack
from wavelane.diagnostics import FormatError
from wavelane.readers.sources import Sources

_GIB, _RDF_ENTRY_BYTES = 1 << 30, 64
_GFX1100, _CODE_NAME = 0x41, "demo_gfx1100_code_object_id_1.out"


def zeros(size_bytes):
    """A zstd frame of so many zeros, in blocks that each repeat one byte."""
    block = 1 << 17
    head = b"\x28\xb5\x2f\xfd\0\x38"
    return head + (block << 3 | 2).to_bytes(4, "little") * (size_bytes // block) + b"\1\0\0"


def zip_of(names, size_bytes=None):
    """The sizes are only stated."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, b"x")
            archive.getinfo(name).file_size = size_bytes or 1
    return file.getvalue()


def tar_header(name, size_bytes, kind=tarfile.REGTYPE):
    entry = tarfile.TarInfo(name)
    entry.size, entry.type = size_bytes, kind
    return entry.tobuf(tarfile.GNU_FORMAT)


def long_name():
    """A name of 1 GiB, in as many gzip members as it takes."""
    head = tar_header("././@LongLink", _GIB, tarfile.GNUTYPE_LONGNAME)
    return gzip.compress(head) + gzip.compress(b"a" * (1 << 20)) * 1024


def large_headers():
    """Folders whose comments together would not fit in memory."""
    entry = tarfile.TarInfo("a")
    entry.type, entry.pax_headers = tarfile.DIRTYPE, {"comment": "a" * 1_000_000}
    return gzip.compress(entry.tobuf()) * 300 + gzip.compress(bytes(1024))


def with_bundle(data, stated_bytes):
    bundle = b"CCOB" + struct.pack("<HHQQ8x", 3, 1, 32 + len(data), stated_bytes) + data
    return {"x.att": parts("gfx11").unmarked, "app.hipfb": bundle}


def with_entries(count):
    plain = containers.bundle({f"gfx{n}": b"" for n in range(count)}, alignment=1)
    return with_bundle(zstandard.compress(plain), len(plain))


def rdf_stating(size_bytes, chunk=b"SqttData"):
    data = containers.rdf_rgp("gfx11", {0: parts("gfx11").buffer}, [], compress=True)
    end = data.rindex(chunk) + _RDF_ENTRY_BYTES
    return {"a.rgp": data[: end - 8] + struct.pack("<q", size_bytes) + data[end:]}


def rdf_repeating(times):
    """Its index lists one buffer again and again, and gfx9's are copied to get a header."""
    data = bytearray(containers.rdf_rgp("gfx9", {0: bytes(1 << 20)}, []))
    data += data[-_RDF_ENTRY_BYTES:] * times
    struct.pack_into("<q", data, 24, len(data) - struct.unpack_from("<q", data, 16)[0])
    return {"a.rgp": data}


def with_kernel(symbol="k", size_bytes=4):
    """A kernel where the buffer's waves start."""
    entry = int(parts("gfx11").kernel.addresses[0])
    symbols = bytes(24) + struct.pack("<IBBHQQ", 1, 2, 0, 2, entry, size_bytes)
    sections = [
        Section(".text", 1, 6, bytes(entry + size_bytes)),
        Section(".symtab", 2, 0, symbols, 1),
    ]
    image = containers.elf(224, _GFX1100, sections, symbol)
    return {BUFFER_NAME: parts("gfx11").buffer, _CODE_NAME: image}


def with_wave(se=0, slot=0):
    index = {"gfxv": "navi", "wave_filenames": {se: {0: {slot: {0: ["wave.json", 0, 1]}}}}}
    return {"filenames.json": json.dumps(index), "occupancy.json": "{}"}


def doubling(times):
    """A symbol in which each parameter is a template of the one before, twice."""
    references = (f"S{np.base_repr(n, 36)}_" for n in range(times))
    return "_Z1f1AIiiE" + "".join(f"S_I{it}{it}E" for it in references)


def tripling(times):
    """A symbol in which each function's template parameter is a class inside the one before."""
    argument = "i"
    for _ in range(times):
        argument = f"Z1fI{argument}EvT_T_E1A"
    return f"_Z1fI{argument}EvT_"


_NESTED = "[" * 1_000_000 + "]" * 1_000_000  # Newer Pythons go as deep as the stack allows.
CASES = {
    "large_zip": (lambda: zip_of(map(str, range(65)), _GIB), "unpacks to over 64 GiB"),
    "large_tar": (lambda: gzip.compress(tar_header("a", 65 * _GIB)), "unpacks to over 64 GiB"),
    "deep_zip": (lambda: zip_of(["a/" * 1500 + "b"]), "over 64 levels"),
    "long_name_in_zip": (lambda: zip_of(["a" * 60_000]), "4,096 characters"),
    "large_headers_in_tar": (large_headers, "holds no"),
    "long_name_in_tar": (long_name, "name or header of over 1 MiB"),
    "large_bundle": (lambda: with_bundle(zeros(3 * _GIB), 3 * _GIB), "over 2 GiB"),
    "understated_bundle": (lambda: with_bundle(zeros(3 * _GIB), 100), "the stated size"),
    "overstated_bundle": (lambda: with_bundle(zeros(1 << 20), 2 * _GIB), "the stated size"),
    "bundle_past_memory": (lambda: with_bundle(zeros(2 * _GIB), 2 * _GIB), "do not fit in memory"),
    "many_entries": (lambda: with_entries(1024), "over 1,024 entries"),
    "large_rgp": (lambda: rdf_stating(3 * _GIB), "over 2 GiB"),
    "overstated_rgp": (lambda: rdf_stating(2 * _GIB - 1), "the stated size"),
    "many_loads": (lambda: rdf_stating(_GIB, b"COLoadEvent"), "over 100,000 loader events"),
    "many_buffers": (lambda: rdf_repeating(1024), "over 1,024 buffers"),
    "overlapping_buffers": (lambda: rdf_repeating(1000), "its buffers overlap"),
    "many_engines": (lambda: with_wave(se=1024), "<= 1023"),
    "many_slots": (lambda: with_wave(slot=32), "<= 31"),
    "nested_json": (lambda: {"case.json": f'{{"x": {_NESTED}}}'}, "does not describe a capture"),
    "long_function": (lambda: with_kernel(size_bytes=17 << 20), "over 16 MiB"),
    "doubling_symbol": (lambda: with_kernel(doubling(60)), doubling(60)),
    "tripling_symbol": (lambda: with_kernel(tripling(40)), tripling(40)),
    "nested_symbol": (lambda: with_kernel("_Z1f" + "1AI" * 100_000), "_Z1f1AI1AI"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")
def test_refusals_under_a_cap(tmp_path):
    for name, (make, _) in CASES.items():
        made = make()
        write(tmp_path, {name: made}) if isinstance(made, bytes) else write(tmp_path / name, made)
    command = [sys.executable, "-m", "tests.inputs.capped", *(tmp_path / name for name in CASES)]
    lines = subprocess.check_output(command, cwd=REPOSITORY).splitlines()
    results = zip(CASES.items(), map(json.loads, lines), strict=True)
    assert not [(name, said[-500:]) for (name, (_, words)), said in results if words not in said]


@pytest.mark.parametrize("size_bytes", [5, 1 << 20, (1 << 20) + 1, 2 << 20])
def test_a_padded_frame_unpacks_to_its_stated_size_only(size_bytes):
    data = zstandard.compress(bytes(size_bytes)) + bytes(9)
    assert unpack(data, size_bytes, is_zstd=True) == bytes(size_bytes)
    for stated in (size_bytes - 1, size_bytes + 1):
        with pytest.raises(FormatError):
            unpack(data, stated, is_zstd=True)


def test_a_long_name_within_the_limit_is_demangled():
    assert full_name(tripling(30)) == tripling(30)  # The process that tried it is gone.
    for symbol in (doubling(2), doubling(11), tripling(7)):
        assert full_name(symbol) == pycxxfilt.demangle(symbol)


@pytest.mark.parametrize(
    "name", ["../x", "/x", "a/../../x", "..\\x", "C:\\x", "\\\\host\\x", ".. /x", "..", "/"]
)
def test_members_stay_inside_their_folder(tmp_path, monkeypatch, name):
    monkeypatch.setattr("tempfile.tempdir", str(write(scratch := tmp_path / "scratch", {})))
    link = tarfile.TarInfo("a")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    tar = link.tobuf() + tar_header(name, 0) + tar_header("a/y", 0) + bytes(1024)
    sources = Sources([{"a.tar": tar}, {"a.zip": zip_of([name, "y"])}, {name: b"x"}])
    folders = list(scratch.iterdir())
    assert list(tmp_path.iterdir()) == [scratch] and all(map(type(scratch).is_dir, folders))
    assert len(sources.files) >= 4
    assert all({*folders} & {*file.path.resolve().parents} for file in sources.files)


def test_debug_entries_that_lead_back_to_themselves_end():
    abbreviations = bytes.fromhex("01 11 01 1101 1201 0000  02 39 01 0111 0000  00")
    entries = struct.pack("<BQQ", 1, 4, 8) + bytes([2, 28, 0, 0])
    unit = struct.pack("<IHIB", 7 + len(entries), 4, 0, 8) + entries
    debug = {".debug_abbrev": abbreviations, ".debug_info": unit, ".debug_line": b"\0"}
    sections = [Section(".symtab", 2, 0, b"", 1), *(Section(n, 1, 0, d) for n, d in debug.items())]
    image = bytearray(containers.elf(224, _GFX1100, sections))
    image[16] = 3  # Linked.
    with pytest.raises(FormatError, match="sibling lies before it"):
        CodeObject("", bytes(image)).debug_info.stacks_at([4])
