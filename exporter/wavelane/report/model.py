"""The stored report. schemas/report.schema.json is generated from these types."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

VERSION: Literal[1] = 1
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Amount = Annotated[float, Meta(ge=0, le=1e30)]


class Spread(Struct):
    """Lengths of time. samples are all of them in rising order, or some at evenly spaced ranks."""

    count: Count
    total: Count
    median: Count
    p10: Count
    p90: Count
    samples: Annotated[list[Count], Meta(min_length=1)]


class Finding(Struct):
    """One cost, with its share of the time, its place in the code and where the trace shows it."""

    kind: str
    share: Amount
    text: str
    place: str
    look: str


class Frame(Struct, frozen=True):
    file: str
    line: int
    function: str


class Cost(Struct):
    """Sums in cycles. share is a part of the SIMDs' time; in lost_share every pipe is idle."""

    hits: int
    latency: int
    stall: int
    idle: int
    hidden: int
    exposed: int
    share: Amount
    lost_share: Amount


class Instruction(Struct):
    """Records with no PC have no address, and their category as text. source goes inside out.

    loop is the header of the innermost loop; waited_for, the cycles of the waits charged to it.
    """

    code_object_id: int | None
    address: int | None
    text: str
    source: list[Frame]
    loop: int | None
    cost: Cost
    waited_for: int


class Line(Struct):
    """own is the line's own instructions; total adds those of calls that were inlined there."""

    file: str
    line: int
    own: Cost
    total: Cost


class Region(Struct):
    """A scope between markers, with the scopes inside it."""

    name: str
    entries: int
    hits: int
    latency: int
    stall: int
    idle: int


class Loop(Struct):
    """mix and mnemonics count instructions per iteration. matrix_use is the pipe's busy part."""

    address: int
    place: str
    depth: int
    is_main: bool
    share: Amount
    entries: int
    iteration_cycles: Spread
    mix: dict[str, Amount]
    mnemonics: dict[str, Amount]
    matrix_use: Amount | None


class Wait(Struct):
    """A wait and an operation that it ended on. lead_cycles lie between the two, on average."""

    wait: str
    operation: str
    kind: str
    count: int
    cycles: int
    lead_cycles: int
    lost_share: Amount


class Barrier(Struct):
    """Of the cycles that waves waited for a later one, last_wave_share were for last_wave.

    judged_cycles are those of the passes for which the last wave is known.
    """

    place: str
    lost_share: Amount
    cycles: int
    judged_cycles: int
    late_cycles: int
    last_wave: int | None
    last_wave_share: Amount
    reason: str
    culprit: str


class Plot(Struct):
    """Means over equal bins: resident waves of the traced unit, and each pipe's busy part."""

    unit: str
    start_cycles: int
    bin_cycles: int
    waves: list[Amount]
    pipes: dict[str, list[Amount]]


class Kernel(Struct):
    """One kernel of one thread trace. lost is the part of simd_cycles with every pipe idle."""

    name: str
    dispatch: int | None
    target: str | None
    findings: list[Finding]
    traced_waves: Count
    simd_cycles: Count
    workgroup_cycles: Spread | None
    pipes: dict[str, Amount]
    lost: dict[str, Amount]
    loops: list[Loop]
    waits: list[Wait]
    barriers: list[Barrier]
    regions: list[Region]
    lines: list[Line]
    instructions: list[Instruction]
    plots: list[Plot]


class Named(Struct):
    """All API-trace records of one category and name."""

    category: str
    name: str
    ns: Spread


class Gap(Struct):
    """before is the work that ends it. host is what the launching thread did for host_ns of it."""

    start_ns: int
    length_ns: Count
    before: str
    host: str | None
    host_ns: Count

    @property
    def is_explained(self) -> bool:
        return bool(self.host) and 2 * self.host_ns >= self.length_ns


class Gpu(Struct):
    """span_ns is from its first work to its last."""

    name: str
    span_ns: Count
    idle_ns: Count
    gaps: int
    longest_gaps: list[Gap]


class Run(Struct):
    """One process of an API trace. own_ns is its span less its collective kernels."""

    name: str
    findings: list[Finding]
    span_ns: Count
    own_ns: Count
    kernels: list[Named]
    transfers: list[Named]
    calls: list[Named]
    ranges: list[Named]
    gpus: list[Gpu]
    launch_ns: Spread | None
    queued_ns: Spread | None


class Problem(Struct):
    """dispatch is set if the file is a buffer of that dispatch."""

    name: str
    message: str
    loses_data: bool
    file: str
    count: int
    dispatch: int | None = None


class Report(Struct):
    """What `wavelane report --format json` writes. The costliest kernel and slowest run lead."""

    format: Literal["wavelane-report"]
    version: Literal[1]
    inputs: list[str]
    kernels: list[Kernel]
    runs: list[Run]
    sources: dict[str, dict[int, str]]
    diagnostics: list[Problem]
