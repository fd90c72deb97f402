"""Convert every rank, and then write the overview, the report and the manifest."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from wavelane.capture import clocks
from wavelane.capture.apitrace.problems import REPEATED_RUN
from wavelane.cluster import manifest
from wavelane.cluster.copies import converted_copies
from wavelane.cluster.dask_pool import on_dask
from wavelane.cluster.job_report import ReopenRank, as_text, job_report
from wavelane.cluster.job_trace import Row, draw_job
from wavelane.cluster.outcome import Outcome
from wavelane.cluster.ranks import Rank, find_ranks
from wavelane.diagnostics import Diagnostic, Diagnostics, Problem, WavelaneError
from wavelane.filters.options import Alignment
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
ConvertRank = Callable[[list[Path], Path], Outcome]
"""Takes a rank's inputs and the trace to write. A second call must do no harm."""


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
    alignment: Alignment,
    where: "int | str | Client",
    progress: Callable[[float], None],
) -> Job:
    """`where` is a number of threads, or a Dask scheduler."""
    ranks, diagnostics = find_ranks(inputs), Diagnostics()
    shown = from_inputs(map(os.path.abspath, inputs))
    offsets = _offsets(ranks, alignment)
    paths = [
        overview.parent / f"{overview.stem}.{it}" for it in ("ranks", "report.json", "ranks.json")
    ]
    folder, report_path, manifest_path = paths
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
        outcomes = dict(_outcomes(convert, ranks, folder, where, progress))
        done = [(rank, _as_shown(outcomes[rank.name], shown)) for rank in ranks]
        for rank in converted_copies(done):
            diagnostics.add(REPEATED_RUN, str(rank.inputs[0]), detail="it is left out")
            done = [it for it in done if it[0] is not rank]
            for written in outcomes.pop(rank.name).files:
                (folder / written.name).unlink()
        _note_problems(done, diagnostics)
        shifts = _shifts(done, alignment, offsets, diagnostics)
        rows = [row for it in done for row in _rows(*it, shifts[it[0].name], folder)]
        with scratch[overview].open("wb") as file, TraceWriter(file) as writer:
            draw_job(writer, rows)
        report = job_report(inputs, done, shifts, folder, reopen, diagnostics)
        scratch[report_path].write_bytes(to_json(report).encode())
        entries = [_entry(*it, shifts[it[0].name], folder, shown) for it in done]
        listing = manifest.Manifest(
            "wavelane-cluster", manifest.VERSION, overview.name, report_path.name, entries
        )
        scratch[manifest_path].write_bytes(to_json(listing).encode())
        earlier = manifest.listed_names(manifest_path)
    stale = earlier - {file.name for it in outcomes.values() for file in it.files}
    failed = tuple(f"{name}." for name, it in outcomes.items() if it.error)
    _tidy(folder, {name for name in stale if not name.startswith(failed)})
    if crashed := [(rank, outcome) for rank, outcome in done if outcome.crashed]:
        rank, outcome = crashed[0]  # That is no fault of the input, so a warning would not do.
        raise WavelaneError(
            f"{overview} lacks {counted(len(crashed), 'rank')}. Of {rank.name}: {outcome.error}\n"
            "If memory is short, give fewer --jobs."
        )
    problems = [replace(it, file=shown(it.file), detail=shown(it.detail)) for it in diagnostics]
    return Job(folder, report_path, manifest_path, [it for _, it in done], problems)


def _outcomes(
    convert: ConvertRank,
    ranks: Sequence[Rank],
    folder: Path,
    where: "int | str | Client",
    progress: Callable[[float], None],
) -> Iterator[tuple[str, Outcome]]:
    task = functools.partial(_attempt, convert, folder.absolute())
    if isinstance(where, int):
        results = as_finished(task, ranks, where)
    else:
        results = on_dask(task, ranks, where)
    with contextlib.closing(results):  # No rank goes on writing once the job has stopped.
        for count, (number, result) in enumerate(results, 1):
            if isinstance(result, OutputError):
                raise OutputError(str(result).replace(str(folder.absolute()), str(folder)))
            if isinstance(result, BaseException):
                result = Outcome(error=f"{type(result).__name__}: {result}", crashed=True)
            yield ranks[number].name, result
            progress(count / len(ranks))


def _as_shown(outcome: Outcome, shown: Callable[[str], str]) -> Outcome:
    return replace(outcome, error=outcome.error and without_folders(shown(outcome.error)))


def _trace_of(rank: Rank, folder: Path) -> Path:
    return folder / f"{rank.name}.pftrace"


def _attempt(convert: ConvertRank, folder: Path, rank: Rank) -> Outcome:
    try:
        return convert(rank.inputs, _trace_of(rank, folder))
    except OutputError:
        raise
    except WavelaneError as error:
        return Outcome(error=str(error))


def _note_problems(done: Sequence[tuple[Rank, Outcome]], diagnostics: Diagnostics) -> None:
    if all(outcome.error for _, outcome in done):
        rank, outcome = done[0]
        raise WavelaneError(f"no rank could be converted. Of {rank.name}: {outcome.error}")
    for rank, outcome in done:
        if outcome.error:
            cause = outcome.error.partition("\n")[0].rstrip(".")
            diagnostics.add(RANK_FAILED, str(rank.inputs[0]), detail=cause)
        for it in outcome.diagnostics:
            diagnostics.add(it.problem, it.file, it.count, it.detail)


def _offsets(ranks: Sequence[Rank], alignment: Alignment) -> dict[str, int]:
    """Each rank's --offset. A name that matches no rank is refused before any work is done."""
    middle = clocks.LAST_TIME // 2
    unread = [clocks.InputTimes(rank.inputs, middle, middle) for rank in ranks]
    found = clocks.shifts(unread, Alignment(offsets=alignment.offsets), Diagnostics())
    return {rank.name: offset for rank, offset in zip(ranks, found, strict=True) if offset}


def _shifts(
    done: Sequence[tuple[Rank, Outcome]],
    alignment: Alignment,
    offsets: dict[str, int],
    diagnostics: Diagnostics,
) -> dict[str, list[int]]:
    """By rank, for each of its processes."""
    timed = [
        clocks.InputTimes(rank.inputs, it.start_ns, it.end_ns, it.marker_ns)
        for rank, outcome in done
        for it in outcome.summaries
    ]
    moved = tuple(
        (str(rank.inputs[0]), offsets[rank.name])
        for rank, outcome in done
        if outcome.summaries and rank.name in offsets
    )
    found = iter(clocks.shifts(timed, replace(alignment, offsets=moved), diagnostics))
    return {rank.name: [next(found) for _ in outcome.summaries] for rank, outcome in done}


def _rows(rank: Rank, outcome: Outcome, shifts: list[int], folder: Path) -> list[Row]:
    if outcome.error:
        return [Row(rank.name, error=as_text(outcome.error))]
    trace, is_shared = f"{folder.name}/{outcome.files[0].name}", len(outcome.summaries) > 1
    return [
        Row(f"{rank.name} ({it.member.run.origin})" if is_shared else rank.name, trace, it, shift)
        for it, shift in zip(outcome.summaries, shifts, strict=True)
    ] or [Row(rank.name, trace)]


def _entry(
    rank: Rank, outcome: Outcome, shifts: list[int], folder: Path, shown: Callable[[str], str]
) -> manifest.Rank:
    return manifest.Rank(
        name=rank.name,
        inputs=[shown(as_text(path)) for path in rank.inputs],
        files=[as_text(f"{folder.name}/{file.name}") for file in outcome.files],
        error=outcome.error and as_text(outcome.error),
        size_bytes=outcome.size_bytes,
        api_records=outcome.counts.api_records,
        instructions=outcome.counts.instructions,
        processes=[
            manifest.Process(it.pid, it.start_ns, it.end_ns, shift)
            for it, shift in zip(outcome.summaries, shifts, strict=True)
        ],
    )


def _tidy(folder: Path, stale: set[str]) -> None:
    """Remove the traces of an earlier job, and the scratch files of workers that were killed."""
    traces = filter(is_own_output, (folder / name for name in stale))
    for path in [*traces, *folder.glob(".wavelane-*.part")]:
        with contextlib.suppress(OSError):
            path.unlink()
