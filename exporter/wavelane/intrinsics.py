"""Machine operations that Numba has no spelling for.

These bodies run with the JIT off. In kernels, `compiler` puts LLVM code in their place.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK_BYTES = 64


def load_word(data: NDArray[np.uint8], at: int) -> int:
    """The signed little-endian word in bytes `at` to `at + 7`."""
    return int(data[at : at + 8].view("<i8")[0])


def store_word(data: NDArray[np.uint8], at: int, word: int) -> None:
    data[at : at + 8].view("<i8")[0] = word


def copy_block(source: NDArray[np.uint8], start: int, target: NDArray[np.uint8], at: int) -> None:
    """Copy `BLOCK_BYTES` bytes, which takes a few instructions and no loop."""
    target[at : at + BLOCK_BYTES] = source[start : start + BLOCK_BYTES]


def trailing_zeros(value: int) -> int:
    """The number of the lowest set bit."""
    return int(value & -value).bit_length() - 1


def unsigned(index: int) -> int:
    """Promise that an index is not negative, which spares the code for counting from the end."""
    assert index >= 0
    return index


def seldom() -> None:
    """Say that this branch is rare, so that the usual path gets the registers and no jumps."""


def copy_record(source: Any, target: Any) -> None:
    """For records of four words, which one instruction moves."""
    for name in source.dtype.names:
        target[name] = source[name]


def prefetch_after(record: Any) -> None:
    """Start loading the memory some way past a record, for a loop that is heading there."""
