"""`wavelane.load`: what the inputs hold, as tables and as a description."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from wavelane.api.refusal import NOT_A_CAPTURE, nothing_to_read
from wavelane.diagnostics import Diagnostic, Diagnostics, WavelaneError
from wavelane.output import replacing
from wavelane.readers.att import doctor
from wavelane.readers.att.code import is_code_object
from wavelane.readers.att.find import find_dispatches, is_buffer
from wavelane.readers.att.select import select_dispatches
from wavelane.readers.att.tables import TABLES, Columns
from wavelane.readers.att.trace import engines_of
from wavelane.readers.sources import Input, Sources

if TYPE_CHECKING:
    import pyarrow

INFO_VERSION = 1
StrPath = str | os.PathLike[str]


class Capture:
    """Opened inputs. Make one with `load`.

    Records are decoded when asked for, so the files have to stay in place. Closing it, which a
    `with` block does, removes what was unpacked from archives.
    """

    def __init__(
        self,
        sources: Sources,
        gpus: list[int],
        dispatch_ids: list[int],
        kernel: str | None,
        code_objects: list[str],
    ) -> None:
        self._sources, self._diagnostics = sources, Diagnostics()
        found = find_dispatches(sources.files, code_objects, self._diagnostics)
        self._dispatches = select_dispatches(found, gpus, dispatch_ids, kernel) if found else []
        if not found:
            raise nothing_to_read(sources)
        for file in sources.files:
            if file.named and not is_buffer(file) and not is_code_object(file):
                self._diagnostics.add(NOT_A_CAPTURE, file.name)
        for dispatch in self._dispatches:
            doctor.examine(dispatch, self._diagnostics)
        self._paths = [file.path for file in sources.files if file.named or _is_read(file.path)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._sources.close()

    @property
    def tables(self) -> list[str]:
        """The names that `table` and `export` take."""
        return list(TABLES)

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """What has been found wrong so far. After `info` or a conversion, that is everything."""
        return list(self._diagnostics)

    def table(self, name: str) -> "pyarrow.Table":
        """A whole table in memory. `.to_pandas()` and `polars.from_arrow` take it from there."""
        from wavelane.writers.tables import to_arrow

        with reading():
            return to_arrow(self._batches(name))

    def export(self, name: str, output: StrPath) -> int:
        """Stream a table to a `.csv` or `.parquet` file. Return the number of rows."""
        from wavelane.writers.tables import SUFFIXES, write_table

        path, batches = Path(output), self._batches(name)
        if path.suffix.lower() not in SUFFIXES:
            raise WavelaneError(f"{path} names no table format.\nEnd it in .csv or .parquet.")
        with reading(), replacing(path, self._paths) as scratch:
            return write_table(batches, scratch, path.suffix.lower())

    def info(self) -> dict[str, Any]:
        """What `wavelane info --json` prints; schemas/info.schema.json describes it."""
        with reading():
            thread_traces = [doctor.describe(dispatch) for dispatch in self._dispatches]
        return {
            "version": INFO_VERSION,
            "inputs": self._sources.names,
            "thread_traces": thread_traces,
            "diagnostics": [entry.as_json() for entry in self.diagnostics],
        }

    def _batches(self, name: str) -> Iterator[Columns]:
        if name not in TABLES:
            raise WavelaneError(
                f"there is no table {name}.\nChoose from: {', '.join(self.tables)}."
            )
        return TABLES[name](engines_of(self._dispatches))


def load(
    inputs: Input | Iterable[Input],
    *,
    dispatch: int | Iterable[int] = (),
    kernel: str | None = None,
    gpu: int | Iterable[int] = (),
    code_objects: Iterable[StrPath] = (),
) -> Capture:
    """Open captures: files, folders, archives, a file's bytes, or a mapping of names to bytes.

    `dispatch`, `gpu` and the regular expression `kernel` choose among thread traces. Each of
    `code_objects` is `FILE` or `FILE@ADDRESS`. Raises `WavelaneError` if nothing can be read.
    """
    is_one = isinstance(inputs, str | os.PathLike | bytes | bytearray | memoryview | Mapping)
    if isinstance(code_objects, str | os.PathLike):
        code_objects = [code_objects]
    with reading():
        sources = Sources([inputs] if is_one else inputs)  # type: ignore[list-item, arg-type]
        arguments = [os.fspath(argument) for argument in code_objects]
        return Capture(sources, _numbers(gpu), _numbers(dispatch), kernel, arguments)


@contextlib.contextmanager
def reading() -> Iterator[None]:
    """Report a file that cannot be read as the user's problem, not as a crash."""
    try:
        yield
    except OSError as error:
        name = error.filename or "an input"
        raise WavelaneError(f"cannot read {name}: {error.strerror or error}.") from error


def _numbers(given: int | Iterable[int]) -> list[int]:
    return list(given) if isinstance(given, Iterable) else [given]


def _is_read(path: Path) -> bool:
    """Whether a file in an input folder may be part of the capture, not an earlier output."""
    return path.suffix.lower() in (".att", ".out", ".co", ".hsaco", ".json", ".txt")
