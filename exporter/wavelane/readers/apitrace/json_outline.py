"""What rocprofv3's JSON holds besides its records: the strings, devices and symbols they name."""

import msgspec

from wavelane.readers.apitrace.documents import Pieces


class Symbol(msgspec.Struct):
    kernel_id: int = 0
    kernel_name: str = ""
    formatted_kernel_name: str = ""
    arch_vgpr_count: int | None = None
    accum_vgpr_count: int | None = None
    sgpr_count: int | None = None


class KeyedText(msgspec.Struct):
    key: int
    value: str


class RecordKind(msgspec.Struct):
    kind: str
    operations: list[str] = []


class _Strings(msgspec.Struct):
    buffer_records: Pieces = []
    marker_api: Pieces = []
    correlation_id: dict[str, list[KeyedText]] = {}
    pc_sample_instructions: Pieces = []
    pc_sample_comments: Pieces = []


class _Handle(msgspec.Struct, frozen=True):
    handle: int = 0


class AgentEntry(msgspec.Struct):
    id: _Handle = _Handle()
    name: str = ""
    type: int = 0
    node_id: int | None = None
    logical_node_id: int = 0
    logical_node_type_id: int | None = None
    product_name: str = ""
    max_engine_clk_fcompute: int | None = None
    cu_count: int | None = None


class CounterEntry(msgspec.Struct):
    id: _Handle = _Handle()
    name: str = ""
    instances: msgspec.Raw = msgspec.Raw(b"[]")


class _Dimension(msgspec.Struct):
    dimension_name: str
    index: int


class Instance(msgspec.Struct):
    instance_id: int
    dimensions: list[_Dimension] = []


class _Metadata(msgspec.Struct):
    pid: int | None = None
    command: Pieces = []
    config: msgspec.Raw = msgspec.Raw(b"{}")
    node: dict[str, object] = {}


class ProcessOutline(msgspec.Struct):
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)
    strings: _Strings = msgspec.field(default_factory=_Strings)
    agents: list[AgentEntry] = []
    counters: list[CounterEntry] = []
    kernel_symbols: list[Symbol] = []
    buffer_records: dict[str, Pieces] = {}
    callback_records: dict[str, Pieces] = {}


class FileOutline(msgspec.Struct, rename={"processes": "rocprofiler-sdk-tool"}):
    processes: list[ProcessOutline] = []
