"""The settings that rocprofv3 stores with a run, in its JSON and in rocpd."""

import msgspec

from wavelane.capture.apitrace.records import ProcessInfo


class _Config(msgspec.Struct):
    selected_regions: bool | None = None
    mpi_rank: int = -1
    mpi_size: int = 0


def add_config(process: ProcessInfo, text: str | bytes | msgspec.Raw) -> None:
    """Note in `process` what the settings say of it."""
    try:
        config = msgspec.json.decode(text, type=_Config)
    except (msgspec.DecodeError, RecursionError):  # Other writers keep something else there.
        return
    process.selected_regions = config.selected_regions
    if 0 <= config.mpi_rank < config.mpi_size and 1 < config.mpi_size < 2**31:
        process.rank, process.world_size = config.mpi_rank, config.mpi_size
