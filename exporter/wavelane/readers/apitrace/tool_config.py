"""The settings that rocprofv3 stores with a run, in its JSON and in rocpd."""

import msgspec

from wavelane.capture.apitrace.records import ProcessInfo


class Config(msgspec.Struct):
    selected_regions: bool | None = None
    mpi_rank: int = -1
    mpi_size: int = 0

    def describe(self, process: ProcessInfo) -> None:
        process.selected_regions = self.selected_regions
        if 0 <= self.mpi_rank < self.mpi_size and 1 < self.mpi_size < 2**31:
            process.rank, process.world_size = self.mpi_rank, self.mpi_size


def read_config(text: str | bytes | msgspec.Raw) -> Config:
    """Other writers keep something else in its place."""
    try:
        return msgspec.json.decode(text, type=Config)
    except (msgspec.DecodeError, RecursionError):
        return Config()
