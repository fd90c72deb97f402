"""Turn a batch of events into tables of records, one for each category."""

import contextlib
import re
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import columns, domains
from wavelane.capture.apitrace.columns import INT, TEXT
from wavelane.capture.apitrace.records import GRID_IN_WORK_ITEMS
from wavelane.readers.apitrace.kineto import values
from wavelane.readers.apitrace.kineto.events import TraceEvent
from wavelane.readers.apitrace.kineto.fields import EventArgs

METADATA, ARROW, UNKNOWN = "metadata", "fwdbwd", "unknown"
"""What stands for the category of a table that holds no records."""

_CATEGORIES = {
    "kernel": domains.KERNEL,
    **dict.fromkeys(("gpu_memcpy", "memcpy"), domains.COPY),
    **dict.fromkeys(("gpu_memset", "memset"), domains.GPU_OP),
    **dict.fromkeys(("cuda_runtime", "cuda_driver", "runtime"), domains.HIP),
    **dict.fromkeys(("cpu_op", "operator"), domains.OPERATOR),
    "user_annotation": domains.MARKER,
    "gpu_user_annotation": domains.GPU_RANGE,
    domains.FRAME: domains.PYTHON,
    "cpu_instant_event": domains.ALLOCATION,
    "fwdbwd": ARROW,
    "forward_backward": ARROW,
}
_REDUNDANT = ("ac2g", "async_gpu", "async_cpu_to_gpu", "async", "external_correlation")
"""Arrows from calls, which correlation ids give in full."""
_OF_THE_PROFILER = ("trace", "overhead", "cuda_sync", "cuda_event")
_STEP = re.compile(r"ProfilerStep#\d+")
_COPY_DIRECTION = re.compile(r"\b([HDAP])to([HDAP])\b")
_ELEMENT_BYTES = {
    1: r"Byte|Char|Bool|Float8_\w+|Q?U?Int8",
    2: "Half|BFloat16|Short|UInt16",
    4: "Float|Int|UInt32|ComplexHalf",
    8: "Double|Long|UInt64|ComplexFloat",
    16: "ComplexDouble",
}
_HOST_MEMORY = 0
"""PyTorch's `DeviceType` of the CPU."""


def tables_of(kind: str, events: list[TraceEvent]) -> Iterator[tuple[str, pa.Table]]:
    """Tables by category, with times that lack their base. `process` tells merged ranks apart."""
    if kind.lower() in (*_REDUNDANT, *_OF_THE_PROFILER):
        return
    if not kind:  # Names of rows, the ends of the profiler's window, and what users add.
        if names := [event for event in events if event.ph == "M"]:
            yield METADATA, _table(METADATA, names)
        events = [event for event in events if event.ph not in ("M", "i", "")]
    category = _CATEGORIES.get(kind.lower(), UNKNOWN)
    if events:
        is_known = category != UNKNOWN
        table = _table(category, events) if is_known else pa.table({"row": pa.nulls(len(events))})
        domain = domains.CPU_OP if category == domains.OPERATOR else kind
        yield category, columns.put(table, domain=domain or "none")


def _table(category: str, events: list[TraceEvent]) -> pa.Table:
    # The arguments of Python frames only number them, unless ranks were merged.
    is_bare = category == domains.PYTHON and "pid_raw" not in getattr(events[0], "args", ())
    fields = EventArgs([] if is_bare else events)
    start = values.integers(values.texts([event.ts for event in events]), decimals=3)
    pid, process = _identifiers([event.pid for event in events])
    found = {
        "name": pa.array([event.name for event in events], TEXT).dictionary_encode(),
        "start": start,
        "end": start,
        "pid": pid,
        "tid": _identifiers([event.tid for event in events])[0],
        "process": process,
    }
    if "pid_raw" in fields:  # TraceLens has merged ranks into this file, and shifted their pids.
        found["pid"] = pc.coalesce(fields.integer("pid_raw"), found["pid"])
        found["process"] = fields.text("rank")
    if category not in (METADATA, ARROW, domains.ALLOCATION):
        duration = values.integers(values.texts([event.dur for event in events]), decimals=3)
        found["end"] = pc.add(start, duration)
    table = pa.table(found)
    if category == METADATA:
        return columns.put(table, text=fields.text("name"))
    if category == ARROW:
        ids = values.integers(values.texts([event.id for event in events]))
        return columns.put(table, id=ids, leaves=pa.array([event.ph == "s" for event in events]))
    table = columns.put(table, category=category)
    if category == domains.PYTHON:
        return table
    return fields.attach_rest(_DETAILS[category](table, fields))


def _identifiers(given: list[int | float | str | None]) -> tuple[pa.Array, pa.Array]:
    """Pids or tids as numbers, and the label that some have."""
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        return pa.array(given, INT), pa.nulls(len(given), TEXT)
    texts = pa.array(map(str, given), TEXT)
    return columns.per_text(texts, _number, INT), columns.per_text(texts, _label)


def _number(identifier: str) -> int:
    """The number that ends it, as in `stream 7`, or else a made-up one."""
    digits = re.search(r"(?:^| )(\d{1,18})$", identifier)
    return int(digits[1]) if digits else zlib.crc32(identifier.encode()) >> 1


def _label(pid: str) -> str | None:
    """The label by which SGLang tells the ranks of a merged file apart, as in `[TP00] 251`."""
    found = re.match(r"\[.*\](?= )", pid)
    return found[0] if found else None


def _operator(table: pa.Table, fields: EventArgs) -> pa.Table:
    # Before PyTorch 1.13, steps were written as operators.
    category = columns.per_text(
        table["name"], lambda name: domains.MARKER if _STEP.fullmatch(name) else domains.OPERATOR
    )
    return columns.put(
        _collective(_range(table, fields), fields),
        category=category,
        sequence_number=fields.integer("sequence_number"),
    )


def _range(table: pa.Table, fields: EventArgs) -> pa.Table:
    dims, types = fields.text("input_dims"), fields.text("input_type")
    return columns.put(table, input_dims=dims, input_types=types)


def _call(table: pa.Table, fields: EventArgs) -> pa.Table:
    return columns.put(
        _with_sizes(table, fields, columns.among(table["name"], GRID_IN_WORK_ITEMS)),
        corr_id=fields.integer("correlation_raw", "correlation"),
        kernel=fields.text("kernel"),
        bytes=fields.integer("bytes", "size"),
    )


def _on_gpu(table: pa.Table, fields: EventArgs) -> pa.Table:
    stream = pc.coalesce(fields.integer("stream"), table["tid"])
    return columns.put(
        columns.without(table, "pid", "tid"),
        corr_id=fields.integer("correlation_raw", "correlation"),
        agent=pc.coalesce(fields.integer("device"), table["pid"]),
        queue=stream,
        stream=stream,
    )


def _kernel(table: pa.Table, fields: EventArgs) -> pa.Table:
    table = _with_sizes(_on_gpu(table, fields), fields, np.zeros(len(table), np.bool_))
    return columns.put(_collective(table, fields), operation=fields.text("kind"))


def _fill(table: pa.Table, fields: EventArgs) -> pa.Table:
    fields.json("kind")  # The name says the same.
    return columns.put(_on_gpu(table, fields), bytes=fields.integer("bytes"))


def _copy(table: pa.Table, fields: EventArgs) -> pa.Table:
    name = columns.per_text(table["name"], _copy_name)
    return columns.put(_fill(table, fields), name=name, operation=table["name"])


def _copy_name(written: str) -> str:
    if not (direction := _COPY_DIRECTION.search(written)):
        return written
    source, target = ("HOST" if it == "H" else "DEVICE" for it in direction.groups())
    return f"MEMORY_COPY_{source}_TO_{target}"


def _allocation(table: pa.Table, fields: EventArgs) -> pa.Table:
    """`[memory]` is an allocation. Any other instant, such as `[OutOfMemory]`, is a marker."""
    is_block, size = columns.among(table["name"], ["[memory]"]), fields.integer("bytes")
    action = pc.if_else(columns.numbers(size, 0) < 0, "FREE", "ALLOCATE")
    name = columns.where(is_block, columns.per_text(action, "MEMORY_ALLOCATION_{}".format))
    on_gpu = columns.numbers(fields.integer("device_type"), _HOST_MEMORY) != _HOST_MEMORY
    return columns.put(
        table,
        category=pc.if_else(is_block, domains.ALLOCATION, domains.MARKER),
        name=columns.first_text(name, table["name"]),
        bytes=pc.abs(size),
        address=fields.integer("addr"),
        device=columns.where(on_gpu, fields.integer("device_id")),
        total_allocated=fields.integer("total_allocated"),
        total_reserved=fields.integer("total_reserved"),
    )


def _with_sizes(table: pa.Table, fields: EventArgs, counts_work_items: Any) -> pa.Table:
    """Add the sizes of a launch, with its grid in work-items as rocprofv3 has it."""
    if "grid" not in fields:
        return table
    found = {}
    grids, blocks = (values.triples(fields.json(key)) for key in ("grid", "block"))
    for axis, grid, block in zip("xyz", grids, blocks, strict=True):
        found[f"grid_size_{axis}"] = pc.if_else(counts_work_items, grid, pc.multiply(grid, block))
        found[f"workgroup_size_{axis}"] = block
    return columns.put(table, **found)


def _collective(table: pa.Table, fields: EventArgs) -> pa.Table:
    if "collective_name" not in fields:
        return table
    dtype, elements = fields.text("dtype"), fields.integer("in_msg_nelems")
    fields.json("rank")  # It is often wrong.
    return columns.put(
        table,
        collective=fields.text("collective_name"),
        group=fields.text("process_group_name"),
        group_size=fields.integer("group_size"),
        in_elements=elements,
        out_elements=fields.integer("out_msg_nelems"),
        dtype=dtype,
        message_bytes=pc.multiply(elements, columns.per_text(dtype, _element_bytes, INT)),
    )


def _element_bytes(dtype: str) -> int | None:
    return next((size for size, it in _ELEMENT_BYTES.items() if re.fullmatch(it, dtype)), None)


_DETAILS = {
    domains.KERNEL: _kernel,
    domains.COPY: _copy,
    domains.GPU_OP: _fill,
    domains.GPU_RANGE: _on_gpu,
    domains.HIP: _call,
    domains.OPERATOR: _operator,
    domains.MARKER: _range,
    domains.ALLOCATION: _allocation,
}
