"""Count each process once, however many inputs hold it."""

from wavelane.capture.apitrace import problems
from wavelane.capture.apitrace.run import TracedRun
from wavelane.diagnostics import Diagnostics
from wavelane.readers.apitrace.registry import FORMATS, RECORDING
from wavelane.signatures import is_own_output


def one_per_process(runs: list[TracedRun], diagnostics: Diagnostics) -> list[TracedRun]:
    """The runs, less repeats. Equal runs in two folders may be meant, so they get a warning."""
    runs = _fold_formats(runs)
    converted = {it for it in runs if it.formats == ["rocpd"] and is_own_output(it.files[0])}
    originals = [it for it in runs if it not in converted]
    firsts: dict[frozenset[tuple[str, int, int]], TracedRun] = {}
    kept = []
    for run in runs:
        sources = [it for it in originals if run in converted and _was_converted_from(run, it)]
        if not sources and run.categories:
            shelves = ((name, run.shelves[name]) for name in run.categories)
            first = firsts.setdefault(
                frozenset((at, it.count, it.checksum) for at, it in shelves), run
            )
            if first.files != run.files and _is_copy_beside(run, first):
                sources = [first]
            elif first.files != run.files:
                detail = f"as {first.files[0]}; both are drawn"
                diagnostics.add(problems.REPEATED_RUN, str(run.files[0]), detail=detail)
        if sources:
            detail = f"as {sources[0].files[0]}; it is left out"
            diagnostics.add(problems.REPEATED_RUN, str(run.files[0]), detail=detail)
        else:
            kept.append(run)
    return kept


def _is_same_process(run: TracedRun, other: TracedRun) -> bool:
    return (run.process.pid, run.process.host) == (other.process.pid, other.process.host)


def _is_copy_beside(run: TracedRun, other: TracedRun) -> bool:
    """Whether equal runs are one process: by their pid, or as a file and its gzipped twin."""
    names = {it.files[0].name.removesuffix(".gz") for it in (run, other)}
    is_known = run.process.pid is not None or len(names) == 1
    return (
        is_known and _is_same_process(run, other) and run.files[0].parent == other.files[0].parent
    )


def _was_converted_from(run: TracedRun, other: TracedRun) -> bool:
    """Whether `run` can have been written from `other`, with any filters."""
    if not (run.span and other.span and _is_same_process(run, other)):
        return False
    is_within = other.span[0] <= run.span[0] and run.span[1] <= other.span[1]
    return is_within and all(
        name in other.shelves and shelf.count <= other.shelves[name].count
        for name, shelf in run.shelves.items()
    )


def _fold_formats(runs: list[TracedRun]) -> list[TracedRun]:
    """Fold a run's poorer formats into its richest, and a recording into the run it was made in."""
    kept: list[TracedRun] = []
    richest_first = [form.name for form in FORMATS]
    for run in sorted(runs, key=lambda run: richest_first.index(run.formats[0])):
        recorded = run.formats == [RECORDING]
        same = _was_recorded_in if recorded else _is_repeated_in
        others = [it for it in kept if run.formats[0] not in it.formats and same(run, it)]
        if len(others) == 1 or (others and not recorded):
            others[0].absorb(run, repeats=not recorded)
        else:
            kept.append(run)
    return sorted(kept, key=runs.index)


def _is_repeated_in(run: TracedRun, other: TracedRun) -> bool:
    pids = {run.process.pid, other.process.pid} - {None}
    return len(pids) < 2 and any(
        (shelf.count, shelf.checksum) == (other.shelves[name].count, other.shelves[name].checksum)
        for name, shelf in run.shelves.items()
        if name in other.shelves
    )


def _was_recorded_in(recording: TracedRun, other: TracedRun) -> bool:
    if not (recording.span and other.span) or recording.process.pid != other.process.pid:
        return False
    overlap = recording.span[0] <= other.span[1] and other.span[0] <= recording.span[1]
    return overlap and other.process.host in ("", recording.process.host)
