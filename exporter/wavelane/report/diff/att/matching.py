"""Pair the loops and lines of two builds, whose addresses have nothing in common."""

from collections.abc import Collection, Sequence

from wavelane.report.model import Report
from wavelane.report.model.att import Line, Loop
from wavelane.words import base_name

_LEAST_LIKENESS = 0.4


def pair_loops(base: Sequence[Loop], new: Sequence[Loop]) -> dict[int, int]:
    """Pair loops by their indices, the most alike first. Two main loops that are left pair too."""
    scored = [
        (-_likeness(old, fresh), abs(i - j), i, j)
        for i, old in enumerate(base)
        for j, fresh in enumerate(new)
    ]
    pairs: dict[int, int] = {}
    for score, _, i, j in sorted(scored):
        fits = -score >= _LEAST_LIKENESS or (base[i].is_main and new[j].is_main)
        if fits and i not in pairs and j not in pairs.values():
            pairs[i] = j
    return pairs


def _likeness(old: Loop, new: Loop) -> float:
    """The overlap of their mixes of mnemonics, which unrolling leaves much the same."""
    old_total, new_total = (max(sum(it.mnemonics.values()), 1) for it in (old, new))
    shared = old.mnemonics.keys() & new.mnemonics.keys()
    parts = (
        min(old.mnemonics[it] / old_total, new.mnemonics[it] / new_total) for it in sorted(shared)
    )
    return round(sum(parts), 6)


def line_key(report: Report, line: Line, by_text: Collection[str]) -> str:
    """In the files `by_text` a line is known by what it says, so that it may move."""
    file, text = base_name(line.file), report.sources.get(line.file, {}).get(line.line, "")
    words = " ".join(text.split())
    return f"{file}: {words}" if words and file in by_text else f"{file}:{line.line}"
