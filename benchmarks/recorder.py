"""The cost of a region, beside viztracer's `log_event`. Run: python benchmarks/recorder.py"""

import sys
import tempfile
import time
from pathlib import Path

from viztracer import VizTracer

from wavelane.recorder import Recorder

REGIONS, ROUNDS = 200_000, 5


def nanoseconds_each(region) -> float:
    started = time.process_time_ns()
    for _ in range(REGIONS):
        with region("step"):
            pass
    return (time.process_time_ns() - started) / REGIONS


def ours(folder: Path) -> float:
    """Includes the flushes that write the regions to the file."""
    with Recorder(folder / "recording.jsonl") as recorder:
        return nanoseconds_each(recorder.region)


def theirs() -> float:
    """At its cheapest: no function is traced, and nothing is saved."""
    tracer = VizTracer(tracer_entries=2 * REGIONS, verbose=0)
    tracer.start()
    sys.setprofile(None)
    try:
        return nanoseconds_each(tracer.log_event)
    finally:
        tracer.stop()
        tracer.clear()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rounds = [(ours(Path(scratch)), theirs()) for _ in range(ROUNDS)]
    for name, times in zip(
        ("Recorder.region", "log_event"), zip(*rounds, strict=True), strict=True
    ):
        print(f"{name:16} {min(times):6.0f} ns of CPU time, best of {ROUNDS}")
