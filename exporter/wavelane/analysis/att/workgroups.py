"""Tell which waves were launched as one workgroup.

The waves of a workgroup start one after the other on one compute unit, and the dispatch record says
how many they are. gfx9 adds a 3-bit id. Without the record, a pause between two starts has to do.
"""

import weakref
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavelane.model import Flags, Ints, ints
from wavelane.sqtt.registers import pipe_index
from wavelane.sqtt.survey import Survey

_PAUSE_CYCLES = 32
_THREADS_MASK = 0xFFFF  # The bits above are the size of a partial last workgroup.
_TIME_BITS = 56
NO_DISPATCH = -1


class Workgroups(NamedTuple):
    of_stay: NDArray[np.int32]
    rank_of_stay: NDArray[np.int32]
    """A wave's place in its workgroup, in the order of launch."""
    first_stay: Ints
    """This and the rest have one row per workgroup."""
    waves: Ints
    cycles: Ints
    is_whole: Flags


_OF_SURVEY = weakref.WeakKeyDictionary[Survey, Workgroups]()


def traced_workgroups(survey: Survey) -> Workgroups:
    """Those of the traced unit, which every part of a trace and the report need."""
    if survey not in _OF_SURVEY:
        _OF_SURVEY[survey] = find_workgroups(survey, traced_only=True)
    return _OF_SURVEY[survey]


def find_workgroups(survey: Survey, *, traced_only: bool = False) -> Workgroups:
    """With `traced_only`, the stays of other compute units all count as the first workgroup's."""
    stays = survey.stays
    order = np.flatnonzero((stays["cu"] == survey.header.cu) | survey.is_traced | (not traced_only))
    order = order[np.lexsort((stays["begin"][order], stays["cu"][order]))]
    begin, end, rows = stays["begin"][order], stays["end"][order], np.arange(len(order))
    dispatch = dispatch_rows(survey, order)
    size = np.append(stated_waves(survey), 0)[dispatch]

    is_new = (size == 0) & (np.diff(begin, prepend=0) > _PAUSE_CYCLES)
    is_new[:1] = True
    is_new[1:] |= (size[1:] > 0) & (begin[1:] > end[:-1] + _PAUSE_CYCLES)
    is_new[1:] |= np.diff(dispatch) != 0
    for name in ("cu", "workgroup", "code_object_id", "address"):
        is_new[1:] |= np.diff(stays[name][order]) != 0
    rank = rows - np.maximum.accumulate(np.where(is_new, rows, 0))
    rank = np.where(size > 0, rank % np.maximum(size, 1), rank)

    starts, by_stay = np.flatnonzero(rank == 0), np.zeros((2, len(stays["cu"])), np.int32)
    by_stay[:, order] = np.cumsum(rank == 0) - 1, rank
    is_whole = stays["has_start"] & stays["has_end"]
    return Workgroups(
        of_stay=by_stay[0],
        rank_of_stay=by_stay[1],
        first_stay=order[starts],
        waves=np.diff(starts, append=len(order)),
        cycles=np.maximum.reduceat(end, starts) - begin[starts],
        is_whole=np.logical_and.reduceat(is_whole[order], starts),
    )


def dispatch_rows(survey: Survey, stays: Ints) -> Ints:
    """For some stays, the latest row of `survey.dispatches` on their pipe, or `NO_DISPATCH`."""
    records = survey.dispatches
    pipes = pipe_index(ints(survey.stays["me"][stays]), ints(survey.stays["pipe"][stays]))
    keys = pipe_index(records["me"], records["pipe"]) << _TIME_BITS | records["time"]
    order = np.argsort(keys, kind="stable")
    latest = keys[order].searchsorted(pipes << _TIME_BITS | survey.stays["begin"][stays], "right")
    is_on_pipe = np.append(-1, keys[order])[latest] >> _TIME_BITS == pipes
    return np.where(is_on_pipe, np.append(NO_DISPATCH, order)[latest], NO_DISPATCH)


def stated_waves(survey: Survey) -> Ints:
    """The waves per workgroup of each row of `survey.dispatches`, or 0 where that is not known."""
    x, y, z = (survey.dispatches[f"threads_{axis}"] & _THREADS_MASK for axis in "xyz")
    lanes = survey.dispatch_modes["wave_size"]
    return np.where(lanes > 0, -(-x * y * z // np.maximum(lanes, 1)), 0)
