"""A main loop that computes its addresses anew in every iteration."""

from collections.abc import Iterator

from wavelane.advice.att.evidence import KernelEvidence, Suggestion
from wavelane.analysis.att.paths import Path
from wavelane.isa.semantics import idioms
from wavelane.isa.semantics.work import Work
from wavelane.words import counted, percent


def advise(evidence: KernelEvidence) -> Iterator[Suggestion]:
    if not (path := evidence.main_path):
        return
    sites = _only_for_addresses(path)
    works = [step.semantics.work for step in path.once if step.registers.address]
    # Moving a pointer on takes one instruction for LDS, and two for the 64 bits of any other.
    accesses = len(works)
    if len(sites) <= 2 * accesses - works.count(Work.LDS):
        return
    costs = {site: evidence.time(site) for site in sites}
    vector = [site for site in sites if evidence.kernel.work[site] == Work.VALU]
    text = (
        f"{len(sites):,} of the main loop's {len(path.once):,} instructions ({len(vector):,} VALU, "
        f"{len(sites) - len(vector):,} scalar) only compute addresses, for "
        f"{counted(accesses, 'access')} to memory and LDS. They take "
        f"{percent(sum(costs.values()))} of the time."
    )
    unroll = ""
    if Work.LDS in works:
        unroll = " Unrolling by the number of LDS buffers makes their offsets constants."
    change = evidence.change(
        f"Compute each lane's offsets before the loop, and move only a scalar base in it.{unroll}",
        triton="advance the pointers by a constant, and make the strides tl.constexpr.",
        hip="add a 32-bit offset for each lane to a pointer that all lanes share.",
    )
    worst = max(vector or sites, key=costs.__getitem__)
    yield evidence.suggest(costs, text, change, site=worst, relieves=[Work.VALU, Work.SCALAR])


def _only_for_addresses(path: Path) -> list[int]:
    """The integer instructions whose results end up in addresses and nowhere else.

    This walks back through the passes, and knows for each register what its value is used for.
    """
    for_addresses, for_others, found = set[str](), set[str](), []
    for at in reversed(range(path.own.start, len(path.steps))):
        step = path.steps[at]
        reads, writes, address = step.registers
        is_used, is_other = bool(writes & for_addresses), bool(writes & for_others)
        for_addresses -= writes
        for_others -= writes
        if not idioms.is_integer_arithmetic(step.semantics.mnemonic) or is_other:
            for_addresses |= address
            for_others |= reads - address
        elif is_used:
            for_addresses |= reads
            if at in path.own:
                found.append(step.site)
    return found[::-1]
