"""CUs that have finished stand empty while the last workgroups run."""

import math
from collections.abc import Iterator

from wavelane.advice.att.evidence import KernelEvidence, Suggestion
from wavelane.advice.att.figures import HALF
from wavelane.advice.att.hardware import START_UP_CYCLES
from wavelane.words import percent


def advise(evidence: KernelEvidence) -> Iterator[Suggestion]:
    launch = evidence.launch
    if not launch or not launch.is_whole or evidence.figures.units_used <= HALF:
        return
    if launch.tail_share * launch.span_cycles < START_UP_CYCLES:
        return
    text = f"On average a {launch.unit} is done {percent(launch.tail_share)} of the span before "
    text += "the last one."
    unused = -launch.rounds % 1 if launch.rounds > 1 else 0
    per_unit = launch.workgroups / launch.cus
    fewer = -per_unit % 1
    # A last round that is not full explains a tail of up to this much.
    if unused / (launch.rounds + unused) >= HALF * launch.tail_share:
        at_once = round(launch.workgroups / launch.rounds)
        text += (
            f" In the traced engines, {launch.workgroups:,} workgroups run {at_once:,} at a time: "
            f"{launch.rounds:,.2f} rounds, of which the last is {percent(1 - unused)} full."
        )
        change = _retile(evidence, "Fill the last round, or make it shorter.", "what the GPU holds")
    elif launch.rounds <= 1 and fewer / (per_unit + fewer) >= HALF * launch.tail_share:
        text += (
            f" In the traced engines, {launch.workgroups:,} workgroups share {launch.cus:,} "
            f"{launch.unit}s, so some of those get {math.ceil(per_unit):,} and the others fewer."
        )
        aim = f"Give all {launch.unit}s the same number of workgroups."
        change = _retile(evidence, aim, f"the GPU's {launch.unit}s")
    else:
        if launch.unevenness:
            text += f" Long workgroups (p90) take {launch.unevenness:.2f} times as long as short "
            text += "ones (p10)."
        change = (
            "Even out the workgroups: start the longest first, or split the work into smaller "
            "pieces that CUs take as they get free."
        )
    yield Suggestion(launch.tail_share, text, change)


def _retile(evidence: KernelEvidence, aim: str, multiple_of: str) -> str:
    return evidence.change(
        f"{aim} Choose tiles whose number is a multiple of {multiple_of}, or split the last tiles "
        "among all CUs.",
        triton="change the block sizes, or use split-K or a persistent (stream-K) kernel.",
        hip="change the tile size, or let a fixed grid loop over smaller pieces.",
        ck="choose another tile, KBatch, or the Stream-K GEMM.",
    )
