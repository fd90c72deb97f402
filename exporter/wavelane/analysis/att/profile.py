"""Run every analysis of a thread trace in one pass over each engine, and add up the engines."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.analysis.att import hotspots, pipes
from wavelane.analysis.att.barriers import REASONS, Meetings
from wavelane.analysis.att.driver import Driver, Results
from wavelane.analysis.att.in_flight import InFlight
from wavelane.analysis.att.launch import launches_of, parts_of
from wavelane.analysis.att.loops import Typical
from wavelane.analysis.att.plots import Plot
from wavelane.analysis.att.regions import MarkerCosts
from wavelane.analysis.att.selection import PART_OF_SIMD, has_whole_simds
from wavelane.analysis.att.sites import sites_of
from wavelane.analysis.att.waits import summed
from wavelane.analysis.att.workgroups import find_workgroups, traced_workgroups
from wavelane.analysis.tally import Distribution, Tally
from wavelane.capture.att.trace import Dispatch, Engine
from wavelane.model import Ints, ints, rows_of
from wavelane.sqtt.decode import Batch


class Blame(NamedTuple):
    """By barrier site. `cycles` are those that waves waited there for the last one."""

    culprits: Tally
    """The second key is `culprit * len(REASONS) + reason`."""
    ranks: Tally
    """The second key is the last wave's place in its workgroup."""
    judged: Tally
    """Here `cycles` are all that waves spent at the barrier, where the last one is known."""


class _Tallies:
    """What is kept alike for one engine and for the sum of them."""

    def __init__(self) -> None:
        self.links = Tally("cycles", "charges", "lead")
        """By the site of the wait, then of the operation. `lead` is summed over the charges."""
        self.blame = Blame(Tally("cycles"), Tally("cycles"), Tally("cycles"))
        self.iterations, self.typical = Distribution(), Typical()
        self.entries = Tally()
        """By loop: how often a wave ran it."""
        self.waves = Tally()
        """By kernel: its traced waves."""
        self.workgroups = Distribution()
        """By kernel: the cycles of whole workgroups on any compute unit."""

    def merge(self, other: "_Tallies") -> None:
        for name in ("links", "iterations", "typical", "entries", "waves", "workgroups"):
            getattr(self, name).merge(getattr(other, name))
        for ours, theirs in zip(self.blame, other.blame, strict=True):
            ours.merge(theirs)


class EngineProfile(_Tallies):
    """Takes the batches of one engine, if it has instructions. Engines share only their sites."""

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        sites = sites_of(engine.dispatch)
        self.engine, self._sites = engine, sites
        self.hotspots, self.pipes = hotspots.Hotspots(sites), pipes.Pipes(sites)
        self.regions, self.plot = MarkerCosts(engine), Plot(engine)
        self.in_flight = InFlight(sites, engine)
        self._driver = Driver(engine) if engine.survey.has_instructions else None

        groups = find_workgroups(engine.survey)
        self.launch_parts = list(parts_of(engine, groups))
        counted = groups.is_whole & (np.bincount(groups.of_stay, engine.chosen_stays) > 0)
        stays = rows_of(engine.survey.stays, groups.first_stay[counted])
        kernels = sites.kernel_numbers(engine.kernel_names(stays))
        self.workgroups.add(kernels, groups.cycles[counted])

    def add(self, batch: Batch) -> None:
        if self._driver:
            self._add(self._driver.add(batch))

    def finish(self, until: int) -> None:
        """`until` is the first cycle of the batches that were left out, or `FOREVER`."""
        if self._driver:
            self.in_flight.until = until
            self._add(self._driver.finish())
            if not has_whole_simds(self.engine):
                self.engine.note_once(PART_OF_SIMD)
        self._driver = None  # Its buffers are large.

    def _add(self, results: Results) -> None:
        stretches, laps, meetings, waits, issues = results
        assert issues is not None
        self.waves.add(stretches.rows["kernel"][stretches.rows["is_last"] == 1], 0)
        costs = self.hotspots.add(stretches, self.engine.att, bool(self.regions.totals))
        self.regions.add(stretches, costs)
        sums = summed(waits.links, len(self._sites))
        self.links.add(*(sums[name] for name in ("wait_site", "site", "cycles", "charges", "lead")))
        self.in_flight.add(stretches, waits.links)
        self._add_laps(laps)
        self._add_meetings(meetings)
        self.pipes.add(issues)
        self.plot.add(issues)

    def _add_laps(self, laps: NDArray[Any]) -> None:
        whole = laps["is_broken"] == 0
        self.iterations.add(laps["loop"][whole], (laps["end"] - laps["start"])[whole])
        self.entries.add(laps["loop"][laps["is_last"] == 1], 0)
        self.typical.add(laps, self.engine.att)

    def _add_meetings(self, meetings: Meetings) -> None:
        sizes, arrivals = meetings.last - meetings.first, meetings.arrivals
        meeting = np.repeat(np.arange(len(sizes)), sizes)
        early = meetings.last[meeting] + np.arange(len(meeting)) - np.cumsum(sizes)[meeting]
        last, site = meetings.last[meeting], arrivals["site"][early]
        cycles = arrivals["time"][last] - arrivals["time"][early]
        cause = ints(meetings.culprit) * len(REASONS) + meetings.reason
        self.blame.culprits.add(site, cause[meeting], cycles)
        ranks = traced_workgroups(self.engine.survey).rank_of_stay
        self.blame.ranks.add(site, ranks[arrivals["stay"][last]], cycles)
        met = np.concatenate((early, meetings.last))
        spent = arrivals["release"][met] - arrivals["time"][met]
        self.blame.judged.add(arrivals["site"][met], 0, spent)


class Profile(_Tallies):
    """All that is known of one dispatch. `parts` are finished, and in the order of the engines."""

    def __init__(self, dispatch: Dispatch, parts: Sequence[EngineProfile]) -> None:
        super().__init__()
        sites = sites_of(dispatch)
        self.dispatch, self.sites = dispatch, sites
        self.launches = launches_of(dispatch, (it for part in parts for it in part.launch_parts))
        self.counts, self.use = (
            jit.structs(len(sites), it) for it in (hotspots.HOTSPOT, pipes.USE)
        )
        self.regions: dict[tuple[str, str], Ints] = {}
        self.plots = [part.plot for part in parts if part.engine.survey.has_instructions]
        self.in_flight = [it.in_flight for it in parts if it.engine.survey.has_instructions]
        for part in parts:
            self.merge(part)
            hotspots.merge(self.counts, sites.fit(part.hotspots.per_site))
            for name in pipes.USE.names or ():
                self.use[name] += sites.fit(part.pipes.per_site)[name]
            for key, sums in part.regions.totals.items():
                self.regions[key] = self.regions.get(key, 0) + sums
        self.waited_for = ints(np.bincount(self.links.second, self.links["cycles"], len(sites)))
        """By site: the cycles of the waits that are charged to it."""
