"""Batches of columns as Arrow tables, CSV, JSON and Parquet."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, BinaryIO

import msgspec
import pyarrow as pa
from numpy.typing import NDArray

from wavelane.model import Coded

SUFFIXES = (".csv", ".parquet")
Columns = Mapping[str, NDArray[Any] | Coded]
_EIGHT_BIT_CONTROL = re.compile(rb"\xc2([\x80-\x9f])")
_FORMULA_START = r"^([=+\-@\t\r])"


def to_arrow(batches: Iterable[Columns]) -> pa.Table:
    """One table of one or more batches, which may be empty. Numeric columns are not copied."""
    return pa.Table.from_batches(record_batches(batches))


def write_table(records: Iterator[pa.RecordBatch], file: BinaryIO, suffix: str) -> int:
    """Write CSV or Parquet, as `suffix` says. Return the number of rows."""
    if suffix == ".csv":
        records = map(_for_spreadsheets, records)
    first, rows = next(records), 0
    with _writer(file, first.schema, suffix) as writer:
        for batch in itertools.chain([first], records):
            writer.write_batch(batch)
            rows += batch.num_rows
    return rows


def write_json(records: Iterable[pa.RecordBatch], file: BinaryIO) -> None:
    """An array with an object for each row, one to a line."""
    encoder, separator = msgspec.json.Encoder(enc_hook=str, decimal_format="number"), b"\n"
    file.write(b"[")
    for batch in records:
        names = _distinct(batch.schema.names)
        if rows := encoder.encode_lines(batch.rename_columns(names).to_pylist()):
            text = _EIGHT_BIT_CONTROL.sub(lambda it: b"\\u%04x" % it[1][0], rows[:-1])
            file.write(separator + text.replace(b"\n", b",\n"))
            separator = b",\n"
    file.write(b"\n]\n")


def _distinct(names: Iterable[str]) -> list[str]:
    """Number repeated names. A join can give two columns one, and JSON would keep only one."""
    found: list[str] = []
    for name in names:
        variants = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(1)))
        found.append(next(it for it in variants if it not in found))
    return found


def _writer(file: Any, schema: pa.Schema, suffix: str) -> Any:
    if suffix == ".csv":
        from pyarrow import csv

        file.write(",".join(map(_heading, schema.names)).encode() + b"\n")
        return csv.CSVWriter(file, schema, write_options=csv.WriteOptions(include_header=False))
    from pyarrow import parquet

    return parquet.ParquetWriter(file, schema, compression="zstd")


def _heading(name: str) -> str:
    """A column's name in a CSV header, quoted only if need be. Arrow would quote every name."""
    return name if name.isidentifier() else '"' + name.replace('"', '""') + '"'


def record_batches(batches: Iterable[Columns]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield pa.record_batch({name: _array(column) for name, column in batch.items()})


def _array(column: NDArray[Any] | Coded) -> pa.Array:
    if not isinstance(column, Coded):
        return pa.array(column)
    texts = column.texts
    dictionary = pa.LargeStringArray.from_buffers(
        len(texts), pa.py_buffer(texts.offsets), pa.py_buffer(texts.data)
    )
    distinct = dictionary.dictionary_encode()  # pandas refuses a category that occurs twice.
    codes = distinct.indices.take(pa.array(column.codes, mask=column.codes < 0))
    return pa.DictionaryArray.from_arrays(codes, distinct.dictionary)


def _for_spreadsheets(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    from pyarrow import compute

    def guarded(column: pa.Array) -> pa.Array:
        if pa.types.is_dictionary(column.type):
            return pa.DictionaryArray.from_arrays(column.indices, guarded(column.dictionary))
        if pa.types.is_nested(column.type) or pa.types.is_interval(column.type):  # From a query.
            texts = [None if it is None else str(it) for it in column.to_pylist()]
            return pa.array(texts, pa.string())
        if column.type in (pa.string(), pa.large_string()):
            return compute.replace_substring_regex(column, _FORMULA_START, r"'\1")
        return column

    return pa.record_batch([guarded(column) for column in batch.columns], batch.schema.names)
