"""Convert every rank, and then write the overview, the report and the manifest."""

import contextlib
import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from wavelane.capture import clocks
from wavelane.capture.apitrace.problems import REPEATED_RUN
from wavelane.cluster import manifest
from wavelane.cluster.copies import converted_copies
from wavelane.cluster.dask_pool import on_dask
from wavelane.cluster.job_report import ReopenRank, as_text, job_report
from wavelane.cluster.job_trace import draw_job
from wavelane.cluster.ranks import RankInputs, find_ranks
from wavelane.cluster.summary import Outcome
from wavelane.diagnostics import Diagnostic, Diagnostics, Problem, WavelaneError
from wavelane.filters import Options
from wavelane.output import OutputError, making_folder, refuse_foreign, refuse_inputs, replacing
from wavelane.parallel import as_finished
from wavelane.paths import from_inputs, without_folders
from wavelane.pftrace.writer import TraceWriter
from wavelane.readers.captures import refuse_capture
from wavelane.report.stored import to_json
from wavelane.signatures import is_own_output
from wavelane.words import counted

if TYPE_CHECKING:
    from distributed import Client

RANK_FAILED = Problem("rank_failed", "This rank could not be converted, and is left out.")
ConvertRank = Callable[[RankInputs, Path], Outcome]
"""Takes a rank and the trace to write. A second call must do no harm."""


@dataclass(frozen=True)
class Job:
    """What was written beside the overview."""

    folder: Path
    report: Path
    manifest: Path
    outcomes: list[Outcome]
    diagnostics: list[Diagnostic]


def convert_ranks(
    convert: ConvertRank,
    reopen: ReopenRank,
    inputs: Sequence[Path],
    overview: Path,
    options: Options,
    where: "int | str | Client",
    progress: Callable[[float], None],
) -> Job:
    """`where` is a number of threads, or a Dask scheduler."""
    ranks, diagnostics = find_ranks(inputs), Diagnostics()
    shown = from_inputs(map(os.path.abspath, inputs))
    offsets = _offsets(ranks, options)
    folder, report_path, manifest_path = (
        overview.parent / f"{overview.stem}.{it}" for it in ("ranks", "report.json", "ranks.json")
    )
    files = [file for rank in ranks for file in rank.inputs]
    refuse_inputs(overview, files)
    refuse_capture(overview)
    with contextlib.ExitStack() as outputs:  # An output that cannot be written stops the job now.
        scratch = {
            path: outputs.enter_context(replacing(path, files, chosen=path != overview))
            for path in (manifest_path, report_path, overview)
        }
        for rank in ranks:
            refuse_foreign(_trace_of(rank, folder))
        outputs.enter_context(making_folder(folder))
        outcomes = [
            replace(it, error=it.error and without_folders(shown(it.error)))
            for it in _outcomes(convert, ranks, folder, where, progress)
        ]
        for copy in converted_copies(outcomes):
            diagnostics.add(REPEATED_RUN, str(copy.rank.inputs[0]), detail="it is left out")
            outcomes.remove(copy)
            for name in copy.files:
                (folder / name).unlink()
        _note_problems(outcomes, diagnostics)
        _align(outcomes, options, offsets, diagnostics)
        with scratch[overview].open("wb") as file, TraceWriter(file) as writer:
            draw_job(writer, outcomes, folder.name)
        report = job_report(inputs, outcomes, folder, reopen, diagnostics)
        scratch[report_path].write_bytes(to_json(report).encode())
        entries = [_entry(it, folder, shown) for it in outcomes]
        listing = manifest.Manifest(
            "wavelane-cluster", manifest.VERSION, overview.name, report_path.name, entries
        )
        scratch[manifest_path].write_bytes(to_json(listing).encode())
        earlier = manifest.listed_names(manifest_path)
    stale = earlier - {name for it in outcomes for name in it.files}
    failed = tuple(f"{it.rank.name}." for it in outcomes if it.error)
    _tidy(folder, {name for name in stale if not name.startswith(failed)})
    if crashed := [it for it in outcomes if it.crashed]:
        first = crashed[0]  # That is no fault of the input, so a warning would not do.
        raise WavelaneError(
            f"{overview} lacks {counted(len(crashed), 'rank')}. Of {first.rank.name}: {first.error}"
            "\nIf memory is short, give fewer --jobs."
        )
    problems = [replace(it, file=shown(it.file), detail=shown(it.detail)) for it in diagnostics]
    return Job(folder, report_path, manifest_path, outcomes, problems)


def _outcomes(
    convert: ConvertRank,
    ranks: Sequence[RankInputs],
    folder: Path,
    where: "int | str | Client",
    progress: Callable[[float], None],
) -> list[Outcome]:
    task, done = functools.partial(_attempt, convert, folder.absolute()), {}
    if isinstance(where, int):
        results = as_finished(task, ranks, where)
    else:
        results = on_dask(task, ranks, where)
    with contextlib.closing(results):  # No rank goes on writing once the job has stopped.
        for number, result in results:
            if isinstance(result, OutputError):
                raise OutputError(str(result).replace(str(folder.absolute()), str(folder)))
            if isinstance(result, BaseException):
                error = f"{type(result).__name__}: {result}"
                result = Outcome(ranks[number], error=error, crashed=True)
            done[number] = result
            progress(len(done) / len(ranks))
    return [done[number] for number in range(len(ranks))]


def _trace_of(rank: RankInputs, folder: Path) -> Path:
    return folder / f"{rank.name}.pftrace"


def _attempt(convert: ConvertRank, folder: Path, rank: RankInputs) -> Outcome:
    try:
        return convert(rank, _trace_of(rank, folder))
    except OutputError:
        raise
    except WavelaneError as error:
        return Outcome(rank, error=str(error))


def _note_problems(outcomes: Sequence[Outcome], diagnostics: Diagnostics) -> None:
    if all(it.error for it in outcomes):
        first = outcomes[0]
        raise WavelaneError(f"no rank could be converted. Of {first.rank.name}: {first.error}")
    for outcome in outcomes:
        if outcome.error:
            cause = outcome.error.partition("\n")[0].rstrip(".")
            diagnostics.add(RANK_FAILED, str(outcome.rank.inputs[0]), detail=cause)
        for it in outcome.diagnostics:
            diagnostics.add(it.problem, it.file, it.count, it.detail)


def _offsets(ranks: Sequence[RankInputs], options: Options) -> dict[str, int]:
    """Each rank's --offset. A name that matches no rank is refused before any work is done."""
    middle = clocks.LAST_TIME // 2
    unread = [clocks.InputTimes(rank.inputs, middle, middle) for rank in ranks]
    found = clocks.shifts(unread, Options(offset=options.offset), Diagnostics())
    return {rank.name: offset for rank, offset in zip(ranks, found, strict=True) if offset}


def _align(
    outcomes: Sequence[Outcome], options: Options, offsets: dict[str, int], diagnostics: Diagnostics
) -> None:
    """Set the shift of each process."""
    processes = [(it.rank, summary) for it in outcomes for summary in it.summaries]
    times = [
        clocks.InputTimes(rank.inputs, it.start_ns, it.end_ns, it.marker_ns)
        for rank, it in processes
    ]
    moved = {str(it.inputs[0]): offsets[it.name] for it, _ in processes if it.name in offsets}
    shifts = clocks.shifts(times, replace(options, offset=tuple(moved.items())), diagnostics)
    for (_, summary), shift_ns in zip(processes, shifts, strict=True):
        summary.shift_ns = shift_ns


def _entry(outcome: Outcome, folder: Path, shown: Callable[[str], str]) -> manifest.Rank:
    return manifest.Rank(
        name=outcome.rank.name,
        inputs=[shown(as_text(path)) for path in outcome.rank.inputs],
        files=[as_text(f"{folder.name}/{name}") for name in outcome.files],
        error=outcome.error and as_text(outcome.error),
        size_bytes=outcome.size_bytes,
        api_records=outcome.counts.api_records,
        instructions=outcome.counts.instructions,
        processes=[
            manifest.Process(it.pid, it.start_ns, it.end_ns, it.shift_ns)
            for it in outcome.summaries
        ],
    )


def _tidy(folder: Path, stale: set[str]) -> None:
    """Remove the traces of an earlier job, and the scratch files of workers that were killed."""
    traces = filter(is_own_output, (folder / name for name in stale))
    for path in [*traces, *folder.glob(".wavelane-*.part")]:
        with contextlib.suppress(OSError):
            path.unlink()
