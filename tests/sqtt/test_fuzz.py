"""Damaged and random buffers end in sound records or in a WavelaneError.

Run it with NUMBA_BOUNDSCHECK=1 too. A few inputs are also drawn and cut, which takes far longer.
"""

import contextlib
import functools
import io
import json
import random
from types import SimpleNamespace

import numpy as np
import pytest

import wavelane
from fixtures.build import BUFFER_NAME, RECIPES, simulate
from fixtures.tracer import LOAD_BASE
from tests.corpus import FIXTURES
from tests.fuzzing import fuzz
from tests.sqtt.harness import ENTRY, GENERATIONS
from tests.sqtt.streams import CODE, random_stream
from wavelane.capture.att.markers import marker_table
from wavelane.capture.att.trace import engines_of
from wavelane.codeobj.elf import CodeObject
from wavelane.codeobj.funcmap import read_funcmap
from wavelane.codeobj.function import Function
from wavelane.codeobj.library import Library
from wavelane.commands import perfetto
from wavelane.diagnostics import Diagnostics, WavelaneError
from wavelane.options.drawing import MIN_SLICES
from wavelane.pftrace import deflate
from wavelane.sqtt.cut import Cut
from wavelane.sqtt.decode import Decoder
from wavelane.sqtt.markers import read_markers
from wavelane.sqtt.program import Program
from wavelane.sqtt.raw_survey import RawSurvey
from wavelane.sqtt.stream import Buffer

_FIXTURES = {
    "gfx9": ["demo"],
    "gfx10": ["gfx10"],
    "gfx11": ["gfx11", "markers"],
    "gfx12": ["gfx12"],
    "mi400": ["gfx12"],
}
_CONVERT_FIRST, _CONVERT_EVERY = 12, 101
_LONG_BYTES = 1 << 19
"""Enough to fill several batches, and to wrap the rings of a wave."""
_TEXTS = CODE.split("; ")
_EVERY_CLASS = SimpleNamespace(
    functions=[Function("kernel", 1, ENTRY + 4 * np.arange(len(_TEXTS)), _TEXTS)]
)


@functools.cache
def fixture(generation, name):
    """The code object, which keeps its disassembly, and the buffer."""
    [path] = (FIXTURES / name).glob("*.out")
    code = CodeObject(path.name, path)
    if generation == "mi400":
        return code, simulate(code.image, RECIPES[name]._replace(generation=generation))[1]
    return code, (FIXTURES / name / BUFFER_NAME).read_bytes()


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
    if generator.random() < 0.05:
        data[generator.randrange(8)] ^= 1 << generator.randrange(8)
    if generator.random() < 0.003:
        at = generator.randrange(len(data))
        stretch = data[at : at + generator.choice([2, 3, 5, 12, 200])]
        data[at:at] = stretch * (_LONG_BYTES // len(stretch))
    return bytes(data[: generator.choice([len(data), generator.randrange(len(data))])])


def input_for(generation, seed):
    """A code object, or None for `_EVERY_CLASS`, and a damaged fixture or random tokens."""
    generator = random.Random(seed)
    if generator.random() < 0.5:
        code, data = fixture(generation, generator.choice(_FIXTURES[generation]))
        return code, mutated(data, generator)
    tokens = generator.choice([8, 100, 1000])
    if generator.random() < 0.5:
        code, data = None, random_stream(generation, seed, tokens)
    else:
        code = fixture(generation, generator.choice(_FIXTURES[generation]))[0]
        data = random_stream(generation, seed, tokens, LOAD_BASE, int(code.starts[0]))
    return code, mutated(data, generator) if generator.random() < 0.3 else data


def decode(code, data, seed):
    """Return the number of records. The tables that no kernel builds take turns."""
    found = Diagnostics()
    library = Library({1: code}, found) if code else Library({}, found, listings=[_EVERY_CLASS])
    survey = RawSurvey(Buffer.of("fuzz.att", data), library, found)
    for name in (("occupancy", "dispatches", "events")[seed % 3], "realtime", "counters"):
        assert len({len(column) for column in getattr(survey, name).values()}) == 1
    if len(survey.shader_data["time"]):
        funcmaps = {1: read_funcmap(fixture("gfx11", "markers")[0])}
        read_markers(survey.shader_data, survey.stays, survey.loss_cycles, funcmaps)
    program, records = Program(library, survey.layout.generation), 0
    for batch in Decoder(survey, program, found, states=True):
        assert batch.pieces["records"].sum() == len(batch.records)
        assert batch.pieces["states"].sum() == len(batch.states)
        numbers = batch.records["instruction"]
        assert ((numbers >= -1) & (numbers < len(program))).all()
        records += len(numbers)
    return records


def convert(code, data, seed, output):
    files = {BUFFER_NAME: data} | ({code.name: code.image} if code else {})
    with wavelane.load(files) as capture:
        wavelane.convert(capture, output, wave_states=True, tree=seed % 5 == 0)
        for engine in engines_of(capture._contents.dispatches):
            marker_table(engine)
            if count := len(engine.survey.dispatches["time"]):
                cut, file = Cut.of(engine.survey, np.arange(count) == seed % count), io.BytesIO()
                cut.write(file)
                buffer, dispatch = Buffer.of("cut.att", file.getvalue()), engine.dispatch
                cut.check(RawSurvey(buffer, dispatch.library, Diagnostics()), dispatch.program)


def convert_as_large(code, data, seed, output):
    """With packed leaves, split chunks and parts, and at times with a window of cycles."""
    files = {BUFFER_NAME: data} | ({code.name: code.image} if code else {})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(perfetto, "_RELATIVE_TIMES_FROM_BYTES", 0)
        patch.setattr(deflate, "_MOST_COMPRESSED_BYTES", 2000)
        result = wavelane.convert(
            files,
            output,
            max_slices=MIN_SLICES,
            analyses="all" if seed % 5 == 0 else "light",
            wave_states=seed % 3 == 0,
            cycles=(200, 5000) if seed % 4 == 1 else None,
        )
    if result.parts:
        parts = json.loads(perfetto.manifest_path(output).read_text())["parts"]
        assert max(part["slices"] for part in parts) <= MIN_SLICES


@pytest.mark.parametrize("generation", GENERATIONS)
def test_no_input_crashes_or_hangs(generation, tmp_path):
    def exercise(seed):
        code, data, records = *input_for(generation, seed), 0
        with contextlib.suppress(WavelaneError):
            records = decode(code, data, seed)
            if seed < _CONVERT_FIRST or seed % _CONVERT_EVERY == 0:
                convert(code, data, seed, tmp_path / "out.pftrace")
                if seed % 2 and len(data) < _LONG_BYTES // 2:
                    convert_as_large(code, data, seed, tmp_path / "large.pftrace")
        return records

    assert fuzz(exercise, 120) > 0.5
