"""Calling machine code: what goes in, and what comes back."""

import ctypes
import subprocess
import sys

import numpy as np
import pytest

from tests.corpus import FIXTURES
from wavelane import jit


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


def test_a_float_is_not_taken_for_an_integer():
    with pytest.raises(ctypes.ArgumentError):
        _add_up(np.ones((1, 1), np.int64), 0.5, False)


def test_with_its_kernels_compiled_a_conversion_does_without_numba(tmp_path):
    program = "import sys, wavelane.cli as cli; print(cli.run(), 'numba' in sys.modules)"
    command = [sys.executable, "-c", program, "convert", FIXTURES / "demo", "-o", tmp_path / "t"]
    subprocess.run(command, check=True, capture_output=True)
    assert subprocess.check_output(command, text=True).endswith("0 False\n")
