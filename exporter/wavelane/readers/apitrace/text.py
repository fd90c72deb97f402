"""Text files as batches of lines or of table rows."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from wavelane.capture.apitrace import columns, problems
from wavelane.capture.apitrace.records import Damage
from wavelane.diagnostics import WavelaneError
from wavelane.readers.apitrace.files import is_cut, not_as_written, opened
from wavelane.readers.apitrace.quotes import escape_quotes
from wavelane.readers.apitrace.recognise import HEAD_BYTES, TableHeader, column_key, find_header

BLOCK_BYTES = 2**23
"""How much text is parsed at once, and so the most that one row of a table may take."""

_LINE_ENDS = (b"\n", b"\r")

Fields = Mapping[str, tuple[pa.DataType, str]]
"""For each column of a record: its type, and its names in a format, in lower case."""


def early_end(path: Path, file: BinaryIO) -> Damage:
    """The damage of an `opened` file, read to its end. It counts 0 unless gzip was cut short."""
    detail = "its gzip stream is cut short"
    return Damage(problems.UNREADABLE_FILE, path, int(is_cut(file)), detail)


def lines(path: Path, damage: list[Damage]) -> Iterator[pa.Array]:
    is_open = False
    with opened(path) as file:
        while block := file.read(BLOCK_BYTES) + file.readline(BLOCK_BYTES):
            is_open = not block.endswith(_LINE_ENDS)
            text = pa.array([block.decode(errors="replace").replace("\r", "\n")], pa.string())
            yield pc.utf8_trim_whitespace(pc.split_pattern(text, "\n").flatten())
        damage += [Damage(problems.OPEN_LAST_ROW, path, int(is_open)), early_end(path, file)]


def header_of(path: Path) -> TableHeader:
    with opened(path) as file:
        header = find_header(file.read(HEAD_BYTES))
    if header is None:
        raise WavelaneError("it changed while it was being read. Try again.")
    return header


def rows(path: Path, damage: list[Damage]) -> Iterator[pa.Table]:
    """The rows of a table as trimmed text, under the names in its header."""
    header = header_of(path)
    keys = [str(at) for at in range(len(header.names))]
    named = {name: key for name, key in zip(header.written, keys, strict=True) if name}
    if len(set(header.names) - {""}) < len(header.names) - header.names.count(""):
        raise WavelaneError("two columns have the same name. Remove one of them.")
    malformed: list[str] = []

    def skip(row: Any) -> str:
        if row.text.strip(f' \t"{header.separator}'):
            malformed.append("" if malformed else row.text[:60])
        return "skip"

    with opened(path) as file:
        file.read(header.end)
        for block in _blocks(file):
            is_open, block = not block.endswith(_LINE_ENDS), escape_quotes(block, header)
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(block) + 1, column_names=keys
                ),
                pyarrow.csv.ParseOptions(delimiter=header.separator, invalid_row_handler=skip),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
            )
            table = pa.table({it: pc.ascii_trim_whitespace(table[at]) for it, at in named.items()})
            longest = pc.max_element_wise(*map(pc.binary_length, table.columns))
            table = table.filter(longest.cast(pa.bool_()))
            if is_open:
                damage.append(Damage(problems.OPEN_LAST_ROW, path, min(len(table), 1)))
            yield table
        damage.append(early_end(path, file))
    damage.append(Damage(problems.MALFORMED_ROW, path, len(malformed), "".join(malformed)))


def _blocks(file: Any) -> Iterator[bytes]:
    """Blocks of rows. A last row that may be cut comes alone, so that it spoils no others."""
    while block := _whole_rows(file):
        end = max(map(block.rfind, _LINE_ENDS)) + 1
        is_quoted = end < len(block) and block.count(b'"', 0, end) % 2
        yield from [block] if is_quoted else filter(None, (block[:end], block[end:]))


def _whole_rows(file: Any) -> bytes:
    block = bytearray(file.read(BLOCK_BYTES) + file.readline(BLOCK_BYTES))
    if block.count(b'"') % 2:  # The last line ends inside a quoted field, or is cut short.
        for line in iter(lambda: file.readline(BLOCK_BYTES), b""):
            block += line
            if line.count(b'"') % 2 or len(block) > 2 * BLOCK_BYTES:
                break
    return block.decode("utf-8", "replace").encode()


def parsed(texts: pa.Array, kind: pa.DataType, name: str) -> pa.Array:
    """Text as `kind`. pandas writes `.0` after whole numbers if their column has an empty cell."""
    try:
        return columns.parsed(texts, kind, name)
    except WavelaneError:
        return columns.parsed(pc.replace_substring_regex(texts, r"^(-?\d+)\.0$", r"\1"), kind, name)


def known(table: pa.Table, fields: Fields) -> tuple[pa.Table, dict[str, pa.Array]]:
    """The columns of `fields`, parsed, and the text of the others."""
    rest = {column_key(name): name for name in table.column_names}
    found = {}
    for field, (kind, names) in fields.items():
        for name in reversed([rest.pop(it) for it in names.split() if it in rest]):
            found[field] = parsed(table[name], kind, name)
    return pa.table(found), {name: columns.whole(table[name]) for name in rest.values()}


def require(table: pa.Table, fields: Fields, *needed: str) -> None:
    for field in needed:
        if field not in table.column_names:
            raise not_as_written(f"it has no column {fields[field][1].split()[0]}")
