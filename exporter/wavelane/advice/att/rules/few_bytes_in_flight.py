"""Waves wait for their loads while the path to memory has room for more."""

from collections.abc import Iterator

from wavelane.advice.att.evidence import KernelEvidence, Requests, Suggestion, costs_of
from wavelane.advice.att.figures import HALF
from wavelane.advice.att.rules.draining_wait import needed_load_waits
from wavelane.analysis.att.dependence import decides_next_pass
from wavelane.analysis.att.stalls import BlockedWait
from wavelane.isa.semantics.counters import Queue
from wavelane.words import percent


def advise(evidence: KernelEvidence) -> Iterator[Suggestion]:
    figures, throughput = evidence.figures, evidence.kernel.throughput
    is_loop = figures.loop_share >= HALF
    # In a launch that is too small, only a loop has more to load.
    bounds = ("memory_latency", "too_little_work") if is_loop else ("memory_latency",)
    if evidence.verdict.bound not in bounds or not throughput or not throughput.in_flight_mean:
        return
    waits = needed_load_waits(evidence)
    if is_loop:
        waits = [
            it for it in waits if it.site in figures.loop_rows and _can_run_ahead(evidence, it)
        ]
    if not (costs := costs_of(waits)) or sum(costs.values()) < figures.memory_stalls:
        return
    text = f"A CU has at most {throughput.in_flight_mean / 1024:,.1f} KiB of loads in flight"
    text += " on average"
    if throughput.load_latency:
        text += f", and a load that is waited for takes {throughput.load_latency:,} cycles"
    text += (
        f". Waves spend {percent(sum(costs.values()))} of the time waiting for loads, and memory "
        "seldom refuses a new one."
    )
    tied, launch = waits[0].dependence, evidence.launch
    if tied and tied.rise.obstacle == "address" and tied.rise.obstacle_site is not None:
        text += (
            f" The costliest needs for its address what {evidence.place(tied.rise.obstacle_site)}"
        )
        text += " brings, so that load has to run further ahead still."
    if is_loop and launch and launch.limited_by == "lds" and launch.workgroups_per_cu == 1:
        text += f" A workgroup already has {launch.lds_bytes or 0:,} bytes of LDS, so a further "
        text += "stage may need smaller tiles."
    if is_loop:
        change = "Keep more bytes in flight: load one more iteration ahead."
        # The trace has no addresses, so it does not show how many stages the loop already has.
        if evidence.sites.semantics(max(costs, key=costs.__getitem__)).limits.get(Queue.LOAD) == 0:
            change = (
                "Keep more bytes in flight: let this wait leave a later iteration's loads under "
                "way. It drains them all, so no stage gains anything until it changes. Add a stage "
                "if the loop has none to spare."
            )
        change = evidence.change(
            change,
            triton="raise num_stages.",
            hip="add a buffer for the next iteration's data, or unroll with the loads first.",
            ck="choose a pipeline with more prefetch stages.",
        )
    else:
        change = evidence.change(
            "Keep more bytes in flight: let each thread load more before it uses any.",
            triton="raise the block size at the same num_warps.",
            hip="handle several elements in each thread, with all the loads first.",
        )
    yield evidence.suggest(costs, text, change, requests=Requests.CHANGED)


def _can_run_ahead(evidence: KernelEvidence, wait: BlockedWait) -> bool:
    located = evidence.paths.find(wait.operation)
    return not located or not decides_next_pass(*located)
