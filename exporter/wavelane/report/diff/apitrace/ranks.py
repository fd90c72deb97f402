"""Pair the ranks of two builds, and compare each with its own."""

import re
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from wavelane.diagnostics import natural_key
from wavelane.report.diff.apitrace.host import step_range
from wavelane.report.diff.apitrace.process import steps_of
from wavelane.report.diff.apitrace.runs import compare_rank
from wavelane.report.diff.kernels import Kernels
from wavelane.report.diff.noise import Evidence
from wavelane.report.diff.times import MEAN_RANK, Time, Whole
from wavelane.report.model import Report
from wavelane.report.model.apitrace import Run
from wavelane.words import counted

_HELPER_SHARE, _RANK_SHARE = 0.01, 0.05
"""Of the busiest process's GPU time: below the first, one with no rank is a launcher or a helper.
Only above the second is it missed, so that one near the first does not come and go."""
_RANKS_NAMED = 3
_BY_PLACE = re.compile(r"process \d+")
"""Such a name goes to the next process if one is missing."""
_KEYS: tuple[Callable[[Run], object], ...] = (
    lambda it: it.rank,
    lambda it: None if _BY_PLACE.fullmatch(it.name) else it.name,
    lambda it: it.origin or it.name,  # Version 1 has its origin for a name.
)


class RankPair(NamedTuple):
    """One rank in the runs of both sides. `name` is None if it is the only rank."""

    name: str | None
    base: list[Run]
    new: list[Run]


class Ranks(NamedTuple):
    paired: list[RankPair]
    missing: list[str]
    notes: list[str]


def _gpu_ns(run: Run) -> int:
    return sum(it.ns.total for it in (*run.kernels, *run.transfers))


def workers(report: Report) -> list[Run]:
    """The processes that do the work, in the order of their ranks or names."""
    most_ns = max(map(_gpu_ns, report.runs), default=0)
    if most_ns:
        kept = [
            it
            for it in report.runs
            if _gpu_ns(it) > (0 if it.rank is not None else _HELPER_SHARE * most_ns)
        ]
    else:
        kept = [it for it in report.runs if steps_of(it)]
    return sorted(kept, key=lambda it: (it.rank is None, it.rank or 0, natural_key(it.name)))


def _keys(first: Sequence[Run], other: Sequence[Run]) -> tuple[list[object], list[object]]:
    """Ranks pair by number, or by name, or else by order, since pids differ from run to run."""
    if len(first) == len(other) == 1:
        return [0], [0]
    for key in _KEYS:
        own, theirs = [*map(key, first)], [*map(key, other)]
        are_unique = all(None not in it and len(set(it)) == len(it) for it in (own, theirs))
        are_related = set(own) <= set(theirs) or set(theirs) <= set(own)
        if are_unique and (are_related or key is _KEYS[0]):
            return own, theirs
    return [*range(len(first))], [*range(len(other))]


def _name(run: Run) -> str:
    return run.name if run.rank is None else f"rank {run.rank}"


def pair_ranks(base: Sequence[Report], new: Sequence[Report]) -> Ranks:
    first = next(filter(None, map(workers, base)), [])
    most_ns = max(map(_gpu_ns, first), default=0)
    ranks = [RankPair(_name(it) if len(first) > 1 else None, [], []) for it in first]
    missing, notes = list[str](), list[str]()
    for number, report in enumerate([*base, *new]):
        runs, is_new = workers(report), number >= len(base)
        own, theirs = _keys(first, runs)
        by_key, absent = dict(zip(theirs, runs, strict=True)), []
        for rank, run, key in zip(ranks, first, own, strict=True):
            if key in by_key:
                (rank.new if is_new else rank.base).append(by_key.pop(key))
            elif run.rank is not None or _gpu_ns(run) >= _RANK_SHARE * most_ns:
                absent.append(run)
        if is_new and runs and absent:
            is_known = own != [*range(len(first))] or first[0].rank is not None
            missing.append(_absence(absent if is_known else [], len(runs), len(first)))
        if is_new and first and by_key:
            notes.append(
                f"The new side has {counted(len(by_key), 'more rank')} than the base. Only the "
                "ranks of the base are compared."
            )
    return Ranks(
        [it for it in ranks if it.new], list(dict.fromkeys(missing)), list(dict.fromkeys(notes))
    )


def _absence(absent: Sequence[Run], present: int, expected: int) -> str:
    """`absent` is empty if the ranks have no names that say which."""
    names = ", ".join(map(_name, absent[:_RANKS_NAMED])) or "a rank"
    if more := len(absent[_RANKS_NAMED:]):
        names += f" and {more} more"
    verb = "are" if absent[1:] else "is"
    return f"{names} {verb} missing from the new side, which has {present} of {expected}"


def compare_ranks(ranks: Sequence[RankPair], kernels: Kernels, by_step: bool = True) -> list[Whole]:
    wholes = []
    for rank in ranks:
        own = [compare_rank(rank.base, rank.new, kernels, by_step)]
        if not kernels.is_filtered and (marked := step_range(rank.base, rank.new)):
            own.append(marked)
        for whole in own:
            whole.tries = len(ranks)
            for time in (whole.time, *whole.parts):
                time.rank = rank.name
            if rank.name:
                whole.notes = [f"On {rank.name}: {it[0].lower()}{it[1:]}" for it in whole.notes]
        wholes += own
    return wholes + _mean_rank([it.time for it in wholes if it.time.quantity != "range"])


def _mean_rank(times: Sequence[Time]) -> list[Whole]:
    """With many ranks, chance moves one of them far. What slows them all shows in their mean."""
    shapes = {(it.quantity, len(it.evidence.base_runs), len(it.evidence.new_runs)) for it in times}
    if len(times) < 2 or len(shapes) > 1:
        return []
    every = [it.evidence for it in times]
    base = [fmean(run) for run in zip(*(it.base_runs for it in every), strict=True)]
    new = [fmean(run) for run in zip(*(it.new_runs for it in every), strict=True)]
    doubts = [it._replace(shift=it.shift / len(times)) for own in every for it in own.doubts]
    scatter = fmean(it.scatter for it in every)
    evidence = Evidence(base, new, times[0].evidence.deviation, scatter, doubts)
    counts = fmean(it.base_count for it in times), fmean(it.new_count for it in times)
    is_scaled = any(it.is_scaled for it in times)
    mean = Time(times[0].quantity, times[0].name, evidence, *counts, MEAN_RANK, is_scaled=is_scaled)
    mean.counted = fmean(it.counted for it in times)
    return [Whole(mean)]
