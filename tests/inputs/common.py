"""The fixture captures taken apart, and what a conversion of them has to give."""

import functools
import unittest.mock
from typing import NamedTuple

import wavelane
from fixtures.build import BUFFER_NAME, RECIPES
from fixtures.script import Encoder
from fixtures.simulator import Unit
from fixtures.tracer import LOAD_BASE, trace
from tests.corpus import FIXTURES
from wavelane.codeobj.elf import CodeObject
from wavelane.codeobj.function import Function


class Parts(NamedTuple):
    generation: str
    target: str
    image: bytes
    kernel: Function
    buffer: bytes
    unmarked: bytes
    """The buffer of a producer that does not say where code was loaded."""
    texts: list[str]


@functools.cache
def parts(fixture):
    recipe, folder = RECIPES[fixture], FIXTURES / fixture
    code = CodeObject(fixture, folder / recipe.code_object_name)
    kernel = code.function_at(int(code.starts[0]), 1)
    waves = Unit(kernel, recipe.launch).run()
    marked = (folder / BUFFER_NAME).read_bytes()
    unmarked = _without_load_marker(recipe.generation, waves, int(code.starts[0]))
    expected = texts(wavelane.load(folder))
    assert all(expected)
    return Parts(recipe.generation, recipe.target, code.image, kernel, marked, unmarked, expected)


def _without_load_marker(generation, waves, entry):
    with unittest.mock.patch.object(Encoder, "_macro_load", lambda *_, **__: None):
        return trace(generation, waves, entry, 0)


def entry_address(fixture):
    return LOAD_BASE + int(parts(fixture).kernel.addresses[0])


def texts(capture):
    return capture.table("instructions")["text"].to_pylist()


def problems(capture):
    """The details of all that is wrong, by problem."""
    capture.info()
    return {entry.problem.name: entry.detail for entry in capture.diagnostics}


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder
