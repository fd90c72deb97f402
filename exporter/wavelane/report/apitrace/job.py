"""Join the processes of a job. One machine and a Dask cluster both come here."""

import copy
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wavelane.advice.apitrace import exposed_communication, rules
from wavelane.advice.apitrace import straggler as straggler_rule
from wavelane.analysis.apitrace.profile import RunProfile
from wavelane.analysis.ranks.arrivals import Arrivals, arrivals_of
from wavelane.analysis.ranks.matching import Match, is_plausible, match
from wavelane.analysis.ranks.straggler import find_straggler, late_activity
from wavelane.capture.apitrace.selection import View
from wavelane.diagnostics import natural_key
from wavelane.report.apitrace.gpus import breakdown
from wavelane.report.apitrace.names import name_runs
from wavelane.report.apitrace.run import run_of
from wavelane.report.model.apitrace import Run
from wavelane.report.model.collectives import Arrival, Collective, Collectives, Straggler


class Member(NamedTuple):
    """A process, in a form that is small enough to send."""

    run: Run
    file: Path
    arrivals: list[Arrivals]
    stated_rank: int | None


Revisit = Callable[[int], AbstractContextManager[View]]
"""Opens a member again. Only once all have been seen is it known which one to ask, and of when."""


class _Gpu(NamedTuple):
    member: int
    rank: int
    name: str


def member_of(profile: RunProfile) -> Member:
    run = profile.view.run
    return Member(run_of(profile), run.files[0], arrivals_of(profile), run.process.rank)


def job_of(views: Sequence[View]) -> tuple[list[Run], Collectives | None]:
    """Analyse and join the processes. The work of only one is in memory at a time."""
    members = [member_of(RunProfile(it)) for it in views]
    shown = views[0].run.without_host if views else str
    return join(members, lambda at: nullcontext(views[at]), shown)


def join(
    members: Sequence[Member], revisit: Revisit, shown: Callable[[str], str]
) -> tuple[list[Run], Collectives | None]:
    """The runs, of which the straggler or else the last at most collectives leads, and the rest go
    by their compute time. Their names and their advice on collectives are filled in.

    `shown` gives the name of a folder as the report may show it.
    """
    places = [natural_key(f"{it.file} {it.run.origin}") for it in members]
    order = sorted(range(len(members)), key=places.__getitem__)
    name_runs([members[at].run for at in order], [members[at].file for at in order], shown)
    order.sort(key=lambda at: members[at].run.rank or 0)
    working = [at for at in order if members[at].run.has_kernels]
    gpus = list(_gpus(members, working))
    arrivals = [it for at in working for it in members[at].arrivals]
    stated = [members[at].stated_rank for at in working if members[at].stated_rank is not None]
    # Two traces of one rank are two runs. Their groups match by name, whenever they ran.
    matches = [it for it in match(arrivals) if it.group is None or len(set(stated)) == len(stated)]
    collectives = _collectives(gpus, arrivals, matches)

    leader = next((it for it in gpus if it.rank == collectives.last_most_often), None)
    if late := find_straggler(arrivals, matches):
        leader = gpus[late.member]
        with revisit(leader.member) as view:
            found = late_activity(RunProfile(view), arrivals[late.member].agent, late)
        collectives.straggler = Straggler(
            leader.rank,
            leader.name,
            late.late.total_ns,
            breakdown(found.parts),
            found.meanwhile,
            late.cause,
            late.excess_ns,
            found.in_cause,
        )
        advice = straggler_rule.advise(arrivals, late, found, leader.name)
        if collectives.missing_ranks:
            advice.change = f"{exposed_communication.GIVE_ALL_RANKS} {advice.change}"
            advice.text += " If a rank that is not given is later still, this gains nothing."
        concerned = [leader, *(gpus[it] for it in np.flatnonzero(late.waiting_ns))]
        for at in {it.member for it in concerned}:
            for other in members[at].run.advice if at != leader.member else ():
                other.text += f" This gains nothing while {leader.name} holds the job up."
            members[at].run.advice.append(copy.copy(advice))
    waiting_ns = {} if collectives.missing_ranks else _steady_waiting(arrivals, matches)
    for at in working:
        run, own = members[at].run, members[at].arrivals
        waits = [
            waiting_ns[n] for n, gpu in enumerate(gpus) if gpu.member == at and n in waiting_ns
        ]
        if own:
            mean_ns = sum(waits) // len(waits) if waits else None
            run.advice += exposed_communication.advise(own, mean_ns, late is not None)
        run.advice = rules.ranked(run.advice)

    first = leader.member if leader else None
    order.sort(key=lambda at: (at != first, -members[at].run.compute_ns))
    is_job = len(working) > 1 or len(gpus) > 1
    return [members[at].run for at in order], collectives if is_job else None


def _gpus(members: Sequence[Member], working: Sequence[int]) -> Iterator[_Gpu]:
    """The GPUs of a lone process stand for ranks. A process with no rank has its number."""
    for number, at in enumerate(working):
        run, arrivals = members[at].run, members[at].arrivals
        for place, it in enumerate(arrivals):
            if len(working) == 1:
                digits = it.gpu_name.rpartition(" ")[2]
                yield _Gpu(at, int(digits) if digits.isdecimal() else place, it.gpu_name)
            else:
                name = run.name if len(arrivals) == 1 else f"{run.name}, {it.gpu_name}"
                yield _Gpu(at, number if run.rank is None else run.rank, name)


def _collectives(
    gpus: Sequence[_Gpu], arrivals: Sequence[Arrivals], matches: Sequence[Match]
) -> Collectives:
    sums = np.zeros((len(gpus), 4), np.int64)
    for it in matches:
        times_last = np.bincount(it.start.argmax(axis=0), minlength=len(it.members))
        spans = (it.lead, it.waiting, it.end - it.start - it.waiting)
        sums[it.members] += np.stack((times_last, *(ns.sum(axis=1) for ns in spans)), axis=1)
    by_rank = [
        Arrival(gpu.rank, gpu.name, *row) for gpu, row in zip(gpus, sums.tolist(), strict=True)
    ]
    return Collectives(
        by_name=[row for it in matches for row in _by_name(it, arrivals[it.members[0]])],
        unmatched_kernels=sum(len(it.key) for it in arrivals) - sum(it.rows.size for it in matches),
        by_rank=by_rank,
        last_most_often=max(by_rank, key=lambda it: it.times_last).rank if matches else None,
        straggler=None,
        clocks_shifted=any(it.is_shifted for it in matches),
        missing_ranks=max((_missing(it, arrivals[it.members[0]]) for it in matches), default=0),
    )


def _missing(found: Match, first: Arrivals) -> int:
    return max(int(first.group_size[found.rows[0]].max()) - len(found.members), 0)


def _by_name(found: Match, first: Arrivals) -> Iterator[Collective]:
    key = first.key[found.rows[0]]
    for code in sorted(np.unique(key).tolist(), key=lambda it: first.keys[it][1] or ""):
        own = key == code
        rows, skew = found.rows[0, own], found.lead.max(axis=0)[own]
        shortest_ns = int((found.end - found.start).min(axis=0)[own].sum())
        rate = float(first.bus_bytes[rows].sum()) / max(shortest_ns, 1)
        yield Collective(
            group=found.group,
            name=first.keys[code][1],
            count=len(rows),
            bytes=int(first.size_bytes[rows].sum()) if first.size_bytes[rows].min() >= 0 else None,
            skew_total_ns=int(skew.sum()),
            skew_max_ns=int(skew.max()),
            shortest_total_ns=shortest_ns,
            bus_gb_per_s=round(rate, 3) if rate >= 0 else None,
        )


def _steady_waiting(arrivals: Sequence[Arrivals], matches: Sequence[Match]) -> dict[int, int]:
    """How long each GPU waits at matched collectives in its steady steps."""
    found = Counter[int]()
    for it in filter(is_plausible, matches):
        for member, rows, ns in zip(it.members, it.rows, it.waiting, strict=True):
            found[member] += int(ns[arrivals[member].is_steady[rows]].sum())
    return found
