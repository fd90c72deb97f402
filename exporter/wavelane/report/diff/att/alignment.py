"""Align the instructions of two builds of a loop, whose addresses and registers have moved."""

from collections.abc import Sequence

import numpy as np

from wavelane.isa.brief import brief
from wavelane.isa.semantics.work import Work, work_of
from wavelane.model import ints
from wavelane.report.diff.comparison import LoopInstruction, LoopRow
from wavelane.report.model.att import Kernel

_MOST_CELLS = 25_000_000
_BY_MNEMONIC, _BY_OPERANDS, _BY_TEXT = 4, 3, 1
"""What a pair scores: for one mnemonic, also for a wait's equal operands, also for equal text."""
_MOST_WAITED = 1000
"""Equal waits also score the cycles that both take, since the rest moves around them."""
_ANY_GENERATION = 0


def is_wait(text: str) -> bool:
    return work_of(_mnemonic(text), _ANY_GENERATION) in (Work.WAIT, Work.BARRIER)


def _mnemonic(text: str) -> str:
    return text.partition(" ")[0]


def main_loop(kernel: Kernel) -> list[LoopInstruction]:
    """The instructions that ran in it and in the loops inside it, by address."""
    loop = next((it for it in kernel.loops if it.is_main), None)
    own = [it for it in kernel.instructions if loop and it.loop == loop.address]
    if not loop or not own:
        return []
    low, high = own[0].address or 0, own[-1].address or 0
    header_hits = sum(it.cost.hits for it in own if it.address == loop.address)
    passes = max(header_hits, loop.iteration_cycles.count, 1)
    inner = {
        it.address for it in kernel.loops if it.depth > loop.depth and low <= it.address <= high
    }
    return [
        LoopInstruction(it.address, it.text, round((it.cost.latency + it.cost.idle) / passes, 1))
        for it in kernel.instructions
        if it.address is not None
        and it.code_object_id == own[0].code_object_id
        and it.loop in (loop.address, *inner)
    ]


def align(base: Sequence[LoopInstruction], new: Sequence[LoopInstruction]) -> list[LoopRow]:
    """The best common subsequence. Nothing if a side has no loop, or the loops are huge."""
    if not 0 < len(base) * len(new) <= _MOST_CELLS:
        return []
    texts = [it.text for it in (*base, *new)]
    mnemonic, operands, text = (
        np.unique(keys, return_inverse=True)[1]
        for keys in ([*map(_mnemonic, texts)], [*map(brief, texts)], texts)
    )
    best = np.zeros((len(base) + 1, len(new) + 1), np.int32)
    others, waited = slice(len(base), None), ints([round(it.cycles) for it in new])
    for row in range(len(base)):
        is_alike, is_equal = mnemonic[others] == mnemonic[row], operands[others] == operands[row]
        scores = _BY_MNEMONIC + np.where(is_equal, _BY_OPERANDS, 0)
        scores[text[others] == text[row]] += _BY_TEXT
        if is_wait(base[row].text):
            shared = np.minimum(waited[is_equal], round(base[row].cycles))
            scores[is_equal] += shared.clip(0, _MOST_WAITED)
        paired = np.where(is_alike, best[row, :-1] + scores, 0)
        best[row + 1, 1:] = np.maximum.accumulate(np.maximum(best[row, 1:], paired))

    rows, old, fresh = [], len(base), len(new)
    while old or fresh:
        if fresh and best[old, fresh] == best[old, fresh - 1]:
            fresh -= 1
            rows.append(LoopRow(None, new[fresh]))
        elif not fresh or best[old, fresh] == best[old - 1, fresh]:
            old -= 1
            rows.append(LoopRow(base[old], None))
        else:
            old, fresh = old - 1, fresh - 1
            rows.append(LoopRow(base[old], new[fresh]))
    return rows[::-1]
