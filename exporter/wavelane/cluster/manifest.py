"""The list of what a job wrote. schemas/cluster.schema.json is generated from these types."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

VERSION: Literal[1] = 1


class Process(Struct):
    """Times are those of the rank's trace. The overview adds shift_ns to them."""

    pid: int | None
    start_ns: int
    end_ns: int
    shift_ns: int


class Rank(Struct):
    """files are its trace and then any parts of that. A rank with an error has none."""

    name: str
    inputs: list[str]
    files: list[str]
    error: str | None
    size_bytes: int
    api_records: int
    instructions: int
    processes: list[Process]


class Manifest(Struct):
    """What a conversion to a trace per rank wrote. Outputs are named relative to this file."""

    format: Literal["wavelane-cluster"]
    version: Literal[1]
    overview: str
    report: str
    ranks: list[Rank]


def listed_names(path: Path) -> set[str]:
    """The names, without folders, of the ranks' files in a manifest that may not exist."""
    try:
        manifest = msgspec.json.decode(path.read_bytes(), type=Manifest)
    except (OSError, ValueError):
        return set()
    return {Path(file).name for rank in manifest.ranks for file in rank.files}
