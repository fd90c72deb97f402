"""One resource keeps further workgroups off the CUs, while the pipes stand idle."""

from collections.abc import Iterator

from wavelane.advice.att.evidence import KernelEvidence, Suggestion
from wavelane.advice.att.figures import HALF, HIGH_USE
from wavelane.isa.semantics.registers import LDS
from wavelane.isa.semantics.work import Work
from wavelane.words import counted, percent

_UNITS = {"vgprs": "VGPRs", "sgprs": "SGPRs", "lds": "bytes of LDS"}
_HINTS = {
    # For Triton, and for HIP.
    "vgprs": (
        "set waves_per_eu={waves}, or use smaller blocks, and check that nothing spills.",
        "ask for it with __launch_bounds__(threads, {waves}), and check that nothing spills.",
    ),
    "sgprs": ("pass fewer scalar arguments.", "keep fewer pointers and strides alive."),
    "lds": ("use smaller blocks or fewer stages.", "use smaller __shared__ arrays, or reuse them."),
}


def advise(evidence: KernelEvidence) -> Iterator[Suggestion]:
    launch, figures = evidence.launch, evidence.figures
    if not launch or launch.rounds <= 1 or len(launch.one_more) != 1:
        return
    if evidence.verdict.bound == "memory_bandwidth" or figures.busy[figures.pipe] >= HIGH_USE:
        return
    if launch.most_resident != launch.workgroups_per_cu:  # Something else is the limit.
        return
    ((resource, budget),) = launch.one_more.items()
    used = {"vgprs": launch.vgprs, "sgprs": launch.sgprs, "lds": launch.lds_bytes}[resource] or 0
    if budget < HALF * used or (resource == "lds" and _loads_into_lds(evidence)):
        return
    count, simds = launch.workgroups_per_cu or 1, launch.simds or 1
    idle = figures.memory_waits + figures.lost("wait_lds", "barrier", "idle", "launch", "exit")
    waves = -(-(count + 1) * launch.waves_per_workgroup // simds)
    triton, hip = (hint.format(waves=waves) for hint in _HINTS[resource])
    yield Suggestion(
        # The same waves can at best finish in as much less time as there is more room.
        min(idle, figures.memory_slack, 1 - max(count / (count + 1), 1 / launch.rounds)),
        f"At {used:,} {_UNITS[resource]}, a {launch.unit} holds {counted(count, 'workgroup')}, and "
        f"nothing else would keep out one more. For {percent(idle)} of the time every pipe is idle "
        "while the waves wait, which other waves could fill.",
        evidence.change(
            f"Use at most {budget:,} {_UNITS[resource]}, so that {count + 1} workgroups fit.",
            triton=triton,
            hip=hip,
        ),
    )


def _loads_into_lds(evidence: KernelEvidence) -> bool:
    """Whether loads go straight to LDS. If so, using less LDS leaves fewer bytes in flight."""
    steps = evidence.main_path.once if evidence.main_path else []
    return any(it.semantics.work is Work.MEMORY and LDS in it.registers.writes for it in steps)
