"""Keep host names out of reports and artifacts, unless they tell processes apart."""

import copy
import re
from collections.abc import Iterable
from dataclasses import replace

from wavelane.capture.contents import Contents


class Hosts:
    """Several hosts lose only their domain. A sole one is hidden, in the names of files too, where
    both rocprofv3 and PyTorch put it."""

    def __init__(self, names: Iterable[str]) -> None:
        short = {name: name.partition(".")[0] for name in names if name}
        self.changed = dict.fromkeys([*short, *short.values()], "")
        if len(short) > 1:
            are_distinct = len(set(short.values())) == len(short)
            self.changed = {name: it for name, it in short.items() if are_distinct and name != it}
        longest_first = "|".join(map(re.escape, sorted(self.changed, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<![^\W_])(?:{longest_first})(?![^\W_])")

    def hidden_in(self, name: str) -> str:
        if not self.changed:
            return name
        return self._pattern.sub(lambda match: self.changed[match[0]] or "host", name)


def host_in(file_name: str, pid: int | None) -> str:
    """PyTorch names a trace HOST_PID.TIME by default, even where it states no host inside."""
    match = re.match(rf"(.+)_{pid}\.[\w.]+\.pt\.trace\.json", file_name)
    return match[1] if match else ""


def without_hosts(contents: Contents) -> Contents:
    if contents.without_host is not str:  # They are hidden already.
        return contents
    hosts = Hosts(
        run.process.host or host_in(run.files[0].name, run.process.pid) for run in contents.runs
    )
    if not hosts.changed:
        return contents
    # --offset finds a run by the name of its file, and so does a warning beside a thread trace.
    warned = {it.file for it in contents.diagnostics if contents.dispatches}
    runs = [copy.copy(run) for run in contents.runs]  # A copy shares the records.
    for run in runs:
        host = run.process.host
        run.process = replace(run.process, host=hosts.changed.get(host, host))
        run.without_host = hosts.hidden_in
        if not contents.filters.offset and warned.isdisjoint(map(str, run.files)):
            run.files = [file.with_name(hosts.hidden_in(file.name)) for file in run.files]
    return replace(contents, read_runs=lambda: runs, without_host=hosts.hidden_in)
