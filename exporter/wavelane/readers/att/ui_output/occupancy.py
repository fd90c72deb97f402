"""`occupancy.json`: wave starts and ends on every compute unit, their kernels, and events."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from wavelane.codeobj.function import Function
from wavelane.diagnostics import FormatError
from wavelane.model import Ints, Table, ints
from wavelane.readers.att.documents import Natural, read_json
from wavelane.readers.att.ui_output.index import CUS, MAX_CYCLES, SIMDS, SLOTS, Cycles, Se
from wavelane.readers.att.ui_output.matrix import NULL, check_range, read_matrix

PACKED_CYCLES = 8
"""The two oldest forms round times down to a multiple of this."""
_COLUMNS = {
    "time": "time",
    "cu": "cu",
    "simd": "simd",
    "wave_id": "slot",
    "start": "start",
    "kernel_id": "kernel",
    "me_id": "me",
    "pipe_id": "pipe",
    "is_ext": "workgroup_valid",
    "workgroup_id": "workgroup",
    "cluster_id": "cluster",
}
"""From the names in `occupancy_fields` to ours. Files without that key have the first six."""
_REQUIRED = list(_COLUMNS)[:6]
_TABLE = "time cu simd slot start code_object_id address me pipe workgroup_valid workgroup cluster"
_PACKED = {
    "kernel": (0, 12),
    "simd": (12, 2),
    "slot": (14, 4),
    "start": (18, 1),
    "cu": (19, 4),
    "time": (23, 40),
}
"""The lowest bit and the width of each field."""
_LIMITS = {"time": MAX_CYCLES, "cu": CUS, "simd": SIMDS, "slot": SLOTS, "start": 2}
_SE = re.compile("[0-9]{1,3}")
_BARE_ADDRESS = re.compile(r"(?:([0-9]{1,18}) / |Addr #)0x([0-9a-f]{1,15})")
_Word = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]


class EntryPoint(msgspec.Struct):
    code_object_id: Natural = 0
    address: Natural = 0


class EventRecord(msgspec.Struct):
    """An element of `events`, whose `kind` is `event` or `dispatch`."""

    kind: str
    time: Cycles
    me_id: Natural = 0
    pipe_id: Natural = 0
    flags: Natural = 0
    type: Natural = 0
    payload: _Word = 0
    entry_point: EntryPoint = msgspec.field(default_factory=EntryPoint)
    thread_dim_x: Natural = 0
    thread_dim_y: Natural = 0
    thread_dim_z: Natural = 0
    vgprs: Natural = 0
    sgprs: Natural = 0
    user_sgprs: Natural = 0
    lds_size: Natural = 0
    dispatch_pkt_addr: _Word = 0


class Occupancy:
    """The file's content, which is empty if `path` is None. Damage raises `FormatError`.

    A kernel that is only named, and not listed, gets code object 0 and a negative address.
    """

    def __init__(self, path: Path | None, functions: Sequence[Function]) -> None:
        keys = read_json(path, dict[str, msgspec.Raw]) if path else {}
        names: dict[int, str] = _value(keys, "dispatches", dict[Natural, str]) or {}
        fields = _value(keys, "occupancy_fields", list[str]) or _REQUIRED
        if not set(_REQUIRED) <= set(fields):
            raise FormatError("its occupancy_fields lack a column")
        self.event_records: dict[int, list[EventRecord] | None] = (
            _value(keys, "events", dict[Se, list[EventRecord] | None]) or {}
        )
        self.unlisted: dict[int, str] = {}
        """Symbols by their negative address."""
        starts = {f.symbol: (f.code_object_id, int(f.addresses[0])) for f in reversed(functions)}
        self._entries = {key: self._entry(key, name, starts) for key, name in names.items()}
        self.rows = {
            int(key): self._table(rows, fields) for key, rows in keys.items() if _SE.fullmatch(key)
        }

    def of(self, se: int) -> Table:
        """The starts and ends on a shader engine, which has none if the file does not name it."""
        return self.rows.get(se) or self._table(NULL, _REQUIRED)

    def _entry(self, key: int, name: str, starts: Mapping[str, tuple[int, int]]) -> tuple[int, int]:
        if bare := _BARE_ADDRESS.fullmatch(name):
            return int(bare[1] or 0), int(bare[2], 16)
        if name not in starts:
            self.unlisted[-1 - key] = name
        return starts.get(name, (0, -1 - key))

    def _table(self, array: msgspec.Raw, fields: Sequence[str]) -> Table:
        rows = read_matrix(array, 1)
        if rows.shape[1] == 1:
            given = {name: (rows[:, 0] >> low) % 2**bits for name, (low, bits) in _PACKED.items()}
            given["time"] *= PACKED_CYCLES
        elif rows.shape[1] >= len(fields):
            given = {_COLUMNS.get(name, ""): ints(rows[:, at]) for at, name in enumerate(fields)}
        else:
            raise FormatError(f"its rows do not have {len(fields)} columns")
        for name, stop in _LIMITS.items():
            check_range(name, given[name], stop)
        given["code_object_id"], given["address"] = self._entry_columns(given["kernel"])
        return {name: given.get(name, np.zeros(len(rows), np.int64)) for name in _TABLE.split()}

    def _entry_columns(self, kernels: Ints) -> tuple[Ints, Ints]:
        keys, rows = np.unique(kernels, return_inverse=True)
        entries = ints([self._entries.get(key, (0, 0)) for key in keys.tolist()]).reshape(-1, 2)
        return entries[rows, 0], entries[rows, 1]


def _value(keys: Mapping[str, msgspec.Raw], key: str, shape: Any) -> Any:
    try:
        return msgspec.json.decode(keys.get(key, NULL), type=shape | None)
    except msgspec.MsgspecError as error:
        raise FormatError(f"in {key}: {error}") from error
