"""Damaged and random buffers end in a timeline or in a WavelaneError.

WAVELANE_FUZZ_RUNS is the number of inputs per generation. Run it with NUMBA_BOUNDSCHECK=1 too.
"""

import contextlib
import faulthandler
import io
import os
import random

import numpy as np
import pytest

import wavelane
from fixtures.tracer import LOAD_BASE
from tests.corpus import FIXTURES
from tests.sqtt.harness import GENERATIONS
from tests.sqtt.streams import random_stream
from wavelane.codeobj.elf import CodeObject
from wavelane.diagnostics import Diagnostics, WavelaneError
from wavelane.readers.att.markers import marker_table
from wavelane.readers.att.trace import engines_of
from wavelane.sqtt.cut import Cut
from wavelane.sqtt.stream import Buffer
from wavelane.sqtt.survey import Survey

RUNS = int(os.environ.get("WAVELANE_FUZZ_RUNS", "24"))
_FIXTURES = {
    "gfx9": ["demo"],
    "gfx10": ["gfx10"],
    "gfx11": ["gfx11", "markers"],
    "gfx12": ["gfx12"],
}
_HANG_SECONDS = 600


def mutated(data, generator):
    data = bytearray(data)
    for _ in range(generator.choice([1, 2, 8, 40])):
        at, size = generator.randrange(8, len(data)), generator.choice([1, 2, 7, 64])
        match generator.randrange(4):
            case 0:
                data[at] ^= 1 << generator.randrange(8)
            case 1:
                data[at : at + size] = generator.randbytes(size)
            case 2:
                data[at + 1 : at + 1 + size] = b""
            case 3:
                data[at:at] = data[at : at + size] * generator.randrange(1, 20)
    return bytes(data[: generator.choice([len(data), generator.randrange(len(data))])])


def files_for(generation, seed):
    """Half are damaged fixtures. The rest are random tokens that run code with markers."""
    generator = random.Random(seed)
    if seed % 2 and generation in _FIXTURES:
        folder = FIXTURES / generator.choice(_FIXTURES[generation])
        [code], [buffer] = folder.glob("*.out"), folder.glob("*.att")
        data = mutated(buffer.read_bytes(), generator)
    else:
        [code], [buffer] = (FIXTURES.glob(f"markers/*.{suffix}") for suffix in ("out", "att"))
        entry = int(CodeObject(code.name, code).starts[0])
        data = random_stream(generation, seed, generator.choice([8, 100, 1000]), LOAD_BASE, entry)
        data = mutated(data, generator) if seed % 3 == 0 else data
    return {code.name: code.read_bytes(), buffer.name: data}


def exercise(files, seed, output):
    with wavelane.load(files) as capture:
        wavelane.convert(capture, output, wave_states=True, tree=seed % 5 == 0)
        for engine in engines_of(capture._dispatches):
            marker_table(engine)
            if count := len(engine.survey.dispatches["time"]):
                cut, file = Cut.of(engine.survey, np.arange(count) == seed % count), io.BytesIO()
                cut.write(file)
                buffer, dispatch = Buffer.of("cut.att", file.getvalue()), engine.dispatch
                cut.check(Survey(buffer, dispatch.library, Diagnostics()), dispatch.program)


@pytest.mark.parametrize("generation", GENERATIONS)
def test_no_input_crashes_or_hangs(generation, tmp_path):
    finished = 0
    for seed in range(RUNS):
        faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True)  # No signal stops a kernel.
        try:
            with contextlib.suppress(WavelaneError):
                exercise(files_for(generation, seed), seed, tmp_path / "out.pftrace")
                finished += 1
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
        finally:
            faulthandler.cancel_dump_traceback_later()
    assert finished > RUNS // 2
