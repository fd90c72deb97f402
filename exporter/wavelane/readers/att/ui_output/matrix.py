"""JSON arrays of rows of integers, parsed with no Python object per row."""

import msgspec
import numpy as np

from wavelane import jit
from wavelane.diagnostics import FormatError
from wavelane.model import Bytes, Ints

NULL = msgspec.Raw(b"null")
"""AMD's decoder writes it for an empty array."""
_OPEN, _CLOSE, _COMMA, _MINUS, _ZERO, _SPACE = b"[],-0 "
_MAX_DIGITS = 18


def read_matrix(array: msgspec.Raw, min_columns: int) -> Ints:
    """Rows of one length, or bare numbers as one column. msgspec has checked the syntax."""
    text = np.frombuffer(bytes(array), np.uint8)
    if array == NULL:
        return np.empty((0, min_columns), np.int64)
    numbers = np.empty(len(text) // 2, np.int64)
    count, columns = _parse(text, numbers)
    if count < 0 or (count and columns < min_columns):
        raise FormatError(f"it has an array that is not rows of {min_columns} or more integers")
    return numbers[:count].reshape(-1, max(columns, min_columns))


def check_range(what: str, values: Ints, stop: int) -> None:
    if values.size and not 0 <= values.min() <= values.max() < stop:
        raise FormatError(f"it has a {what} that is out of range")


@jit.kernel
def _parse(text: Bytes, out: Ints) -> tuple[int, int]:
    """Return the count of numbers, or -1 if there is anything else, and the length of a row."""
    count = rows = columns = depth = digits = value = 0
    sign = 1
    for at in range(len(text)):
        byte = int(text[at])
        if _ZERO <= byte < _ZERO + 10 and digits < _MAX_DIGITS and depth:
            value, digits = 10 * value + byte - _ZERO, digits + 1
            continue
        if digits:
            out[count] = sign * value
            count, value, digits, sign = count + 1, 0, 0, 1
        if byte == _OPEN and depth < 2 and count == rows * columns:
            depth += 1
        elif byte == _CLOSE:
            if depth == 2:
                rows, columns = rows + 1, columns if rows else count
            if rows and count != rows * columns:
                return -1, 0
            depth -= 1
        elif byte == _MINUS:
            sign = -1
        elif byte != _COMMA and byte > _SPACE:
            return -1, 0
    return count, columns if rows else 1
