"""Keep compiled kernels on disk, under names that depend on their content alone.

Numba's own cache checks the path and the modification time of a kernel's file. So it compiles
again after a reinstall, and it misses a change to the callees and tables compiled into the kernel.
"""

import contextlib
import functools
import hashlib
import marshal
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import platformdirs

KEPT_DAYS = 30
"""An entry that has not been used for this long is removed when another one is added."""
_SETTINGS = re.compile(
    r"NUMBA_(BOUNDSCHECK|OPT|CPU_NAME|CPU_FEATURES|ENABLE_AVX|\w+_VECTORIZE|DEBUGINFO|DEBUG_JIT)"
)
"""The environment variables that change Numba's machine code."""
_DAY_SECONDS = 24 * 60 * 60
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_SOURCE_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from (wavelane[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def path_of(function: Callable[..., Any], signature: Sequence[Any], machine: object) -> Path:
    key = (
        function.__qualname__,
        function.__code__.co_firstlineno,
        _digest_of_sources(function.__module__),
        [it if isinstance(it, type) else tuple(it) for it in signature],
        machine,
        sys.implementation.cache_tag,
        sorted(it for it in os.environ.items() if _SETTINGS.fullmatch(it[0])),
    )
    digest = hashlib.sha256(repr(key).encode()).hexdigest()[:24]
    root = os.environ.get("WAVELANE_CACHE_DIR") or platformdirs.user_cache_path("wavelane")
    return Path(root, "kernels", f"{function.__name__}-{digest}.nbc")


def read(path: Path) -> list[bytes]:
    """The object files of an entry. There are none if it is missing, damaged or half written."""
    try:
        stored = path.read_bytes()
    except OSError:
        return []
    checksum, packed = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    if hashlib.sha256(packed).digest() != checksum:
        return []
    with contextlib.suppress(OSError):
        os.utime(path)
    return list(marshal.loads(packed))


def write(path: Path, object_files: list[bytes]) -> None:
    """A cache that cannot be written costs only the time to compile again."""
    packed = marshal.dumps(object_files)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_unused(path.parent)
        path.write_bytes(hashlib.sha256(packed).digest() + packed)


@functools.cache
def _remove_unused(folder: Path) -> None:
    oldest = time.time() - KEPT_DAYS * _DAY_SECONDS
    for entry in folder.rglob("*.nb[ci]"):
        with contextlib.suppress(OSError):  # Another process may be at the same work.
            if entry.stat().st_mtime < oldest:
                entry.unlink()


@functools.cache
def _digest_of_sources(module: str) -> str:
    """The digest of a module, of the compiler, and of all that they import from the package."""
    digests: dict[str, bytes] = {}
    unread = ["wavelane.compiler", module]
    while unread:
        if (name := unread.pop()) not in digests:
            digests[name], imported = _read_module(name)
            unread += imported
    return hashlib.sha256(b"".join(digests.values())).hexdigest()


@functools.cache
def _read_module(module: str) -> tuple[bytes, list[str]]:
    """The digest of a module's source, and the names in it that may be modules of the package."""
    path = _SOURCE_ROOT.joinpath(*module.split("."))
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    source = path.read_text("utf-8") if path.is_file() else ""
    imported = []
    for package, names in _IMPORT.findall(source):
        imported.append(package)
        if _SOURCE_ROOT.joinpath(*package.split(".")).is_dir():
            imported += [f"{package}.{name}" for name in re.findall(r"\b[a-z]\w*", names)]
    return hashlib.sha256(source.encode()).digest(), imported
