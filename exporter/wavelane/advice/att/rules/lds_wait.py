"""LDS reads that a loop waits for as soon as it has issued them."""

from collections.abc import Iterator

from wavelane.advice.att.evidence import KernelEvidence, Suggestion, costs_of, others
from wavelane.advice.att.figures import HALF
from wavelane.analysis.att.stalls import BlockedWait
from wavelane.isa.semantics.registers import LDS, registers_of
from wavelane.words import counted

_LDS_LATENCY_CYCLES = 64


def advise(evidence: KernelEvidence) -> Iterator[Suggestion]:
    sites = evidence.sites
    waits = [
        wait._replace(share=wait.share * min(_room_cycles(wait) / wait.cycles, 1))
        for wait in evidence.waits
        if wait.kind == "wait_lds"
        and wait.lead_cycles < _LDS_LATENCY_CYCLES
        and LDS in registers_of(sites.text(wait.operation), sites.program.generation).reads
        and _room_cycles(wait) >= min(wait.cycles, _LDS_LATENCY_CYCLES) * HALF
    ]
    if not waits:
        return
    wait, costs = max(waits, key=lambda it: it.share), costs_of(waits)
    assert wait.dependence
    text = f"The wait begins {wait.lead_cycles:,} cycles after {evidence.place(wait.operation)} "
    text += f"and lasts {wait.cycles:,}."
    if (rise := wait.dependence.rise).instructions:
        text += f" That read could rise past {counted(rise.instructions, 'instruction')}"
        text += ", if it had registers of its own." if rise.reuses_registers else "."
    change = evidence.change(
        "Issue the LDS reads earlier, so that arithmetic runs while they are under way.",
        triton="lower waves_per_eu if you set it, since it limits the registers.",
        hip="read the next fragment into a second set of variables before using this one.",
        ck="choose the Intrawave scheduler, which interleaves LDS reads with matrix instructions.",
    )
    yield evidence.suggest(costs, f"{text} {others(costs, 'wait')}", change, site=wait.site)


def _room_cycles(wait: BlockedWait) -> float:
    tied = wait.dependence
    return tied.rise.cycles + tied.sink_cycles if tied else 0
