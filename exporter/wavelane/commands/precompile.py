"""On a first run, compile the kernels that a thread trace needs last in a second process.

Numba compiles one function at a time in a process, and only when it is first called. The second
process works from the other end, and its results arrive through the kernel cache. It compiles the
kernels whose annotations give the type of every argument.
"""

import contextlib
import importlib
import inspect
import subprocess
import sys
from collections.abc import Iterator
from typing import Annotated, Any, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.model import Bytes, Flags, IntGrid, Ints
from wavelane.native import Array, Signature

_TYPES: dict[Any, Any] = {
    int: int,
    bool: bool,
    Ints: Array(np.dtype(np.int64)),
    IntGrid: Array(np.dtype(np.int64), 2),
    NDArray[np.int32]: Array(np.dtype(np.int32)),
    Bytes: Array(np.dtype(np.uint8)),
    Flags: Array(np.dtype(np.bool_)),
}


@contextlib.contextmanager
def compiling_ahead() -> Iterator[None]:
    """Run the second process until the block ends. If it fails, this one compiles everything."""
    command, quiet = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet) as process:
        try:
            yield
        finally:
            process.kill()


def declared_signature(kernel: jit.Compiled) -> Signature | None:
    types = []
    for parameter in inspect.signature(kernel.function).parameters.values():
        annotation = parameter.annotation
        if annotation in _TYPES:
            types.append(_TYPES[annotation])
        elif get_origin(annotation) is Annotated:
            types.append(Array(get_args(annotation)[1]))
        else:
            return None
    return tuple(types)


def _compile_all() -> None:
    importlib.import_module("wavelane.commands.trace")
    for kernel in reversed(jit.KERNELS):
        if signature := declared_signature(kernel):
            kernel.load(signature)


if __name__ == "__main__":
    _compile_all()
