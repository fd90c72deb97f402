"""Turn the nested records of rocprofv3's JSON into flat columns."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import arguments, columns, limits
from wavelane.capture.apitrace.columns import BITS, FLOAT, INT, TEXT
from wavelane.capture.apitrace.records import ADDRESS_COLUMNS
from wavelane.readers.apitrace.files import not_as_written

_COLUMNS = {
    "start_timestamp": "start",
    "end_timestamp": "end",
    "thread_id": "tid",
    "correlation_id_internal": "corr_id",
    "corr_id_internal": "corr_id",
    "correlation_id_external": "external",
    "correlation_id_ancestor": "ancestor_id",
    "agent_id": "agent",
    "src_agent_id": "src_agent",
    "dst_agent_id": "dst_agent",
    "queue_id": "queue",
    "stream_id": "stream",
    "private_segment_size": "scratch_size",
    "group_segment_size": "lds_size",
    "allocation_size": "bytes",
    "wave_cnt": "wave_count",
}
"""The column for a field, by its path with `_` for dots. Other fields keep that as their name."""
_WRAPPERS = ("record", "dispatch_data", "dispatch_info", "handle", "value", "pc", "snapshot")
"""Keys that add nothing to a path."""
_SKIPPED = ("size", "retval", "pid")
_SIGNED = ("error_code", "inst_index", "device", "device_num")
_VALUE = {"counter_id": pa.struct({"handle": BITS}), "value": FLOAT}
COUNTER_VALUES = pa.list_(pa.struct({**_VALUE, "timestamp": BITS, "instance_id": BITS}))
"""The field `records`. Only streamed counters have the time and instance of each value."""
_LISTS = {"args": arguments.LIST, "records": COUNTER_VALUES}


def flat_table(records: list[dict[str, Any]]) -> pa.Table:
    """Records as a table. They can have several shapes, as those of KFD and OpenMP do."""
    shapes = dict(zip(map(tuple, records), records, strict=True))
    limits.KINDS.check(len(shapes))
    example: dict[str, Any] = {"args": []}
    for record in (*shapes.values(), records[0]):
        example |= record
    found = dict(_leaves(pa.array(records, _type_of(example)), ""))
    if (instant := found.pop("timestamp", None)) is not None:
        if "end" in found:
            found["end"] = pc.coalesce(found["end"], instant)
        found["start"] = pc.coalesce(found.get("start", instant), instant)
    for name in ADDRESS_COLUMNS:
        if name in found and found[name].type == TEXT:  # An allocation's is hexadecimal text.
            found[name] = columns.parsed(found[name], BITS, name)
    return pa.table(found)


def _type_of(value: Any, path: str = "") -> pa.DataType:
    """The Arrow type of all records that are shaped like this one."""
    if isinstance(value, dict):
        limits.KINDS.check(len(value))
        fields = {
            key: _LISTS[key] if isinstance(it, list) else _type_of(it, f"{path}.{key}")
            for key, it in value.items()
            if key not in _SKIPPED
            and it is not None
            and (key in _LISTS or not isinstance(it, list))
        }
        return pa.struct(fields)
    if type(value) is int:
        return INT if value < 0 or path.endswith(_SIGNED) else BITS
    if path.endswith("timestamp"):
        raise not_as_written(
            f"{path[1:]} holds {value!r}, which is not a whole number, so digits may be lost"
        )
    return pa.scalar(value).type


def _leaves(array: pa.Array, path: str) -> Iterator[tuple[str, pa.Array]]:
    if not pa.types.is_struct(array.type):
        yield _COLUMNS.get(path, path), array.view(INT) if array.type == BITS else array
        return
    for field, child in zip(array.type, array.flatten(), strict=True):
        step = "" if field.name in _WRAPPERS else field.name.strip()
        yield from _leaves(child, f"{path}_{step}".strip("_"))
