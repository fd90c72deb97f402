"""Place thread traces on the clock of the API traces beside them, each within its dispatch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wavelane.capture.att.timing import Timing, measured_timing, steady_timing
from wavelane.capture.att.trace import UNKNOWN_KERNEL, Dispatch
from wavelane.capture.clocks import LAST_TIME
from wavelane.codeobj.names import function_name
from wavelane.diagnostics import Diagnostics, Problem, WavelaneError

if TYPE_CHECKING:
    from wavelane.capture.apitrace.dispatches import Dispatches
    from wavelane.capture.apitrace.run import TracedRun

NOT_PLACED = Problem(
    "not_placed",
    "No API trace has this dispatch, so its thread trace is drawn at the start of the timeline and "
    "not at its true time. Give the --kernel-trace output of the same run.",
    loses_data=False,
)
UNSURE = Problem(
    "placed_by_id_alone",
    "This thread trace is placed under a kernel of the same dispatch id and name, but nothing says "
    "that the two are of one process. If they are not, convert them apart.",
    loses_data=False,
)
MAY_BE_REGION = Problem(
    "may_be_region",
    "This thread trace is placed under the dispatch whose id is the number in its name. If "
    "rocprofv3 ran with --selected-regions, that number counts regions instead. To state its first "
    'dispatch, put a case.json beside it: {"dispatches": [{"id": ID, "att": ["FILE"]}]}.',
    loses_data=False,
)
OVERHANG = Problem(
    "longer_than_dispatch",
    "These waves take longer than their dispatch does in the API trace. The two may be from "
    "different runs, or the clock rate is wrong: give it with --shader-mhz.",
    loses_data=False,
)
_BY_NUMBER = ", if its number is a dispatch id and counts no --selected-regions"
_CYCLE_IS_NS_MHZ = 1000
_SPARE_CYCLES = 8  # So that rounding cannot push a wave out of its dispatch.


class KernelSpan(NamedTuple):
    """The kernels of an API trace that a thread trace covers."""

    run: "TracedRun"
    start_ns: int
    end_ns: int
    is_sure: bool
    """The GPU's handle or the files' prefix says that it is of the same process."""
    basis: str = ""
    """How the kernel was chosen, unless simply by the dispatch id."""


@dataclass(frozen=True)
class Placed:
    timing: Timing
    run: "TracedRun | None" = None


def on_own_clock(dispatches: Sequence[Dispatch], mhz: float | None) -> dict[Dispatch, Placed]:
    """Place each dispatch in nanoseconds of the GPU's realtime clock."""
    placed = {}
    for dispatch in dispatches:
        if not (timing := _timing(dispatch, mhz)):
            raise WavelaneError(
                f"{dispatch.engines[0].name} has no realtime samples, so its clock rate is unknown."
                "\nGive it with --shader-mhz, or use --clock cycles."
            )
        placed[dispatch] = Placed(timing)
    return placed


def beside_runs(
    dispatches: Sequence[Dispatch],
    shifts_ns: "Mapping[TracedRun, int]",
    mhz: float | None,
    diagnostics: Diagnostics,
    as_named: Callable[[str], str],
) -> dict[Dispatch, Placed]:
    """No file relates the GPU's realtime clock to the host's, so each is anchored by its record."""
    from wavelane.capture.apitrace.dispatches import dispatches as kernels_of

    kernels = {run: kernels_of(run) for run in shifts_ns}
    first_ns = min((run.span[0] + shift for run, shift in shifts_ns.items() if run.span), default=0)
    placed = {}
    for dispatch in dispatches:
        timing, name = _timing(dispatch, mhz), dispatch.engines[0].name
        record = _record_of(dispatch, kernels, as_named)
        if record is None:
            diagnostics.add(NOT_PLACED, name)
            timing = timing or steady_timing(dispatch, _CYCLE_IS_NS_MHZ, "nothing: 1 ns is 1 cycle")
            placed[dispatch] = Placed(timing.moved(first_ns - timing.span_ns[0], timing.accuracy))
            continue
        diagnostics.add(UNSURE, name, not record.is_sure, f"under {record.run.files[0].name}")
        diagnostics.add(MAY_BE_REGION, name, record.basis == _BY_NUMBER, f"dispatch {dispatch.id}")
        timing = timing or _fitted(dispatch, record)
        begin_ns, end_ns = timing.span_ns
        slack_ns = record.end_ns - record.start_ns - (end_ns - begin_ns)
        diagnostics.add(OVERHANG, name, slack_ns < 0, f"by {-slack_ns:,} ns")
        accuracy = f"centred in its dispatch, to within {abs(slack_ns) // 2 + 1:,} ns{record.basis}"
        start_ns = record.start_ns + shifts_ns[record.run] + max(slack_ns, 0) // 2
        placed[dispatch] = Placed(timing.moved(start_ns - begin_ns, accuracy), record.run)
    return placed


def _timing(dispatch: Dispatch, mhz: float | None) -> Timing | None:
    return steady_timing(dispatch, mhz, "--shader-mhz") if mhz else measured_timing(dispatch)


def _fitted(dispatch: Dispatch, record: KernelSpan) -> Timing:
    """The nominal rate, unless the waves would not fit into their dispatch at that."""
    cycles = max(int(np.ptp(engine.span_cycles)) for engine in dispatch.busy_engines)
    least_mhz = 1000 * (cycles + _SPARE_CYCLES) / max(record.end_ns - record.start_ns - 2, 1)
    gpus = [it for it in record.run.process.agents.values() if it.kind == "GPU"]
    nominal_mhz = max((it.max_clock_mhz or 0 for it in gpus), default=0)
    if nominal_mhz >= least_mhz:
        basis = "the GPU's nominal rate; the true one can be 10% lower"
    else:
        basis = "stretching the waves over their dispatch; the true rate is higher"
    return steady_timing(dispatch, max(nominal_mhz, least_mhz), basis)


def _record_of(
    dispatch: Dispatch, kernels: "Mapping[TracedRun, Dispatches]", as_named: Callable[[str], str]
) -> KernelSpan | None:
    """Dispatch ids restart in each process, so the kernel, GPU and file names have a say."""
    found: list[tuple[tuple[bool, int], KernelSpan]] = []
    process, launches = Path(dispatch.process), len(dispatch.engines[0].survey.dispatches["time"])
    named = {function_name(it) for it in dispatch.kernels if not it.startswith(UNKNOWN_KERNEL)}
    for run, table in kernels.items():
        for row, basis in _first_kernels(dispatch, run, table):
            name, handle = table.name.texts.tolist()[table.name.codes[row]], table.agent_handle[row]
            if (named and function_name(name) not in named) or handle not in (-1, dispatch.agent):
                continue
            ahead = table.dispatch_id - table.dispatch_id[row]
            covered = (ahead >= 0) & (ahead < max(launches, 1)) & (table.agent == table.agent[row])
            files = [Path(as_named(str(file))) for file in run.files]
            is_sibling = any(file.name.startswith(f"{process.name}_") for file in files)
            nearness = max(len({*it.parents} & {*process.parents}) for it in files)
            span = int(table.start_ns[row]), int(table.end_ns[covered].max())
            record = KernelSpan(run, *span, is_sibling or handle != -1, basis)
            found.append(((is_sibling, nearness), record))
            break
    best = [record for evidence, record in found if evidence == max(it for it, _ in found)]
    return best[0] if len(best) == 1 else None


def _first_kernels(
    dispatch: Dispatch, run: "TracedRun", table: "Dispatches"
) -> Iterator[tuple[int, str]]:
    """The rows of the kernels with which a thread trace may begin, likeliest first, and why."""
    from wavelane.capture.selected_regions import resume_times

    region = None if run.process.selected_regions is False else dispatch.region
    if region is not None and len(table.start_ns):
        starts = resume_times(run)
        if region < len(starts) and starts[0] <= table.start_ns.min():
            ends = [*starts[1:], LAST_TIME]
            is_inside = (starts[region] <= table.start_ns) & (table.start_ns < ends[region])
            is_inside &= np.isin(table.agent_handle, (-1, dispatch.agent or -1))
            if len(rows := np.flatnonzero(is_inside)):
                first = int(rows[table.start_ns[rows].argmin()])
                yield first, f", the first of selected region {region + 1}"
    for row in np.flatnonzero(table.dispatch_id == dispatch.id)[:1].tolist():
        # The first region begins with the first dispatch, and a kernel that ran once is no guess.
        later = table.dispatch_id > table.dispatch_id[row]
        runs_again = table.name.codes[later] == table.name.codes[row]
        yield row, _BY_NUMBER if region and runs_again.any() else ""
