"""The kernel cache, on a small package that holds the real `jit` and `kernel_cache`."""

import inspect
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import wavelane
from tests.corpus import FIXTURES
from wavelane import compiler, intrinsics, jit, kernel_cache, native
from wavelane.commands.precompile import declared_signature

SCALED = """
from wavelane import jit
from wavelane.factor import FACTOR

@jit.kernel
def scaled(value):
    return value * FACTOR
"""
PROGRAM = """
from wavelane import jit
from wavelane.scaled import scaled

with jit.on_compile(lambda _: print("compiled", end=" ")):
    print(scaled(7))
"""


def install(root, factor):
    (package := root / "wavelane").mkdir(parents=True)
    for module in (compiler, intrinsics, jit, kernel_cache, native):
        shutil.copyfile(module.__file__, package / Path(module.__file__).name)
    (package / "__init__.py").touch()
    (package / "scaled.py").write_text(SCALED)
    (package / "factor").mkdir()
    (package / "factor/__init__.py").write_text(f"FACTOR = {factor}\n")
    return root


def run(root, cache, **settings):
    env = os.environ | {"WAVELANE_CACHE_DIR": str(cache), "NUMBA_DISABLE_JIT": "0"} | settings
    command = [sys.executable, "-B", "-c", PROGRAM]
    return subprocess.check_output(command, cwd=root, env=env, text=True).strip()


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    root = tmp_path_factory.mktemp("filled")
    assert run(install(root / "first", 2), root / "cache") == "compiled 14"
    return root / "cache"


@pytest.fixture
def cache(filled, tmp_path):
    return Path(shutil.copytree(filled, tmp_path / "cache"))


def test_another_install_of_the_same_source_compiles_nothing(cache, tmp_path):
    assert run(install(tmp_path / "second", 2), cache) == "14"


def test_code_for_another_processor_is_kept_apart(cache, tmp_path):
    """Empty, NUMBA_DISABLE_JIT has no effect on Numba, and so none here."""
    root = install(tmp_path / "second", 2)
    assert run(root, cache, NUMBA_CPU_NAME="generic", NUMBA_DISABLE_JIT="") == "compiled 14"
    assert run(root, cache, NUMBA_NUM_THREADS="1") == "14"


def test_a_change_to_an_imported_module_compiles_again_and_unused_entries_go(cache, tmp_path):
    (used,) = cache.glob("kernels/*")
    unused, foreign = used.with_name("unused.nbc"), used.with_name("notes.txt")
    long_ago = time.time() - (kernel_cache.KEPT_DAYS + 1) * 24 * 3600
    for path in (unused, foreign):
        path.touch()
        os.utime(path, (long_ago, long_ago))
    assert run(install(tmp_path / "second", 3), cache) == "compiled 21"
    assert used.exists() and foreign.exists() and not unused.exists()


@pytest.mark.parametrize("kept_bytes", [0, 1000])
def test_a_damaged_entry_is_replaced(cache, tmp_path, kept_bytes):
    (entry,) = cache.glob("kernels/*")
    os.truncate(entry, kept_bytes)
    root = install(tmp_path / "second", 2)
    assert [run(root, cache), run(root, cache)] == ["compiled 14", "14"]


def test_with_bounds_checks_a_wrong_index_is_an_error(tmp_path, monkeypatch, capfd):
    root = install(tmp_path, 2)
    (root / "wavelane/scaled.py").write_text(SCALED.replace("value * FACTOR", "TABLE[value]"))
    with (root / "wavelane/scaled.py").open("a") as file:
        file.write("import numpy\nTABLE = numpy.arange(3)\n")
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    with pytest.raises(subprocess.CalledProcessError):
        run(root, tmp_path / "cache")
    assert "IndexError: a kernel's index is out of bounds" in capfd.readouterr().err


def test_kernels_are_called_with_the_types_that_they_declare(tmp_path):
    """Otherwise the second process of a first run would compile them in vain."""
    wavelane.convert(FIXTURES / "demo", tmp_path / "t.pftrace")
    annotated = [it for it in jit.KERNELS if "Annotated" in str(inspect.signature(it.function))]
    assert len(annotated) > 10
    for kernel in annotated:
        assert declared_signature(kernel) in kernel.loaded, kernel.__name__
