"""A load that could be issued sooner, or whose wait could come later."""

from collections.abc import Iterator

from wavelane.advice.att.evidence import KernelEvidence, Requests, Suggestion, costs_of
from wavelane.advice.att.rules.draining_wait import needed_load_waits
from wavelane.analysis.att.stalls import BlockedWait
from wavelane.words import counted

_OBSTACLES = {
    "address": "{}, which brings what its address needs",
    "barrier": "{}",
    "store": "{}, which may write the same memory",
    "condition": "{}, on which it depends",
    "wait": "the wait of the iteration before",
}


def advise(evidence: KernelEvidence) -> Iterator[Suggestion]:
    if evidence.verdict.bound == "memory_bandwidth":  # The load would only queue up sooner.
        return
    loops = evidence.sites.table["loop"]
    # What a wait saves is lost again if the next one blocks on loads that were already under way.
    waits = [
        wait._replace(
            share=wait.share * _coverable(wait) * (1 - (evidence.held_after(wait.site) or 0))
        )
        for wait in needed_load_waits(evidence)
        if loops[wait.site] == loops[wait.operation]
    ]
    if not (waits := [wait for wait in waits if wait.share]):
        return
    wait, costs = max(waits, key=lambda it: it.share), costs_of(waits)
    tied = wait.dependence
    assert tied
    text = (
        f"{evidence.place(wait.site)} lasts {wait.cycles:,} cycles and ends on this load, which "
        f"is issued {wait.lead_cycles:,} cycles before it."
    )
    if tied.address_source is not None:
        text += f" Its address comes from {evidence.place(tied.address_source)}."
    if tied.rise.instructions:
        passed = counted(tied.rise.instructions, "instruction")
        text += f" It could rise past {passed} ({tied.rise.cycles:,.0f} cycles)"
        if tied.rise.obstacle and tied.rise.obstacle_site is not None:
            limit = _OBSTACLES[tied.rise.obstacle].format(evidence.place(tied.rise.obstacle_site))
            text += f", up to {limit}"
        text += ", if it had registers of its own." if tied.rise.reuses_registers else "."
    if tied.sink_instructions and tied.first_use is not None:
        text += (
            f" The wait could sink past {counted(tied.sink_instructions, 'instruction')} "
            f"({tied.sink_cycles:,.0f} cycles), down to {evidence.place(tied.first_use)}."
        )
    change = evidence.change(
        "Issue this load earlier, ahead of work that does not need it."
        if tied.rise.cycles >= tied.sink_cycles
        else "Wait for this load later, where its data is first needed.",
        triton="put each tl.load before the arithmetic, or raise num_stages.",
        hip="load into a variable before the work on the last one, mark the pointers __restrict__, "
        "and keep the order with __builtin_amdgcn_sched_barrier(0).",
    )
    yield evidence.suggest(costs, text, change, site=wait.operation, requests=Requests.CHANGED)


def _coverable(wait: BlockedWait) -> float:
    """The part of a wait that other instructions of the wave could fill."""
    if (tied := wait.dependence) is None or tied.needed < tied.retired:
        return 0
    return min((tied.rise.cycles + tied.sink_cycles) / wait.cycles, 1)
