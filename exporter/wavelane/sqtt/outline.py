"""One quick pass over a buffer, which keeps the few tokens that are not about instructions."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.model import Flags
from wavelane.sqtt import events, occupancy, registers
from wavelane.sqtt.layouts import GFX9
from wavelane.sqtt.stream import Buffer, TokenStream
from wavelane.sqtt.tokens import Kind, Tokens, bits, kind_mask, of_kind
from wavelane.sqtt.userdata import USER_REGISTERS

MAX_DAMAGED_TOKENS = 16
"""Decoding falls back into step after a stray bad token. After this many it gives up."""
_KEPT = (*occupancy.KINDS, *registers.KINDS, *events.KINDS, Kind.REALTIME, Kind.DAMAGED)
_NOTED = (Kind.PERF, Kind.DATA, Kind.DATA_IMM)
_KEPT_MASK = kind_mask(*_KEPT)
_IS_READ = np.zeros(1 << 16, np.bool_)
_IS_READ[[*registers.COMPUTE_REGISTERS, *USER_REGISTERS]] = True
_TALLY = jit.struct("kinds damaged")


@dataclass(frozen=True)
class Outline:
    """If it `gave_up`, then `buffer` and `tokens` end at the first damaged token."""

    buffer: Buffer
    tokens: Tokens
    kinds: int
    """A bit for each kept or noted kind that occurs."""
    damaged: Tokens
    gave_up: bool
    ends_in_token: bool
    end_cycles: int

    @classmethod
    def of(cls, buffer: Buffer) -> Self:
        layout, stream = buffer.header.layout, TokenStream(buffer, *_KEPT, *_NOTED)
        blocks, tallies = [], jit.structs(1, _TALLY)
        for block in stream:
            blocks.append(jit.joined([block[: _sift(block, layout.fields, _IS_READ, tallies)]]))
            if gave_up := tallies[0].damaged >= MAX_DAMAGED_TOKENS:
                break
        tokens, clock = jit.joined(blocks), stream.clock
        damaged = of_kind(tokens, Kind.DAMAGED) if tallies[0].damaged else tokens[:0]
        if gave_up:
            damaged, clock = damaged[:1], damaged["time"][0]
            buffer = replace(buffer, size_bytes=int(damaged["position"][0]) // 2)
            tokens = tokens[: tokens["position"].searchsorted(damaged["position"][0])]
        # RDNA buffers are padded with bits that can look like the start of a token.
        is_cut = layout is GFX9 and stream.bytes_read < buffer.size_bytes
        end_cycles = int(tokens["time"].max(initial=clock))
        return cls(
            buffer, tokens, int(tallies[0].kinds), damaged, bool(gave_up), is_cut, end_cycles
        )


@jit.kernel
def _sift(tokens: Tokens, fields: NDArray[Any], is_read: Flags, tallies: NDArray[Any]) -> int:
    """Move the tokens that say something to the front. Most writes and MISCs say nothing."""
    tally, count = tallies[0], 0
    for row in range(len(tokens)):
        kind, word = tokens[row].kind, tokens[row].word
        tally.kinds |= 1 << kind
        tally.damaged += kind == Kind.DAMAGED
        field, says = fields[kind], _KEPT_MASK >> kind & 1 != 0
        if kind == Kind.REG:
            says = is_read[bits(word, field.addr)]
        elif kind == Kind.MISC:
            says = bits(word, field.what) | bits(word, field.first) | bits(word, field.last) != 0
        tokens[count] = tokens[row]
        count += says
    return count
