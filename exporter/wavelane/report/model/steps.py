"""What a report stores of steps, and of where a GPU's time goes."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from wavelane.findings import Count
from wavelane.report.model.spread import Spread

StepSource = Literal["range", "graph", "repetition"]
Percent = Annotated[int, Meta(ge=0, le=100)]


class Breakdown(Struct):
    """Four parts that add up to a stretch of time. idle_by_cause divides the last of them."""

    compute_ns: Count
    exposed_communication_ns: Count
    exposed_copy_ns: Count
    idle_ns: Count
    idle_by_cause: dict[str, Count]

    @property
    def parts(self) -> tuple[int, int, int, int]:
        return self.compute_ns, self.exposed_communication_ns, self.exposed_copy_ns, self.idle_ns


class Step(Struct):
    """host_ns is the length of its range, if one marks it. kernels are those that it launched.

    It takes the ns from start_ns, where the step before ended, until its range and its GPU work
    have both ended. time divides those ns, for the average GPU of the process.
    """

    name: str
    kind: str
    is_warmup: bool
    start_ns: int
    ns: Count
    host_ns: Count | None
    kernels: Count
    kernel_ns: Count
    time: Breakdown


class StepKind(Struct):
    """The steady steps of one kind. kernels and time are sums over them."""

    name: str
    ns: Spread
    kernels: Count
    time: Breakdown


class Strip(Struct):
    """For each bin, the percentage of compute, exposed communication and exposed copies."""

    start_ns: int
    bin_ns: Count
    compute: list[Percent]
    communication: list[Percent]
    copy: list[Percent]
