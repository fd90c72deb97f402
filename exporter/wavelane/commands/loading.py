"""Open the inputs of a command."""

import functools
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from wavelane import filters
from wavelane.capture.att.select import by_file_name, select_dispatches
from wavelane.capture.contents import Contents
from wavelane.codeobj.short_names import ShortNames
from wavelane.commands import protection, refusal
from wavelane.diagnostics import Diagnostics, WavelaneError
from wavelane.options.selection import Selection
from wavelane.parallel import thread_count
from wavelane.readers import unread
from wavelane.readers.apitrace.find import Found, find_runs
from wavelane.readers.att import doctor
from wavelane.readers.att.find import find_dispatches, is_att_input
from wavelane.readers.sources import Input, Sources

Inputs = Input | Iterable[Input]


def read(inputs: Inputs, selection: Selection, jobs: int | None) -> tuple[Contents, Sources]:
    is_one = isinstance(inputs, str | os.PathLike | bytes | bytearray | memoryview | Mapping)
    api_filters, jobs = filters.make_options(**selection.filters), thread_count(jobs)
    with refusal.reading():
        sources = Sources([inputs] if is_one else inputs)  # type: ignore[list-item, arg-type]
    diagnostics = Diagnostics()

    @functools.cache
    def api_traces() -> Found:
        traces = find_runs([file.path for file in sources.files], diagnostics)
        for run in traces.runs:
            run.short_name = short_name
        return traces

    def api_kernels() -> Iterator[str]:
        return (name for run in api_traces().runs for name in run.kernel_names)

    def kernel_names() -> Iterator[str]:
        """Kernels that --kernel or a filter leaves out count too, so that names stay the same."""
        for dispatch in by_file_name(found, selection) if found else []:
            yield from dispatch.kernels
        yield from api_kernels()

    short_name = ShortNames(kernel_names)

    @functools.cache
    def api_files() -> set[str]:
        """The files that gave records, or are named in a warning."""
        read = {str(file) for run in api_traces().runs for file in run.files}
        return read | {it.file for it in diagnostics}

    def protected_files() -> Iterator[Path]:
        yield from protection.capture_files(sources.files)
        yield from protection.code_files(selection.code_objects)
        settings = map(selection.filters.get, ("config", "rocprof_sys_config"))
        yield from map(Path, filter(None, settings))
        yield from sources.archives
        traces = [file for run in api_traces().runs for file in run.files]
        yield from protection.api_files(traces, diagnostics)

    with refusal.reading(sources.as_named):
        try:
            found = find_dispatches(sources.files, selection.code_objects, diagnostics)
        except WavelaneError:
            if not diagnostics or not api_traces().runs:  # No buffer is readable, nor all else.
                raise
            found = []
        unread.note_unopened(sources, sources.diagnostics)
        if not found and not api_traces().runs:
            raise refusal.nothing_to_read(sources, api_traces().refused)
        diagnostics.extend(sources.diagnostics)
        dispatches = select_dispatches(found, selection, jobs, api_kernels)
        for dispatch in dispatches:
            dispatch.short_name = short_name
            doctor.examine(dispatch, diagnostics)
        if any(file.named and not is_att_input(file) for file in sources.files):
            refusal.note_unused(sources, api_traces(), diagnostics)
        if len(sources.names) > 1:
            unread.note_empty_inputs(sources, lambda it: str(it.path) in api_files(), diagnostics)
    contents = Contents(
        names=sources.names,
        dispatches=dispatches,
        read_runs=lambda: api_traces().runs,
        selection=selection,
        filters=replace(api_filters, kernel=selection.kernel),
        diagnostics=diagnostics,
        protected_files=protected_files,
        as_named=sources.as_named,
        jobs=jobs,
    )
    return contents, sources
