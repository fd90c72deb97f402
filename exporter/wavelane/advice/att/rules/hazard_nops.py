"""`s_nop` instructions, grouped by the instruction whose result they wait for."""

from collections.abc import Iterator

from wavelane.advice.att.evidence import KernelEvidence, Suggestion, others
from wavelane.analysis.att.flow import NO_LOOP
from wavelane.analysis.att.paths import Path
from wavelane.isa.semantics import idioms
from wavelane.isa.semantics.registers import LDS
from wavelane.isa.semantics.work import Work

_LONGEST_HAZARD = 20
"""No hazard lasts for more instructions than this. The longest follow a matrix instruction."""


def advise(evidence: KernelEvidence) -> Iterator[Suggestion]:
    kernel, sites = evidence.kernel, evidence.sites
    by_cause: dict[str, dict[int, tuple[int, int]]] = {}
    for site in evidence.placed:
        is_nop = idioms.is_hazard_nop(sites.semantics(site).mnemonic)
        if is_nop and (located := evidence.paths.find(site)) and (pair := _hazard(*located)):
            by_cause.setdefault(sites.semantics(pair[0]).mnemonic, {})[site] = pair
    for mnemonic, pairs in by_cause.items():
        # While the matrix pipe works, the next instruction would have had to wait anyway.
        costs = {site: kernel.share(kernel.use["bubble"][site]) for site in pairs}
        worst = max(costs, key=costs.__getitem__)
        cause, user = pairs[worst]
        text = (
            f"{evidence.place(user)} uses a register of {evidence.place(cause)} too soon for the "
            f"hardware, so the compiler pads the gap. {others(costs, 's_nop')}"
        )
        if sites.semantics(cause).work is Work.MATRIX:
            change = evidence.change(
                f"Put independent work between {mnemonic} and the use of its result, such as the "
                "matrix instructions of another accumulator.",
                triton="give each wave more tiles, with larger blocks or matrix_instr_nonkdim=16.",
            )
        else:
            change = f"Put independent work between {mnemonic} and the use of its result"
            is_repeated = sites.table["loop"][cause] != NO_LOOP
            change += ", or move it out of the loop." if is_repeated else "."
        yield evidence.suggest(costs, text, change)


def _hazard(path: Path, nop: int) -> tuple[int, int] | None:
    """The sites of the instruction that makes the hazard, and of the one that is kept back."""
    steps = path.steps
    user = next((at for at in path.after(nop) if steps[at].semantics.work is not Work.PAUSE), None)
    if user is None:
        return None
    reads, writes, _ = steps[user].registers
    used = (reads | writes) - {LDS, "scc"}
    causes = [
        at
        for at in path.before(nop)[:_LONGEST_HAZARD]
        if steps[at].semantics.work in (Work.MATRIX, Work.VALU, Work.SCALAR)
        and steps[at].registers.writes & used
    ]
    # A matrix instruction's hazard outlasts all others.
    matrix = [at for at in causes if steps[at].semantics.work is Work.MATRIX]
    return (steps[(matrix or causes)[0]].site, steps[user].site) if causes else None
