"""Stand between a reader and the rest: its failures, and tables unfit to draw, become damage."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture.apitrace import arguments, columns, limits, problems
from wavelane.capture.apitrace.columns import FLOAT, INT, TEXT
from wavelane.capture.apitrace.records import (
    ADDRESS_COLUMNS,
    AGENT_COLUMNS,
    Damage,
    ProcessInfo,
    Stream,
)
from wavelane.diagnostics import WavelaneError
from wavelane.output import OutputError
from wavelane.readers.apitrace.files import READ_ERRORS, not_as_written

_PARSE_ERRORS: tuple[type[Exception], ...]
_PARSE_ERRORS = (*READ_ERRORS, ValueError, OverflowError, RecursionError, pa.ArrowException)
_TYPES = {
    **dict.fromkeys(("start", "end", "pid", "tid", "corr_id", "ancestor_id", "queue"), INT),
    **dict.fromkeys(("stream", "bytes", "dispatch_id", *AGENT_COLUMNS, *ADDRESS_COLUMNS), INT),
    **{f"{it}_size{axis}": INT for it in ("grid", "workgroup") for axis in ("", "_x", "_y", "_z")},
    **dict.fromkeys(("kernel_id", "lds_size", "scratch_size"), INT),
    **dict.fromkeys(("guid", "category", "domain", "name", "operation", "range", "unit"), TEXT),
    "detached": pa.bool_(),
    "value": FLOAT,
    "args": arguments.LIST,
}
_FEW_VALUES = {"guid": "guid", "pid": "pid", "category": "kind", "domain": "kind"}
"""Columns for whose every value a later step goes through the records, and what they count as."""
_FEW_VALUES |= dict.fromkeys(AGENT_COLUMNS, "agent")


def guarded(path: Path, stream: Stream) -> Stream:
    """What a reader yields up to a failure, and then the failure as damage to `path`."""
    try:
        yield from stream
    except (OutputError, MemoryError):  # The machine's fault, and not the file's.
        raise
    except WavelaneError as error:
        yield Damage(problems.UNREADABLE_FILE, path, detail=str(error))
    except _PARSE_ERRORS as error:
        detail = f"{str(error)[:200].rstrip('.')}. Copy or record it again."
        yield Damage(problems.UNREADABLE_FILE, path, detail=detail)


def checked(stream: Stream) -> Stream:
    """Raise at a table that is past a limit, or in which a column changes its type."""
    types, values = dict(_TYPES), {it: set[object]() for it in _FEW_VALUES.values()}
    seen = {name: values[it] for name, it in _FEW_VALUES.items()}
    for item in stream:
        if isinstance(item, ProcessInfo) and abs(item.pid or 0) >= 2**63:
            raise not_as_written("its pid does not fit 64 bits")
        if isinstance(item, pa.Table):
            for name, column in zip(item.column_names, item.columns, strict=True):
                if column.null_count < len(column):
                    _check_column(name, columns.whole(column), types, seen.get(name))
        yield item


def _check_column(
    name: str, column: pa.Array, types: dict[str, pa.DataType], seen: set[object] | None
) -> None:
    values = column.dictionary if pa.types.is_dictionary(column.type) else column
    kind = arguments.LIST if arguments.is_list(values.type) else values.type
    if types.setdefault(name, kind) != kind or (pa.types.is_nested(kind) and name != "args"):
        raise not_as_written(f"its field {name[:40]} holds a value of the wrong type")
    limits.KINDS.check(len(types))
    if kind == TEXT:
        limits.NAME_BYTES.check(pc.max(pc.binary_length(values)).as_py())
    if seen is not None:
        seen.update(row for (row,) in columns.distinct(column)[0])
        limits.KINDS.check(len(seen))
