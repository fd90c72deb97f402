"""One rank in all runs of both sides, and what was done to make them comparable."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from wavelane.analysis.apitrace.step_ranges import family
from wavelane.report.diff.apitrace.process import ProcessTimes, steps_of
from wavelane.report.diff.kernels import Kernels
from wavelane.report.diff.noise import Doubt, Evidence
from wavelane.report.model.apitrace import Run


class Sides:
    """One rank's times. With `by_step`, only the steps count, if all runs have the same ones."""

    def __init__(
        self, base: Sequence[Run], new: Sequence[Run], kernels: Kernels, by_step: bool
    ) -> None:
        # The tables count some records that are no GPU work, so all runs use them or none does.
        has_timing = all(it.timing for it in (*base, *new))
        by_step = by_step and _have_like_steps([*base, *new])

        def process(run: Run, name_of: Callable[[str], str]) -> ProcessTimes:
            return ProcessTimes(run, run.timing if has_timing else None, by_step, name_of)

        self.base = [process(it, kernels.spelled) for it in base]
        self.new = [process(it, kernels.in_base) for it in new]
        self.runs, self.steps, self.kernels = [*self.base, *self.new], self.base[0].steps, kernels
        names = dict.fromkeys(name for it in self.runs for name in it.launches)
        self.names = [it for it in names if kernels.is_chosen(it)]
        self.is_scaled = False
        """Whether the runs have different numbers of steps, and are scaled to the first."""
        self.notes: list[str] = []
        self.doubts: list[Doubt] = []
        """The doubts about the whole."""
        self.doubts_of: defaultdict[str, list[Doubt]] = defaultdict(list)
        """The doubts about the launches of each name."""
        self.taken_from_base_ns = 0.0
        """What the base's steps lost with their stray launches."""

    def evidence(self, value: Callable[[ProcessTimes], float]) -> Evidence:
        return Evidence([value(it) for it in self.base], [value(it) for it in self.new])


def _have_like_steps(runs: Sequence[Run]) -> bool:
    marked = [it for it in map(steps_of, runs) if it]
    names, patterns = {family(it.name) for it in marked}, {it.pattern for it in marked}
    is_one_pattern = len(patterns) == 1 and None not in patterns
    return len(marked) == len(runs) and (len(names) == 1 or is_one_pattern)
