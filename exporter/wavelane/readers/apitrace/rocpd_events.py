"""What rocpd hangs on a record's event: its link, arguments, counters, details and call stack."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import arguments, columns
from wavelane.capture.apitrace.columns import FLOAT, INT, TEXT
from wavelane.capture.apitrace.stored.rocpd_schema import COLUMN_TYPES
from wavelane.readers.apitrace.pages import SIZE
from wavelane.readers.apitrace.sqlite import Children, Database, Select, text

_DOCUMENTS = {"extdata": "", "call_stack": "backtrace_", "line_info": "line_"}
"""The JSON fields of an event, and how the names of their values begin."""
_EMPTY_BYTES = len("{}")


def json_field(field: str, path: str, function: str = "extract") -> str:
    return f"iif(json_valid({field}), json_{function}({field}, '$.{path}'), null)"


class Events:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._documents = [name for name in _DOCUMENTS if name in db.fields("event")]
        entry = {name: text(f"t.{name}") for name in ("name", "type", "value")}
        self._arguments = Children(db, "arg", "event_id", entry)
        sample = db.own("pmc_event", sample="sample_id")
        counter = {"name": text("p.name"), "value": ("t.value", FLOAT), **sample}
        join = f"left join {db['info_pmc']} p on p.id = t.pmc_id"
        self._counters = Children(db, "pmc_event", "event_id", counter, join)

    def scan(self, base: str, select: Select, joins: str) -> Iterator[pa.Table]:
        """A table in batches, with the links of its events and what `complete` needs of them."""
        db, select = self._db, {**select, "event": "t.event_id"}
        links = {"domain": "category_id", "corr_id": "stack_id"}
        links |= {"ancestor_id": "parent_stack_id"} if base == "region" else {}
        links = {name: field for name, field in links.items() if name not in select}
        sizes = [f"length(e.{name}) > {_EMPTY_BYTES}" for name in self._documents]
        joined = {**select, **{name: f"e.{field}" for name, field in links.items()}}
        joined["documented"] = " or ".join(sizes) or "0"
        join = f"left join {db['event']} e on e.id = t.event_id {joins}"
        for rowids in db.ranges(base):
            table = None if joins else db.direct(base, select, *rowids)
            table = None if table is None else self._linked(table, links)
            table = db.batch(base, joined, join, *rowids) if table is None else table
            if base == "region":
                table = columns.put(table, ancestor_id=columns.zero_to_null(table["ancestor_id"]))
            yield table

    def _linked(self, table: pa.Table, links: dict[str, str]) -> pa.Table | None:
        """The batch with the columns of its events, if those can be read with no SQL."""
        fields = {name: (field, INT) for name, field in links.items()}
        fields |= {name: (name, SIZE) for name in self._documents}
        if (events := self._db.direct_rows("event", fields, table["event"])) is None:
            return None
        documented = np.zeros(len(table), np.int64)
        for name in self._documents:
            documented |= columns.numbers(events[name]) > _EMPTY_BYTES
        return columns.put(table, **{it: events[it] for it in links}, documented=documented)

    def complete(self, table: pa.Table, *, counted: bool) -> pa.Table:
        """Add all that the events of a batch hold. Only `counted` records can have counters."""
        events = columns.whole(table["event"])
        given = self._arguments.of(events)
        parts = [columns.put(given, value=columns.filled(given["value"], ""))]
        if counted:
            values = self._counters.of(events)
            values = values.filter(columns.get(values, "sample").is_null())
            parts.append(arguments.counter_sums(values["row"], values["name"], values["value"]))
        if len(documented := events.filter(pc.equal(table["documented"], 1))):
            parts += [self._values(field, documented, events) for field in self._documents]
        table, found = columns.without(table, "event", "documented"), columns.joined(parts)

        found = columns.put(found, type=columns.coded(found["type"]))
        is_column = columns.among(found["type"], [*COLUMN_TYPES, "message"])
        if is_column.any():
            table, found = _with_columns(table, found.filter(is_column)), found.filter(~is_column)
        return arguments.attach(table, found)

    def _values(self, field: str, documented: pa.Array, events: pa.Array) -> pa.Table:
        """The leaves of one JSON field of some events, as arguments."""
        kind = f"'{arguments.BACKTRACE}'"
        if field == "extdata":
            kind = """case when j.fullkey = '$.message' then 'message'
                when j.type = 'text' and j.atom not like '0x%' then 'string' else '' end"""
        path = "replace(replace(ltrim(j.fullkey, '$.'), '\"', ''), '.', '_')"
        path = f"replace({path}, 'kfd_record_data_', 'kfd_')"  # It wraps a C++ variant.
        select = {
            "event": "e.id",
            "name": text(f"'{_DOCUMENTS[field]}' || {path}"),
            "type": text(kind),
            "value": text("iif(j.type in ('true', 'false'), j.type, j.atom)"),
        }
        source = f"""{self._db["event"]} e, json_tree(iif(json_valid(e.{field}), e.{field}, '0')) j
            where e.id between ? and ? and j.atom is not null
            and j.fullkey not in ('$', '$.kfd.record.index')"""
        found = self._db.select(select, source, *pc.min_max(documented).as_py().values())
        found = columns.put(found, row=pc.index_in(found["event"], events).cast(INT))
        return columns.without(found, "event").filter(found["row"].is_valid())


def _with_columns(table: pa.Table, found: pa.Table) -> pa.Table:
    rows = pa.array(range(len(table)), INT)
    for (name, kind), entries in columns.groups(found, found["name"], found["type"]):
        values = columns.look_up(rows, entries, "row")["value"]
        if kind == "message":  # A marker's text. Its name in rocpd is the ROCTx function.
            own = columns.get(table, "name", TEXT)
            operation = columns.where(values.is_valid(), own)
            table = columns.put(table, name=columns.first_text(values, own), operation=operation)
        else:
            own = columns.get(table, name, COLUMN_TYPES[kind]).cast(COLUMN_TYPES[kind])
            table = columns.put(table, **{name: pc.coalesce(values.cast(own.type), own)})
    return table
