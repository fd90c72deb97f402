"""A record's `args`: a list of (name, type, value), all text, as rocpd stores them.

They are built and taken apart as flat tables, in which `row` says whose each entry is.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import columns
from wavelane.capture.apitrace.columns import FLOAT, TEXT
from wavelane.model import Ints, Kind, ints, offsets_of

ENTRY = pa.struct([("name", TEXT), ("type", TEXT), ("value", TEXT)])
LIST = pa.list_(ENTRY)
"""The type that readers give. In the spool, the three texts are dictionary-coded."""
COUNTER = "counter"
"""The type of a hardware counter's value for one dispatch."""
BACKTRACE = "backtrace"
"""The type of a part of a call stack."""

_TEXT_TYPES = ("string", "char*", "char const*", "const char*")
_FLOAT_TYPES = ("float", "double", COUNTER)
_SPELLINGS = {
    Kind.INT: r"-?\d{1,18}|-?[1-8]\d{18}",
    Kind.POINTER: r"0x[0-9a-fA-F]{1,16}",
    Kind.UINT: r"9\d{18}|1[0-7]\d{18}|18[0-3]\d{17}|18446744073709551615",
    Kind.FLOAT: r"-?(\d+\.\d+(e[-+]?\d+)?|\d+e[-+]?\d+|inf|nan)",
    Kind.BOOL: "true|false",
}
_FIELDS = [field.name for field in ENTRY]
_ENTRY_END, _NAME_END = "\x1e", "\x1f"


def is_list(kind: pa.DataType) -> bool:
    """Whether it is `LIST`, coded or not."""
    return pa.types.is_list(kind) and [it.name for it in kind.value_type] == _FIELDS


def entries(row: Any, name: Any, kind: Any, value: Any) -> pa.Table:
    table = columns.put(pa.table({"row": row}), name=name, type=kind, value=value)
    return table.cast(pa.schema([("row", columns.INT), *ENTRY]))


def of_columns(values: Mapping[str, Any], kind: str) -> list[pa.Table]:
    """An entry for each value of each column."""
    return [entries(np.arange(len(it)), name, kind, it) for name, it in values.items()]


def counter_sums(row: Any, name: Any, value: Any) -> pa.Table:
    """An entry for each counter of each row, summed over the hardware instances that counted it."""
    if not len(row):  # Grouping would load Arrow's query engine.
        return entries(row, name, COUNTER, value)
    values = pa.table({"row": row, "name": name.cast(TEXT), "value": value})
    sums = values.group_by(["row", "name"], use_threads=False).aggregate([("value", "sum")])
    return entries(sums["row"], sums["name"], COUNTER, sums["value_sum"])


def flat(table: pa.Table) -> pa.Table:
    lists = columns.get(table, "args", LIST)
    return entries(lists.value_parent_indices(), *lists.flatten().flatten())


def as_stored(table: pa.Table) -> tuple[Ints, pa.Table]:
    """Where the entries of each row begin, and their texts, which stay coded."""
    lists = columns.get(table, "args", LIST)
    first = offsets_of(columns.numbers(lists.value_lengths(), 0))
    return first, pa.Table.from_struct_array(lists.flatten())


def of_type(table: pa.Table, kind: str) -> pa.Table:
    found = flat(table)
    return found.filter(pc.equal(found["type"], kind))


def attach(table: pa.Table, *parts: pa.Table) -> pa.Table:
    """The table with these entries as its `args`. Those with no row or value are dropped."""
    found = columns.joined([flat(pa.table({})), *parts] if len(parts) != 1 else parts)
    if found["row"].null_count or found["value"].null_count:
        found = found.filter(pc.and_(found["row"].is_valid(), found["value"].is_valid()))
    if not len(found):
        return columns.without(table, "args")
    rows = columns.numbers(found["row"])
    if (np.diff(rows) < 0).any():
        found = found.take(np.argsort(rows, kind="stable"))
    offsets = offsets_of(np.bincount(rows, minlength=len(table))).astype(np.int32)
    values = [columns.coded(columns.filled(found[name], "")) for name in _FIELDS]
    lists = pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(values, _FIELDS))
    return columns.put(table, args=lists)


def recoded(table: pa.Table) -> pa.Table:
    """The table with its `args` coded by dictionaries that hold nothing else."""
    return attach(table, flat(table))


def split(texts: Any, pattern: str) -> pa.Table:
    """The entries in printed argument lists. `pattern` matches one, as groups (name, value)."""
    marked = pc.replace_substring_regex(texts, pattern, rf"\1{_NAME_END}\2{_ENTRY_END}")
    lists = columns.whole(pc.split_pattern(marked, _ENTRY_END))
    rows = columns.numbers(lists.value_parent_indices())
    positions = pa.array(np.arange(len(rows)) - rows.searchsorted(rows)).cast(TEXT)
    entry = rf"(?s)^(?:(?P<name>[^{_NAME_END}]*){_NAME_END})?(?P<value>.*)"
    name, value = map(columns.blank_to_null, pc.extract_regex(lists.flatten(), entry).flatten())
    name = pc.coalesce(name, pc.binary_join_element_wise("arg", positions, ""))
    return entries(rows, name, "", value)


def typed(found: pa.Table) -> tuple[Ints, Ints, pa.Array]:
    """The `Kind` and the 64 bits of each entry, and the texts that `Kind.TEXT` entries index."""
    values = columns.coded(found["value"])
    texts, codes = values.dictionary, columns.numbers(values.indices)
    kinds, bits = np.full(len(texts), Kind.TEXT), np.arange(len(texts))
    for kind, spelling in _SPELLINGS.items():
        left = np.flatnonzero(kinds == Kind.TEXT)
        at = left[columns.flags(pc.match_substring_regex(texts.take(left), f"^({spelling})$"))]
        kinds[at], bits[at] = kind, _bits(texts.take(at), kind)
    kinds, bits, declared = kinds[codes], bits[codes], found["type"]
    is_text = columns.among(declared, _TEXT_TYPES)
    kinds[is_text], bits[is_text] = Kind.TEXT, codes[is_text]
    is_float = columns.among(declared, _FLOAT_TYPES) & (kinds == Kind.INT)
    kinds[is_float], bits[is_float] = Kind.FLOAT, bits[is_float].astype(np.float64).view(np.int64)
    rows = np.flatnonzero(kinds == Kind.TEXT)
    is_used = np.bincount(codes[rows], minlength=len(texts)) > 0
    bits[rows] = (is_used.cumsum() - 1)[codes[rows]]
    return ints(kinds), ints(bits), texts.filter(is_used)


def _bits(texts: pa.Array, kind: Kind) -> Ints:
    if kind is Kind.BOOL:
        return ints(columns.flags(pc.equal(texts, "true")))
    parsed_as = {Kind.INT: columns.INT, Kind.FLOAT: FLOAT}.get(kind, columns.BITS)
    return columns.numbers(texts.cast(parsed_as).view(columns.INT))
