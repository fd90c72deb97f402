"""What a report stores of where a traced kernel runs in the API traces beside it."""

from typing import Literal

from msgspec import Struct

from wavelane.findings import Amount, Count

Match = Literal["grid", "workgroups", "name", "other_grid", "other_gpu"]


class Caller(Struct, kw_only=True):
    """The launches of a kernel by one operator with one set of shapes, in one range.

    share is of the time of all kernels in the runs that have such launches.
    """

    operator: str | None
    input_dims: str | None
    range: str | None
    grid_size: Count | None
    kernels: Count
    kernel_ns: Count
    share: Amount


class Origin(Struct, kw_only=True):
    """match says how the launches in callers were told from others of the kernel's name.

    grid: they have the grid of the traced launch, which its own API trace gives. workgroups: their
    workgroups, spread over the GPU, are about as many as the traced shader engines ran. name: the
    traces do not say enough about grids. other_grid and other_gpu: no launch is like the traced
    one, and callers has all of that name.
    """

    match: Match
    callers: list[Caller]
