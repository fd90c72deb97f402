"""What a report stores of a kernel of a thread trace."""

from msgspec import Struct

from wavelane.analysis.att.launch_figures import Launch, Throughput
from wavelane.codeobj.short_names import NO_CAPTURE
from wavelane.findings import Advice, Amount, Bound, Count, Finding
from wavelane.report.model.origin import Origin
from wavelane.report.model.spread import Spread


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

    @property
    def mean_cycles(self) -> float:
        """The median would drop the slow iterations, which can invert a comparison."""
        return self.iteration_cycles.total / max(self.iteration_cycles.count, 1)


class Dependence(Struct):
    """How the registers tie a wait to the code around it, along the path that waves mostly took.

    address_source computed the operation's address last, and first_use is the first instruction
    that needs what the wait retires. The operation could rise by rise_instructions, and the wait
    could sink by sink_instructions. Of the operations that the wait retires, only `needed` are
    needed before the next wait on their counter.
    """

    address_source: int | None
    first_use: int | None
    rise_instructions: Count
    rise_cycles: Count
    sink_instructions: Count
    sink_cycles: Count
    retired: Count
    needed: Count


class Wait(Struct):
    """A wait and an operation that it ended on. lead_cycles lie between the two, on average.

    retired_addresses are those of all operations that the wait retires.
    """

    wait: str
    operation: str
    kind: str
    count: int
    cycles: int
    lead_cycles: int
    lost_share: Amount
    address: int | None = None
    operation_address: int | None = None
    retired_addresses: list[int] = []
    dependence: Dependence | None = None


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
    address: int | None = None


class Plot(Struct):
    """Means over equal bins: resident waves of the traced unit, and each pipe's busy part.

    simds is how many SIMDs of the unit were traced.
    """

    unit: str
    start_cycles: int
    bin_cycles: int
    waves: list[Amount]
    pipes: dict[str, list[Amount]]
    simds: Count | None = None


class Kernel(Struct):
    """One kernel of one thread trace. lost is the part of simd_cycles with every pipe idle.

    verdict says in a sentence what bounds the kernel, and evidence gives the figures for it.
    """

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
    short_name: str = ""
    span_cycles: Count | None = None
    span_ns: Count | None = None
    launch: Launch | None = None
    origin: Origin | None = None
    throughput: Throughput | None = None
    bound: Bound | None = None
    verdict: str = ""
    evidence: str = ""
    advice: list[Advice] = []

    def __post_init__(self) -> None:
        self.short_name = self.short_name or NO_CAPTURE(self.name)
