"""Operations that the compiler expands into many instructions, for cases that may never come."""

from collections.abc import Iterator

from wavelane.advice.att.evidence import KernelEvidence, Suggestion
from wavelane.isa.semantics import idioms
from wavelane.isa.semantics.registers import EXEC
from wavelane.isa.semantics.work import Work
from wavelane.words import counted, percent

_NEAR = 64
"""The instructions within which a scheduler leaves the parts of one expansion."""
_CHANGES = {
    # What to do, and how in Triton and in HIP.
    "division": (
        "Multiply by a reciprocal that is computed once, or accept an approximate division.",
        "multiply by 1 / x, or use libdevice.fast_dividef.",
        "multiply by __builtin_amdgcn_rcpf(x) for float; __fdividef is an ordinary division.",
    ),
    "integer division": (
        "Divide by a constant or a power of two, or pass a multiplier and a shift from the host.",
        "make the divisor tl.constexpr.",
        "make the divisor a template argument.",
    ),
    "exp2": (
        "Use the hardware's exp2 without the scaling that keeps denormal results.",
        "use tl.exp2, which flushes them, or pass allow_flush_denorm=True.",
        "call __builtin_amdgcn_exp2f, or compile with -fgpu-flush-denormals-to-zero.",
    ),
    "exp": (
        "Use exp2 of the argument times log2(e), and fold that factor into an earlier scale.",
        "use tl.exp2.",
        "call __expf.",
    ),
    "log2": (
        "Use the hardware's log2 without the scaling for denormal arguments.",
        "pass allow_flush_denorm=True.",
        "call __builtin_amdgcn_logf, or compile with -fgpu-flush-denormals-to-zero.",
    ),
    "sqrt": (
        "Accept the hardware's square root, which is not correctly rounded.",
        "use tl.sqrt or tl.rsqrt.",
        "call __builtin_amdgcn_sqrtf or rsqrtf.",
    ),
}


def advise(evidence: KernelEvidence) -> Iterator[Suggestion]:
    kernel, sites = evidence.kernel, evidence.sites
    valu = [site for site in evidence.placed if kernel.work[site] == Work.VALU]
    time_per_hit = sum(map(evidence.time, valu)) / max(int(kernel.counts["hits"][valu].sum()), 1)
    for expansion in idioms.expansions_in([sites.text(site) for site in evidence.placed]):
        markers = [
            site
            for site in valu
            if idioms.is_marker(sites.text(site), expansion)
            and (not expansion.constant or _is_rescaled(evidence, site))
        ]
        if not markers:
            continue
        saved = (expansion.instructions - expansion.fast) * time_per_hit
        costs = {site: int(kernel.counts["hits"][site]) * saved for site in markers}
        text = (
            f"The code has {expansion.kind} in {counted(len(markers), 'place')}, each about "
            f"{expansion.instructions} VALU instructions where {expansion.fast} could do. The rest "
            f"take about {percent(sum(costs.values()))} of the time."
        )
        change, triton, hip = _CHANGES[expansion.kind]
        change = evidence.change(change, triton=triton, hip=hip)
        yield evidence.suggest(costs, text, change, relieves=[Work.VALU])


def _is_rescaled(evidence: KernelEvidence, site: int) -> bool:
    """Whether what takes the result scales it, itself or by a factor that was picked for it."""
    if not (located := evidence.paths.find(site)):
        return False
    path, at = located
    result = path.steps[at].registers.writes
    user = next(
        (it for it in path.after(at)[:_NEAR] if path.steps[it].registers.reads & result), None
    )
    if user is None:
        return False
    inputs = path.steps[user].registers.reads - result - {EXEC}
    writers = (path.writer(user, frozenset([name])) for name in inputs)
    near = [user, *(it for it in writers if it is not None)]
    return any(idioms.rescales(path.steps[it].semantics.mnemonic) for it in near)
