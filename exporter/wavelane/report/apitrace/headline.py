"""The first sentences about a process, and about a job."""

from collections.abc import Iterable, Iterator, Sequence

from wavelane.advice.apitrace.steady import SPENT
from wavelane.analysis.apitrace import gpu_time, idle
from wavelane.analysis.apitrace.kernel_kinds import OTHER
from wavelane.report.document import Tone, Verdict
from wavelane.report.model.apitrace import Run
from wavelane.report.model.collectives import Collectives
from wavelane.report.model.steps import Breakdown, StepKind
from wavelane.words import clipped, counted, duration, listed, percent

CAUSES = {it: SPENT[it].removeprefix("idle ") for it in idle.CAUSES}
"""What follows "the GPU is idle"."""
_HINTS = {
    idle.QUEUED: "Queued work waits to be dispatched, for another stream, or for work that this "
    "trace does not show.",
    idle.UNKNOWN: "Only a trace with all HIP calls can tell why it is idle.",
}
_FOUND = {"graph": "one for each graph launch", "repetition": "found where the kernels repeat"}
_HOST_ONLY = Verdict(
    "The trace shows no work on a GPU, so these are the costs on the host.",
    "undecided",
    "To record kernels, give rocprofv3 --kernel-trace, or PyTorch's profiler "
    "ProfilerActivity.CUDA.",
    "No GPU work",
)
_NOTABLE = 0.15
_UNEVEN = 0.02
_MOST_KINDS = 3


def run_verdict(run: Run) -> Verdict | None:
    """What bounds a process. A report of version 1 that has GPU work holds too little to say."""
    if run.step_kinds:
        kinds = run.step_kinds[:_MOST_KINDS]
        claims = [f"{_subject(it)} takes {_length(it)}, and {_claim(it.time)[0]}." for it in kinds]
        time, count = kinds[0].time, kinds[0].ns.count
        subject = _subject(kinds[0])
        if count > 1:
            subject = f"On average, {subject[0].lower()}{subject[1:]}"
        detail = [f"{subject} has {_parts(time, count)}.", *_kernel_kinds(run), _basis(run)]
        if len(run.gpus) > 1:
            detail.append("The times are the mean over the GPUs that take part in the steps.")
    elif times := [it.whole for it in run.gpus if it.whole and it.span_ns]:
        time = max(times, key=lambda it: it.compute_ns)
        whose = "the GPU's" if len(run.gpus) == 1 else "the busiest GPU's"
        span = duration(sum(time.parts))
        claims = [f"From {whose} first work to its last is {span}, and {_claim(time)[0]}."]
        detail = [
            f"That is {_parts(time, 1)}.",
            *_kernel_kinds(run),
            "No steady steps were found, so it may include start-up.",
        ]
    elif not (run.gpus or run.kernels or run.transfers):
        return _HOST_ONLY
    else:
        return None
    hints = (it for cause, it in _HINTS.items() if _is_notable(time.idle_by_cause.get(cause), time))
    detail += hints
    if run.is_filtered:
        detail.append("These figures count all GPU work; the filters narrow only the tables.")
    _, title, tone = _claim(time)
    return Verdict(" ".join(claims), tone, " ".join(detail), title)


def job_verdict(runs: Sequence[Run], found: Collectives | None) -> Verdict:
    """Which rank holds up the others. Only late arrival at matched collectives shows that."""
    if not found or not found.by_name:
        why = "They share no collective"
        if found and found.unmatched_kernels:
            why = (
                f"Their {counted(found.unmatched_kernels, 'communication kernel')} do not match: "
                "the counts differ, or the n-th of each do not overlap in time"
            )
        return Verdict(
            f"These traces cannot tell whether one of the {len(runs):,} processes holds up others.",
            "undecided",
            f"{why}, so the processes are listed by compute time.",
            "No matched collectives",
        )
    count = sum(it.count for it in found.by_name)
    transfer_ns = sum(it.transfer_ns for it in found.by_rank)
    waiting_ns = sum(it.waiting_ns for it in found.by_rank)
    waiting = percent(waiting_ns / max(waiting_ns + transfer_ns, 1))
    detail = f"Waiting is {waiting} of the time in collectives."
    if found.clocks_shifted:
        detail += " The ranks' clocks differ, and were lined up for this."
    given = f"the {len(found.by_rank):,} ranks given"
    if found.missing_ranks:
        detail += (
            f" The collectives have {counted(found.missing_ranks, 'more rank')}, of which one may "
            "be later still. Waiting for it counts as transfer here, so give the traces of all."
        )
    last = max(found.by_rank, key=lambda it: it.times_last)
    if late := found.straggler:
        last = next((it for it in found.by_rank if it.name == late.name), last)
        who = f"Of {given}, the slowest" if found.missing_ranks else "The slowest rank"
        text = (
            f"{who} is {late.name}: it arrives last at {last.times_last:,} of "
            f"{counted(count, 'collective')}, and all others wait {duration(late.late_ns)} for it."
        )
        parts = dict(zip(gpu_time.PARTS[:3], late.time.parts, strict=False))
        if 2 * late.time.parts[-1] >= sum(late.time.parts):  # `doing` then names the host's work.
            parts = late.time.idle_by_cause or parts
        part, ns = max(parts.items(), key=lambda it: it[1])
        doing = (
            f"It spends {duration(late.excess_ns)} more than the others "
            f"{_spent(late.cause, late.cause_in)}. While they wait, its GPU spends "
            f"{percent(ns / max(late.late_ns, 1))} of the time {_spent(part, late.doing)}"
        )
        if found.missing_ranks:
            return Verdict(text, "undecided", f"{doing}. {detail}", "Ranks are missing")
        return Verdict(text, "bad", f"{doing}. {detail}", f"{late.name} holds up the job")
    text = (
        f"holds up the others. Of {counted(count, 'collective')}, {last.name} arrives last most "
        f"often, at {last.times_last:,}."
    )
    if found.missing_ranks:
        return Verdict(f"None of {given} {text}", "undecided", detail, "Ranks are missing")
    return Verdict(f"No one rank {text}", "neutral", detail, "No straggler")


def _spent(part: str, names: Iterable[str]) -> str:
    name = next(iter(names), None)
    return SPENT.get(part, part) + (f", chiefly in {clipped(name)}" if name else "")


def _subject(kind: StepKind) -> str:
    article = "The" if kind.ns.count == 1 else "A"
    if kind.name.startswith("kind "):
        return f"{article} step of {kind.name}"
    return f"{article} {kind.name} step" if kind.name else f"{article} step"


def _length(kind: StepKind) -> str:
    """The shares that follow are of the mean. It stands first where the median would mislead."""
    mean_ns, median = sum(kind.time.parts) / max(kind.ns.count, 1), duration(kind.ns.median)
    if abs(mean_ns - kind.ns.median) <= _UNEVEN * mean_ns:
        return median
    return f"{duration(mean_ns)} on average (median {median})"


def _is_notable(ns: int | None, time: Breakdown) -> bool:
    return (ns or 0) >= max(_NOTABLE * sum(time.parts), 1)


def _claim(time: Breakdown) -> tuple[str, str, Tone]:
    """The largest loss if it is notable, or else the compute: as a clause, and as a title."""
    compute, communication, copy, idle_ns = time.parts
    lost_ns = max(communication, copy, idle_ns)
    is_notable = _is_notable(lost_ns, time)
    share = f"{percent((lost_ns if is_notable else compute) / max(sum(time.parts), 1))} of it"
    if not is_notable:
        return f"the GPU computes for {share}", "Bound by compute", "good"
    if lost_ns == communication:
        return f"{share} is communication that no compute overlaps", "Exposed communication", "bad"
    if lost_ns == copy:
        return f"{share} is copies that no compute overlaps", "Exposed copies", "bad"
    cause, ns = max(time.idle_by_cause.items(), key=lambda it: it[1], default=("", 0))
    if cause == idle.QUEUED and 2 * ns > idle_ns:
        clause = f"the trace shows no work for {share}, though some is queued"
        return clause, "Unexplained waits", "undecided"
    why = f", mostly {CAUSES[cause]}" if cause in CAUSES and 2 * ns > idle_ns else ""
    tone: Tone = "undecided" if cause in _HINTS else "bad"
    return f"the GPU is idle for {share}{why}", "Idle GPU", tone


def _parts(time: Breakdown, count: int) -> str:
    names = ("compute", "exposed communication", "exposed copies", "idle time")
    parts = [
        f"{duration(ns / count)} of {it}" for it, ns in zip(names, time.parts, strict=True) if ns
    ]
    return listed(parts) or "no length"


def _kernel_kinds(run: Run) -> Iterator[str]:
    kinds = sorted(run.kernels_by_kind, key=lambda it: -it.steady_ns)
    whole_ns = sum(it.steady_ns for it in kinds)
    named = [it for it in kinds if it.name != OTHER and it.steady_ns > _NOTABLE * whole_ns]
    if named and not run.is_filtered:
        shares = ", ".join(f"{percent(it.steady_ns / whole_ns)} {it.name}" for it in named)
        yield f"The kernels' time is {shares}."


def _basis(run: Run) -> str:
    found = _FOUND.get(run.step_source or "", f"marked by {clipped(run.step_label)}")
    text = f"The trace has {counted(run.step_count, 'step')}, {found}."
    if others := run.step_count - sum(it.ns.count for it in run.step_kinds):
        warm_up = sum(it.is_warmup for it in run.steps)
        reason = "as warm-up" if warm_up == others else "as empty or irregular"
        if 0 < warm_up < others:
            reason = "as warm-up, empty or irregular"
        text += f" Of these, {others:,} {'is' if others == 1 else 'are'} left out {reason}."
    return text
