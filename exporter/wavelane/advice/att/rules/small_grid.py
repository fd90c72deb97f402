"""A launch that leaves CUs or wave slots unused, of a kernel with loops to split."""

from collections.abc import Iterator

from wavelane.advice.att.evidence import KernelEvidence, Suggestion
from wavelane.advice.att.figures import HALF
from wavelane.advice.att.hardware import START_UP_CYCLES
from wavelane.analysis.att.flow import NO_LOOP
from wavelane.words import percent


def advise(evidence: KernelEvidence) -> Iterator[Suggestion]:
    launch, figures, kernel = evidence.launch, evidence.figures, evidence.kernel
    if not launch or not len(kernel.rows):
        return
    # More CUs bring more pipes. More waves on the same CUs can only fill the pipes' idle time.
    left = figures.units_used
    if evidence.verdict.bound == "too_little_work":
        left *= max(figures.room_used, figures.busy[figures.pipe])
    if evidence.placed:
        in_loops = kernel.rows[evidence.sites.table["loop"][kernel.rows] != NO_LOOP]
        divisible = kernel.share(kernel.use["time"][in_loops])
        work = f"{percent(divisible)} of the time goes to work that each wave repeats"
    else:
        divisible = 1 - START_UP_CYCLES / max(launch.span_cycles, 1)
        work = f"the launch lasts {launch.span_cycles:,} cycles"
        if divisible < HALF:
            return
    if figures.units_used < 1:
        used = f"At most {percent(figures.units_used)} of the {launch.unit}s get a workgroup"
    else:
        used = f"The workgroups take {percent(figures.room_used)} of the room in the {launch.unit}s"
    yield Suggestion(
        divisible * (1 - left),
        f"{used}, and {work}.",
        evidence.change(
            "Launch more workgroups, each with a smaller part of the work. That takes work whose "
            "parts do not depend on each other, or a sum whose parts can be added up afterwards.",
            triton="use smaller blocks, or split-K.",
            hip="use a larger grid with smaller tiles, or split the reduction among blocks.",
            ck="choose a smaller tile, or raise KBatch.",
        ),
    )
