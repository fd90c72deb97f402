"""What the rules work from, and how far a cost that they find can shorten the dispatch."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from typing import NamedTuple

from wavelane.advice.att import naming
from wavelane.advice.att.figures import Figures
from wavelane.advice.att.language import language_of
from wavelane.advice.att.verdict import judge
from wavelane.analysis.att.causes import barrier_time_by_culprit
from wavelane.analysis.att.flow import NO_LOOP
from wavelane.analysis.att.kernel_profile import KernelProfile
from wavelane.analysis.att.paths import Path, Paths
from wavelane.analysis.att.stalls import BlockedWait, blocked_waits
from wavelane.isa.semantics.counters import Queue
from wavelane.isa.semantics.work import Work
from wavelane.words import percent

Costs = Mapping[int, float]
"""Shares of the kernel's time, by site."""
_WORTH_SAYING = 0.8
"""A limit is named if it takes a gain below this part of its cost."""


class Requests(Enum):
    """What a change does to the requests to memory. That decides how far memory limits its gain."""

    SAME = auto()
    SPREAD = auto()
    """The same requests, but some in stretches that had none."""
    CHANGED = auto()


class Suggestion(NamedTuple):
    """`gain` is an upper bound, as a share of the span. `text` is the evidence."""

    gain: float
    text: str
    change: str
    site: int | None = None


class KernelEvidence:
    def __init__(self, kernel: KernelProfile) -> None:
        self.kernel, self.sites, self.launch = kernel, kernel.sites, kernel.launch
        self.paths, self.figures = Paths(kernel), Figures(kernel)
        self.verdict, self.waits = judge(kernel, self.figures), blocked_waits(kernel, self.paths)
        self.placed = kernel.rows[kernel.rows >= self.sites.first_placed].tolist()
        """The sites that ran and whose code is known."""
        self._lateness = barrier_time_by_culprit(kernel)
        self._language, self._shadows = language_of(kernel), dict[Path, dict[int, float]]()

    @functools.cached_property
    def main_path(self) -> Path | None:
        loop = self.kernel.main_loop
        return None if loop is None else self.paths.of_loop(loop)

    def place(self, site: int) -> str:
        return naming.place(self.kernel, site)

    def time(self, site: int) -> float:
        return float(self.kernel.use["time"][site]) / max(self.kernel.cycles, 1)

    def stall_time(self, site: int) -> float:
        stall, cycles = int(self.kernel.counts["stall"][site]), int(self.kernel.use["cycles"][site])
        return self.time(site) * stall / max(cycles, stall, 1)

    def change(self, text: str, *, triton: str = "", hip: str = "", ck: str = "") -> str:
        """The change, and how to make it in the kernel's language if that is known."""
        hints = {"Triton": triton, "HIP": hip, "CK": ck or hip}
        hint = hints.get(self._language or "", "")
        return f"{text} In {self._language}, {hint}" if hint else text

    def suggest(
        self,
        costs: Costs,
        text: str,
        change: str,
        *,
        site: int | None = None,
        requests: Requests = Requests.SAME,
        relieves: Iterable[Work] = (),
    ) -> Suggestion:
        """Bound what removing `costs` can gain by the next larger limit, and say which that is.

        No change takes work from the pipes but those that it `relieves`.
        """
        site = max(costs, key=costs.__getitem__) if site is None else site
        if requests is Requests.CHANGED:
            knock_on = {at: cost * self._knock_on(at) for at, cost in costs.items()}
            costs, more = {at: costs[at] + knock_on[at] for at in costs}, sum(knock_on.values())
            if more > (1 - _WORTH_SAYING) * sum(costs.values()):
                text += f" Other waves lose {percent(more)} more by it, at barriers."
        exposed = {at: cost * (1 - self._shadow(at, requests)) for at, cost in costs.items()}
        by_loop = defaultdict[int, float](float)
        for at, cost in exposed.items():
            by_loop[int(self.sites.table["loop"][at])] += cost
        kept = [pipe for pipe in self.figures.busy if pipe not in set(relieves)]
        gain = sum(min(cost, self.slack(loop, kept)) for loop, cost in by_loop.items())
        gain = min(gain, self.slack(NO_LOOP, kept))
        if gain < _WORTH_SAYING * sum(exposed.values()):
            pipe = max(kept, key=self.figures.busy.__getitem__)
            text += f" The {pipe.text} pipe's work limits the gain."
        elif gain < _WORTH_SAYING * sum(costs.values()):
            part = percent(1 - gain / sum(costs.values()))
            text += f" {part} of that is no gain: the waves would only wait longer for memory."
        if (excess := gain - self.figures.memory_slack) > 0:
            gain -= excess * (1 - self.figures.last_round_share)
            text += " The bandwidth of memory limits the gain."
        return Suggestion(gain * self.part_of_span, text, change, site)

    def slack(self, loop: int, pipes: Iterable[Work]) -> float:
        """The time in a loop, or in the whole kernel, that the busiest of some pipes has free."""
        rows = self.kernel.rows if loop == NO_LOOP else self.kernel.in_loop(loop)
        busy = self.figures.busy_in(rows)
        time = self.kernel.share(self.kernel.use["time"][rows])
        return max(time - max(busy[pipe] for pipe in pipes), 0)

    @functools.cached_property
    def part_of_span(self) -> float:
        """Where a stretch of cycles is chosen, the costs are only those within it."""
        parts = []
        for engine in self.kernel.profile.dispatch.traced_engines:
            (begin, end), scope = engine.span_cycles, engine.dispatch.scope
            chosen = min(end, scope.end_cycles) - max(begin, scope.start_cycles)
            parts.append(max(chosen, 0) / max(end - begin, 1))
        return max(parts, default=1)

    def _knock_on(self, site: int) -> float:
        """Memory answers each wave at another time, and at a barrier all wait for the last. This is
        the time that a site costs the others so, for each cycle of its own."""
        return self._lateness.get(site, 0) / max(float(self.kernel.use["time"][site]), 1)

    def _shadow(self, site: int, requests: Requests) -> float:
        """The part of a site's hits after which memory held the wave up anyway.

        What is saved between the last of some loads and their wait, the wait gets longer by. Where
        bandwidth is the bound, that goes for the whole kernel. It does not go for a last round
        in which few CUs contend for memory.
        """
        if requests is Requests.CHANGED:
            return 0
        held, loop = self.held_after(site), int(self.sites.table["loop"][site])
        if self.verdict.bound == "memory_bandwidth":
            if requests is Requests.SAME:
                held = 1
            elif held is not None and loop != NO_LOOP:
                held = max(held, self.kernel.held_passes(loop))
        return (held or 0) * (1 - self.figures.last_round_share)

    def held_after(self, site: int) -> float | None:
        """How often a later wait blocks on loads that are under way at a site. None without any."""
        if (located := self.paths.find(site)) is None:
            return None
        path = located[0]
        if path not in self._shadows:
            self._shadows[path] = self._shadows_of(path)
        return self._shadows[path].get(site)

    def _shadows_of(self, path: Path) -> dict[int, float]:
        shadows: dict[int, float] = {}
        for wait in path.own:
            if loads := path.retired.get(wait, {}).get(Queue.LOAD):
                counts = self.kernel.counts[path.steps[wait].site]
                held = int(counts["held"]) / max(int(counts["hits"]), 1)
                for step in path.steps[loads[-1] + 1 : wait]:
                    shadows[step.site] = max(shadows.get(step.site, 0), held)
        return shadows


def costs_of(waits: Iterable[BlockedWait]) -> dict[int, float]:
    costs: dict[int, float] = {}
    for wait in waits:
        costs[wait.site] = costs.get(wait.site, 0) + wait.share
    return costs


def others(costs: Costs, noun: str) -> str:
    """A sentence on all of a rule's places, to follow those on its costliest."""
    total = percent(sum(costs.values()))
    if len(costs) == 1:
        return f"That is {total} of the time."
    return f"{len(costs):,} such {noun}s take {total} of the time."
