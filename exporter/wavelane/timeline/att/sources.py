"""Source lines: on each instruction, and as regions of a row of their own."""

from pathlib import PurePosixPath

import numpy as np

from wavelane.analysis.att.sources import stacks_of
from wavelane.codeobj.function import Stack, without_build_paths
from wavelane.model import Coded, Column, Ints, Regions, Sink, ints, offsets_of
from wavelane.sqtt.decode import Batch
from wavelane.sqtt.program import Program
from wavelane.timeline.regions import add_labels, flat_regions

_UNKNOWN, _NO_LINE = 0, -1


def source_columns(stacks: list[Stack]) -> list[Column]:
    stacks = without_build_paths(stacks)
    places = [[f"{f.file}:{f.line} {f.function}".rstrip() for f in stack[1:]] for stack in stacks]
    return [
        Column("source", Coded.each([f"{s[0].file}:{s[0].line}" if s else "" for s in stacks])),
        Column("inlined_at", Coded.each(["\n".join(callers) for callers in places])),
    ]


class SourceLines:
    """One region for each run of a wave's instructions that come from one line."""

    def __init__(self, sink: Sink, program: Program) -> None:
        self._sink, self._program = sink, program
        self._of_stack: dict[Stack, int] = {(): _NO_LINE}
        self._of_instruction = ints([_NO_LINE])

    def regions(self, batch: Batch, tracks: Ints) -> Regions:
        records, sizes = batch.records, batch.pieces["records"]
        labels = self._labels(ints(records["instruction"]))
        is_new = np.diff(labels, prepend=_UNKNOWN) != 0
        is_new[offsets_of(sizes)[:-1][sizes > 0]] = True
        firsts = np.flatnonzero(is_new)
        lasts = np.append(firsts[1:], len(records))[: len(firsts)] - 1
        piece = offsets_of(sizes).searchsorted(firsts, "right") - 1
        limit = np.where(batch.pieces["is_last"], batch.waves["end"], batch.pieces["next_time"])
        end = np.minimum(records["time"][lasts] + records["duration"][lasts], limit[piece])
        shown = labels[firsts] != _NO_LINE
        return flat_regions(
            tracks[piece][shown], records["time"][firsts][shown], end[shown], labels[firsts][shown]
        )

    def _labels(self, numbers: Ints) -> Ints:
        missing = len(self._program) + 1 - len(self._of_instruction)
        known = self._of_instruction = np.pad(self._of_instruction, (0, missing))
        wanted = np.unique(numbers[known[numbers + 1] == _UNKNOWN])
        stacks = stacks_of(self._program, wanted)
        if new := [stack for stack in dict.fromkeys(stacks) if stack not in self._of_stack]:
            names = [f"{PurePosixPath(stack[0].file).name}:{stack[0].line}" for stack in new]
            # The UI leaves digits out when it colours by name, which would make all lines alike.
            first = add_labels(self._sink, "source", names, names, *source_columns(new))
            self._of_stack |= {stack: label for label, stack in enumerate(new, first)}
        known[wanted + 1] = [self._of_stack[stack] for stack in stacks]
        return known[numbers + 1]
