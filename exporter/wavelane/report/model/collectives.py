"""What a report stores of the collectives that ranks share."""

from msgspec import Struct

from wavelane.findings import Amount, Count
from wavelane.report.model.steps import Breakdown


class Collective(Struct):
    """The matched collectives of one group and name. Both are null if the trace gives none.

    bytes are those that one rank puts in. Skew is the latest start less the earliest. The shortest
    kernel of each is its transfer with no waiting, and the bus bandwidth is over that time.
    """

    group: str | None
    name: str | None
    count: Count
    bytes: Count | None
    skew_total_ns: Count
    skew_max_ns: Count
    shortest_total_ns: Count
    bus_gb_per_s: Amount | None


class Arrival(Struct):
    """One rank at the matched collectives. lead_ns sums the latest start less its own.

    waiting_ns and transfer_ns add up to the time of its kernels.
    """

    rank: int
    name: str
    times_last: Count
    lead_ns: Count
    waiting_ns: Count
    transfer_ns: Count


class Straggler(Struct):
    """The rank that holds the others up in the steady steps.

    late_ns is the time in which all others had arrived and it had not. time divides that for its
    GPU, and doing has the ranges, operators or kernels that fill most of it.

    It may have lost the time earlier. cause is the part of its time, such as compute or a cause of
    idle time, that exceeds that of the others most, by excess_ns. cause_in names what fills it.
    """

    rank: int
    name: str
    late_ns: Count
    time: Breakdown
    doing: dict[str, Count]
    cause: str
    excess_ns: Count
    cause_in: dict[str, Count]


class Collectives(Struct):
    """Collectives matched across ranks, or across the GPUs of one process.

    clocks_shifted says that the ranks' clocks differ, and were lined up by the collectives' ends.
    missing_ranks is the most that a matched group has beyond those whose traces were given.
    """

    by_name: list[Collective]
    unmatched_kernels: Count
    by_rank: list[Arrival]
    last_most_often: int | None
    straggler: Straggler | None
    clocks_shifted: bool
    missing_ranks: Count = 0
