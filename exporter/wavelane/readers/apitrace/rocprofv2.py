"""Read rocprofv2's text and CSV."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import columns, problems
from wavelane.capture.apitrace.columns import INT, TEXT
from wavelane.capture.apitrace.records import Damage, Stream
from wavelane.readers.apitrace import kernel_tables, roctracer, text
from wavelane.readers.apitrace.checks import guarded
from wavelane.readers.apitrace.held import Held
from wavelane.readers.apitrace.ranges import paired
from wavelane.readers.apitrace.recognise import column_key

_TRACED: text.Fields = {
    "start": (INT, "start_timestamp begin_timestamp timestamp"),
    "end": (INT, "end_timestamp stop_timestamp"),
    "corr_id": (INT, "correlation_id"),
    "domain": (TEXT, "domain"),
    "name": (TEXT, "function operation operation_name message roctx_message"),
    "kernel": (TEXT, "kernel_name"),
    "id": (INT, "roctx_id"),
}
_LINE = r"(?P<record>(?:Domain\(\w+_DOMAIN\)|Dispatch_ID\(\d+\)), .*)"
_FIELD = r'(\w+)\((".*"|(?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)(?:, *|$)'


def read_csv(*paths: Path) -> Stream:
    return _read(paths, text.rows)


def read_text(*paths: Path) -> Stream:
    return _read(paths, _rows_of_lines)


def _read(
    paths: tuple[Path, ...], rows_of: Callable[[Path, list[Damage]], Iterator[pa.Table]]
) -> Stream:
    damage: list[Damage] = []
    for path in paths:
        yield from guarded(path, _records(path, rows_of(path, damage)))
    yield from damage


def _records(path: Path, batches: Iterator[pa.Table]) -> Stream:
    markers = Held()
    for rows in batches:
        if "dispatch_id" in map(column_key, rows.column_names):
            yield kernel_tables.with_counter_columns(rows)
            continue
        table, _ = text.known(rows, _TRACED)
        if "id" in table.column_names:
            text.require(table, _TRACED, "start")
            markers.add(table)
            continue
        text.require(table, _TRACED, "domain", "start", "end", "name")
        pairs, codes = columns.distinct(table["domain"], table["name"])
        domain = pa.array([_domain(domain or "", name or "") for domain, name in pairs], TEXT)
        name = columns.first_text(columns.get(table, "kernel", TEXT), table["name"])
        table = columns.put(columns.without(table, "kernel"), domain=domain.take(codes), name=name)
        yield Damage(problems.MALFORMED_ROW, path, name.null_count, "no name")
        yield table.filter(name.is_valid())
    if markers:
        events = markers.release()
        opens = columns.flags(columns.get(events, "name", TEXT).is_valid())
        key = columns.numbers(events["id"])
        # A mark is written as a push is, so a push that never ends is taken for one.
        yield from paired(columns.without(events, "id"), key, opens, path, None)


def _domain(domain: str, name: str) -> str:
    if not domain.upper().endswith("_OPS_DOMAIN"):
        return domain
    return "MEMORY_COPY" if name.upper() == "COPY" else roctracer.operation_domain(name)


def _rows_of_lines(path: Path, damage: list[Damage]) -> Iterator[pa.Table]:
    """Lines of `Key(value), ...` as a table for each set of keys."""
    for lines in text.lines(path, damage):
        lines = pc.extract_regex(lines, _LINE).drop_null().flatten()[0]
        keys = pc.replace_substring_regex(lines, _FIELD, r"\1 ")
        values = pc.split_pattern(pc.replace_substring_regex(lines, _FIELD, "\\2\x1f"), "\x1f")
        for (names,), rows in columns.groups(pa.table({"values": values}), keys):
            if not re.fullmatch(r"(\w+ )+", names):
                damage.append(Damage(problems.MALFORMED_ROW, path, len(rows), names[:60]))
                continue
            fields = enumerate(names.split())
            yield pa.table({name: pc.list_element(rows["values"], at) for at, name in fields})
