"""Hand on the state timelines of waves, with the barrier waits that the stitcher inferred."""

from typing import Any

from numpy.typing import NDArray

from wavelane import jit
from wavelane.sqtt.lanes import REACH, STATE_RING, end_of
from wavelane.sqtt.records import State

MAX_HELD = 8 * REACH


@jit.inline
def _emit(wave: jit.Struct, out: NDArray[Any], count: int, state: int, cycles: int) -> int:
    out[count].state, out[count].duration = state, cycles
    wave.states_end += cycles
    return count + 1


@jit.inline
def _release_until(
    lane: jit.Struct, wave: jit.Struct, time: int, top: int, out: NDArray[Any], count: int
) -> int:
    """Hand on the intervals below index `top` that have ended by `time`."""
    while wave.states.first < top:
        oldest = lane.states[wave.states.first % STATE_RING]
        if wave.states_end + oldest.duration > time:
            break
        count = _emit(wave, out, count, oldest.state, oldest.duration)
        wave.states.first += 1
    return count


@jit.kernel
def release_states(
    waves: NDArray[Any],
    pieces: NDArray[Any],
    lanes: NDArray[Any],
    records: NDArray[Any],
    out: NDArray[Any],
) -> int:
    """Move states to `out` as far as each piece's `records` go. Return their number."""
    count = first_record = 0
    for row in range(len(waves)):
        wave, piece, first_count = waves[row], pieces[row], count
        lane, top = lanes[wave.lane], wave.states.top
        for index in range(first_record, first_record + piece.records):
            gap = records[index]
            if gap.inferred:
                count = _release_until(lane, wave, gap.time, top, out, count)
                covering = lane.states[wave.states.first % STATE_RING]
                before, end = gap.time - wave.states_end, wave.states_end + covering.duration
                if wave.states.first < top and before >= 0 and gap.time <= end_of(gap) <= end:
                    count = _emit(wave, out, count, covering.state, before)
                    count = _emit(wave, out, count, State.WAIT.value, gap.duration)
                    covering.duration = end - end_of(gap)
        first_record += piece.records

        count = _release_until(
            lane, wave, 2**62, top if piece.is_last else top - MAX_HELD, out, count
        )
        settled = min(wave.previous_end, piece.next_time)
        count = _release_until(lane, wave, settled, top - 1, out, count)
        piece.states = count - first_count
    return count
