"""The kernels of two builds: which is which, and what they are called."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from difflib import SequenceMatcher

from wavelane.analysis.apitrace.kernel_kinds import is_collective
from wavelane.codeobj.short_names import NO_CAPTURE, ShortNames, kernels_matching, kernels_named
from wavelane.codeobj.signature import name_key
from wavelane.diagnostics import WavelaneError
from wavelane.report.model import Report

REST = "all others"
"""The row that adds up what a shortened table of version 1 leaves out."""
_NAMES_SHOWN = 8
_LEAST_LIKENESS = 0.7
_MOST_CANDIDATES, _MOST_WORDS = 2500, 200
_RUNTIME_PREFIX = "__amd_rocclr_"


class Kernels:
    """All names here are in one spelling, whichever demangler wrote them: the first that occurs."""

    def __init__(
        self,
        base: Sequence[Report],
        new: Sequence[Report],
        by_hand: Mapping[str, str],
        only: str | None,
    ) -> None:
        self._spellings: dict[str, str] = {}
        self.base, self.new = self._launch_counts(base), self._launch_counts(new)
        self.label = ShortNames([*self.base, *self.new])
        self.pairs = {
            self._one(old, self.base, "the base"): self._one(fresh, self.new, "the new side")
            for old, fresh in by_hand.items()
        }
        """The new name of each kernel of the base that the new side has."""
        if len(taken := set(self.pairs.values())) < len(self.pairs):
            raise WavelaneError("--pair gives two kernels one new name.\nA fusion needs no --pair.")
        taken |= self.pairs.keys()
        self.pairs |= {it: it for it in self.base if it in self.new and it not in taken}
        self.renamed = self._guessed_pairs()
        """The pairs that only the likeness of their names makes."""
        self.pairs |= self.renamed
        self._old_names = {it: f"{it} (new)" for it in self.pairs}  # If --pair took its partner.
        self._old_names |= {new: old for old, new in self.pairs.items()}
        self.is_filtered = only is not None
        self._chosen = set(kernels_matching(only, [*self.base, *self.new])) if only else set()
        self._chosen |= set(map(self.in_base, self._chosen))

    def spelled(self, name: str) -> str:
        return self._spellings.get(name_key(name), name)

    def in_base(self, name: str) -> str:
        """What the base calls a kernel of the new side."""
        return self._old_names.get(self.spelled(name), self.spelled(name))

    def is_chosen(self, name: str) -> bool:
        return not self.is_filtered or name in self._chosen

    def is_programs(self, name: str) -> bool:
        """Whether its time is the program's doing. The runtime's own kernels drift between runs,
        and a collective also waits for the other ranks."""
        return not name.startswith(_RUNTIME_PREFIX) and not is_collective(name)

    def stands_alone(self, name: str) -> bool:
        """Whether it may fail the gate without a limit that names it."""
        return name not in self.renamed and self.is_programs(name)

    def refusal(self, problem: str, choices: Collection[str]) -> WavelaneError:
        labels = [self.label(it) for it in choices]
        listed = ", ".join(labels[:_NAMES_SHOWN]) + (", …" if labels[_NAMES_SHOWN:] else "")
        return WavelaneError(f"{problem}.\nChoose from: {listed}.")

    def _launch_counts(self, reports: Sequence[Report]) -> dict[str, int]:
        """The launches of each kernel, as the first report that has it counts them."""
        counts: dict[str, int] = {}
        for report in reports:
            rows = [(it.name, 1) for it in report.kernels]
            rows += [(it.name, it.ns.count) for run in report.runs for it in run.kernels]
            own = Counter[str]()
            for name, count in rows:
                if name != REST:
                    own[self._spellings.setdefault(name_key(name), name)] += count
            counts = dict(own) | counts
        return counts

    def _one(self, given: str, names: Collection[str], where: str) -> str:
        found = kernels_named(given, names)
        if not found:
            raise self.refusal(f"{where} has no kernel {given}", names)
        if found[1:]:
            raise self.refusal(f"{given} fits several kernels of {where}", found)
        return found[0]

    def _guessed_pairs(self) -> dict[str, str]:
        """Pair the remaining kernels: first those with equal counts and the most alike names."""
        taken = set(self.pairs.values())
        gone = [it for it in self.base if it not in self.pairs]
        added = [it for it in self.new if it not in taken]
        if len(gone) * len(added) > _MOST_CANDIDATES:
            return {}
        scored = [
            (self.base[old] != self.new[new], -_likeness(old, new), old, new)
            for old in gone
            for new in added
        ]
        pairs: dict[str, str] = {}
        for _, score, old, new in sorted(scored):
            if -score >= _LEAST_LIKENESS and old not in pairs and new not in pairs.values():
                pairs[old] = new
        return pairs


def _likeness(old: str, new: str) -> float:
    """How alike two names are, from 0 to 1. Two instances of a template are always alike enough."""
    before, after = NO_CAPTURE(old), NO_CAPTURE(new)
    likeness = SequenceMatcher(None, before, after, autojunk=False).ratio()
    if likeness < _LEAST_LIKENESS:
        return likeness
    words = [re.findall(r"[A-Za-z]+|\d+", it)[:_MOST_WORDS] for it in (old, new)]
    in_full = SequenceMatcher(None, words[0], words[1], autojunk=False).ratio()
    return _LEAST_LIKENESS + (1 - _LEAST_LIKENESS) * likeness * in_full
