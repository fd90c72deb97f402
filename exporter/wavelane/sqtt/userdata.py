"""The packets that rocprofiler writes to user-data registers: code objects, clocks, intervals."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.model import Ints, ints
from wavelane.sqtt.registers import PIPES, Writes
from wavelane.sqtt.tokens import bits, extract, pack

USER_REGISTERS = _PACKETS_REGISTER, _CLOCK_REGISTER = 0xC342, 0xC343
_OPCODE, _TYPE, _ARGUMENT = pack(0, 7), pack(8, 11), pack(12, 31)
_CODE_OBJECT, _FULL_SAMPLE, _SETTING, _SHORT_SAMPLE = 4, 5, 6, 7
_COMMIT, _SIZE_LOW, _BASE_LOW, _BASE_HIGH, _SIZE_HIGH, _ID_LOW, _ID_HIGH, _NO_VALUE = range(8)
_REALTIME_KHZ, _COUNTER_INTERVAL = 0, 1
_UNLOAD, _PRELOADED, _SHORT_ID = pack(0, 0), pack(1, 1), pack(2, 31)

COMMIT = jit.struct("write code_object_id load_base size_bytes unload preloaded")
"""A code object was loaded or unloaded. `write` is the row of the word that said so."""


@dataclass(frozen=True)
class UserData:
    writes: Writes
    commits: NDArray[Any]
    realtime_hz: int | None
    counter_interval: tuple[int, int] | None
    """The position from which it is known, and the cycles between two counter samples."""


def read_user_data(writes: Writes) -> UserData:
    """AMD's decoder waits for an enabling word, but that reaches only one shader engine in four."""
    writes = writes.where(writes.register == _PACKETS_REGISTER)
    commits, opens = jit.structs(len(writes.value), COMMIT), np.zeros(len(writes.value), np.bool_)
    kept = np.zeros((PIPES, 16), np.int64)
    count = _read_packets(writes.value, writes.pipe_index, kept, opens, commits)

    def setting(which: int) -> tuple[int, int] | None:
        is_it = (extract(writes.value, _OPCODE) == _SETTING) & (
            extract(writes.value, _TYPE) == which
        )
        argument = extract(writes.value, _ARGUMENT)
        rows = np.flatnonzero(opens & is_it & (argument > 0))
        return (int(writes.position[rows[0]]), int(argument[rows[0]])) if len(rows) else None

    khz = setting(_REALTIME_KHZ)
    return UserData(
        writes, commits[:count].copy(), 1000 * khz[1] if khz else None, setting(_COUNTER_INTERVAL)
    )


def read_clock_samples(writes: Writes) -> tuple[Ints, Ints]:
    """gfx9's realtime samples: the shader clock and the realtime clock of each."""
    writes = writes.where(writes.register == _CLOCK_REGISTER)
    ticks = np.full(len(writes.value), -1)
    _read_samples(ints(writes.value), ticks)
    return writes.time[ticks >= 0], ticks[ticks >= 0]


@jit.kernel
def _read_packets(
    words: Ints, pipes: Ints, kept: Ints, opens: NDArray[np.bool_], commits: NDArray[Any]
) -> int:
    count, awaited = 0, _NO_VALUE
    for row in range(len(words)):
        word, pipe = words[row], pipes[row]
        if awaited == _NO_VALUE:
            opens[row] = True
            if bits(word, _OPCODE) == _CODE_OBJECT and not bits(word, _ARGUMENT):
                awaited = bits(word, _TYPE)
            continue
        kept[pipe, awaited] = word
        if awaited == _COMMIT:
            commit = commits[count]
            commit.write, commit.unload = row, bits(word, _UNLOAD)
            commit.preloaded = bits(word, _PRELOADED)
            long_id = kept[pipe, _ID_HIGH] << 32 | kept[pipe, _ID_LOW]
            commit.code_object_id = bits(word, _SHORT_ID) if bits(word, _SHORT_ID) else long_id
            commit.load_base = kept[pipe, _BASE_HIGH] << 32 | kept[pipe, _BASE_LOW]
            low, high = kept[pipe, _SIZE_LOW], kept[pipe, _SIZE_HIGH]
            commit.size_bytes = low if high == low else high << 32 | low  # rocprofv2 repeats it.
            count += commit.code_object_id != 0
        awaited = _NO_VALUE
    return count


@jit.kernel
def _read_samples(words: Ints, ticks: Ints) -> None:
    """A full sample is a 64-bit reading, then a fresher low half; a short one only the latter."""
    row = low = high = 0
    while row < len(words):
        opcode, length = bits(words[row], _OPCODE), bits(words[row], _ARGUMENT)
        usual = 3 if opcode == _FULL_SAMPLE else 1 if opcode == _SHORT_SAMPLE else 0
        row += length if length else usual
        if usual and row < len(words):
            if opcode == _FULL_SAMPLE and (length == 0 or length >= usual):
                low, high = words[row - 2], words[row - 1]
            high += words[row] < low
            low = words[row]
            ticks[row] = (high & 0x7FFFFFFF) << 32 | low
        row += 1
