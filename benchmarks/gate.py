"""How often the gate errs: `python -m benchmarks.gate CORPUS [PAIRS]`. docs/ci.md has the results.

A simulated run is a real one whose times are all scaled by one normal factor. Where a case is
redrawn, each launch is also drawn anew from the launches of its kernel that have a like length.
"""

import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np

import wavelane
from wavelane.analysis.apitrace.step_times import LONGEST, kinds_of
from wavelane.analysis.tally import Lengths
from wavelane.model import ints
from wavelane.report.diff.compare import compare
from wavelane.report.diff.gate import Gate
from wavelane.report.model import Report
from wavelane.report.model.apitrace import Named
from wavelane.report.model.spread import spread
from wavelane.report.model.timing import Timing, Work

CASES = (
    ("api/rpd/llm-graphs", False),
    ("planted/copies/after.json.gz", False),
    ("api/rocprofv3-csv/llama-decode", False),
    ("api/rocprofv3-csv/llama-prefill", True),
    ("api/rocprofv3-csv/llama-decode", True),
    ("api/rocprofv3-json/training-kernels", True),
)
"""A capture, and whether it is redrawn. Only one without steps can be."""
DEVIATION, REGRESSION, LIMIT_PERCENT, SEED = 0.02, 1.15, 5, 1
Simulator = Callable[[float, np.random.Generator], Report]
"""Makes a run whose times are scaled by a factor."""
replace = msgspec.structs.replace


def simulator_of(path: Path, redraws: bool) -> Simulator:
    with wavelane.load(path) as capture:
        report = msgspec.convert(wavelane.analyse(capture), Report, str_keys=True)
        kernels = capture.table("kernels")
    run = replace(report.runs[0], calls=[], ranges=[], transfers=[], gpus=[])
    assert run.timing
    if run.timing.steps:
        timing = run.timing
        return lambda factor, _: replace(
            report, runs=[replace(run, timing=_scaled(timing, factor))]
        )

    names = np.array(kernels["name"].to_pylist())
    ns = kernels["end_ns"].to_numpy() - kernels["start_ns"].to_numpy()
    lengths = {str(name): np.sort(ns[names == name]) for name in np.unique(names)}
    kinds = {name: kinds_of(own) for name, own in lengths.items()}

    def simulate(factor: float, random: np.random.Generator) -> Report:
        rows, work = [], []
        for name, own in lengths.items():
            like = (kinds[name].searchsorted(kinds[name], side) for side in ("left", "right"))
            drawn = np.sort(ints((own[random.integers(*like)] if redraws else own) * factor))
            rows.append(Named("kernel_dispatch", name, spread(Lengths(np.ones_like(drawn), drawn))))
            longest = drawn[::-1][:LONGEST].tolist()
            work.append(Work("kernel_dispatch", name, len(drawn), int(drawn.sum()), longest, None))
        return replace(report, runs=[replace(run, kernels=rows, timing=Timing(work, None))])

    return simulate


def _scaled(timing: Timing, factor: float) -> Timing:
    def scale(times: list[int]) -> list[int]:
        return [round(it * factor) for it in times]

    work = []
    for it in timing.work:
        if own := it.in_steps:
            own = replace(own, totals_ns=scale(own.totals_ns), longest_ns=scale(own.longest_ns))
            work.append(replace(it, in_steps=own))
    steps = timing.steps
    assert steps
    between_ns = round(steps.between_ns * factor)
    return Timing(
        work,
        replace(steps, ns=scale(steps.ns), busy_ns=scale(steps.busy_ns), between_ns=between_ns),
    )


def outcomes(simulate: Simulator, change: float, pairs: int, runs: int = 1) -> Counter[str]:
    """How often each outcome comes, if the new build's times are `change` times the base's."""
    random, found = np.random.default_rng(SEED), Counter[str]()
    for _ in range(pairs):
        base, new = (
            [simulate(mean * random.normal(1, DEVIATION), random) for _ in range(runs)]
            for mean in (1, change)
        )
        found[compare(base, new, {}, Gate(percent=LIMIT_PERCENT)).outcome] += 1
    return found


def main(corpus: Path, pairs: int) -> None:
    print("| Capture | No change: slower | No change: cannot tell | 15% slower: caught |")
    for name, redraws in CASES:
        simulate = simulator_of(corpus / name, redraws)
        equal, slower = (outcomes(simulate, change, pairs) for change in (1, REGRESSION))
        counts = equal["slower"], equal["cannot_tell"], slower["slower"]
        rates = " | ".join(f"{it / pairs:.1%}" for it in counts)
        print(f"| {name}{', redrawn' if redraws else ''} | {rates} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1000)
