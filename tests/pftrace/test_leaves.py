"""Large captures are drawn with packed leaves, which must encode as their rows would."""

import os
import subprocess
import sys
import zlib

import pytest

import wavelane
from tests.corpus import FIXTURES, case
from tests.pftrace.test_deflate import chunks
from wavelane.commands import perfetto
from wavelane.pftrace.writer import TraceWriter
from wavelane.timeline.att.canvas import AttCanvas


@pytest.mark.parametrize("analyses", ["light", "all"])
@pytest.mark.parametrize("name", ["demo", "gfx11", "gfx9/gfx950_gemm", "gfx12/gfx1201_sync_lds"])
def test_leaves_give_the_same_packets_as_rows(name, analyses, tmp_path, monkeypatch):
    capture = case(f"sqtt/{name}") if "/" in name else FIXTURES / name
    monkeypatch.setattr(perfetto, "_RELATIVE_TIMES_FROM_BYTES", 0)
    leaves, add_regions, unit = [], TraceWriter.add_regions, AttCanvas.unit

    def counting(writer, regions):
        leaves.append(len(regions.leaves))
        add_regions(writer, regions)

    def packets():
        result = wavelane.convert(capture, tmp_path / "t.pftrace", analyses=analyses)
        return b"".join(map(zlib.decompress, chunks(result.path.read_bytes()))), result.instructions

    monkeypatch.setattr(TraceWriter, "add_regions", counting)
    packed, instructions = packets()
    assert sum(leaves) > instructions / 5
    leaves.clear()
    monkeypatch.setattr(AttCanvas, "unit", lambda *given: unit(*given[:3]))
    assert packets()[0] == packed and not any(leaves)


_CONVERT_AS_LARGE = """
import os, sys, wavelane
from wavelane.commands import perfetto
from wavelane.pftrace import deflate
from wavelane.sqtt import strides
perfetto._RELATIVE_TIMES_FROM_BYTES, deflate._MOST_COMPRESSED_BYTES = 0, 1000
if os.environ["NUMBA_DISABLE_JIT"] == "1":  # Filling the table takes seconds.
    strides._fill = lambda *_: None
wavelane.convert(sys.argv[1], sys.argv[2], analyses="none")
"""


def test_the_interpreter_packs_leaves_and_splits_chunks_as_the_kernels_do(tmp_path):
    for value in "01":
        command = [sys.executable, "-c", _CONVERT_AS_LARGE, FIXTURES / "gfx11", tmp_path / value]
        subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": value}, check=True)
    assert (tmp_path / "0").read_bytes() == (tmp_path / "1").read_bytes()
