"""What bounds a kernel. docs/advice.md gives the steps of the decision and the reasons for them."""

from typing import NamedTuple

from wavelane.advice.att.figures import HALF, HIGH_USE, Figures
from wavelane.analysis.att.kernel_profile import KernelProfile
from wavelane.analysis.att.selection import has_chosen_cycles, has_whole_simds
from wavelane.findings import Bound
from wavelane.isa.semantics.work import Work
from wavelane.words import counted, percent

FULL_USE = 0.9
_PIPES: dict[Work, tuple[Bound, tuple[str, ...]]] = {
    # With each pipe, the causes of lost time that a faster one would remove.
    Work.MATRIX: ("matrix", ("matrix",)),
    Work.VALU: ("valu", ("valu",)),
    Work.LDS: ("lds", ("lds", "wait_lds")),
    Work.SCALAR: ("scalar", ("scalar", "branch")),
}
_LOSSES = {
    "stalls of matrix and VALU instructions": ("matrix", "valu"),
    "scalar stalls and branches": ("scalar", "branch"),
    "barriers": ("barrier",),
    "stalls and waits for memory": ("memory", "wait_load", "wait_store", "wait_scalar", "drain"),
    "stalls and waits for LDS": ("lds", "wait_lds"),
    "waits of an unknown kind": ("wait_unknown",),
    "pauses between instructions": ("idle", "pause"),
    "the starts and ends of waves": ("launch", "exit"),
}
_LEAST_HELD_TIME = 0.1
"""Less than this is what a burst of loads takes to issue, even with memory idle."""
_LEAST_NAMED = 0.02


class Diagnosis(NamedTuple):
    """`bound` is None if the capture cannot tell. `pipe` is one whose work limits the waves."""

    bound: Bound | None
    text: str
    evidence: str
    pipe: Work | None = None


def judge(kernel: KernelProfile, figures: Figures) -> Diagnosis:
    verdict = _decide(kernel, figures)
    return verdict._replace(evidence=verdict.evidence + _extent(kernel))


def _decide(kernel: KernelProfile, figures: Figures) -> Diagnosis:
    if figures.units_used <= HALF:
        return _too_little_work(kernel, figures)
    if not len(kernel.rows):
        if figures.room_used <= HALF:
            return _too_little_work(kernel, figures)
        return _cannot_tell("None of its waves ran on a traced CU, or none of those was chosen.")
    if not all(map(has_whole_simds, kernel.profile.dispatch.engines)):
        return _cannot_tell("With --wave, the use of the pipes is not known.")

    busiest = figures.busy[figures.pipe]
    if busiest >= HIGH_USE and figures.pipe in _PIPES:
        return _pipe_bound(kernel, figures, figures.pipe)
    is_saturated = figures.fills_memory or figures.memory_stalls >= HALF or busiest >= HIGH_USE
    if figures.room_used <= HALF and not is_saturated:
        return _too_little_work(kernel, figures)

    costs = {pipe: figures.busy[pipe] + figures.lost(*it[1]) for pipe, it in _PIPES.items()}
    pipe = max(costs, key=costs.__getitem__)
    memory = figures.busy[Work.MEMORY] + figures.memory_stalls + figures.memory_waits
    if min(figures.held_passes, figures.loop_share) >= HALF:
        lost_to_memory = figures.memory_waits + figures.memory_stalls
        # Beside a pipe that is half busy, short stalls may be hidden. Lost time is not.
        held = figures.memory_time if busiest < HALF else lost_to_memory
        if held >= _LEAST_HELD_TIME:
            return _memory_bound(kernel, figures)
    largest, turnover = max(memory, costs[pipe]), figures.lost("launch", "exit")
    if figures.lost("pause") > largest:
        share = percent(figures.lost("pause"))
        return _cannot_tell(f"No pipe is busy, and {share} of the time goes to s_nop and s_sleep.")
    if figures.lost("wait_unknown") > largest:
        return _cannot_tell(
            f"{percent(figures.lost('wait_unknown'))} of the time is lost to waits and barriers. "
            "The capture lacks the code that would tell those for memory from those for LDS."
        )
    if figures.lost("idle") > max(largest, turnover):
        return _cannot_tell(
            f"{percent(figures.lost('idle'))} of the time is lost between instructions. The trace "
            "does not say whether that is instruction fetch or chains of dependent instructions."
        )
    # While one wave is held up, the others wait at a barrier, so some such time goes with any cost.
    if figures.lost("barrier") > max(2 * largest, turnover):
        return _cannot_tell(
            f"{percent(figures.lost('barrier'))} of the time is lost at barriers, far more than "
            "any pipe or memory takes. The table of barriers says which wave comes last."
        )
    if turnover > largest:
        text = f"Starting and ending waves takes {percent(turnover)} of the time. "
        return Diagnosis(
            "too_little_work", "Too little work in each wave.", text + _busiest(figures)
        )
    if memory >= costs[pipe]:
        return _memory_bound(kernel, figures)
    return _pipe_bound(kernel, figures, pipe)


def _cannot_tell(reason: str) -> Diagnosis:
    return Diagnosis(None, "This capture cannot tell what bounds the kernel.", reason)


def _too_little_work(kernel: KernelProfile, figures: Figures) -> Diagnosis:
    launch, pipe = kernel.launch, None
    assert launch
    waves = counted(launch.waves_per_workgroup, "wave")
    engines = counted(launch.engines, "traced shader engine")
    text = f"The launch puts {counted(launch.workgroups, 'workgroup')} of {waves} on "
    text += f"{counted(launch.cus, launch.unit)} in {engines}, "
    if figures.units_used <= HALF:
        text += f"so at most {percent(figures.units_used)} of the {launch.unit}s have work."
    else:
        text += f"where they take {percent(figures.room_used)} of the room."
    if figures.loop_share >= HALF:
        busy = figures.busy_in(figures.loop_rows)
        busiest = max(busy, key=busy.__getitem__)
        if (use := min(busy[busiest] / figures.loop_share, 1)) >= HIGH_USE:
            pipe, fills = busiest, "fills" if use >= FULL_USE else "is bound by"
            text += f" Where it runs, the main loop {fills} the {pipe.text} pipe ({percent(use)})."
    if not pipe and figures.memory_waits >= HALF:
        text += f" {percent(figures.memory_waits)} of the time is lost to waits."
    text += _unseen(kernel)
    return Diagnosis("too_little_work", "Too little work to fill the GPU.", text, pipe)


def _pipe_bound(kernel: KernelProfile, figures: Figures, pipe: Work) -> Diagnosis:
    use = figures.busy[pipe]
    if pipe is Work.VALU and _may_be_matrix_work(kernel, use):
        return _cannot_tell(
            "Most of the time goes to VALU or matrix instructions, and the capture lacks the code "
            "that would tell which."
        )
    is_latency = pipe is Work.LDS and figures.lost("wait_lds") > use + figures.lost("lds")
    text = f"{'Its pipe' if is_latency else 'It'} is busy for {percent(use)} of the time"
    if figures.loop_share >= HALF:
        in_loop = min(figures.busy_in(figures.loop_rows)[pipe] / figures.loop_share, 1)
        text += f", and for {percent(in_loop)} of the main loop"
    losses = {name: figures.lost(*causes) for name, causes in _LOSSES.items()}
    named = sorted((it for it in losses if losses[it] >= _LEAST_NAMED), key=lambda it: -losses[it])
    if shares := ", ".join(f"{it} ({percent(losses[it])})" for it in named[:3]):
        text += f". Time is lost to {shares}"
    if is_latency:
        return Diagnosis("lds", "Bound by the latency of LDS.", f"{text}.")
    is_loose = use + figures.lost(*_PIPES[pipe][1]) < HALF
    title = f"Bound by the {pipe.text} pipe" + (", but far from its peak." if is_loose else ".")
    return Diagnosis(_PIPES[pipe][0], title, f"{text}.{_unseen(kernel)}", pipe)


def _may_be_matrix_work(kernel: KernelProfile, use: float) -> bool:
    """A matrix instruction takes 8 cycles or more, of which gfx9 shows all but 4 as a stall."""
    counts = kernel.counts[kernel.rows[kernel.work[kernel.rows] == Work.VALU]]
    issuing = counts["latency"].sum() - counts["stall"].sum()
    return not kernel.has_code and (use < HIGH_USE or issuing >= 8 * counts["hits"].sum())


def _memory_bound(kernel: KernelProfile, figures: Figures) -> Diagnosis:
    stalls, waits = percent(figures.memory_stalls), percent(figures.memory_waits)
    is_full = figures.memory_stalls + figures.busy[Work.MEMORY] > figures.memory_waits
    parts = []
    if figures.held_passes >= HALF:
        parts.append(
            f"Memory holds up {percent(figures.held_passes)} of the main loop's iterations."
        )
    if is_full:
        parts.append(
            f"The path to memory is full: {stalls} of the time is lost until it takes an "
            f"instruction, and {waits} to waits for its answers."
        )
    elif 2 * figures.lost("drain") > figures.memory_waits:
        parts.append(f"{percent(figures.lost('drain'))} of the time is lost while stores drain.")
    else:
        parts.append(f"{waits} of the time is lost to waits for memory.")
        if not figures.fills_memory:
            parts.append(f"A full path to memory costs only {stalls}.")
    if figures.requested:
        parts.append(_requests(figures, is_full))
    if not is_full and (throughput := kernel.throughput) and throughput.load_latency:
        why = ", so it queues" if figures.fills_memory else ""
        if figures.has_slow_loads and not figures.fills_memory:
            why = ", which with so few bytes suggests cold caches or scattered accesses"
        parts.append(f"A load that is waited for takes {throughput.load_latency:,} cycles{why}.")
    evidence = " ".join([*parts, _busiest(figures)]) + _unseen(kernel)
    if is_full or figures.fills_memory:
        return Diagnosis("memory_bandwidth", "Bound by memory bandwidth.", evidence)
    if not kernel.has_code:
        evidence += " The bytes are unknown too, so it may be bandwidth that makes memory slow."
    return Diagnosis("memory_latency", "Bound by memory latency.", evidence)


def _requests(figures: Figures, is_full: bool) -> str:
    text = f"A CU asks for {figures.requested:.1f} bytes per cycle"
    if figures.memory_peak is None:
        return f"{text}."
    peak, product = figures.memory_peak
    text += f", cache hits included; the memory of an {product} has {peak:.1f} for each."
    if is_full and figures.requested < HALF * peak:
        text += " So few bytes fill the path only if accesses are narrow or scattered."
    return text


def _busiest(figures: Figures) -> str:
    return f"The busiest pipe, {figures.pipe.text}, is at {percent(figures.busy[figures.pipe])}."


def _extent(kernel: KernelProfile) -> str:
    """A part of a launch may be unlike the rest: its start has cold caches, its end idle CUs."""
    if has_chosen_cycles(kernel.profile.dispatch):
        return " This is of the chosen cycles, and a gain counts only what is saved in them."
    if kernel.launch and not kernel.launch.is_whole:
        return " The trace holds only a part of the launch, and the gains are shares of that part."
    return ""


def _unseen(kernel: KernelProfile) -> str:
    if not len(kernel.rows) or kernel.has_code:
        return ""
    text = " The capture lacks the code, so matrix instructions count as VALU and no advice can "
    text += "name an instruction."
    if kernel.launch and kernel.launch.uses_scratch:
        text += " The kernel uses scratch memory, which may be what it waits for."
    return text
