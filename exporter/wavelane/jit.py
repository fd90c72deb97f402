"""The one place that configures Numba.

Kernels take and fill arrays and never allocate, so they are built without reference counting:
that removes atomic operations from every call, and much of the compile time.
"""

import contextlib
import functools
import hashlib
import mmap
import os
import re
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import event
from numba.core.caching import FunctionCache
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Struct = Any
"""One element of an array made by `structs`. Assigning to a field writes to the array."""

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_SOURCE_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from (wavelane[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all its typing rules, which takes 0.3 s and only serves to
        compile. Code that never allocates runs without them."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # A full disk costs only the next run's time.
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    if not numba.config.DISABLE_JIT and (folder := _cache_folder(function.__module__)):
        # Numba reads this setting as it makes a cache. Other code in the process keeps its own.
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            compiled._cache = _Cache(function)
        finally:
            numba.config.CACHE_DIR = theirs
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call. LLVM inlines it."""
    return cast(
        Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )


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
    return np.frombuffer(mmap.mmap(-1, count * dtype.itemsize, access=mmap.ACCESS_COPY), dtype)


class Room:
    """Rows for a kernel to fill. Their memory is used again once nothing refers to them, because
    fresh pages cost more than most kernels' work. `sparse` is as in `sparse_structs`."""

    def __init__(self, dtype: np.dtype[Any], *, sparse: bool = False) -> None:
        self._dtype, self._allocate = dtype, sparse_structs if sparse else np.empty
        self._free: list[memoryview] = []

    def __call__(self, count: int) -> NDArray[Any]:
        size_bytes = count * self._dtype.itemsize
        memory = self._free.pop() if self._free else None
        if memory is None or len(memory) < size_bytes:
            memory = self._allocate(size_bytes * 5 // 4, np.dtype(np.uint8)).data
        rows = np.frombuffer(memory, self._dtype, count)
        weakref.finalize(rows, self._free.append, memory).atexit = False
        return rows


@contextlib.contextmanager
def on_first_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once if a kernel has to be compiled inside the block."""
    once = functools.cache(notify)
    callbacks = {"on_start": lambda *_: once(), "on_end": lambda *_: None}
    with event.install_listener("numba:compile", type("Notify", (event.Listener,), callbacks)()):
        yield


@functools.cache
def _cache_folder(module: str) -> Path | None:
    """A folder named by the sources that `module` can see, or None if it cannot be written.

    Numba's own check covers only the kernel's file, not the callees and tables compiled into it.
    """
    sources = {"": str(numba.config.BOUNDSCHECK).encode()}
    _collect_sources(module, sources)
    digest = hashlib.sha256(b"".join(sources.values())).hexdigest()[:16]
    root = os.environ.get("WAVELANE_CACHE_DIR") or platformdirs.user_cache_path("wavelane")
    folder = Path(root, "kernels", digest)
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


def _collect_sources(module: str, sources: dict[str, bytes]) -> None:
    if module not in sources:
        sources[module], imported = _read_module(module)
        for name in imported:
            _collect_sources(name, sources)


@functools.cache
def _read_module(module: str) -> tuple[bytes, list[str]]:
    """The digest of a module's source, and the names in it that may be modules of the package."""
    path = _SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_text("utf-8") if path.is_file() else ""
    imported = []
    for package, names in _IMPORT.findall(source):
        imported.append(package)
        if _SOURCE_ROOT.joinpath(*package.split(".")).is_dir():
            imported += [f"{package}.{name}" for name in re.findall(r"\b[a-z]\w*", names)]
    return hashlib.sha256(source.encode()).digest(), imported
