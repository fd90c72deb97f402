"""Arrows from memory instructions to the waits for them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.analysis.att.in_flight import BLOCKED_CYCLES
from wavelane.analysis.att.waits import Linked
from wavelane.model import Ints, ints
from wavelane.timeline.att.slices import ARROW, FLOW_IN_KEY, FLOW_OUT_KEY

_FIRST_FLOW_ID, _FLOW_ID_BITS = 1 << 62, 40
_RECORDS_PER_ARROW, _FEWEST_ARROWS = 64, 16


def no_arrows() -> NDArray[Any]:
    return _ends(ints([]), ints([]), ints([]), ints([]), 0)


def to_all_waits(waits: Linked, att: int) -> NDArray[Any]:
    """An arrow leaves every operation, since its wait may come in a later batch."""
    links, joined, first = waits
    return _ends(joined, first + np.arange(len(joined)), links["wait"], links["number"], att)


def to_costliest_waits(waits: Linked, att: int, records: int) -> NDArray[Any]:
    """The longest waits of a batch each get one, from the operation on which they ended."""
    links, joined, first = waits
    cycles, most = links["cycles"], max(records // _RECORDS_PER_ARROW, _FEWEST_ARROWS)
    rows = np.flatnonzero(links["is_charged"].copy())
    # The operations of an earlier batch are drawn already.
    rows = rows[(cycles[rows] > BLOCKED_CYCLES) & (links["number"][rows] >= first)]
    if len(rows) > most:  # Of equal waits the earlier one wins, so that the choice is fixed.
        rows = rows[np.argpartition(rows - cycles[rows] * len(links), most)[:most]]
    numbers = links["number"][rows]
    return _ends(joined[numbers - first], numbers, links["wait"][rows], numbers, att)


def _ends(sources: Ints, leaving: Ints, targets: Ints, arriving: Ints, att: int) -> NDArray[Any]:
    """`sources` and `targets` are records. The others are the numbers of their operations."""
    rows = np.concatenate((sources, targets))
    order = np.argsort(rows, kind="stable")
    ends = jit.structs(len(rows) + 1, ARROW)
    ends["record"] = np.append(rows[order], -1)
    ends["key"][:-1] = np.where(order < len(sources), FLOW_OUT_KEY, FLOW_IN_KEY)
    first_id = _FIRST_FLOW_ID + (att << _FLOW_ID_BITS)
    ends["flow"][:-1] = first_id + np.concatenate((leaving, arriving))[order]
    return ends
