"""Thread traces of 128 MiB, beside AMD's decoder. Run: python -m benchmarks.thread_traces CORPUS

AMD's decoder does not run here. Its recorded time is scaled by a yardstick, which is timed in the
same run. Each time is the best of `--rounds`. It needs Linux and 2 cores.
"""

import argparse
import compileall
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import wavelane
from benchmarks.buffers import LARGE, make_capture, make_job, make_persistent, with_engines

DEMO = Path(__file__).parent.parent / "fixtures/demo"
SHARDS = 4
WAVELANE = [sys.executable, "-m", "wavelane"]


class Usage(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_mib: float


def run(*arguments: object, **environment: str) -> Usage:
    started = time.perf_counter()
    command, quiet = [*WAVELANE, *map(str, arguments)], subprocess.DEVNULL
    process = subprocess.Popen(command, stdout=quiet, stderr=quiet, env=os.environ | environment)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise RuntimeError(f"{' '.join(command)} failed")
    wall_s = time.perf_counter() - started
    return Usage(usage.ru_utime + usage.ru_stime, wall_s, usage.ru_maxrss / 1024)


def on_cores(cores: int, *arguments: object, **environment: str) -> Usage:
    """With default settings, which start a job for each core that the process may use."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        return run(*arguments, **environment)
    finally:
        os.sched_setaffinity(0, allowed)


def commands(folder: Path, scratch: Path) -> dict[str, tuple[object, ...]]:
    trace = ("convert", folder, "-o", scratch / "out/t.pftrace")
    return {
        "convert": trace,
        "--max-slices 0": (*trace, "--max-slices", 0),
        "report": ("report", folder),
        "artifact": ("artifact", folder, "-o", scratch / "out/artifact"),
    }


def fresh(cores: int, scratch: Path, command: tuple[object, ...]) -> Usage:
    """Removing the output of the run before is not part of the time."""
    shutil.rmtree(scratch / "out", ignore_errors=True)
    return on_cores(cores, *command)


def share_on_two(alone: list[Usage], pair: list[Usage]) -> float:
    """The median over rounds, since a machine's speed changes less within one."""
    return statistics.median(two.wall_s / one.wall_s for one, two in zip(alone, pair, strict=True))


def best_share(scratch: Path, command: tuple[object, ...], rounds: int) -> float:
    """What perfectly divided work would get here: two processes at once slow each other down."""

    def wall_s(processes: int) -> float:
        started = time.perf_counter()
        with ThreadPoolExecutor(processes) as pool:
            outputs = [scratch / f"out/{number}.pftrace" for number in range(processes)]
            list(pool.map(lambda it: run(*command[:2], "-o", it, "--jobs", 1), outputs))
        return (time.perf_counter() - started) / processes

    return statistics.median(wall_s(2) / wall_s(1) for _ in range(rounds))


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def decode(folder: Path) -> tuple[float, int]:
    """Decode and stitch everything, and keep nothing. Return the CPU time and the instructions."""
    started = time.process_time()
    engines = [engine for it in wavelane.load(folder)._contents.dispatches for engine in it.engines]
    instructions = sum(engine.totals.instructions for engine in engines)
    return time.process_time() - started, instructions


def against_amd(corpus: Path, scratch: Path, rounds: int, apart: Executor) -> None:
    sample = next(corpus.glob("sqtt/gfx9/gfx950_torch/*/*_0_1.att")).read_bytes()
    for name, large in LARGE.items():
        folder = make_capture(corpus, large, scratch / name)
        work = commands(folder, scratch)
        yardsticks, decodes, pair = [], [], []
        alone: dict[str, list[Usage]] = {label: [] for label in work}
        for _ in range(rounds):
            decodes.append(apart.submit(decode, folder).result()[0])
            pair.append(fresh(2, scratch, work["convert"]))
            for label, command in work.items():
                alone[label].append(fresh(1, scratch, command))
                yardsticks.append(cpu_seconds(lambda: zlib.compress(sample, 6)))
        amd_s = large.amd_yardsticks * min(yardsticks)
        print(f"{name}: AMD {amd_s:.2f} s, decoding {min(decodes) / amd_s:.2f} of that")
        for label, usages in alone.items():
            cpu_s, peak_mib = min(usages).cpu_s, max(it.peak_mib for it in usages)
            print(f"  {label:15} {cpu_s:5.2f} s, {cpu_s / amd_s:.2f} of AMD, {peak_mib:.0f} MiB")
        print(f"  on two cores, {_against_one(alone['convert'], pair)}", flush=True)


def _against_one(alone: list[Usage], pair: list[Usage]) -> str:
    return (
        f"{share_on_two(alone, pair):.2f} of the wall time on one, which is "
        f"{min(it.wall_s for it in alone):.1f} s; {max(it.peak_mib for it in pair):.0f} MiB"
    )


def many_shards(corpus: Path, scratch: Path, rounds: int, apart: Executor) -> None:
    work = {}
    for name, large in LARGE.items():
        folder = with_engines(make_capture(corpus, large, scratch / name), SHARDS)
        work[name] = commands(folder, scratch)["convert"]
    job = apart.submit(make_job, scratch / "job", SHARDS, 250_000).result()
    work["ranks"] = (*commands(job, scratch)["convert"], "--per-input")
    for name, command in work.items():
        usages = [fresh(cores, scratch, command) for _ in range(rounds) for cores in (1, 2)]
        print(f"{SHARDS} x {name:12} {_against_one(usages[::2], usages[1::2])}", flush=True)
    one = commands(make_capture(corpus, LARGE["gfx950-long"], scratch / "one"), scratch)["convert"]
    print(f"two separate conversions at once: {best_share(scratch, one, 2 * rounds + 1):.2f}")


def at_scale(corpus: Path, scratch: Path) -> None:
    captures = {
        **{
            f"{name} x10": lambda to, it=it: make_capture(corpus, it, to, 10)
            for name, it in LARGE.items()
        },
        "persistent, 128 MiB": lambda to: make_persistent(to, 128 << 20),
        "persistent, 1,280 MiB": lambda to: make_persistent(to, 1280 << 20),
    }
    for name, make in captures.items():
        usage = fresh(1, scratch, commands(make(scratch / "scaled"), scratch)["convert"])
        shutil.rmtree(scratch / "scaled")
        print(f"{name:22} {usage.cpu_s:6.1f} CPU s {usage.peak_mib:5.0f} MiB", flush=True)


def start_up(scratch: Path, rounds: int) -> None:
    compileall.compile_dir(Path(wavelane.__file__).parent, quiet=1)  # As installing does.
    demo = ("convert", DEMO, "-o", scratch / "t.pftrace")
    cache = {"WAVELANE_CACHE_DIR": str(scratch / "kernels")}
    print(f"first run {on_cores(2, *demo, **cache).wall_s:.1f} s of wall time", end=", ")
    print(f"warm {min(run(*demo, **cache) for _ in range(rounds + 2)).cpu_s:.2f} s", end=", ")
    print(f"--help {min(run('--help') for _ in range(rounds + 2)).cpu_s:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds sqtt/, with code objects")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", action="store_true", help="measure memory at ten times the size")
    parser.add_argument("--many", action="store_true", help="measure 2 cores on 4 buffers or ranks")
    arguments = parser.parse_args()
    # A child's peak memory starts at its parent's, so this process must not decode.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as apart:
        if arguments.scale:
            at_scale(arguments.corpus, Path(folder))
        elif arguments.many:
            many_shards(arguments.corpus, Path(folder), arguments.rounds, apart)
        else:
            start_up(Path(folder), arguments.rounds)
            against_amd(arguments.corpus, Path(folder), arguments.rounds, apart)
