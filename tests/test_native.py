"""Calling machine code: what goes in, and what comes back."""

import io
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile
from llvmlite.binding import ExecutionEngine
from numba.core import errors

import wavelane
from tests.corpus import FIXTURES
from wavelane import compiler, jit, kernel_cache, native


@jit.kernel
def _add_up(grid, scale, negated):
    total = 0
    for row in range(grid.shape[0]):
        for column in range(grid.shape[1]):
            total += scale * grid[row, column]
    return -total if negated else total, len(grid)


def test_arrays_of_any_stride_and_width_and_numpys_own_numbers():
    grid = np.arange(12).reshape(3, 4)
    assert _add_up(grid, 2**40, False) == (66 * 2**40, 3)
    assert _add_up(grid[::-2, 1::2], np.int32(-1), np.True_) == (24, 2)
    assert _add_up(grid.astype(np.uint8).T, 1, True) == (-66, 4)


@pytest.mark.parametrize("scale", [0.5, None, 2**63, -(2**63) - 1, np.uint64(2**63)])
def test_only_an_integer_of_64_bits_is_taken_for_one(scale):
    with pytest.raises((TypeError, OverflowError)):
        _add_up(np.ones((1, 1), np.int64), scale, False)


def test_a_kernel_may_read_a_read_only_array_but_not_write_it():
    def clear(values):
        values[0, 0] = 0

    values = np.frombuffer(bytes([3, 4]), np.uint8).reshape(1, 2)
    assert _add_up(values, 1, False) == (7, 1)
    with pytest.raises(errors.TypingError):
        compiler.compile(clear, native.signature_of([values]))


@pytest.mark.parametrize("function", [lambda n: n / 2, lambda n: (n, n, n, n, n)])
def test_a_kernel_returns_no_floats_and_at_most_four_integers(function):
    with pytest.raises(TypeError, match="<lambda>"):
        compiler.compile(function, (int,))


def test_ctrl_c_is_not_lost_while_llvm_calls_back_into_python(monkeypatch):
    def interrupting(*given):
        monkeypatch.undo()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return ExecutionEngine._find_module_ptr(*given)

    monkeypatch.setattr(ExecutionEngine, "_find_module_ptr", interrupting)
    with pytest.raises(KeyboardInterrupt):
        compiler.compile(lambda n: n, (int,))


def test_memory_that_cannot_be_mapped_is_not_blamed_on_a_file():
    with pytest.raises(MemoryError):
        jit.sparse_structs(2**62, np.dtype(np.uint8))


def test_with_its_kernels_compiled_a_conversion_does_without_numba(tmp_path):
    program = "import sys, wavelane.cli as cli; print(cli.run(), 'numba' in sys.modules)"
    command = [sys.executable, "-c", program, "convert", FIXTURES / "demo", "-o", tmp_path / "t"]
    subprocess.run(command, check=True, capture_output=True)
    assert subprocess.check_output(command, text=True).endswith("0 False\n")


def foreign_symbols(code):
    """Numba's own functions, and its addresses of large or strided tables."""
    symbols = ELFFile(io.BytesIO(code)).get_section_by_name(".symtab").iter_symbols()
    names = {it.name for it in symbols if it["st_shndx"] == "SHN_UNDEF" or ".dynamic." in it.name}
    return names - {"", "memcpy", "memmove", "memset"}


_STRIDED = np.arange(8)[::2]


@pytest.mark.skipif(sys.platform != "linux", reason="it reads ELF files")
def test_machine_code_needs_nothing_of_the_process_that_compiled_it(tmp_path):
    assert foreign_symbols(compiler.compile(lambda n: _STRIDED[n], (int,))[0])
    wavelane.convert(FIXTURES / "demo", tmp_path / "t.pftrace")
    for kernel in jit.KERNELS:
        for signature in kernel.loaded:
            path = kernel_cache.path_of(kernel.function, signature, native.machine_name())
            assert not any(map(foreign_symbols, kernel_cache.read(path)[:1])), kernel.__name__
