"""One report of all ranks, from what their workers sent."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from wavelane.capture.apitrace.selection import View
from wavelane.capture.hosts import Hosts, host_in
from wavelane.cluster.summary import Outcome, ProcessSummary
from wavelane.diagnostics import Diagnostics
from wavelane.report import model
from wavelane.report.apitrace.job import Member, join
from wavelane.report.build import build_report
from wavelane.report.ruler import at_flag, place_run

ReopenRank = Callable[[list[Path]], AbstractContextManager[list[View]]]
"""Takes a rank's inputs, and gives a view for each of its summaries."""


def job_report(
    inputs: Sequence[Path],
    outcomes: Sequence[Outcome],
    folder: Path,
    reopen: ReopenRank,
    diagnostics: Diagnostics,
) -> model.Report:
    """A straggler is read once more, here, to see what it does while the others wait."""
    hosts = Hosts(host for it in outcomes for host in _hosts_of(it))

    def shown(name: str | Path) -> str:
        return hosts.hidden_in(as_text(name))

    places = [(it, number) for it in outcomes for number in range(len(it.summaries))]
    members = [_member(it, it.summaries[number], hosts) for it, number in places]

    @contextlib.contextmanager
    def revisit(at: int) -> Iterator[View]:
        outcome, number = places[at]
        with reopen(outcome.rank.inputs) as views:
            yield views[number]

    report = build_report([shown(it) for it in inputs], [], [], diagnostics, None)
    report.runs, report.collectives = join(members, revisit, shown)
    for member, (outcome, number) in zip(members, places, strict=True):
        trace = shown(f"{folder.name}/{outcome.files[0]}")
        for item in place_run(member.run, *outcome.ruler):
            item.open_arguments = [f"./{trace}" if trace[0] == "-" else trace, at_flag(item)]
            item.groups = list(outcome.summaries[number].groups)
            item.open_arguments += [f"--expand={it}" for it in item.groups]
    for problem in report.diagnostics:
        problem.file = shown(problem.file)
    return report


def as_text(name: str | Path) -> str:
    """JSON cannot hold the bytes of a file name that is not UTF-8."""
    return os.fspath(name).encode("utf-8", "replace").decode()


def _hosts_of(outcome: Outcome) -> list[str]:
    named = [host_in(outcome.rank.inputs[0].name, it.pid) for it in outcome.summaries]
    return outcome.hosts if any(outcome.hosts) else named


def _member(outcome: Outcome, summary: ProcessSummary, hosts: Hosts) -> Member:
    """Add what only the job knows. A worker sees one host, and so has hidden it."""
    member, shift_ns, host = summary.member, summary.shift_ns, next(iter(outcome.hosts), "")
    if len(set(outcome.hosts)) == 1:
        member.run.origin = f"{hosts.changed.get(host, host)} {member.run.origin}".lstrip()
    arrivals = [it._replace(host=it.host or host, aligned_ns=shift_ns) for it in member.arrivals]
    path = outcome.rank.inputs[0]
    return member._replace(arrivals=arrivals, file=member.file if path.is_dir() else path)
