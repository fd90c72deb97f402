"""Registers or private arrays that live in scratch memory."""

from collections.abc import Iterator

from wavelane.advice.att.evidence import KernelEvidence, Requests, Suggestion
from wavelane.isa.semantics import idioms
from wavelane.isa.semantics.work import Work
from wavelane.words import counted, percent


def advise(evidence: KernelEvidence) -> Iterator[Suggestion]:
    launch, sites = evidence.launch, evidence.sites
    if launch and launch.uses_scratch is False:
        return
    spills = [site for site in evidence.placed if idioms.uses_stack(sites.text(site))]
    if not (launch and launch.uses_scratch):  # Then a buffer in s[0:3] may be any buffer.
        spills = [site for site in spills if idioms.is_scratch(sites.text(site))]
    if not spills:
        return
    costs = {site: evidence.time(site) for site in spills}
    blamed = dict(costs)
    for wait in evidence.waits:
        if wait.operation in blamed:
            costs[wait.site] = costs.get(wait.site, 0) + wait.share
            blamed[wait.operation] += wait.share
    text = (
        f"{counted(len(spills), 'instruction')} to or from scratch memory ran, and with the waits "
        f"for them they take {percent(sum(costs.values()))} of the time."
    )
    if in_loop := sum(site in evidence.figures.loop_rows for site in spills):
        text += f" The main loop has {in_loop:,} of them."
    if launch and launch.vgprs:
        text += f" A wave has {launch.vgprs} VGPRs."
    change = evidence.change(
        "Keep fewer values alive, or allow more registers, so that nothing spills to scratch.",
        triton="use smaller blocks, more warps or a lower waves_per_eu, until n_spills is 0.",
        hip="state the real block size in __launch_bounds__, and index private arrays only with "
        "constants.",
        ck="choose a smaller tile for each wave, or fewer prefetch stages.",
    )
    worst = max(blamed, key=blamed.__getitem__)
    yield evidence.suggest(
        costs, text, change, site=worst, requests=Requests.CHANGED, relieves=[Work.MEMORY]
    )
