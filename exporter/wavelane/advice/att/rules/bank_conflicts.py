"""LDS instructions that stall for longer than their bytes can explain."""

from collections.abc import Iterator

from wavelane.advice.att.evidence import KernelEvidence, Suggestion
from wavelane.isa.semantics.registers import LDS, registers_of
from wavelane.isa.semantics.volume import lane_bytes
from wavelane.isa.semantics.work import Work
from wavelane.words import counted, percent

_READ_BYTES_PER_CYCLE, _WRITE_BYTES_PER_CYCLE = 128, 64
"""32 banks give 4 bytes each. A write brings its data along, at half that rate."""
_LEAST_EXCESS = 1.5
"""Halfway to the factor of 2 that the mildest conflict has."""


def advise(evidence: KernelEvidence) -> Iterator[Suggestion]:
    """A stall shows at an instruction behind the one that conflicts, so a loop counts as a whole.

    LDS serves one instruction at a time. At worst, each has to wait for one of every other wave.
    """
    if not (launch := evidence.launch):
        return
    waves, counts = launch.most_resident * launch.waves_per_workgroup, evidence.kernel.counts
    by_loop: dict[int, list[int]] = {}
    for site in evidence.placed:
        if evidence.kernel.work[site] == Work.LDS:
            by_loop.setdefault(int(evidence.sites.table["loop"][site]), []).append(site)
    for sites in by_loop.values():
        hits, stall = (int(counts[name][sites].sum()) for name in ("hits", "stall"))
        own = sum(int(counts["hits"][it]) * _cycles(evidence, it) for it in sites)
        if stall < _LEAST_EXCESS * waves * own:
            continue
        costs = {site: evidence.stall_time(site) for site in sites}
        text = (
            f"The LDS instructions here stall for {stall / hits:,.0f} cycles each, which is "
            f"{percent(sum(costs.values()))} of the time. Without conflicts they would stall for "
            f"at most {waves * own / hits:,.0f}, even with {counted(waves, 'wave')} using LDS at "
            "once. The trace has no addresses; SQ_LDS_BANK_CONFLICT is the counter to confirm it."
        )
        change = evidence.change(
            "Pad or swizzle the layout in LDS, so that neighbouring lanes use different banks.",
            triton="change the swizzle through the block sizes, matrix_instr_nonkdim or, before "
            "gfx950, kpack.",
            hip="add a column to the __shared__ array, or XOR the column with the row.",
            ck="pad the block's LDS descriptor (ABlockLdsExtraM, BBlockLdsExtraN).",
        )
        for wait in evidence.waits:  # A shorter queue also brings the data back sooner.
            if wait.operation in sites:
                costs[wait.site] = costs.get(wait.site, 0) + wait.share
        worst = max(sites, key=costs.__getitem__)
        yield evidence.suggest(costs, text, change, site=worst, relieves=[Work.LDS])


def _cycles(evidence: KernelEvidence, site: int) -> float:
    """What LDS takes for an instruction without conflicts. A bank gives no less than 4 bytes."""
    text, lanes = evidence.sites.text(site), (evidence.launch and evidence.launch.wave_size) or 64
    is_read = LDS in registers_of(text, evidence.sites.program.generation).reads
    rate = _READ_BYTES_PER_CYCLE if is_read else _WRITE_BYTES_PER_CYCLE
    return max(lane_bytes(text), 4) * lanes / rate
