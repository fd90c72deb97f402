"""Loads of few bytes for each lane, where one wide load could do the work of several."""

from collections.abc import Iterator
from itertools import pairwise

from wavelane.advice.att.evidence import KernelEvidence, Requests, Suggestion
from wavelane.isa.semantics import idioms
from wavelane.isa.semantics.volume import lane_bytes
from wavelane.isa.semantics.work import Work
from wavelane.words import counted, percent

_WIDEST_BYTES, _NARROW_BYTES = 16, 4


def advise(evidence: KernelEvidence) -> Iterator[Suggestion]:
    sites, counts = evidence.sites, evidence.kernel.counts
    loads = [
        site
        for site in evidence.placed
        if evidence.kernel.work[site] == Work.MEMORY
        and lane_bytes(sites.text(site))
        and idioms.is_plain_load(sites.text(site))
    ]
    narrow = [site for site in loads if lane_bytes(sites.text(site)) <= _NARROW_BYTES]
    if not narrow:
        return
    is_most = 2 * counts["hits"][narrow].sum() > counts["hits"][loads].sum()
    if evidence.figures.fills_memory:  # Wider loads would ask for the same bytes.
        return
    if evidence.verdict.bound == "memory_bandwidth" and is_most:
        chosen = narrow
        reason = "They fill the path to memory, which works by instructions and cache lines."
        change = "Let each lane load 16 adjacent bytes, and neighbouring lanes the next ones. If "
        change += "the data is strided, transpose it through LDS."
    else:
        chosen = _adjacent(evidence, narrow)
        reason = "Their addresses are adjacent, from the same registers."
        change = "Merge these into loads of up to 16 bytes for each lane."
    if not chosen:
        return
    widths = {site: lane_bytes(sites.text(site)) for site in chosen}
    costs = {it: evidence.time(it) * (1 - widths[it] / _WIDEST_BYTES) for it in chosen}
    worst = max(costs, key=costs.__getitem__)
    text = (
        f"{counted(len(chosen), 'load')} of {counted(widths[worst], 'byte')} for each lane "
        f"{'takes' if len(chosen) == 1 else 'take'} {percent(sum(map(evidence.time, chosen)))} of "
        f"the time to issue. {reason}"
    )
    change = evidence.change(
        change,
        triton="tell the compiler what is contiguous and aligned, with tl.multiple_of and "
        "tl.max_contiguous, and make unit strides tl.constexpr.",
        hip="load through a vector type such as float4, from a pointer that is aligned to 16.",
        ck="raise SrcScalarPerVector.",
    )
    yield evidence.suggest(costs, text, change, requests=Requests.CHANGED, relieves=[Work.MEMORY])


def _adjacent(evidence: KernelEvidence, loads: list[int]) -> list[int]:
    """The loads that read bytes next to another's, with no change to the address in between."""
    groups: dict[tuple[object, ...], list[tuple[int, int]]] = {}
    for site in loads:
        if located := evidence.paths.find(site):
            path, at = located
            step, offset = path.steps[at], idioms.immediate_offset(evidence.sites.text(site))
            address = step.registers.address
            key = (path, step.semantics.mnemonic, address, path.writer(at, address))
            groups.setdefault(key, []).append((offset, site))
    found = set()
    for group in groups.values():
        for (offset, site), (next_offset, next_site) in pairwise(sorted(group)):
            if next_offset - offset == lane_bytes(evidence.sites.text(site)):
                found |= {site, next_site}
    return sorted(found)
