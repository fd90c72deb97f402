"""Where a change lies, and which kernels took the place of which, in words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from wavelane.report.diff.comparison import Replacement
from wavelane.report.diff.gate import REAL_SHARE
from wavelane.report.diff.kernels import Kernels
from wavelane.report.diff.noise import ORDINARY_LIMIT
from wavelane.report.diff.times import KERNELS, LAUNCHED, MEAN_RANK, Time, Whole
from wavelane.report.diff.verdict import Statement, label_of, measured, statement_of
from wavelane.words import amount, listed, signed_amount

_MOST_CAUSES = 3
_ENOUGH = 0.9
"""Causes are named until they make up this much of the change."""
_LEAST_CAUSE = 0.1
_HOLDS_IDLE_TIME = 0.7
_NAMES_SHOWN = 3


def other_ranks(wholes: Sequence[Whole], verdict: Statement) -> str:
    """How the rank that the verdict speaks of stands among the others."""
    ranks = {it.time.rank for it in wholes} - {None, MEAN_RANK}
    if not verdict.time or verdict.time.is_part or verdict.time.rank not in ranks:
        return ""
    slower = len({it.time.rank for it in wholes if it.time.outcome == "slower"} & ranks)
    worst = f"That is the worst of {len(ranks):,} ranks"
    if not slower:
        return f"{worst}."
    if slower == 1:
        return f"{worst}, and the only one that is clearly slower."
    return f"{worst}, of which {'all' if slower == len(ranks) else slower} are slower."


def where(whole: Whole, verdict: Statement, kernels: Kernels) -> str:
    """Where the verdict's change lies. If the verdict is about less than the whole, the whole's."""
    time = verdict.time
    if verdict.outcome == "incomplete":
        return ""
    if time and not time.is_part:
        return _largest_parts(whole.time, whole, verdict, kernels)
    is_warned_of = time and whole.time.outcome == "slower" != verdict.outcome
    if is_warned_of or not whole.time.is_on_both_sides:
        return ""
    said = f"As a whole, {measured(whole.time, kernels)}."
    if time and time.quantity != "all_kernels":
        return said
    return f"{said} {_largest_parts(time or whole.time, whole, verdict, kernels)}".strip()


def _largest_parts(time: Time, whole: Whole, verdict: Statement, kernels: Kernels) -> str:
    """Name the parts that moved most in the direction of `time`, unless chance explains that."""
    if not time.judgement or not time.percent or time.judgement.doubt:
        return ""
    if verdict.outcome == "not_slower" and abs(time.percent) < time.judgement.noise_percent:
        return ""
    if abs(time.added) < REAL_SHARE * time.evidence.base:
        return ""
    quantities = KERNELS if time.is_part else (*LAUNCHED, "idle")
    moved = (it for it in whole.parts if it.quantity in quantities and it.added)
    parts = [it for it in moved if it.name != (time.name or None)]
    groups = _equally_often(parts)
    grouped = {it for gone, added in groups for it in (*gone, *added)}
    causes = [(it.added, _cause(it, whole, kernels)) for it in parts if it not in grouped]
    for gone, added in groups:
        net = sum(it.added for it in (*gone, *added))
        old, fresh = (_listed([it.name for it in side], kernels) for side in (gone, added))
        causes.append((net, f"{old} ({signed_amount(net, time.unit)}, replaced by {fresh})"))
    causes.sort(key=lambda it: -it[0] / time.added)
    named, covered = list[str](), 0.0
    for net, words in causes[:_MOST_CAUSES]:
        if covered < _ENOUGH and net / time.added >= _LEAST_CAUSE:
            named.append(words)
            covered += net / time.added
    change = "difference" if verdict.outcome == "cannot_tell" else "change"
    if not named:
        return f"The {change} is spread over many kernels." if len(causes) > _MOST_CAUSES else ""
    lead = f"The {change} lies in" if covered >= _ENOUGH else f"The largest parts of the {change}:"
    return f"{lead} {'; '.join(named)}."


def _cause(part: Time, whole: Whole, kernels: Kernels) -> str:
    added, name = signed_amount(part.added, part.unit), label_of(part, kernels)
    if part.quantity == "idle":
        if host := _host_cause(part, whole.parts):
            more = f"{amount(abs(host.added), 'ns')} {'more' if host.added > 0 else 'less'}"
            added += f", as the host spends {more} in {label_of(host, kernels)}"
        return f"the GPU's idle time ({added})"
    if not part.is_on_both_sides:
        return f"{name} ({added}, {'gone' if part.base_count else 'new'})"
    if part.name in kernels.renamed:
        return f"{name} ({added}, replaced by {kernels.label(kernels.renamed[part.name])})"
    counts = round(part.base_count), round(part.new_count)
    if counts[0] != counts[1] and not part.is_scaled:
        return f"{name} ({added}, with a count of {counts[1]:,} launches against {counts[0]:,})"
    return f"{name} ({added}, {part.percent:+.0f}%)"


def _host_cause(idle: Time, parts: Sequence[Time]) -> Time | None:
    """The narrowest range or call that changed about as much as the idle time.

    A wait that comes no more often than before grows with the GPU's work, and is no cause."""
    holding = [
        it
        for it in parts
        if it.quantity in ("range", "call")
        and it.added / idle.added >= _HOLDS_IDLE_TIME
        and not (it.name.endswith("Synchronize") and it.base_count == it.new_count)
    ]
    return min(holding, key=lambda it: it.evidence.base + it.evidence.new, default=None)


def slower_parts(whole: Whole, kernels: Kernels) -> Iterator[str]:
    """Kernels that got slower by a real share of a whole that did not."""
    if whole.time.added >= 0:
        return
    for part in whole.parts:
        is_real = part.quantity in LAUNCHED and part.added >= REAL_SHARE * whole.time.evidence.base
        if is_real and part.outcome == "slower" and part.limit_percent is None:
            name, added = label_of(part, kernels), signed_amount(part.added, part.unit)
            yield (
                f"{name} is {part.percent:.1f}% slower ({added}), though the whole is faster. "
                "Only a limit that names it would fail."
            )


def open_parts(whole: Whole, kernels: Kernels) -> Iterator[str]:
    """Kernels that are over the limit in a whole that passed, but not beyond their noise."""
    if whole.time.outcome != "not_slower":
        return
    for part in whole.parts:
        is_over = part.limit_percent is not None and (part.percent or 0) > part.limit_percent
        if part.decides and is_over and part.outcome == "cannot_tell":
            yield f"Left open: {statement_of(part, kernels).claim}."


def outvoted(traced: Whole | None, kernels: Kernels) -> Iterator[str]:
    """What the thread trace says, where timed launches decide in its place."""
    if traced and abs(traced.time.percent or 0) > ORDINARY_LIMIT:
        yield f"In the thread trace, {measured(traced.time, kernels)}. The timed launches decide."


def replacements(parts: Sequence[Time], kernels: Kernels) -> list[Replacement]:
    """Kernels with like names, and then those that are launched equally often, as in a fusion."""
    own = [it for it in parts if it.quantity in KERNELS]
    groups = [([it], [it]) for it in own if it.name in kernels.renamed and it.is_on_both_sides]
    groups += _equally_often(own)
    groups.sort(key=lambda it: -sum(time.evidence.base for time in it[0]))
    return [_replacement(gone, added, kernels) for gone, added in groups]


def _equally_often(parts: Sequence[Time]) -> list[tuple[list[Time], list[Time]]]:
    """Kernels that went, with the new ones that have as many launches."""
    by_count: defaultdict[int, tuple[list[Time], list[Time]]] = defaultdict(lambda: ([], []))
    for it in parts:
        if it.quantity in KERNELS and not it.is_on_both_sides and it.added:
            gone, added = by_count[round(it.base_count or it.new_count)]
            (gone if it.base_count else added).append(it)
    return [it for it in by_count.values() if all(it)]


def _replacement(gone: Sequence[Time], added: Sequence[Time], kernels: Kernels) -> Replacement:
    old, fresh = [it.name for it in gone], [kernels.pairs.get(it.name, it.name) for it in added]
    before = amount(sum(it.evidence.base for it in gone), gone[0].unit)
    after = amount(sum(it.evidence.new for it in added), gone[0].unit)
    text = f"{_listed(fresh, kernels)} replaced {_listed(old, kernels)}: {after} against {before}."
    return Replacement(old, fresh, text)


def _listed(names: Sequence[str], kernels: Kernels) -> str:
    words = [kernels.label(it) for it in names[:_NAMES_SHOWN]]
    if names[_NAMES_SHOWN:]:
        words.append(f"{len(names) - _NAMES_SHOWN} more")
    return listed(words)
