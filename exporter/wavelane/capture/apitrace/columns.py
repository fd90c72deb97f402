"""Operations on whole Arrow columns that the readers share."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import limits, numbering
from wavelane.diagnostics import WavelaneError
from wavelane.model import Coded, Flags, Ints, Texts, ints

INT, FLOAT, TEXT = pa.int64(), pa.float64(), pa.string()
BITS = pa.uint64()
"""The type for parsing an address or mask, which is then kept in the bits of an `INT`."""
_NO_TEXT = pa.scalar(None, TEXT)


def whole(column: Any) -> pa.Array:
    """A column in one piece."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def get(table: pa.Table, name: str, kind: pa.DataType = INT) -> pa.Array:
    """A column, or nulls if the table lacks it."""
    return whole(table[name]) if name in table.column_names else pa.nulls(len(table), kind)


def filled(column: Any, missing: Any) -> pa.Array:
    column = whole(column)
    return column.fill_null(missing) if column.null_count else column


def numbers(column: Any, missing: int = -1) -> Ints:
    return ints(filled(column, missing).to_numpy())


def numbers_of(table: pa.Table, *names: str) -> list[Ints]:
    """Some integer columns, with -1 where a value or the column is missing."""
    return [numbers(get(table, name)) for name in names]


def flags(column: Any) -> Flags:
    found: Flags = filled(column, False).to_numpy(zero_copy_only=False)
    return found


def put(table: pa.Table, **columns: Any) -> pa.Table:
    """The table with columns added or replaced. One number or string stands for every row."""
    merged = dict(zip(table.column_names, table.columns, strict=True))
    for name, column in columns.items():
        if isinstance(column, str):
            column = _repeated(column, len(table))
        merged[name] = pa.repeat(column, len(table)) if isinstance(column, int) else column
    return pa.table(merged)


def _repeated(text: str, rows: int) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), pa.array([text], TEXT))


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
    size = len(column.dictionary)
    if not column.null_count and numbering.fits(size, len(column)):
        indices = numbers(column.indices)
        codes, firsts = numbering.by_appearance(indices, size)
        used = column.dictionary.take(indices[firsts])
        return pa.DictionaryArray.from_arrays(codes.astype(np.int32), used, safe=False)
    used = column.indices.dictionary_encode()
    return pa.DictionaryArray.from_arrays(used.indices, column.dictionary.take(used.dictionary))


def per_text(column: Any, function: Callable[[str], Any], kind: pa.DataType = TEXT) -> pa.Array:
    """`function` of each row's text, called once per distinct text."""
    column = coded(column)
    results = pa.array([function(text) for text in column.dictionary.to_pylist()], kind)
    return (results.dictionary_encode() if kind == TEXT else results).take(column.indices)


def among(column: Any, texts: Sequence[str]) -> Flags:
    column = whole(column)
    column = column if pa.types.is_dictionary(column.type) else coded(column)
    listed = flags(pc.is_in(column.dictionary, pa.array(texts, TEXT)))
    if not listed.any():
        return np.zeros(len(column), np.bool_)
    return np.append(listed, False)[numbers(column.indices)]


def matching(column: Any, test: Callable[[str], object]) -> Flags:
    """Which rows have a text that passes `test`, which is called once per distinct text."""
    texts, codes = distinct(column)
    return np.array([it is not None and bool(test(it)) for (it,) in texts], np.bool_)[codes]


def first_text(*columns: Any) -> pa.Array:
    """Each row's text from the first column that has any."""
    found, *others = map(whole, columns)
    for other in others:
        if found.null_count == len(found):
            found = other
        elif found.null_count and other.null_count < len(other):
            found = _coalesced(coded(found), coded(other))
    return found


def text_or(column: Any, default: str) -> pa.Array:
    return first_text(column, _repeated(default, len(column)))


def where(flags: Any, column: Any) -> pa.Array:
    """The column, with nulls where a flag is not set. Coded text stays coded."""
    return whole(column).take(pc.if_else(flags, np.arange(len(column)), None))


def _coalesced(first: pa.DictionaryArray, second: pa.DictionaryArray) -> pa.DictionaryArray:
    """The texts stay coded, since a long name that many rows share would not fit in memory."""
    texts = pa.concat_arrays([first.dictionary, second.dictionary]).dictionary_encode()
    return texts.take(pc.coalesce(first.indices, pc.add(second.indices, len(first.dictionary))))


def blank_to_null(column: Any) -> pa.Array:
    sizes = pc.binary_length(column)
    if pc.min(sizes).as_py() != 0:
        return whole(column)
    return whole(pc.if_else(sizes.cast(pa.bool_()), column, _NO_TEXT))


def zero_to_null(column: Any) -> pa.Array:
    return whole(pc.if_else(pc.equal(column, 0), None, column))


def look_up(keys: Any, table: pa.Table, by: str = "id") -> pa.Table:
    """The other columns of the first row of `table` that has each key, or nulls."""
    return without(table, by).take(places(keys, table[by]))


def places(keys: Any, known: Any) -> pa.Array:
    """Where in `known` each key first is, or null."""
    keys, known = whole(keys), whole(known)
    if keys.type == known.type == INT and len(known) and not known.null_count:
        low, high = (int(it(known.to_numpy())) for it in (np.min, np.max))
        if abs(low) < 2**62 and numbering.fits(high - low, len(keys) + len(known)):
            slots = np.full(high - low + 3, -1)  # One more at each end takes all other keys.
            slots[known.to_numpy()[::-1] - low + 1] = np.arange(len(known))[::-1]
            found = slots[np.clip(numbers(keys, low - 1), low - 1, high + 1) - (low - 1)]
            return pa.array(found, mask=found < 0 if found.min(initial=0) < 0 else None)
    return pc.index_in(keys, known, skip_nulls=True).cast(INT)


def row_places(table: pa.Table, known: pa.Table, names: Sequence[str]) -> pa.Array:
    """As `places`, for a key of several columns. It is null where the first of them is."""
    both = joined([known.select(names), table.select(names)])
    keys = pa.array(distinct(*both.columns)[1], mask=flags(both[0].is_null()))
    return places(keys[len(known) :], keys[: len(known)])


def translate(keys: Any, mapping: Mapping[int, Any], kind: pa.DataType = TEXT) -> pa.Array:
    values = pa.array(list(mapping.values()), kind)
    values = values.dictionary_encode() if kind == TEXT else values
    return values.take(whole(pc.index_in(keys, pa.array(list(mapping), INT))))


def distinct(*columns: Any) -> tuple[list[tuple[Any, ...]], Ints]:
    """The distinct rows of some columns, in order of appearance, and which of them each row is."""
    columns = tuple(map(whole, columns))
    codes, size = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        if column.null_count < len(column):
            own, own_size = _small_codes(column)
            if own_size > 1:
                codes, size = own if size == 1 else codes * own_size + own, size * own_size
            if not numbering.fits(size, len(codes)):
                codes, size = _hashed(pa.array(codes))
    codes, firsts = numbering.by_appearance(codes, size) if size > 1 else (codes, codes[:1])
    return list(zip(*(_listed(column.take(firsts)) for column in columns), strict=True)), codes


def _listed(column: pa.Array) -> list[Any]:
    """The values of a column. Arrow lists coded text far more slowly than plain text."""
    if pa.types.is_dictionary(column.type) and column.type.value_type == TEXT:
        column = column.dictionary.cast(pa.large_string()).take(column.indices)
    return list(column.to_pylist())


def _small_codes(column: pa.Array) -> tuple[Any, int]:
    """Numbers from 0 to below a size, which are equal where the values are."""
    column = column.indices if pa.types.is_dictionary(column.type) else column
    if pa.types.is_signed_integer(column.type):
        low, high = pc.min_max(column).as_py().values()
        if column.null_count:
            low -= 1
        if low == high:
            return 0, 1
        if abs(low) < 2**30 and numbering.fits(high - low + 1, len(column)):
            return numbers(column, low) - low, high - low + 1
    return _hashed(column)


def _hashed(column: pa.Array) -> tuple[Ints, int]:
    found = column.dictionary_encode(null_encoding="encode")
    return numbers(found.indices), len(found.dictionary)


def groups(table: pa.Table, *keys: Any) -> Iterator[tuple[tuple[Any, ...], pa.Table]]:
    rows, codes = distinct(*keys)
    limits.KINDS.check(len(rows))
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


def to_coded(column: Any) -> Coded:
    column = coded(column)
    return Coded(to_texts(column.dictionary), numbers(column.indices))


def to_texts(strings: pa.Array) -> Texts:
    _, offsets, data = strings.cast(pa.large_string()).buffers()
    bounds = np.frombuffer(offsets, np.int64)[strings.offset : strings.offset + len(strings) + 1]
    return Texts(bounds, np.frombuffer(data or b"", np.uint8))
