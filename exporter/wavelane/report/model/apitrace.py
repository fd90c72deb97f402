"""What a report stores of the processes of API traces."""

from typing import Annotated

from msgspec import Meta, Struct

from wavelane.analysis.apitrace.attribution import KernelTime
from wavelane.analysis.apitrace.gaps import Gap
from wavelane.analysis.apitrace.traffic import Traffic
from wavelane.findings import Advice, Amount, Count, Finding
from wavelane.report.model.spread import Spread
from wavelane.report.model.steps import Breakdown, Step, StepKind, StepSource, Strip
from wavelane.report.model.timing import Timing


class Named(Struct):
    """All API-trace records of one category and name."""

    category: str
    name: str
    ns: Spread
    short_name: str = ""


class Gpu(Struct):
    """span_ns is from its first work to its last. Compute, the two exposed figures and idle time
    add up to it. steady divides the time of the steady steps. The first of strips covers the span,
    and a second one the steady steps, if they are a small part of it."""

    name: str
    span_ns: Count
    idle_ns: Count
    gaps: int
    longest_gaps: list[Gap]
    device: int | None = None
    product: str = ""
    busy_ns: Count | None = None
    compute_ns: Count | None = None
    communication_ns: Count | None = None
    exposed_communication_ns: Count | None = None
    copy_ns: Count | None = None
    exposed_copy_ns: Count | None = None
    idle_by_cause: dict[str, Count] = {}
    steady: Breakdown | None = None
    strips: list[Strip] = []

    @property
    def whole(self) -> Breakdown | None:
        if self.compute_ns is None:
            return None
        exposed = self.exposed_communication_ns or 0, self.exposed_copy_ns or 0
        return Breakdown(self.compute_ns, *exposed, self.idle_ns, self.idle_by_cause)


class WithoutOperator(Struct):
    """Kernels with no operator. Of them, no_call have no call, and in_graph come from a graph."""

    count: Count
    total_ns: Count
    no_call: Count
    in_graph: Count


class Gemm(Struct):
    """The executions of one operator on one shape. peak_share is of the GPU's peak for dtype."""

    operator: str
    batch: Count
    m: Count
    n: Count
    k: Count
    dtype: str
    count: Count
    flops: Annotated[int, Meta(ge=0)]
    kernel_ns: Count
    tflops: Amount
    peak_share: Amount | None


class Counter(Struct):
    """The sum of a hardware counter over those dispatches of a kernel that have it."""

    kernel: str
    name: str
    dispatches: Count
    total: float


class Run(Struct):
    """One process of an API trace. own_ns is its span less its collective kernels.

    rank is null unless the trace or its path gives it. origin is its host and pid, or its file.
    Steps, GPUs and advice count all work in the window; is_filtered says that the tables do not.
    steps has at most 1,000 of the step_count steps, evenly spaced. origin_ns is the zero of
    Perfetto's ruler in the run's timeline.
    """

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
    rank: int | None = None
    origin: str = ""
    is_filtered: bool = False
    step_source: StepSource | None = None
    step_label: str = ""
    step_count: Count = 0
    steps: list[Step] = []
    step_kinds: list[StepKind] = []
    advice: list[Advice] = []
    operators: list[KernelTime] = []
    kernels_without_operator: WithoutOperator | None = None
    kernels_by_range: list[KernelTime] = []
    kernels_by_kind: list[KernelTime] = []
    gemm_flops: Annotated[int, Meta(ge=0)] | None = None
    gemms: list[Gemm] = []
    copies: list[Traffic] = []
    communication: list[Traffic] = []
    counters: list[Counter] = []
    timing: Timing | None = None
    origin_ns: Count = 0

    @property
    def compute_ns(self) -> int:
        return sum(it.compute_ns or 0 for it in self.gpus)

    @property
    def has_kernels(self) -> bool:
        return any(it.compute_ns or it.communication_ns for it in self.gpus)
