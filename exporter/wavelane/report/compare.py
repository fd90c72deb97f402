"""Compare the reports of two builds, and decide the gate."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from wavelane.codeobj.names import short_name
from wavelane.report import matching, noise
from wavelane.report.comparison import FIGURES, Change, Comparison, Detail, Figure, Shift, Side
from wavelane.report.findings import describe_cause
from wavelane.report.model import Kernel, Loop, Report, Spread
from wavelane.report.noise import Timings
from wavelane.report.words import base_name

DEFAULT_FIGURES: tuple[Figure, ...] = ("workgroup_cycles", "kernel_ns")
_ALL_GPUS = "all GPU work"
_ONLY_TEXT_LOST = ("code_missing", "ambiguous_code_object")  # Every time is still there.
_NOTHING_TRACED = ("no_instructions", "no_waves")
_Traces = list[tuple[Report, Kernel]]


@dataclass(frozen=True)
class Gate:
    """With no limit, nothing fails for being slower."""

    figures: Sequence[Figure] = DEFAULT_FIGURES
    percent: float | None = None
    percent_by_kernel: Mapping[str, float] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.percent is not None or bool(self.percent_by_kernel)


class _Build:
    """One side. Every dispatch or process that ran a kernel is one capture of it."""

    def __init__(self, reports: Sequence[Report]) -> None:
        self.timings: dict[Figure, dict[str, list[Timings]]] = {it: {} for it in FIGURES}
        self.traces: dict[str, _Traces] = {}
        for report in reports:
            for kernel in report.kernels:
                self.traces.setdefault(kernel.name, []).append((report, kernel))
                if kernel.workgroup_cycles:
                    self._add("workgroup_cycles", kernel.name, _of(kernel.workgroup_cycles))
                for loop in (loop for loop in kernel.loops if loop.is_main):
                    self._add("iteration_cycles", kernel.name, _of_loop(loop, kernel))
            for named in (named for run in report.runs for named in run.kernels):
                self._add("kernel_ns", named.name, _of(named.ns))
            if spans := [gpu.span_ns for run in report.runs for gpu in run.gpus]:
                self._add("gpu_span_ns", _ALL_GPUS, Timings([max(spans)], 1))
        self.names = dict.fromkeys([*self.traces, *self.timings["kernel_ns"]])

    def _add(self, figure: Figure, name: str, timings: Timings) -> None:
        self.timings[figure].setdefault(name, []).append(timings)


def _of(spread: Spread) -> Timings:
    return Timings(spread.samples, spread.count)


def _of_loop(loop: Loop, kernel: Kernel) -> Timings:
    """The iterations of one wave are much alike, so they count as one."""
    return Timings(loop.iteration_cycles.samples, min(loop.entries, kernel.traced_waves))


def compare(
    base: Sequence[Report], new: Sequence[Report], by_hand: Mapping[str, str], gate: Gate
) -> Comparison:
    old, fresh = _Build(base), _Build(new)
    pairs = matching.pair_kernels(old.names, fresh.names, by_hand)
    limits = {
        name: percent
        for given, percent in gate.percent_by_kernel.items()
        for name in matching.resolve(given, old.names, "the base")
    }
    changes = [
        change
        for figure in FIGURES
        for change in _changes(figure, old.timings[figure], fresh.timings[figure], pairs)
    ]
    for change in changes:
        if change.figure in gate.figures and change.base:
            change.limit_percent = limits.get(change.base.name, gate.percent)

    losses = [*_losses("base", base), *_losses("new side", new)]
    missing = [name for name in old.names if name not in pairs]
    failures = [
        *(f"{short_name(name)} is missing from the new side." for name in missing),
        *filter(None, (_failure(it) for it in changes if it.name not in missing)),
        *losses,
    ]
    gated = [
        it for it in FIGURES if any(c.figure == it and c.limit_percent is not None for c in changes)
    ]
    if gate and not gated:
        figures = " or ".join(FIGURES[figure] for figure in gate.figures)
        failures.append(f"The base has nothing to gate: no {figures}.")
    return Comparison(
        format="wavelane-diff",
        version=1,
        base=[name for report in base for name in report.inputs],
        new=[name for report in new for name in report.inputs],
        gated=gated,
        failures=failures,
        changes=changes,
        details=[
            _detail(name, old.traces[name], fresh.traces[other])
            for name, other in pairs.items()
            if name in old.traces and other in fresh.traces
        ],
        warnings=list(_doubts(changes)),
    )


def _changes(
    figure: Figure,
    base: Mapping[str, Sequence[Timings]],
    new: Mapping[str, Sequence[Timings]],
    pairs: Mapping[str, str],
) -> Iterator[Change]:
    unmatched = dict(new)
    for name, timings in base.items():
        other = name if name == _ALL_GPUS else pairs.get(name, "")
        unmatched.pop(other, None)
        yield _change(figure, name, timings, other, new.get(other, ()))
    for name, timings in unmatched.items():
        yield _change(figure, "", (), name, timings)


def _change(
    figure: Figure, name: str, base: Sequence[Timings], other: str, new: Sequence[Timings]
) -> Change:
    before, after = (noise.estimate(it) if it else None for it in (base, new))
    change = Change(
        figure,
        Side(name, before.median, before.samples) if before else None,
        Side(other, after.median, after.samples) if after else None,
        "missing" if before else "new",
    )
    if before and after:
        percent, margin = change.percent, change.noise_percent = noise.change(before, after)
        change.verdict = "slower" if percent > margin else "faster" if percent < -margin else "same"
    return change


def _failure(change: Change) -> str | None:
    name, limit, figure = short_name(change.name), change.limit_percent, FIGURES[change.figure]
    if limit is not None and change.verdict == "missing":
        return f"{name} is missing: the new side has no {figure} for it."
    if limit is not None and change.verdict == "slower" and (change.percent or 0) > limit:
        return f"{name} is {change.percent:.1f}% slower in {figure}; the limit is {limit:g}%."
    return None


def _doubts(changes: Sequence[Change]) -> Iterator[str]:
    """What passes, though a reader might think that it should not."""
    ungated = (it for it in changes if it.verdict == "slower" and it.limit_percent is None)
    for figure, slower in groupby(ungated, key=lambda it: it.figure):
        worst = max(slower, key=lambda it: it.percent or 0)
        yield (
            f"Slower, but not gated: {short_name(worst.name)} by {worst.percent:.1f}% in "
            f"{FIGURES[figure]}. To fail on that, give --figure {figure} and --fail-above PERCENT."
        )
    for it in changes:
        if (
            it.verdict == "same"
            and it.limit_percent is not None
            and (it.percent or 0) > it.limit_percent
        ):
            yield (
                f"{short_name(it.name)} is up {it.percent:.1f}% in {FIGURES[it.figure]}, which is "
                f"over the limit but within the noise of {it.noise_percent:.1f}%. "
                "More runs on each side would tell."
            )


def _losses(side: str, reports: Sequence[Report]) -> Iterator[str]:
    problems = (it for report in reports for it in report.diagnostics)
    lossy = {it.name: it for it in problems if it.loses_data or it.name in _NOTHING_TRACED}
    for name in _ONLY_TEXT_LOST:
        lossy.pop(name, None)
    return (f"The {side} is incomplete, in {it.file}: {it.message}" for it in lossy.values())


def _detail(name: str, base: _Traces, new: _Traces) -> Detail:
    old, fresh = _loops(base), _loops(new)
    pairs = matching.pair_loops(base[0][1].loops, new[0][1].loops)
    old_names, new_names = list(old), list(fresh)
    names = {old_names[i]: new_names[j] for i, j in pairs.items()}
    by_text = set.intersection(*({*map(base_name, report.sources)} for report, _ in base + new))

    def lines(report: Report, kernel: Kernel) -> Iterator[tuple[str, float]]:
        return ((matching.line_key(report, it, by_text), it.own.share) for it in kernel.lines)

    def lost(_: Report, kernel: Kernel) -> Iterator[tuple[str, float]]:
        return ((describe_cause(cause), share) for cause, share in kernel.lost.items())

    loops = list(_changes("iteration_cycles", old, fresh, names))
    return Detail(name, loops, _shifts(base, new, lost), _shifts(base, new, lines))


def _loops(traces: _Traces) -> dict[str, list[Timings]]:
    """Those of the first capture, each with its matches in the others."""
    first = traces[0][1].loops
    found: list[list[Timings]] = [[] for _ in first]
    for _, kernel in traces:
        for i, j in matching.pair_loops(first, kernel.loops).items():
            found[i].append(_of_loop(kernel.loops[j], kernel))
    return {f"{i + 1}: {loop.place}": found[i] for i, loop in enumerate(first)}


def _shifts(
    base: _Traces, new: _Traces, shares: Callable[[Report, Kernel], Iterator[tuple[str, float]]]
) -> list[Shift]:
    cycles: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for side, traces in enumerate((base, new)):
        waves = max(sum(kernel.traced_waves for _, kernel in traces), 1)
        for report, kernel in traces:
            for name, share in shares(report, kernel):
                cycles[name][side] += share * kernel.simd_cycles / waves
    shifts = [Shift(name, round(old, 1), round(fresh, 1)) for name, (old, fresh) in cycles.items()]
    return sorted((it for it in shifts if it.base != it.new), key=lambda it: -abs(it.new - it.base))
