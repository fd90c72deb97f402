"""Load a kernel's machine code and call it, without Numba.

Importing Numba and having it load its cache takes longer than converting a small capture.
"""

import ctypes
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

ENTRY = "enter_kernel"
"""The C function that starts a kernel. It takes room for the results and then the arguments, with
arrays as NumPy's objects. It returns the number of results, or `FAILED`."""
FAILED = -1
MOST_RESULTS = 4
_C_TYPES: dict[object, type] = {int: ctypes.c_int64, bool: ctypes.c_bool}
_BOOLEANS = (bool, np.bool_)
_Results = ctypes.c_int64 * MOST_RESULTS


class Array(NamedTuple):
    """All of an array's type on which machine code depends."""

    dtype: np.dtype[Any]
    ndim: int = 1
    is_contiguous: bool = True
    is_writeable: bool = True


Signature = tuple[Array | type[int] | type[bool], ...]
"""The types of a kernel's arguments."""


def signature_of(arguments: Sequence[Any]) -> tuple[Any, ...]:
    """Equal to the `Signature` of these arguments. Plain tuples are faster to make."""
    return tuple(map(_type_of, arguments))


def _type_of(argument: Any) -> object:
    if isinstance(argument, np.ndarray):
        flags = argument.flags
        return argument.dtype, argument.ndim, flags.c_contiguous, flags.writeable
    if isinstance(argument, _BOOLEANS):
        return bool
    if not -(2**63) <= operator.index(argument) < 2**63:  # ctypes would drop the high bits.
        raise OverflowError(f"{argument} does not fit a kernel's 64 bits")
    return int


@functools.cache
def machine_name() -> tuple[object, ...]:
    """What tells machines apart that cannot share machine code."""
    from llvmlite import __version__

    return _llvm().get_process_triple(), _llvm().get_host_cpu_name(), _features(), __version__


def target_machine() -> Any:
    """LLVM's view of this machine. It compiles only `ENTRY`, so it need not optimise."""
    llvm = _llvm()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=0, jit=True)


def load(object_files: Sequence[bytes], signature: Signature) -> Callable[..., Any]:
    """A function that runs the kernel without the GIL, and returns None, an int or several."""
    llvm = _llvm()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    for data in object_files:
        engine.add_object_file(llvm.ObjectFileRef.from_data(data))
    engine.finalize_object()
    address = engine.get_function_address(ENTRY)
    engine.detach()  # The code stays for as long as the process.
    types = [_C_TYPES.get(it, ctypes.py_object) for it in signature]
    entry = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, *types)(address)

    def call(*arguments: Any) -> Any:
        count = entry(results := _Results(), *arguments)
        if count == FAILED:
            raise IndexError("a kernel's index is out of bounds")
        return tuple(results[:count]) if count > 1 else results[0] if count else None

    return call


@functools.cache
def _llvm() -> Any:
    """A command that calls no kernel is spared the import."""
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding


def _features() -> str:
    try:
        return str(_llvm().get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot list them on every system.
        return ""
