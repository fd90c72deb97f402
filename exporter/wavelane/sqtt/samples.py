"""Samples in a buffer: realtime pairs, gfx9 performance counters, and shader data."""

import numpy as np

from wavelane import jit
from wavelane.model import Ints, Table
from wavelane.sqtt.header import CUS_PER_ARRAY
from wavelane.sqtt.layouts import GFX9
from wavelane.sqtt.registers import Writes
from wavelane.sqtt.tokens import Kind, Layout, Tokens, of_kind
from wavelane.sqtt.userdata import read_clock_samples

COUNTERS_PER_BANK = 4
IMMEDIATE_FORM, FROM_TRAP_HANDLER = 1, 2
_BANKS = 4
_CYCLES_PER_CU = 4  # The units report in turn, though all are sampled at once.


def realtime(layout: Layout, tokens: Tokens, user_writes: Writes) -> Table:
    if layout is GFX9:
        cycles, ticks = read_clock_samples(user_writes)
    else:
        tokens = of_kind(tokens, Kind.REALTIME)
        ticks = layout.column(tokens, "value")
        cycles, ticks = tokens["time"][ticks > 0], ticks[ticks > 0]
    if layout.generation == 12:
        count = _merge_stale(cycles, ticks)
        cycles, ticks = cycles[:count], ticks[:count]
    return {"shader_clock": cycles, "realtime_clock": ticks}


@jit.kernel
def _merge_stale(cycles: Ints, ticks: Ints) -> int:
    """Average a sample into the one before unless it is later by both clocks."""
    count = 0
    for row in range(len(cycles)):
        if count and (cycles[row] <= cycles[count - 1] or ticks[row] <= ticks[count - 1]):
            cycles[count - 1] = (cycles[count - 1] + cycles[row]) // 2
            ticks[count - 1] = (ticks[count - 1] + ticks[row]) // 2
        else:
            cycles[count], ticks[count] = cycles[row], ticks[row]
            count += 1
    return count


def counters(layout: Layout, tokens: Tokens, announced_interval: tuple[int, int] | None) -> Table:
    """Counts per sampling interval. The hardware leaves out zeros; rows of zeros mark such gaps."""
    tokens = tokens[layout.column(tokens, "sa") == 0]
    cu, bank = layout.column(tokens, "cu"), layout.column(tokens, "bank")
    time = tokens["time"] - _CYCLES_PER_CU * cu
    rows, is_sample = np.arange(len(tokens)), np.ones(len(tokens), np.bool_)
    if announced_interval:
        position, interval = announced_interval
        early = int(tokens["position"].searchsorted(position))
        rows, time, is_sample = _with_zero_rows(time, cu * _BANKS + bank, early, interval)
    values = (
        np.where(is_sample, layout.column(tokens, f"c{i}")[rows], 0)
        for i in range(COUNTERS_PER_BANK)
    )
    table = {"time": time, "cu": cu[rows], "bank": bank[rows]}
    return table | {f"counter{i}": column for i, column in enumerate(values)}


def _with_zero_rows(
    time: Ints, series: Ints, early: int, interval: int
) -> tuple[Ints, Ints, np.ndarray]:
    """Rows, their times and whether each is a real sample, placed as AMD's decoder places them.

    It treats the `early` samples, which came before the interval was announced, differently.
    """
    rows = np.arange(len(time))
    order = np.argsort(series, kind="stable")
    same = np.diff(series[order]) == 0
    before, after = order[:-1][same], order[1:][same]
    is_gap = time[after] - time[before] > interval
    early_gaps = np.sort(before[is_gap & (after < early)])
    late_gaps = np.sort(after[is_gap & (before >= early) & (time[before] > 0)])
    lasts = order[np.append(~same, True)[: len(order)]]
    lasts = lasts[lasts >= early]

    head = np.concatenate((rows[:early], early_gaps))
    head_time = np.concatenate((time[:early], time[early_gaps] + interval))
    by_time = np.argsort(head_time, kind="stable") if len(early_gaps) else rows[:early]
    body = np.insert(rows[early:], late_gaps - early, late_gaps)
    is_real = np.insert(np.ones(len(time) - early, np.bool_), late_gaps - early, False)
    return (
        np.concatenate((head[by_time], body, lasts)),
        np.concatenate((head_time[by_time], time[body], time[lasts] + interval)),
        np.concatenate((by_time < early, is_real, np.zeros(len(lasts), np.bool_))),
    )


def shader_data(layout: Layout, tokens: Tokens) -> Table:
    """What waves of any compute unit wrote with `s_ttracedata`."""
    tokens = tokens[layout.column(tokens, "exec") == 0]
    arrays = 0 if layout is GFX9 else CUS_PER_ARRAY * layout.column(tokens, "sa")
    is_immediate, in_trap = tokens["kind"] == Kind.DATA_IMM, layout.column(tokens, "trap") != 0
    return {
        "time": tokens["time"],
        "value": layout.column(tokens, "value"),
        "cu": arrays + layout.column(tokens, "cu"),
        "simd": layout.column(tokens, "simd"),
        "slot": layout.column(tokens, "slot"),
        "flags": np.where(is_immediate, IMMEDIATE_FORM, 0)
        | np.where(in_trap, FROM_TRAP_HANDLER, 0),
    }
