"""What a reader yields: a `ProcessInfo` if its format has one, its records, and any `Damage`.

Records come as tables of one row each, in any order, with those columns that the format stores:

    domain, name    the source's own words; `category` follows from `domain` unless it is given
    start, end      nanoseconds; a point in time needs no `end`
    pid, guid       which process a row belongs to, in formats that mix several
    tid             the thread that made the call, or launched the work
    corr_id         equal on a call and on the work that it started; 0 is none
    agent           a key of `ProcessInfo.agents`, as are `src_agent` and `dst_agent`
    detached        true for a range that need not nest with its thread's calls
    value, unit     of a counter sample
    args            see `arguments`

Any other column is an integer, a float, a flag or text, and becomes an annotation.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa

from wavelane.capture.apitrace import columns
from wavelane.diagnostics import Problem

BATCH_ROWS = 2**16
AGENT_COLUMNS = ("agent", "src_agent", "dst_agent")
SIZE_COLUMNS = tuple(f"{it}_size_{axis}" for it in ("grid", "workgroup") for axis in "xyz")
GRID_IN_WORK_ITEMS = ("hipExtModuleLaunchKernel", "hipHccModuleLaunchKernel")
"""The calls that take a grid in work-items. All others take it in workgroups."""
ADDRESS_COLUMNS = (
    "address",
    "src_address",
    "dst_address",
    "start_address",
    "end_address",
    "exec_mask",
)
"""Columns whose 64 bits are unsigned, and shown in hexadecimal."""


@dataclass(frozen=True)
class Agent:
    """A CPU or GPU. Formats other than rocprofv3's know little more than its number."""

    logical_index: int | None = None
    absolute_index: int | None = None
    type_index: int | None = None
    """Its place among the agents of its kind, as in "GPU 0"."""
    kind: str = ""
    name: str = ""
    product: str = ""
    handle: int | None = None
    """What the names of thread-trace files call it."""
    max_clock_mhz: int | None = None
    compute_units: int | None = None

    def title(self, numbering: str) -> str:
        """Its name in a numbering of `--agent-index-value`, or else in the one that is known."""
        if self.type_index is not None and (
            numbering == "type-relative" or self.logical_index is None
        ):
            return f"{self.kind} {self.type_index}"
        if self.absolute_index is not None and numbering == "absolute":
            return f"Agent {self.absolute_index}"
        return f"Agent {self.logical_index}"


@dataclass
class ProcessInfo:
    """What is known of the process, or processes, whose records follow."""

    pid: int | None = None
    host: str = ""
    command: str = ""
    agents: dict[int, Agent] = field(default_factory=dict)
    """The keys are logical indices, which all of rocprofv3's formats share."""
    thread_names: dict[int, str] = field(default_factory=dict)
    rank: int | None = None
    """Its place in a job of `world_size` processes, where the input states that."""
    world_size: int | None = None
    selected_regions: bool | None = None
    """Whether rocprofv3 ran with `--selected-regions`, where the input says."""

    def agent(self, key: int | None) -> Agent:
        return Agent() if key is None else self.agents.get(key) or Agent(key)

    def titles(self, keys: pa.Array, numbering: str) -> pa.Array:
        """The title of the agent of each key."""
        known = keys.drop_null().unique().to_pylist()
        return columns.translate(keys, {key: self.agent(key).title(numbering) for key in known})


@dataclass(frozen=True)
class Damage:
    problem: Problem
    file: Path
    count: int = 1
    detail: str = ""
    time: int | None = None
    """Where in the trace it first shows."""


Stream: TypeAlias = Iterator["ProcessInfo | pa.Table | Damage"]
