"""The waves of a SIMD reach the matrix pipe together, and then leave it idle together."""

from collections.abc import Iterator

from wavelane.advice.att.evidence import KernelEvidence, Requests, Suggestion
from wavelane.advice.att.figures import HALF
from wavelane.analysis.att.paths import Path
from wavelane.isa.semantics.work import Work
from wavelane.words import percent

_LEAST_WAVES = 1.5
"""Two waves on the SIMD for most of the time."""
_LEAST_PHASE = 0.25
"""A smaller share of an iteration without matrix instructions is a gap, and not a phase."""


def advise(evidence: KernelEvidence) -> Iterator[Suggestion]:
    path, use = evidence.main_path, evidence.kernel.use
    if not path or not (phase := _longest_without_matrix(path)):
        return
    loop, own = use[evidence.figures.loop_rows], use[phase]
    time, phase_time = float(loop["time"].sum()), float(own["time"].sum())
    waves = float(loop["cycles"].sum()) / max(time, 1)
    if waves < _LEAST_WAVES or phase_time < _LEAST_PHASE * time:
        return
    # If the waves took no notice of each other, the others would keep the pipe this busy.
    overall = 1 - float(loop["bubble"].sum()) / time
    by_chance = overall * (waves - 1) / waves
    # At a barrier, a wave that is through with the matrix pipe waits for those that are not.
    working = own[evidence.kernel.work[phase] != Work.BARRIER]
    meanwhile = max(1 - float(working["bubble"].sum()) / max(float(working["time"].sum()), 1), 0)
    if not len(working) or meanwhile >= HALF * by_chance:
        return
    text = (
        f"A wave has no matrix instruction for {percent(phase_time / time)} of the main loop, from "
        f"{evidence.sites.address(phase[0]):#x} on. The SIMD's {waves:.0f} waves are there at the "
        f"same time: the matrix pipe is {percent(meanwhile)} busy meanwhile, and "
        f"{percent(overall)} over the whole loop."
    )
    change = evidence.change(
        "Let two groups of waves take turns (ping-pong): one computes while the other loads.",
        triton="set TRITON_HIP_USE_BLOCK_PINGPONG=1. It takes 4 or 8 warps, and only some block "
        "sizes and num_stages.",
        hip="let half of the waves pass one extra barrier before the loop and the others one after "
        "it, and raise the priority of the matrix phase with __builtin_amdgcn_s_setprio.",
        ck="choose the Interwave scheduler.",
    )
    # Memory takes its time whichever wave asks, so its stalls and waits stay.
    costs = {it: evidence.time(it) for it in phase if not evidence.sites.table["needs_memory"][it]}
    # No more can be hidden than the others have to hide it behind.
    scale = min((time - phase_time) / phase_time, 1)
    if costs:
        costs = {site: cost * scale for site, cost in costs.items()}
        yield evidence.suggest(costs, text, change, requests=Requests.SPREAD)


def _longest_without_matrix(path: Path) -> list[int]:
    """The sites between the two matrix instructions that lie the most cycles apart."""
    matrix = [at for at, step in enumerate(path.once) if step.semantics.work is Work.MATRIX]
    ends = [*matrix[1:], *(at + len(path.once) for at in matrix[:1])]
    gaps = (path.steps[start + 1 : end] for start, end in zip(matrix, ends, strict=True))
    longest = max(gaps, key=lambda steps: sum(step.cycles for step in steps), default=[])
    return [step.site for step in longest]
