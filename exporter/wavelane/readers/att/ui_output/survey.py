"""What a folder of decoded files says about one shader engine as a whole."""

import functools
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.diagnostics import FormatError
from wavelane.model import Flags, Table, ints, rows_of
from wavelane.readers.att.documents import read_json
from wavelane.readers.att.ui_output import stays
from wavelane.readers.att.ui_output.folder import DecodedFolder
from wavelane.readers.att.ui_output.index import CUS, MAX_CYCLES, SIMDS, SLOTS, ListedFile
from wavelane.readers.att.ui_output.matrix import NULL, check_range, read_matrix
from wavelane.sqtt.header import Header
from wavelane.sqtt.records import Category, Event
from wavelane.sqtt.survey import Survey
from wavelane.sqtt.waves_rdna import OTHER_SIMD

_PIPE = {"me": "me_id", "pipe": "pipe_id"}
_EVENT_COLUMNS = {"time": "time", "type": "type", **_PIPE, "flags": "flags", "payload": "payload"}
_DISPATCH_COLUMNS = {
    "time": "time",
    **_PIPE,
    "code_object_id": "entry_point.code_object_id",
    "address": "entry_point.address",
    **{f"threads_{axis}": f"thread_dim_{axis}" for axis in "xyz"},
    **{name: name for name in ("vgprs", "sgprs", "user_sgprs")},
    "lds_bytes": "lds_size",
    "flags": "flags",
    "packet_address": "dispatch_pkt_addr",
}
_COUNTERS = [f"counter{index}" for index in range(4)]
_LIMITS = {"cu": CUS, "simd": SIMDS, "wave_id": SLOTS, "bank": 4, "category": max(Category) + 1}
_LIMITS |= {"duration": MAX_CYCLES}


class _SampleFile(msgspec.Struct):
    """A file of samples. Each kind has its own key."""

    data: msgspec.Raw = NULL
    records: msgspec.Raw = NULL
    records_schema: list[str] | None = None
    instructions: msgspec.Raw = NULL
    instructions_schema: list[str] | None = None


class DecodedSurvey(Survey):
    """The survey of one shader engine of a folder. `header` names its traced unit."""

    def __init__(self, folder: DecodedFolder, se: int, header: Header) -> None:
        super().__init__(header, folder.name, folder.diagnostics)
        self.folder, self._se, self._realtime = folder, se, folder.realtime
        self.listed = folder.index.waves(se)
        last = int(self.occupancy["time"].max(initial=0))
        self.end_cycles = max([last, *(wave.end for wave in self.listed)])
        paired = stays.pair(self.occupancy, self.end_cycles)
        self.stays, self.listed_rows = stays.join(paired, self.listed, header.cu)
        self.end_cycles = int(self.events["time"].max(initial=self.end_cycles))
        self._report_losses(self.events)

    @property
    def target(self) -> str | None:
        return self.folder.target

    @property
    def has_instructions(self) -> bool:
        return bool(self.listed)

    @functools.cached_property
    def is_traced(self) -> Flags:
        return np.isin(self.stays["position"], self.listed_rows)

    @property
    def occupancy(self) -> Table:
        return self.folder.occupancy.of(self._se)

    @functools.cached_property
    def dispatches(self) -> Table:
        return self._event_table("dispatch", _DISPATCH_COLUMNS)

    @functools.cached_property
    def events(self) -> Table:
        table = self._event_table("event", _EVENT_COLUMNS)
        known = np.isin(table["type"], list(Event))
        table = rows_of(table, known)
        return {"position": np.arange(np.count_nonzero(known)), **table}

    @property
    def realtime(self) -> Table:
        pairs = self._realtime.pairs.get(f"SE{self._se}", read_matrix(NULL, 2))
        return {"shader_clock": ints(pairs[:, 0]), "realtime_clock": ints(pairs[:, 1])}

    @property
    def realtime_hz(self) -> int | None:
        return self._realtime.hz

    @functools.cached_property
    def counters(self) -> Table:
        name = f"se{self._se}_perfcounter.json"
        columns = ["time", *_COUNTERS, "cu", "bank"]
        table = self._samples([name] if self.folder.has(name) else [], "data", columns)
        return {name: table[name] for name in ("time", "cu", "bank", *_COUNTERS)}

    @functools.cached_property
    def shader_data(self) -> Table:
        names = self._files(self.folder.index.shaderdata_filenames)
        table = self._samples(names, "records", ["time", "value", "cu", "simd", "wave_id", "flags"])
        return {"slot" if name == "wave_id" else name: column for name, column in table.items()}

    @functools.cached_property
    def other_simd(self) -> NDArray[Any]:
        """The instructions of the other SIMD, as `OTHER_SIMD` elements in order of time."""
        names = self._files(self.folder.index.other_simd_filenames)
        table = self._samples(names, "instructions", ["time", "duration", "category"])
        rows = jit.structs(len(table["time"]), OTHER_SIMD)
        rows["time"], rows["cycles"], rows["category"] = table.values()
        return rows[np.argsort(rows["time"], kind="stable")]

    def _files(self, parts: Mapping[int, list[ListedFile] | None] | None) -> list[str]:
        return [part.name for part in (parts or {}).get(self._se) or []]

    def _samples(self, names: Sequence[str], key: str, columns: list[str]) -> Table:
        """The rows of some files of samples. A file with no schema has `columns` in this order."""
        blocks = [read_matrix(NULL, len(columns))]
        for name in names:
            with self.folder.reading(name):
                content = read_json(self.folder.path(name), _SampleFile)
                schema = getattr(content, f"{key}_schema", None) or columns
                if missing := sorted(set(columns) - set(schema)):
                    raise FormatError(f"it has no column {missing[0]}")
                rows = read_matrix(getattr(content, key), len(schema))
                for column in _LIMITS.keys() & columns:
                    check_range(column, rows[:, schema.index(column)], _LIMITS[column])
                check_range("time", abs(rows[:, schema.index("time")]), MAX_CYCLES)
                blocks.append(rows[:, [schema.index(column) for column in columns]])
        return dict(zip(columns, ints(np.concatenate(blocks).T), strict=True))

    def _event_table(self, kind: str, columns: Mapping[str, str]) -> Table:
        rows = [
            it for it in self.folder.occupancy.event_records.get(self._se) or [] if it.kind == kind
        ]
        return {name: ints(list(map(attrgetter(key), rows))) for name, key in columns.items()}
