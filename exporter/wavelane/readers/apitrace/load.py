"""Run the readers, and sort what they yield into one run per process."""

import importlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from wavelane.capture.apitrace import columns, domains, limits, problems
from wavelane.capture.apitrace.command_line import short_command
from wavelane.capture.apitrace.graphs import restore_operators
from wavelane.capture.apitrace.records import Damage, ProcessInfo, Stream
from wavelane.capture.apitrace.run import UNTIMED, TracedRun
from wavelane.capture.apitrace.spool import Spool
from wavelane.diagnostics import Diagnostic, Diagnostics
from wavelane.readers.apitrace.checks import checked, guarded
from wavelane.readers.apitrace.passes import join_passes
from wavelane.readers.apitrace.registry import Format
from wavelane.readers.apitrace.repeats import one_per_process


def load(
    sources: Sequence[tuple[Format, list[Path]]],
    inputs: Collection[Path],
    diagnostics: Diagnostics,
    refused: dict[Path, str],
) -> list[TracedRun]:
    """The runs of all sources, which are among `inputs`. A file with none goes to `refused`."""
    spool, runs = Spool(), []
    for form, paths in sources:
        try:
            found, damage = _collect(stream_of(form, paths), form, paths, spool)
        except limits.LimitError as error:
            found, damage = [], [Damage(problems.UNREADABLE_FILE, paths[0], detail=str(error))]
        for it in damage:
            diagnostics.add(it.problem, str(it.file), it.count, it.detail)
        if found:
            found[0].damage += damage
        else:
            advice = "holds no records. Check which tracing options the profiler was given."
            refused.update({path: f"{path} {advice}" for path in paths})
            for it in sorted(damage, key=lambda it: it.problem == problems.UNREADABLE_FILE):
                refused[it.file] = _refusal(it)
            if not any(it.problem.loses_data for it in damage):
                _note_no_records(paths, inputs, diagnostics)
        runs += found
    runs = one_per_process(join_passes(runs, diagnostics), diagnostics)
    for run in runs:
        if untimed := run.shelves.get(UNTIMED):
            diagnostics.add(problems.UNTIMED_DISPATCH, str(run.files[0]), untimed.count)
    return restore_operators(runs, diagnostics)


def _note_no_records(paths: list[Path], inputs: Collection[Path], diagnostics: Diagnostics) -> None:
    """Warn of empty files. Beside a thread trace they are usual; elsewhere rocprofv3 died."""
    folder = paths[0].parent
    for it in inputs:
        is_buffer = it.suffix.lower() == ".att" and it.parent == folder
        is_decoded = it.name == "filenames.json" and it.parent.parent in (folder, folder.parent)
        if is_buffer or is_decoded:
            return
    for path in paths:
        is_agents = "agent_info" in path.name.lower()
        diagnostics.add(problems.AGENTS_ONLY if is_agents else problems.NO_RECORDS, str(path))


def _refusal(damage: Damage) -> str:
    if damage.problem == problems.UNREADABLE_FILE:
        return f"{damage.file} cannot be read: {damage.detail}"
    return str(Diagnostic(damage.problem, str(damage.file), damage.count, damage.detail))


def stream_of(form: Format, paths: list[Path]) -> Stream:
    module, _, function = form.reader.rpartition(".")
    read = getattr(importlib.import_module(f"{__package__}.{module}"), function)
    return guarded(paths[0], checked(read(*paths)))


def _collect(
    stream: Stream, form: Format, paths: list[Path], spool: Spool
) -> tuple[list[TracedRun], list[Damage]]:
    scopes: list[dict[int | str | None, TracedRun]] = [{}]
    process, damage = ProcessInfo(), []
    for item in stream:
        if isinstance(item, ProcessInfo):
            process = item
            process.command = short_command(process.command)
            limits.KINDS.check(len(scopes))
            scopes.append({})
        elif isinstance(item, Damage):
            if item.count:
                damage.append(item)
        elif len(item):
            keys = columns.get(item, "guid", pa.string()), columns.get(item, "pid")
            for (guid, pid), rows in columns.groups(item, *keys):
                run = scopes[-1].setdefault(
                    guid or pid, TracedRun(process, [form.name], paths, spool)
                )
                if pid and run.process.pid != pid:
                    run.process = replace(process, pid=pid)
                run.add(rows)
    for scope in scopes:
        # Some files of a process do not name it, and samples of a device belong to no process.
        is_samples = None in scope and scope[None].categories == [domains.COUNTER]
        if None in scope and (len(scope) == 2 or (is_samples and len(scope) > 1)):
            nameless = scope.pop(None)
            next(iter(scope.values())).absorb(nameless, repeats=False)
    runs = [run for scope in scopes for run in scope.values()]
    for run in runs:
        damage += run.damage
        run.damage = []
    return [run for run in runs if run.shelves], damage
