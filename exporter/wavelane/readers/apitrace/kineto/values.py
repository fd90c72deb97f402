"""Columns of JSON values that are still text, as whole numbers or as plain text."""

import contextlib
import json
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane import jit
from wavelane.capture.apitrace import columns
from wavelane.capture.apitrace.columns import TEXT
from wavelane.model import Bytes, Flags, Ints, ints

_QUOTE, _MINUS, _PLUS, _POINT, _ZERO, _NINE, _SMALL_E, _LARGE_E = b'"-+.09eE'
_LARGEST_BEFORE_DIGIT = 2**63 // 10 - 1
_LARGEST_EXPONENT = 400
_LONGEST_PLAIN = 24


def texts(values: Iterable[Any]) -> pa.Array:
    """A column of one or more `msgspec.Raw`, which never hold a zero byte."""
    joined = pa.array([b"\0".join(values)], pa.binary())
    return columns.decoded(pc.split_pattern(joined, "\0").flatten())


@jit.inline
def _exponent(data: Bytes, at: int, stop: int) -> int:
    value: Any = 0
    for place in range(at, stop):
        if _ZERO <= data[place] <= _NINE:
            value = min(value * 10 + np.int64(data[place]) - _ZERO, _LARGEST_EXPONENT)
    return int(-value if at < stop and data[at] == _MINUS else value)


@jit.kernel
def _parse(offsets: Ints, data: Bytes, decimals: int, values: Ints, valid: Flags) -> None:
    for row in range(len(values)):
        first, stop = offsets[row], offsets[row + 1]
        if stop - first > 1 and data[first] == _QUOTE:
            first, stop = first + 1, stop - 1
        is_negative = first < stop and data[first] == _MINUS
        value, power, digits, in_fraction = 0, decimals, 0, False
        for at in range(first + 1 if is_negative else first, stop):
            byte: Any = np.int64(data[at])
            if _ZERO <= byte <= _NINE:
                digits += 1
                if value <= _LARGEST_BEFORE_DIGIT:
                    value = value * 10 + byte - _ZERO
                else:
                    power += 1
                if in_fraction:
                    power -= 1
            elif byte == _POINT and not in_fraction:
                in_fraction = True
            else:
                if byte == _SMALL_E or byte == _LARGE_E:
                    power += _exponent(data, at + 1, stop)
                else:
                    digits = 0
                break
        while power > 0 and value <= _LARGEST_BEFORE_DIGIT:
            value, power = value * 10, power - 1
        while power < 0:
            value, power = (value + 5 if power == -1 else value) // 10, power + 1
        values[row], valid[row] = -value if is_negative else value, digits > 0 and power == 0


def integers(column: pa.Array, decimals: int = 0) -> pa.Array:
    """Each number, quoted or not, times 10 to the power of `decimals`. Anything else is null."""
    if (exact := _exact(column, decimals)) is not None:
        return exact
    found = columns.to_texts(columns.filled(column, ""))
    values, valid = np.empty(len(column), np.int64), np.empty(len(column), np.bool_)
    _parse(ints(found.offsets), found.data.copy(), decimals, values, valid)
    return pa.array(values, mask=None if valid.all() else ~valid)


def _exact(column: pa.Array, decimals: int) -> pa.Array | None:
    """Parse without Numba if, as usual, all numbers are short and need no rounding."""
    if _QUOTE in columns.to_texts(column).data:
        column = pc.ascii_trim(column, '"')
    found = columns.to_texts(column)
    used = found.data[found.offsets[0] : found.offsets[-1]]
    is_bare = used.min(initial=_ZERO) >= _MINUS and used.max(initial=_ZERO) <= _NINE
    if is_bare and np.diff(found.offsets).max(initial=0) <= _LONGEST_PLAIN:
        with contextlib.suppress(pa.ArrowInvalid):
            if not decimals:
                return column.cast(columns.INT)
            scaled = column.cast(pa.decimal128(38, decimals))
            return scaled.view(pa.decimal128(38, 0)).cast(columns.INT)
    return None


def plain(column: pa.Array) -> pa.Array:
    """Strings without their quotes, and lists on one line, however the file spaces them."""
    column = columns.coded(column)
    known = column.dictionary
    found = pc.if_else(pc.starts_with(known, '"'), pc.utf8_slice_codeunits(known, 1, -1), known)
    is_complex = pc.match_substring_regex(known, r"^[\[{]|\\")
    rewritten = pa.array(map(_plain, known.filter(is_complex).to_pylist()), TEXT)
    found = pc.replace_with_mask(found, is_complex, rewritten)
    return found.dictionary_encode().take(column.indices)


def _plain(text: str) -> str:
    if text.startswith('"'):
        return str(json.loads(text)).encode(errors="replace").decode()
    return msgspec.json.format(text, indent=0)


def triples(column: pa.Array) -> list[pa.Array]:
    """The numbers of lists such as `[4, 1, 1]`."""
    found = pc.extract_regex(column, r"^\[\s*(?P<x>\d+),\s*(?P<y>\d+),\s*(?P<z>\d+)\s*\]$")
    return [integers(it) for it in found.flatten()]
