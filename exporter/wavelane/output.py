"""Output files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wavelane.diagnostics import WavelaneError


def refuse_inputs(path: Path, inputs: Iterable[Path]) -> None:
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise WavelaneError(f"{path} is an input.\nName another file as the output.")


@contextmanager
def replacing(path: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a scratch file to fill, which replaces `path` if the block succeeds."""
    if path.exists() and not path.is_file():
        raise WavelaneError(f"{path} is not a regular file.\nName a file as the output.")
    refuse_inputs(path, inputs)
    target = path.resolve()
    scratch = target.with_name(f".wavelane-{secrets.token_hex(6)}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from error
    try:
        scratch.touch(exist_ok=False)
        yield scratch
        scratch.replace(target)
    except OSError as error:
        if error.filename and os.fspath(error.filename) != str(scratch):
            raise
        raise _unwritable(path, error) from error
    finally:
        with suppress(OSError):  # On a read-only disk, even a missing file cannot be removed.
            scratch.unlink()


def _unwritable(path: Path, error: OSError) -> WavelaneError:
    return WavelaneError(f"cannot write {path}: {error.strerror or error}.")
