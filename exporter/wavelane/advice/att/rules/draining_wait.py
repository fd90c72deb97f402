"""A wait that retires loads which only a later stage needs."""

from collections.abc import Iterator

from wavelane.advice.att.evidence import KernelEvidence, Requests, Suggestion, costs_of, others
from wavelane.analysis.att.stalls import BlockedWait
from wavelane.isa.semantics import idioms
from wavelane.words import counted


def advise(evidence: KernelEvidence) -> Iterator[Suggestion]:
    waits = [wait._replace(share=wait.share * surplus(wait)) for wait in evidence.waits]
    if not (waits := [wait for wait in waits if wait.share]):
        return
    wait, costs = max(waits, key=lambda it: it.share), costs_of(waits)
    tied = wait.dependence
    assert tied
    text = f"The wait lasts {wait.cycles:,} cycles and retires {counted(tied.retired, 'load')}"
    if tied.sufficient_wait is not None and tied.first_use is not None:
        text += (
            f" into LDS, only so that {evidence.place(tied.first_use)} may go. But "
            f"{evidence.place(tied.sufficient_wait)} and the barrier after it have already made "
            "this stage's data safe."
        )
        change = evidence.change(
            "Remove this wait, which drains the loads of later stages. The compiler adds it where "
            "it cannot tell the stages' LDS buffers apart. It is needed only if a wave uses here "
            "what it has itself just loaded.",
            triton="try a newer release, and check that the loop has lost this wait.",
            hip="give each stage a __shared__ array of its own and unroll the loop over them.",
        )
    else:
        text += f", of which {'only ' if tied.needed else ''}{tied.needed or 'none'} "
        text += f"{'are' if tied.needed > 1 else 'is'} used before the next wait."
        change = evidence.change(
            f"Let this wait leave {counted(tied.retired - tied.needed, 'more load')} under way.",
            triton="keep barriers, atomics and branches from between a load and its use.",
            hip="a fence can wait for every load, so look for __syncthreads(), __threadfence() or "
            "an atomic here.",
            ck="block_sync_lds() waits for LDS alone, unlike __syncthreads().",
        )
    yield evidence.suggest(
        costs, f"{text} {others(costs, 'wait')}", change, requests=Requests.CHANGED
    )


def surplus(wait: BlockedWait) -> float:
    """The part of a wait that is for loads which are not needed yet."""
    tied = wait.dependence
    if wait.kind != "wait_load" or tied is None:
        return 0
    return min(tied.surplus_cycles / wait.cycles, 1)


def needed_load_waits(evidence: KernelEvidence) -> list[BlockedWait]:
    """The waits for loads, less what this rule explains: a cost is put down to one cause."""
    waits = [wait for wait in evidence.waits if wait.kind == "wait_load"]
    if evidence.launch and evidence.launch.uses_scratch:
        waits = [it for it in waits if not idioms.uses_stack(evidence.sites.text(it.operation))]
    return [it._replace(share=it.share * (1 - surplus(it))) for it in waits if surplus(it) < 1]
