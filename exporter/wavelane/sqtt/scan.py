"""Kernels that split bytes into tokens and give each its time."""

from typing import Any

from numpy.typing import NDArray

from wavelane import jit
from wavelane.model import Ints
from wavelane.sqtt.layouts import (
    FORM_ADVANCE,
    FORM_REALTIME,
    GFX9,
    GFX9_SLOTS,
    MISC_FILLER,
    MISC_RESET,
)
from wavelane.sqtt.tokens import Kind, Tokens, bits

SCANNER = jit.struct(
    "position window_start window_end stop clock keep",
    "origin has_origin claimed",  # gfx9: the stamp at clock 0, and a token that a reset used up
    "extending ready_is_late",  # RDNA
)
"""A pass over a buffer. Positions count half bytes from the start of the buffer: tokens that start
before `stop` are scanned, and the bytes at hand are those from `window_start` to `window_end`.
`keep` has a bit per kind that the caller wants."""

RESET_REACH_BYTES = 1 << 16
"""How far a gfx9 clock reset looks for its timestamp. Real ones are a few tokens away."""
READY_REACH = 64
"""How many tokens of one cycle a late READY can overtake."""
_CLOCK_LIMIT = 2**48  # Over a day of cycles. A timestamp that passes it is damage.

_WHAT = int(GFX9.fields[Kind.MISC].what)
_STAMP = int(GFX9.fields[Kind.TIMESTAMP].value)


@jit.inline
def _gfx9_kind(step: jit.Struct, word: int) -> int:
    kind: int = step.kind
    if kind == Kind.MISC and bits(word, _WHAT) == MISC_FILLER:
        return Kind.TIME.value
    if kind == Kind.MISC and bits(word, _WHAT) == MISC_RESET:
        return Kind.RESET.value
    return kind


@jit.inline
def _reset(scanner: jit.Struct, steps: NDArray[Any], words: Ints, at: int, clock: int) -> int:
    """The clock after a reset: the next timestamp sets it, unless another reset comes first."""
    size = min(scanner.window_end - scanner.window_start, at + 2 * RESET_REACH_BYTES)
    while at < size:
        word = words[at >> 1]
        step = steps[word & 0xFF]
        kind = _gfx9_kind(step, word)
        if at + step.nibbles <= size and (kind == Kind.TIMESTAMP or kind == Kind.RESET):
            scanner.claimed = scanner.window_start + at
            if kind == Kind.RESET:
                break
            stamp = bits(word, _STAMP)
            if not scanner.has_origin:
                scanner.origin, scanner.has_origin = stamp - clock + 4, True
            return (stamp - scanner.origin) & ~3 if stamp > scanner.origin else clock
        at += step.nibbles
    return clock


@jit.kernel
def scan_gfx9(
    scanners: NDArray[Any],
    steps: NDArray[Any],
    fields: NDArray[Any],
    words: Ints,
    out: Tokens,
    count: int,
) -> int:
    """Append kept tokens to the `count` in `out` until it is full. Return the new count."""
    scanner = scanners[0]
    start, clock, keep = scanner.window_start, scanner.clock, scanner.keep
    at, stop, size = scanner.position - start, scanner.stop - start, scanner.window_end - start
    while at < stop and count < len(out):
        word = words[at >> 1]
        step = steps[word & 0xFF]
        following = at + step.nibbles
        if following > size:
            break
        kind = _gfx9_kind(step, word)
        if start + at != scanner.claimed:
            clock += 4 * bits(word, step.delta)
            if kind == Kind.RESET:
                clock = _reset(scanner, steps, words, following, clock)
        if bits(word, fields[kind].slot) >= GFX9_SLOTS:
            kind = Kind.DAMAGED.value
        token = out[count]
        token.time, token.word, token.position, token.kind = clock, word, start + at, kind
        count += keep >> kind & 1
        at = following
    scanner.position, scanner.clock = start + at, clock
    return count


@jit.inline
def _timestamp(fields: jit.Struct, word: int, clock: int) -> tuple[int, int]:
    """What an RDNA TIMESTAMP really is, and the clock after it."""
    lost, realtime = bits(word, fields.lost) != 0, bits(word, fields.realtime) != 0
    advances = not realtime
    if fields.form:
        advances = bits(word, fields.form) == FORM_ADVANCE
        realtime = bits(word, fields.form) == FORM_REALTIME
    if not advances:
        return Kind.REALTIME.value if realtime and not lost else Kind.TIMESTAMP.value, clock
    if clock + bits(word, fields.value) >= _CLOCK_LIMIT:
        return Kind.DAMAGED.value, clock
    return Kind.LOSS.value if lost else Kind.TIMESTAMP.value, clock + bits(word, fields.value)


@jit.kernel
def scan_rdna(
    scanners: NDArray[Any],
    steps: NDArray[Any],
    fields: NDArray[Any],
    words: Ints,
    out: Tokens,
    count: int,
) -> int:
    """As `scan_gfx9`, for the bit stream of gfx10 and later."""
    scanner = scanners[0]
    start, clock, keep = scanner.window_start, scanner.clock, scanner.keep
    at, stop, size = scanner.position - start, scanner.stop - start, scanner.window_end - start
    extending, ready_is_late = scanner.extending != 0, scanner.ready_is_late != 0
    while at < stop and count < len(out):
        shift = 4 * (at & 1)
        prefix = words[at >> 1] >> shift & 0xFF
        word = words[(at >> 1) + 1] << 8 - shift | prefix
        step = steps[prefix]
        kind: int = step.kind
        if extending:  # Some forms of WAVE_START_EXT go on in bytes whose lowest bit is set.
            if prefix & 1:
                at += 2
                continue
            extending = kind == Kind.NOP
        if at + step.nibbles > size:
            break
        clock += bits(word, step.delta) + step.bias
        row, time = count, clock
        if kind == Kind.TIMESTAMP:
            kind, clock = _timestamp(fields[kind], word, clock)
            time = clock
        elif kind == Kind.WAVE_START_EXT:
            extending = True
        elif ready_is_late and kind == Kind.READY:
            time -= 1
            while row > max(count - READY_REACH, 0) and out[row - 1].time > time:
                out[row] = out[row - 1]
                row -= 1
        token = out[row]
        token.time, token.word, token.position, token.kind = time, word, start + at, kind
        count += keep >> kind & 1
        at += step.nibbles
    scanner.position, scanner.clock, scanner.extending = start + at, clock, extending
    return count
