"""The steady steps as the rules see them, and the words that all rules use for them."""

import functools

import numpy as np

from wavelane.analysis.apitrace import gpu_time, host, idle
from wavelane.analysis.apitrace.busy import Intervals, union
from wavelane.analysis.apitrace.profile import RunProfile
from wavelane.findings import Advice
from wavelane.model import Flags
from wavelane.words import clipped, counted, duration

LEAST_GAIN = 0.05
"""Runs of one program differ by nearly this much, so a smaller gain could not be confirmed."""
SPENT = {
    gpu_time.COMPUTE: "computing",
    gpu_time.COMMUNICATION: "in collectives",
    gpu_time.COPY: "copying",
    idle.LAUNCH: "waiting for the host to launch kernels",
    idle.SYNC: "idle after the host waited for it",
    idle.HOST: "idle while the host does other work",
    idle.GRAPH_LAUNCH: "idle while the host launches a graph",
    idle.COPY_CALL: "idle while the host prepares a copy",
    idle.QUEUED: "idle with work already queued",
    idle.UNKNOWN: "idle before work whose call was not traced",
}
"""How a GPU spends each part of its time."""
_MOST_CHARACTERS = 120


def each_step(ns: float, steps: int) -> str:
    return f"{duration(ns / steps)} a step" if steps > 1 else duration(ns)


def times_each_step(count: int, noun: str, steps: int) -> str:
    if steps <= 1:
        return counted(count, noun)
    if count < steps:
        return f"{counted(count, noun)} over {steps:,} steps"
    return f"{counted(round(count / steps), noun)} a step"


class Steady:
    """The steady steps of one kind, or a whole run that has none. Sums are over the GPUs in use."""

    def __init__(self, profile: RunProfile, kind: str = "") -> None:
        self.profile, self.work, self.gpus = profile, profile.work, profile.gpus_in_use
        self.kind, self.steps, self.time = kind, 0, profile.steady
        self.is_steady = profile.is_steady(profile.step)
        """Which rows of the work belong to them."""
        if profile.steps and profile.steady_count:
            chosen = profile.steps.is_steady & (np.array(profile.steps.kinds) == kind)
            self.steps = int(chosen.sum())
            self.time = profile.steps.times.where(chosen)
            self.is_steady = np.append(chosen, False)[profile.step]

    def gain(self, ns: float, least: float = LEAST_GAIN) -> float:
        """`ns` as a share of their time, or 0 if it is too little. With no steps, the time
        includes start-up, which hides what recurs, and so twice as much is needed."""
        share = round(min(float(ns) / len(self.gpus) / max(self.time.total_ns, 1), 1), 6)
        return share if share >= (least if self.steps else 2 * least) else 0

    def each(self, ns: float) -> str:
        return each_step(ns / len(self.gpus), self.steps)

    def times(self, count: int, noun: str) -> str:
        return times_each_step(round(count / len(self.gpus)), noun, self.steps)

    def idle(self, cause: str) -> list[Intervals]:
        """For each GPU, its idle time of that cause."""
        return [it.idle[cause].cut_to(self.time) for it in self.gpus.values()]

    @functools.cached_property
    def knows_host(self) -> bool:
        """Whether most work has its call. If not, the trace cannot show the host's pauses."""
        return bool(2 * self.work.has_call[self.is_steady].sum() >= self.is_steady.sum())

    @functools.cached_property
    def is_critical(self) -> Flags:
        """The rows of the work whose speeding up would shorten a steady step."""
        is_critical = np.zeros(len(self.work), np.bool_)
        for gpu in self.gpus.values():
            is_critical[gpu.rows] = gpu.is_critical
        return is_critical & self.is_steady

    def host_path(self, times: Intervals) -> list[str]:
        """Where the launching threads are in those times, from the outside in. Where nothing
        fills half of them, the one entry lists what fills the most."""
        activity = host.HostActivity(times, self.work.threads)
        host.look_up(self.profile.view, [activity], frames=True)
        if path := activity.path(self.profile.step_names):
            return path
        names = activity.largest(self.profile.step_names)
        if not names:
            return []
        return [", ".join(clipped(it, _MOST_CHARACTERS // len(names)) for it in names)]

    def place_of(self, rows: Flags) -> str:
        """The host's path to the calls of some work, or else the name of the longest of it."""
        called = rows & self.work.has_call
        calls = Intervals(*(self.work.numbers(it)[called] for it in ("call_start", "call_end")))
        path = self.host_path(union([calls])) if called.any() else []
        return joined(path[:-1]) or self.name_of(self.longest(rows))

    def name_of(self, row: int) -> str:
        name: str = self.work.table["name"][row].as_py()
        return self.profile.view.run.short_name(name) if self.work.is_kernel[row] else name

    def longest(self, rows: Flags) -> int:
        return int(np.argmax(np.where(rows, self.work.ns, -1)))

    def about_work(
        self, rows: Flags, gain: float, text: str, change: str, place: str = ""
    ) -> Advice:
        """Lead to the longest of some work. By default its place is `place_of` the work."""
        row, place = self.longest(rows), place or self.place_of(rows)
        advice = Advice(rule="", gain=gain, text=text, change=change, place=place)
        advice.look = self.name_of(row)
        advice.time_ns, advice.length_ns = int(self.work.start[row]), int(self.work.ns[row])
        return advice

    def about_gaps(self, gaps: list[Intervals], text: str, change: str, place: str) -> Advice:
        """Lead to the longest of some gaps, which are from `idle`. The gain is all their time."""
        key, own = max(zip(self.gpus, gaps, strict=True), key=lambda it: it[1].total_ns)
        (start, end), gain = own.longest(), self.gain(sum(it.total_ns for it in gaps))
        advice = Advice(rule="", gain=gain, text=text, change=change, place=place)
        advice.look = self.profile.view.gpu_name(key)
        advice.time_ns, advice.length_ns = start, end - start
        return advice


def joined(path: list[str]) -> str:
    return " > ".join(clipped(it, _MOST_CHARACTERS + 4) for it in path)
