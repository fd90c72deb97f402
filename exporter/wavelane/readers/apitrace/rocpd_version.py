"""Make sure that a rocpd database has a schema whose records we can read whole."""

import re
from collections.abc import Iterator
from pathlib import Path

from wavelane.capture.apitrace import problems
from wavelane.capture.apitrace.records import Damage
from wavelane.diagnostics import WavelaneError
from wavelane.readers.apitrace.sqlite import Database

_MAJOR, _NEWEST_MINOR = 3, 1
_INTERVAL = {"start", "end", "tid", "event_id"}
_RECORD_FIELDS = {
    "region": {*_INTERVAL, "name_id"},
    "kernel_dispatch": {*_INTERVAL, "kernel_id", "agent_id"},
    "memory_copy": {*_INTERVAL, "name_id"},
    "memory_allocate": {*_INTERVAL, "type", "level"},
    "hip_event": _INTERVAL,
    "graph_launch": _INTERVAL,
    "gpu_pc_sample": {"timestamp", "event_id"},
    "sample": {"timestamp", "track_id", "event_id"},
    "pmc_event": {"pmc_id", "value", "event_id"},
}
"""Schema 4 moves times to a table of their own, and threads and agents to tracks."""
_TIMES = {"start", "timestamp"}


def check_schema(db: Database, path: Path) -> Iterator[Damage]:
    """Raise for a schema that would be misread. Yield what a merely newer one loses."""
    version = _stated_version(db)
    major, minor, *_ = [*map(int, re.findall(r"\d{1,9}", version)), 0, 0]
    if major > _MAJOR:
        raise _unknown(f"it has version {version[:20]} of the rocpd schema")
    for base, needed in _RECORD_FIELDS.items():
        if (missing := needed.difference(db.fields(base))) and db.has_rows(base):
            raise _unknown(f"its table rocpd_{base} has no column {min(missing)}")
    if (major, minor) > (_MAJOR, _NEWEST_MINOR):
        yield Damage(problems.NEWER_SCHEMA, path, detail=f"version {version[:20]}")
    for base in db.bases():
        is_other = base not in _RECORD_FIELDS and not base.startswith("info_")
        if is_other and not _TIMES.isdisjoint(db.fields(base)):
            count = db.rows(f"select count(*) from {db[base]}")[0][0]
            yield Damage(problems.UNKNOWN_RECORDS, path, count, f"table rocpd_{base[:60]}")


def _stated_version(db: Database) -> str:
    """The schema's version, which is stored in one tag or in one for each of its parts."""
    if not {"tag", "value"} <= set(db.fields("metadata")):
        return ""
    source = f"{db['metadata']} where tag like 'schema_version%'"
    tags = dict(db.rows(f"select tag, cast(value as text) from {source}"))
    parts = [tags.get(f"schema_version_{it}") for it in ("major", "minor", "patch")]
    return ".".join(filter(None, parts)) or tags.get("schema_version") or ""


def _unknown(cause: str) -> WavelaneError:
    return WavelaneError(
        f"{cause}, and this wavelane reads schemas {_MAJOR}.0 to {_MAJOR}.{_NEWEST_MINOR}. "
        "Upgrade wavelane, or give the output of `rocpd convert -f csv`."
    )
