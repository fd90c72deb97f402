"""How `query` and `summary` hand over their rows."""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO, Literal

from cyclopts import Group, Parameter

from wavelane.cli import console
from wavelane.cli.options import OutputDirectory, OutputOrStdout
from wavelane.commands.names import format_of, suffix_in, suffix_of
from wavelane.diagnostics import WavelaneError
from wavelane.output import is_foreign, numbered, replacing
from wavelane.words import visible

if TYPE_CHECKING:
    import pyarrow as pa

    from wavelane.capture.contents import Contents

Format = Literal["text", "csv", "json", "parquet"]
Lines = Callable[["Iterable[pa.RecordBatch]"], Iterator[str]]
_FORMATS: dict[str, Format] = {
    ".txt": "text",
    ".csv": "csv",
    ".json": "json",
    ".parquet": "parquet",
}
_WIDEST_PADDING = 100


def aligned(batches: "Iterable[pa.RecordBatch]") -> Iterator[str]:
    """A header and the rows. A later batch can widen a column, and no value is cut."""
    import pyarrow as pa

    widths: list[int] = []
    for batch in batches:
        columns = [[_cell(value) for value in column.to_pylist()] for column in batch.columns]
        if is_first := not widths:
            columns = [[visible(n), *it] for n, it in zip(batch.schema.names, columns, strict=True)]
            widths = [0] * len(columns)
        for at, (kind, cells) in enumerate(zip(batch.schema.types, columns, strict=True)):
            widths[at] = min(max(widths[at], *map(len, cells), 0), _WIDEST_PADDING)
            tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
            pad = str.rjust if any(test(kind) for test in tests) else str.ljust
            columns[at] = [pad(cell, widths[at]) for cell in cells]
        for number, row in enumerate(zip(*columns, strict=True)):
            yield "  ".join(row).rstrip()
            if is_first and number == 0:
                yield "  ".join("-" * width for width in widths)


def _cell(value: object) -> str:
    if isinstance(value, float):
        value = round(value, 3) if abs(value) >= 1 else float(f"{value:.4g}")
    return "NULL" if value is None else visible(str(value))


@Parameter(name="*", group=Group("Output", sort_key=0))
@dataclass
class RowOutput:
    format: Annotated[Format | None, Parameter(alias="-f")] = None
    """By default text, or what the output's name ends in."""
    output: OutputOrStdout = None
    """Write to this file, not to stdout."""
    output_directory: OutputDirectory = None

    def __post_init__(self) -> None:
        self.format = self.format or format_of(self.output, _FORMATS)
        if self.format == "parquet" and not (self.output or self.output_directory):
            raise WavelaneError("the output has no name.\nGive -o FILE.")

    def write(
        self, reader: "pa.RecordBatchReader", source: "Contents", as_text: Lines, name: str
    ) -> None:
        """`name` is the file's, without a suffix, if only its folder is given."""
        import pyarrow as pa

        from wavelane.commands.protection import refuse_capture

        first = next(reader, None) or pa.RecordBatch.from_pylist([], reader.schema)
        batches = itertools.chain([first], reader)
        if not (path := self._path(name)):
            if self.format == "text":
                lines = as_text(batches)
                while some := list(itertools.islice(lines, 1000)):
                    console.say("\n".join(some))
            else:
                self._write(batches, sys.stdout.buffer, as_text)
            return
        with replacing(path, source.protected_files()) as scratch, scratch.open("wb") as file:
            refuse_capture(path)
            self._write(batches, file, as_text)
        console.say(f"Wrote {path}.")

    def _path(self, name: str) -> Path | None:
        """In a folder, as for rocpd, the output may lack its suffix or be left out."""
        folder, suffix = self.output_directory, suffix_of(self.format or "text", _FORMATS)
        if not folder:
            return self.output
        if self.output:
            return folder / (self.output if suffix_in(self.output) else f"{self.output}{suffix}")
        return next(it for it in numbered(folder / f"{name}{suffix}") if not is_foreign(it))

    def _write(self, batches: "Iterator[pa.RecordBatch]", file: BinaryIO, as_text: Lines) -> None:
        from wavelane.writers.tables import write_json, write_table

        if self.format == "text":
            file.writelines(f"{line}\n".encode() for line in as_text(batches))
        elif self.format == "json":
            write_json(batches, file)
        else:
            write_table(batches, file, f".{self.format}")
