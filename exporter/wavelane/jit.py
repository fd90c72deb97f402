"""Declare kernels, and make the records that they fill.

Numba is imported only when a kernel has to be compiled.
"""

import contextlib
import functools
import mmap
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from wavelane import native

Function = TypeVar("Function", bound=Callable[..., Any])
Struct = Any
"""One element of an array made by `structs`. Assigning to a field writes to the array."""

Structs = NDArray[Any]
"""An array made by `structs`. A kernel's argument may name its type, as in
`Annotated[Structs, WAVE]`, and `commands/precompile.py` can then compile it ahead."""
KERNELS: list["Compiled"] = []

_LISTENERS: list[Callable[[str], None]] = []
_LOCK = threading.Lock()
_IS_OFF = os.environ.get("NUMBA_DISABLE_JIT", "").strip().lstrip("0").isdigit()
"""As for Numba, that takes a number other than 0. An empty value or a word has no effect."""


class Inline:
    """A function for kernels to call. LLVM inlines it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    @property
    def _numba_type_(self) -> Any:
        """Numba asks for this when a kernel calls the function."""
        from wavelane import compiler

        return compiler.inlined(self.function)._numba_type_


class Compiled:
    """A function for Python to call, with arrays, integers and booleans. It releases the GIL."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.loaded: dict[tuple[Any, ...], Callable[..., Any]] = {}
        """By the types of the arguments."""

    def __call__(self, *arguments: Any) -> Any:
        signature = native.signature_of(arguments)
        return (self.loaded.get(signature) or self.load(signature))(*arguments)

    def load(self, signature: tuple[Any, ...]) -> Callable[..., Any]:
        """Take its machine code from the cache, or else compile it."""
        from wavelane import kernel_cache

        with _LOCK:
            if signature not in self.loaded:
                path = kernel_cache.path_of(self.function, signature, native.machine_name())
                if not (code := kernel_cache.read(path)):
                    for notify in _LISTENERS:
                        notify(self.function.__module__)
                    from wavelane import compiler

                    kernel_cache.write(path, code := compiler.compile(self.function, signature))
                self.loaded[signature] = native.load(code, signature)
        return self.loaded[signature]


def kernel(function: Function) -> Function:
    KERNELS.append(declared := Compiled(function))
    return function if _IS_OFF else cast(Function, declared)


def inline(function: Function) -> Function:
    return function if _IS_OFF else cast(Function, Inline(function))


def struct(*names: str, **others: Any) -> np.dtype[Any]:
    """A record type with named fields: int64 for `names`, the given NumPy types for the rest."""
    fields = [(name, np.int64) for name in " ".join(names).split()] + list(others.items())
    if hidden := [name for name, _ in fields if hasattr(np.record, name)]:
        raise ValueError(f"with the JIT off, NumPy's own attributes would hide the fields {hidden}")
    return np.dtype((np.record, np.dtype(fields, align=True)))


def structs(count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Zeroed records, whose fields are attributes both in kernels and with the JIT off."""
    return np.zeros(count, dtype)


def as_bytes(records: NDArray[Any]) -> NDArray[Any]:
    """A view to copy records through. NumPy would copy them field by field, far more slowly."""
    return records.view((np.void, records.itemsize))


def joined(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate([as_bytes(part) for part in parts]).view(parts[0].dtype)


def sparse_structs(count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """As `structs`, for a large array that is mostly left alone: only touched pages take memory."""
    try:
        return np.frombuffer(mmap.mmap(-1, count * dtype.itemsize, access=mmap.ACCESS_COPY), dtype)
    except OSError as error:  # Callers would blame the file that they read or write.
        raise MemoryError(error.strerror) from error


class RowPool:
    """Rows for a kernel to fill. Their memory is used again once nothing refers to them, because
    fresh pages cost more than most kernels' work. Rows that are never filled take none."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self._dtype = dtype
        self._free: list[memoryview] = []

    def __call__(self, count: int) -> NDArray[Any]:
        size_bytes = count * self._dtype.itemsize
        memory = self._free.pop() if self._free else None
        if memory is None or len(memory) < size_bytes:
            memory = sparse_structs(size_bytes * 5 // 4 + 1, np.dtype(np.uint8)).data
        rows = np.frombuffer(memory, self._dtype, count)
        weakref.finalize(rows, self._free.append, memory).atexit = False
        return rows


@contextlib.contextmanager
def on_compile(notify: Callable[[str], None]) -> Iterator[None]:
    """Call `notify` with the module of each kernel that has to be compiled inside the block."""
    _LISTENERS.append(notify)
    try:
        yield
    finally:
        _LISTENERS.remove(notify)
