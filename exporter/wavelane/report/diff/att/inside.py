"""Say in sentences what changed in a kernel's launch and in its main loop."""

from collections import Counter
from collections.abc import Iterator, Sequence

from wavelane.isa.brief import brief
from wavelane.report.diff.att.alignment import is_wait
from wavelane.report.diff.comparison import Change, LoopInstruction, LoopRow, Setting
from wavelane.report.model.att import Kernel
from wavelane.words import counted

_SETTINGS = {
    "workgroups": "workgroups",
    "waves_per_workgroup": "waves per workgroup",
    "vgprs": "VGPRs",
    "sgprs": "SGPRs",
    "lds_bytes": "LDS bytes",
    "scratch_bytes": "scratch bytes per lane",
    "workgroups_per_cu": "workgroups that fit a CU",
}
_NOTABLE_WAIT = 0.02
"""A wait is named if it changed by more than this share of an iteration's cycles."""
_WAITS_NAMED, _MNEMONICS_NAMED = 4, 5


def launch_changes(base: Kernel, new: Kernel) -> list[Setting]:
    if not (base.launch and new.launch):
        counts = [it.workgroup_cycles.count for it in (base, new) if it.workgroup_cycles]
        return [Setting("workgroups", *counts)] if len(set(counts)) == 2 else []
    values = ((name, getattr(base.launch, name), getattr(new.launch, name)) for name in _SETTINGS)
    return [Setting(*it) for it in values if None not in it and it[1] != it[2]]


def changed_waits(rows: Sequence[LoopRow]) -> list[LoopRow]:
    """The waits whose cycles changed by a notable part of an iteration, the largest first.

    A wait that went from one place and came to another is one row.
    """
    waits = [it for it in rows if is_wait(it.text)]
    came = [it for it in waits if not it.base]
    found = []
    for row in (it for it in waits if it.base):
        moved = None if row.new else next((it for it in came if it.text == row.text), None)
        if moved:
            came.remove(moved)
        found.append(LoopRow(row.base, moved.new) if moved else row)
    least = _NOTABLE_WAIT * sum(it.base.cycles for it in rows if it.base)
    notable = (it for it in (*found, *came) if abs(it.added_cycles) > least)
    return sorted(notable, key=lambda it: -abs(it.added_cycles))


def summary(
    launch: Sequence[Setting],
    loop: Change | None,
    rows: Sequence[LoopRow],
    waits: Sequence[LoopRow],
) -> Iterator[str]:
    if launch:
        listed = (f"{_SETTINGS[it.name]} from {it.base:,} to {it.new:,}" for it in launch)
        yield f"The launch changed: {', '.join(listed)}."
    if loop and loop.base and loop.new and loop.percent:
        yield (
            f"An iteration of the main loop takes {loop.new.value:,.0f} cycles on average, against "
            f"{loop.base.value:,.0f} ({loop.percent:+.1f}%)."
        )
    if any(not (it.base and it.new) for it in rows):
        yield _instructions(rows)
    yield from map(_wait, waits[:_WAITS_NAMED])


def _instructions(rows: Sequence[LoopRow]) -> str:
    """An instruction that went from one place and came to another has moved."""
    went = Counter(brief(it.text) for it in rows if not it.new)
    came = Counter(brief(it.text) for it in rows if not it.base)
    old, fresh = len(rows) - came.total(), len(rows) - went.total()
    parts = [f"The loop has {counted(fresh, 'instruction')}, against {old:,}."]
    for verb, counts in (("Removed", went - came), ("Added", came - went)):
        if counts:
            named = [
                name if count == 1 else f"{count} of {name}"
                for name, count in counts.most_common(_MNEMONICS_NAMED)
            ]
            if others := sum(count for _, count in counts.most_common()[_MNEMONICS_NAMED:]):
                named.append(f"{others} more")
            parts.append(f"{verb}: {', '.join(named)}.")
    if moved := (went & came).total():
        parts.append(f"In another place: {counted(moved, 'instruction')}.")
    return " ".join(parts)


def _at(it: LoopInstruction) -> str:
    return f"{it.text} at {it.address:#x}"


def _wait(row: LoopRow) -> str:
    if row.base and row.new:
        verb = "grew" if row.added_cycles > 0 else "shrank"
        was = f", which was {row.base.text}," if row.base.text != row.new.text else ""
        change = f"from {row.base.cycles:,.0f} to {row.new.cycles:,.0f}"
        return f"{_at(row.new)}{was} {verb} {change} cycles an iteration."
    cycles = f"{abs(row.added_cycles):,.0f} cycles an iteration"
    if row.base:
        return f"{_at(row.base)} of the base is gone. It took {cycles}."
    assert row.new
    return f"{_at(row.new)} is new, and takes {cycles}."
