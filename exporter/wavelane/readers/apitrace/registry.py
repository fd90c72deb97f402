"""Every format of API trace: how to tell it, what its files are called, and what reads it."""

import re
from typing import NamedTuple


class Content(NamedTuple):
    """What tells a kind of file. Any one of these that matches is enough."""

    table: str = ""
    """A pattern for the name of a table in an SQLite database."""
    opening: bytes = b""
    """A pattern that the first 64 KiB match from their start."""
    headers: tuple[str, ...] = ()
    """Sets of column names, in lower case, of which a table's header has one."""
    line: bytes = b""
    """A pattern for a record that may lie among a program's own output."""
    in_json: bytes = b""
    """A pattern for a record that may lie far into a JSON file."""


class Format(NamedTuple):
    name: str
    reader: str
    """`module.function` in this package, which takes paths and returns a `records.Stream`."""
    content: Content
    file_name: str = ""
    """A pattern for the names that the profiler gives, less `.gz`. Its groups name the rank."""
    part: str = ""
    """If a process has several files: a pattern for the only part in which their names differ."""


def _named(part: str, suffix: str) -> str:
    return rf"(?:(.*?)_)??(?:{part})(?:_(\w+))?\.{suffix}"


_V3_PART = (
    r"(?:[a-z0-9]+_api|kernel|memory_[a-z]+|scratch_memory|regions|graph_launch|hip_event|kfd|ompt)"
    r"_trace|streaming_performance_monitor"
    r"|(?:spm_)?counter_collection|pc_sampling_(?:host_trap|stochastic)|agent_info"
)
_V3_HEADERS = (
    "kind start_timestamp",
    "domain function process_id",
    "counter_name counter_value",
    "sample_timestamp exec_mask",
    "node_id agent_type",
)
_V2_HEADERS = "dispatch_id gpu_id", "domain roctx_id", "domain start_timestamp"
_V1_PART = r"(?:h[a-z]+_api|kfd_api|hcc_ops|roctx|async_copy)_trace"
_V2_PART = _V1_PART + "|results"
_KINETO_CATEGORY = (
    rb'"cat"\s*:\s*"(cpu_op|cpu_instant_event|user_annotation|python_function|cuda_runtime'
    rb'|cuda_driver|[kK]ernel|gpu_memcpy|gpu_memset|Operator|Runtime|Trace)"'
)
RECORDING = "recording"

FORMATS = [
    Format(
        "rocpd",
        "rocpd.read",
        Content(table=r"rocpd_(region|kernel_dispatch)\w*"),
        _named("results", "db") + r"|(rocpd.*)\.db",
    ),
    Format(
        "rocprofv3-json",
        "rocprofv3_json.read",
        Content(opening=rb'\s*\{.*?"rocprofiler-sdk-tool"'),
        _named("results", "json"),
    ),
    Format(
        "rocprof-compute-csv",
        "kernel_tables.read_long",
        Content(headers=("gpu_id counter_name counter_value",)),
        r"(pmc_perf\w*)\.csv",
    ),
    Format(
        "rocprofv3-csv",
        "rocprofv3_csv.read",
        Content(headers=_V3_HEADERS),
        _named(_V3_PART, "csv"),
        _V3_PART,
    ),
    Format("rpd", "rpd.read", Content(table="rocpd_api"), r"(.+)\.rpd"),
    Format(
        "rocprof-v1-db",
        "rocprof_v1.read_database",
        Content(table="HIP|HSA|OPS|COPY|KERN|KFD|rocTX"),
    ),
    Format(
        "roctracer-text",
        "roctracer.read",
        Content(line=rb'\d{6}(:\d+ (\d+:\d+ [\w_]|async-copy:)| \d+:\d+ [0-4]:\d+:")'),
        _named(_V1_PART, "txt"),
        _V1_PART,
    ),
    Format(
        "rocprof-v1-json",
        "rocprof_v1.read_json",
        Content(opening=rb'\s*\{\s*"traceEvents".*"BeginNs"'),
    ),
    Format(
        "kineto",
        "kineto.ranks.read",
        Content(in_json=_KINETO_CATEGORY),
        r"(.+?)(?:\.pt)?\.trace\.json",
    ),
    Format("rocprof-v1-csv", "kernel_tables.read_wide", Content(headers=("index kernelname",))),
    Format(
        "rocprofv2-csv",
        "rocprofv2.read_csv",
        Content(headers=_V2_HEADERS),
        _named(_V2_PART, "csv"),
        _V2_PART,
    ),
    Format(
        "rocprofv2-text",
        "rocprofv2.read_text",
        Content(line=rb"Domain\(\w+_DOMAIN\), |Dispatch_ID\(\d+\), "),
        _named(_V2_PART, "txt"),
        _V2_PART,
    ),
    Format(RECORDING, "recording.read", Content(opening=rb'\{"wavelane_recording"')),
]
"""A file has the first format that matches. Of two formats of one run, the earlier holds more."""


def rank_of(file_name: str) -> str | None:
    """What a profiler's name for a file says of its process. Any other name gives None."""
    for form in FORMATS:
        pattern = rf"(?:{form.file_name})(?:\.gz)?"
        if form.file_name and (match := re.fullmatch(pattern, file_name, re.IGNORECASE)):
            return "_".join(filter(None, match.groups()))
    return None
