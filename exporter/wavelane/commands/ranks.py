"""`wavelane.convert` with a trace per rank."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wavelane import filters
from wavelane.capture.apitrace.selection import View
from wavelane.capture.hosts import without_hosts
from wavelane.cluster.job import convert_ranks
from wavelane.cluster.ranks import RankInputs
from wavelane.cluster.summary import Outcome, stored_views, summaries
from wavelane.commands.capture import opened
from wavelane.commands.refusal import reading
from wavelane.commands.result import Conversion
from wavelane.commands.trace import write_trace
from wavelane.diagnostics import WavelaneError
from wavelane.options.drawing import Drawing, TraceFormat
from wavelane.options.selection import Selection
from wavelane.parallel import thread_count
from wavelane.timeline.compose import Counts
from wavelane.timeline.ruler import Ruler

if TYPE_CHECKING:
    from distributed import Client


def convert_each(
    inputs: Any,
    path: Path,
    format: TraceFormat,
    selection: Selection,
    drawing: Drawing,
    jobs: int | None,
    scheduler: "str | Client | None",
    progress: Callable[[float], None],
) -> Conversion:
    """Here, `jobs` ranks are converted at once. On Dask, `jobs` is the threads of each rank."""
    if format != "perfetto":
        raise WavelaneError("a trace per rank is a Perfetto trace.\nLeave out --format.")
    options, threads = filters.make_options(**selection.filters), thread_count(jobs)
    options = replace(options, kernel=selection.kernel)
    code_objects = tuple(str(Path(it).absolute()) for it in selection.code_objects)
    selection = replace(selection, code_objects=code_objects, filters={})
    where, jobs_each = (threads, 1) if scheduler is None else (scheduler, jobs or 1)
    each = functools.partial(_convert_rank, selection, options, drawing, jobs_each)
    reopen = functools.partial(_reopened, selection, options)
    with reading():
        job = convert_ranks(each, reopen, _paths(inputs), path, options, where, progress)
    return Conversion(
        path=path,
        size_bytes=path.stat().st_size + sum(it.size_bytes for it in job.outcomes),
        dispatches=sum(it.dispatches for it in job.outcomes),
        api_records=sum(it.counts.api_records for it in job.outcomes),
        waves=sum(it.counts.waves for it in job.outcomes),
        traced_waves=sum(it.counts.traced_waves for it in job.outcomes),
        instructions=sum(it.counts.instructions for it in job.outcomes),
        analyses=drawing.analyses,
        diagnostics=job.diagnostics,
        ranks=[job.folder / name for it in job.outcomes for name in it.files[:1]],
        report=job.report,
        manifest=job.manifest,
    )


def _convert_rank(
    selection: Selection,
    options: filters.Options,
    drawing: Drawing,
    jobs: int,
    rank: RankInputs,
    output: Path,
) -> Outcome:
    """The one function that both local threads and Dask's workers run."""
    with opened(rank.inputs, selection, jobs) as contents:
        found = summaries(without_hosts(contents).runs, options)
        hosts = [run.process.host for run in contents.runs]
        # With no names its warnings keep whole paths, which the job shortens for all ranks alike.
        unshifted = replace(contents, filters=options.unshifted(), names=[])
        ruler = Ruler(unshifted, stored_views(contents.runs, options)) if found else None
        it = write_trace(unshifted, output, drawing)
    counts = Counts(it.api_records, it.waves, it.traced_waves, it.instructions)
    files, span = [path.name for path in (it.path, *it.parts)], (0, 0)
    if ruler:
        span = ruler.start_ns, ruler.end_ns
        for own in found:
            gpus = [gpu.device for gpu in own.member.run.gpus]
            own.groups = ruler.groups_of_process(own.pid, own.member.run.rank, gpus)
    return Outcome(
        rank, files, it.size_bytes, it.dispatches, counts, it.diagnostics, found, hosts, span
    )


@contextlib.contextmanager
def _reopened(
    selection: Selection, options: filters.Options, inputs: list[Path]
) -> Iterator[list[View]]:
    with opened(inputs, selection, 1) as contents:
        yield stored_views(contents.runs, options)


def _paths(given: Any) -> list[Path]:
    items = given if isinstance(given, Iterable) and not isinstance(given, str | dict) else [given]
    try:
        return [Path(os.fspath(it)) for it in items]
    except TypeError as error:
        raise WavelaneError(
            "a trace per rank takes files and folders.\nGive their paths."
        ) from error
