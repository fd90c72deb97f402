"""Operations on whole Arrow columns that the readers share."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.diagnostics import WavelaneError
from wavelane.model import Coded, Flags, Ints, Texts, ints

INT, FLOAT, TEXT = pa.int64(), pa.float64(), pa.string()
BITS = pa.uint64()
"""As a type to parse: an address or mask, which is then kept in the bits of an `INT`."""
_NO_TEXT = pa.scalar(None, TEXT)


def whole(column: Any) -> pa.Array:
    """A column in one piece."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def get(table: pa.Table, name: str, kind: pa.DataType = INT) -> pa.Array:
    """A column, or nulls if the table lacks it."""
    return whole(table[name]) if name in table.column_names else pa.nulls(len(table), kind)


def numbers(column: Any, missing: int = -1) -> Ints:
    return ints(whole(column).fill_null(missing).to_numpy())


def flags(column: Any) -> Flags:
    found: Flags = whole(column).fill_null(False).to_numpy(zero_copy_only=False)
    return found


def put(table: pa.Table, **columns: Any) -> pa.Table:
    """The table with columns added or replaced. One number or string stands for every row."""
    merged = dict(zip(table.column_names, table.columns, strict=True))
    for name, column in columns.items():
        if isinstance(column, str):
            column = pa.DictionaryArray.from_arrays(np.zeros(len(table), np.int32), [column])
        merged[name] = pa.repeat(column, len(table)) if isinstance(column, int) else column
    return pa.table(merged)


def without(table: pa.Table, *names: str) -> pa.Table:
    return table.select([name for name in table.column_names if name not in names])


def without_empty(table: pa.Table) -> pa.Table:
    return table.select([at for at, it in enumerate(table.columns) if it.null_count < len(it)])


def joined(tables: Sequence[pa.Table]) -> pa.Table:
    """Tables end to end, with nulls where one lacks a column."""
    return pa.concat_tables(tables, promote_options="default").combine_chunks()


def coded(column: Any) -> pa.DictionaryArray:
    """Text as codes into a dictionary that has no unused entry."""
    column = whole(column)
    if not pa.types.is_dictionary(column.type):
        return column.cast(TEXT).dictionary_encode()
    used = column.indices.dictionary_encode()
    return pa.DictionaryArray.from_arrays(used.indices, column.dictionary.take(used.dictionary))


def per_text(column: Any, function: Callable[[str], Any], kind: pa.DataType = TEXT) -> pa.Array:
    """`function` of each row's text, called once per distinct text."""
    column = coded(column)
    results = pa.array([function(text) for text in column.dictionary.to_pylist()], kind)
    return (results.dictionary_encode() if kind == TEXT else results).take(column.indices)


def among(column: Any, texts: Sequence[str]) -> Flags:
    return flags(per_text(column, texts.__contains__, pa.bool_()))


def first_text(*columns: Any) -> pa.Array:
    """Each row's text from the first column that has any."""
    found, *others = map(whole, columns)
    for other in others:
        if found.null_count:
            found = pc.coalesce(found.cast(TEXT), other.cast(TEXT))
    return found


def blank_to_null(column: Any) -> pa.Array:
    blank = pc.equal(pc.binary_length(column), 0)
    return whole(pc.if_else(blank, _NO_TEXT, column) if pc.any(blank).as_py() else column)


def look_up(keys: Any, table: pa.Table, by: str = "id") -> pa.Table:
    """The other columns of the first row of `table` that has each key, or nulls."""
    return without(table, by).take(pc.index_in(keys, whole(table[by]), skip_nulls=True))


def translate(keys: Any, mapping: Mapping[int, Any], kind: pa.DataType = TEXT) -> pa.Array:
    values = pa.array(list(mapping.values()), kind)
    values = values.dictionary_encode() if kind == TEXT else values
    return values.take(whole(pc.index_in(keys, pa.array(list(mapping), INT))))


def distinct(*columns: Any) -> tuple[list[tuple[Any, ...]], Ints]:
    """The distinct rows of some columns, in order of appearance, and which of them each row is."""
    columns = tuple(map(whole, columns))
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        if column.null_count < len(column):
            values = column.indices if pa.types.is_dictionary(column.type) else column
            own = values.dictionary_encode(null_encoding="encode")
            mixed = codes * len(own.dictionary) + own.indices.to_numpy()
            codes = numbers(pa.array(mixed).dictionary_encode().indices)
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    return list(zip(*(column.take(firsts).to_pylist() for column in columns), strict=True)), codes


def groups(table: pa.Table, *keys: Any) -> Iterator[tuple[tuple[Any, ...], pa.Table]]:
    rows, codes = distinct(*keys)
    for code, row in enumerate(rows):
        yield row, table if len(rows) == 1 else table.filter(codes == code)


def decoded(column: Any) -> pa.Array:
    """Bytes as text. Profilers copy argument strings unchecked, so they may not be UTF-8."""
    try:
        return whole(column).cast(TEXT)
    except pa.ArrowInvalid:
        raw = whole(column).dictionary_encode()
        texts = [data.decode("utf-8", "replace") for data in raw.dictionary.to_pylist()]
        return pa.array(texts, TEXT).take(raw.indices)


def parsed(texts: Any, kind: pa.DataType, name: str) -> pa.Array:
    """Text as `kind`, exactly or not at all. Blank text is null."""
    texts = blank_to_null(texts)
    try:
        return texts.cast(BITS).view(INT) if kind == BITS else texts.cast(kind)
    except pa.ArrowInvalid as error:
        value = str(error).partition("'")[2].rpartition("'")[0][:40]
        if kind != FLOAT and re.fullmatch(r"[\d.,]+e\+?\d+", value, re.IGNORECASE):
            cause = "a spreadsheet has rounded it, and its last digits are lost"
        else:
            cause = f"that is not a plain {'number' if kind == FLOAT else 'whole number'}"
        raise WavelaneError(
            f"{name} holds {value!r}: {cause}. Give the file as the profiler wrote it."
        ) from error


def take_matches(lines: pa.Array, pattern: str, *texts: str) -> tuple[pa.Table, pa.Array]:
    """The named groups of the lines that match, as integers except for `texts`, and other lines."""
    found = pc.extract_regex(lines, pattern)
    groups = pa.Table.from_struct_array(found.drop_null())
    kinds = {name: TEXT if name in texts else INT for name in groups.column_names}
    table = pa.table({name: parsed(groups[name], kind, name) for name, kind in kinds.items()})
    return table, lines.filter(found.is_null())


def to_coded(column: Any) -> Coded:
    column = coded(column)
    return Coded(to_texts(column.dictionary), numbers(column.indices))


def to_texts(strings: pa.Array) -> Texts:
    _, offsets, data = strings.cast(pa.large_string()).buffers()
    bounds = np.frombuffer(offsets, np.int64)[strings.offset : strings.offset + len(strings) + 1]
    return Texts(bounds, np.frombuffer(data or b"", np.uint8))
