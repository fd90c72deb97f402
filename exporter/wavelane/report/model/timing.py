"""What a report stores of a process for `diff` alone. A job's report keeps it whole."""

from typing import Annotated

from msgspec import Meta, Struct

from wavelane.findings import Count


class StepLaunches(Struct):
    """counts and totals_ns have an entry for each kind of step. longest_steps says in which entry
    of the steps each of longest_ns lies."""

    counts: list[Count]
    totals_ns: list[Count]
    longest_ns: list[Count]
    longest_steps: list[Count]


class Work(Struct):
    """The kernels, copies or fills of one name. longest_ns are the few longest, in falling order.

    in_steps is the same for those that steps launched.
    """

    category: str
    name: str
    count: Count
    total_ns: Count
    longest_ns: list[Count]
    in_steps: StepLaunches | None


class StepTimes(Struct, kw_only=True):
    """Steps that a range marks; pattern is the --step that chose it.

    The lists have an entry for each step, or in a long run the mean of some consecutive ones. A
    step starts with its range, or when the one before has ended, and lasts until its GPU work ends.
    busy_ns is the part in which GPU work runs, and kinds numbers the groups of like busy times.
    """

    name: str
    pattern: str | None
    count: Count
    ns: Annotated[list[Count], Meta(min_length=1)]
    busy_ns: list[Count]
    kinds: list[Count]
    between_ns: Count


class Timing(Struct):
    """work goes by falling time."""

    work: list[Work]
    steps: StepTimes | None

    def __post_init__(self) -> None:
        steps, parts = self.steps, [it.in_steps for it in self.work if it.in_steps]
        entries, kinds = (len(steps.ns), max(steps.kinds, default=0) + 1) if steps else (0, 0)
        if steps and not (
            kinds <= entries == len(steps.busy_ns) == len(steps.kinds) <= steps.count
        ):
            raise ValueError("the lists of the steps do not fit together")
        for it in parts:
            if not (
                len(it.counts) == len(it.totals_ns) == kinds
                and len(it.longest_ns) == len(it.longest_steps)
                and all(step < entries for step in it.longest_steps)
            ):
                raise ValueError("the launches do not fit the steps")
