"""A thread trace as the rest of the program sees it: dispatches, each with its shader engines."""

import collections
import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from wavelane import parallel
from wavelane.capture.att.scope import FOREVER, Scope
from wavelane.codeobj.library import Library
from wavelane.codeobj.names import full_name
from wavelane.codeobj.short_names import NO_CAPTURE, ShortNames
from wavelane.diagnostics import Diagnostics, Problem
from wavelane.model import Coded, Flags, Ints
from wavelane.sqtt.decode import Batch, Decoder
from wavelane.sqtt.first_pass import FirstPass
from wavelane.sqtt.header import CUS_PER_ARRAY
from wavelane.sqtt.program import Program, distinct_pcs
from wavelane.sqtt.raw_survey import RawSurvey
from wavelane.sqtt.stream import Buffer
from wavelane.sqtt.survey import Survey

UNKNOWN_KERNEL = "unknown kernel"
_LARGE_BYTES = 1 << 20
_SHARD_BYTES = 1 << 18
"""A smaller buffer takes more time in Python than in kernels, so a thread of its own is no gain."""


@dataclass
class Totals:
    """Of all waves on the traced unit, whatever the scope."""

    waves: int = 0
    instructions: int = 0
    without_pc: int = 0
    launches: list[Ints] = field(default_factory=list, repr=False)
    """In batches: the numbers of the waves, and the positions of their stays."""


@dataclass(eq=False)
class Dispatch:
    """One traced launch, or several consecutive ones that share their buffers."""

    process: str
    agent: int | None
    id: int | None
    library: Library
    stated_kernel: str = ""
    stated_target: str | None = None
    counter_names: Sequence[str] = ()
    """Of gfx9 performance counters, where a file says. The trace itself does not."""
    region: int | None = None
    """Which of the regions of `--selected-regions` it is, from 0, if its number may count those."""
    scope: Scope = field(default_factory=Scope)
    all_engines: Sequence[int] = ()
    """The shader engines that were traced, chosen or not."""
    engines: list["Engine"] = field(default_factory=list)
    short_name: ShortNames = NO_CAPTURE
    """Shared by all the dispatches and API traces that were loaded together."""

    @functools.cached_property
    def kernels(self) -> list[str]:
        """Full names of the kernels whose waves ran, the one with the most waves first."""
        waves: dict[str, int] = {}
        for engine in self.engines:
            names = engine.kernel_names(engine.survey.stays)
            for name, count in zip(names.texts.tolist(), np.bincount(names.codes), strict=True):
                waves[name] = waves.get(name, 0) + int(count)
        stated = [full_name(self.stated_kernel)] if self.stated_kernel else []
        return sorted(waves, key=lambda name: -waves[name]) or stated

    @property
    def chosen_kernels(self) -> list[str]:
        return [name for name in self.kernels if name in (self.scope.kernels or [name])]

    @property
    def busy_engines(self) -> list["Engine"]:
        """The engines on which a wave ran, or all if there is none."""
        return [
            engine for engine in self.engines if len(engine.survey.stays["begin"])
        ] or self.engines

    @functools.cached_property
    def traced_engines(self) -> list["Engine"]:
        return [engine for engine in self.engines if engine.survey.has_instructions]

    @functools.cached_property
    def span_cycles(self) -> tuple[int, int]:
        """From the first wave's start to the last one's end, each by the clock of its engine."""
        begins, ends = zip(*(engine.span_cycles for engine in self.busy_engines), strict=True)
        return min(begins), max(ends)

    @property
    def target(self) -> str | None:
        return next(filter(None, (engine.survey.target for engine in self.engines)), None)

    @functools.cached_property
    def program(self) -> Program:
        return Program(self.library, self.engines[0].survey.layout.generation)

    def kernel_at(self, code_object_id: int, address: int) -> str:
        symbol = self.library.symbol_at(code_object_id, address) or self.stated_kernel
        if symbol:
            return full_name(symbol)
        if code_object_id:
            return f"{UNKNOWN_KERNEL} at {address:#x} of code object {code_object_id}"
        return f"{UNKNOWN_KERNEL} at {address:#x}" if address else UNKNOWN_KERNEL


class Engine(ABC):
    """The trace of one shader engine. `att` is its number among those of the capture."""

    def __init__(
        self,
        att: int,
        se: int,
        name: str,
        size_bytes: int,
        dispatch: Dispatch,
        diagnostics: Diagnostics,
    ) -> None:
        self.att, self.se, self.name, self.size_bytes = att, se, name, size_bytes
        self.dispatch, self.diagnostics = dispatch, diagnostics
        self.before: Sequence[Engine] = ()
        """The chosen engines whose waves are numbered before this one's."""
        self._totals: Totals | None = None

    @property
    @abstractmethod
    def survey(self) -> Survey: ...

    @abstractmethod
    def _decode(self, diagnostics: Diagnostics, states: bool) -> Iterable[Batch]:
        """At least one batch, with the instruction numbers of `dispatch.program`."""

    def batches(self, *, states: bool = False) -> Iterator[Batch]:
        """Decode the traced waves. What goes wrong is counted once, however often this runs."""
        found, totals = Diagnostics(), Totals()
        for batch in self._decode(found, states):
            finished = batch.waves.compress(batch.pieces["is_last"])
            totals.waves += len(finished)
            totals.launches.append(np.stack((finished["number"], finished["position"])))
            totals.instructions += int(finished["instructions"].sum())
            totals.without_pc += int(finished["unplaced"].sum())
            yield self._narrowed(batch)
            parallel.checkpoint()
        if self._totals is None:
            self._totals = totals
            self.diagnostics.extend(found)

    @property
    def is_worth_a_thread(self) -> bool:
        return self.size_bytes > _SHARD_BYTES

    def note_once(self, problem: Problem, count: int = 1) -> None:
        """An engine may be analysed several times: for a report, a trace and each of its parts."""
        if not any(it.problem is problem and it.file == self.name for it in self.diagnostics):
            self.diagnostics.add(problem, self.name, count)

    @property
    def totals(self) -> Totals:
        if self._totals is None:
            collections.deque(self.batches(), maxlen=0)
        assert self._totals is not None
        return self._totals

    @property
    def expected_waves(self) -> int:
        """`totals.waves` if that is known, and else what the first pass saw of these waves."""
        if self._totals is not None:
            return self._totals.waves
        survey = self.survey
        is_built = survey.stays["has_start"] | (survey.layout.generation == 9)
        return int(np.count_nonzero(survey.is_on_traced_unit & is_built))

    @functools.cached_property
    def first_wave(self) -> int:
        return sum(engine.totals.waves for engine in self.before)

    @functools.cached_property
    def chosen_stays(self) -> Flags:
        scope, stays = self.dispatch.scope, self.survey.stays
        chosen = scope.keeps_stays(stays) & self._has_chosen_kernel(stays)
        if scope.waves:
            numbers, positions = np.concatenate(self.totals.launches, axis=1)
            chosen &= np.isin(stays["position"], positions[self._is_chosen_wave(numbers)])
        return chosen

    def _narrowed(self, batch: Batch) -> Batch:
        if not (scope := self.dispatch.scope):
            return batch
        kept = self._has_chosen_kernel(self.survey.stays_at(batch.waves["position"]))
        if scope.waves:
            kept &= self._is_chosen_wave(batch.waves["number"])
        return scope.narrow(batch, kept)

    def _is_chosen_wave(self, numbers: Ints) -> Flags:
        return np.isin(self.first_wave + numbers, list(self.dispatch.scope.waves))

    def _has_chosen_kernel(self, stays: dict[str, Ints]) -> Flags:
        if not (chosen := self.dispatch.scope.kernels):
            return np.ones(len(stays["address"]), np.bool_)
        names = self.kernel_names(stays)
        return np.array([name in chosen for name in names.texts.tolist()], np.bool_)[names.codes]

    @functools.cached_property
    def span_cycles(self) -> tuple[int, int]:
        """From the first wave's start to the last one's end. With no wave, the whole buffer."""
        begin, end = self.survey.stays["begin"], self.survey.stays["end"]
        if not len(begin):
            return 0, self.survey.end_cycles
        return int(begin.min()), int(max(end.max(), begin.min()))

    @property
    def chosen_span_cycles(self) -> tuple[int, int]:
        return self.span_of(self.chosen_stays)

    def span_of(self, stays: Flags) -> tuple[int, int]:
        """The span of some stays, within the chosen stretch of time."""
        scope, (begin, end) = self.dispatch.scope, self.span_cycles
        if stays.any():
            begin = self.survey.stays["begin"].min(where=stays, initial=FOREVER)
            end = self.survey.stays["end"].max(where=stays, initial=0)
        begin = min(max(begin, scope.start_cycles), max(end, begin))
        return int(begin), int(max(min(end, scope.end_cycles), begin))

    def kernel_names(self, entries: dict[str, Ints]) -> Coded:
        """The full kernel name for each row's `code_object_id` and `address`."""
        pcs, rows = distinct_pcs(entries["code_object_id"], entries["address"])
        names = Coded.each([self.dispatch.kernel_at(*pc) for pc in pcs])
        return Coded(names.texts, names.codes[rows])


class RawEngine(Engine):
    """A buffer as the hardware wrote it."""

    def __init__(
        self, att: int, se: int, buffer: Buffer, dispatch: Dispatch, diagnostics: Diagnostics
    ) -> None:
        super().__init__(att, se, buffer.name, buffer.size_bytes, dispatch, diagnostics)
        self._buffer: Buffer | FirstPass = buffer
        self.has_its_code = False
        """Whether the program holds every function that its waves enter."""

    def scan(self) -> None:
        """Do the part of the survey that takes time and touches nothing shared."""
        if "survey" not in vars(self) and isinstance(self._buffer, Buffer):
            self._buffer = FirstPass.of(self._buffer)

    @functools.cached_property
    def survey(self) -> RawSurvey:
        dispatch = self.dispatch
        survey = RawSurvey(self._buffer, dispatch.library, self.diagnostics, dispatch.stated_target)
        self._buffer = survey.buffer  # The first pass has served, and can be large.
        return survey

    def _decode(self, diagnostics: Diagnostics, states: bool) -> Iterable[Batch]:
        return Decoder(self.survey, self.dispatch.program, diagnostics, states=states)


def engines_of(dispatches: Iterable[Dispatch]) -> list[Engine]:
    """In the order of their files, which is the order in which waves are numbered."""
    return sorted((e for dispatch in dispatches for e in dispatch.engines), key=lambda e: e.att)


def scan_ahead(engines: Iterable[Engine], jobs: int) -> None:
    """Scan the large buffers side by side."""
    large = [it for it in engines if isinstance(it, RawEngine) and it.size_bytes > _LARGE_BYTES]
    list(parallel.in_order(RawEngine.scan, large, jobs))


def jobs_for(engines: Sequence[Engine], jobs: int) -> int:
    """Make the engines ready to be decoded side by side, and say how many of them should be.

    Instructions are numbered as their functions load. So all load now, in an order that does not
    depend on threads.
    """
    if not all(isinstance(engine, RawEngine) for engine in engines):
        return 1
    traced = [it for it in engines if isinstance(it, RawEngine) and it.survey.has_instructions]
    if len(traced) > 1:
        new = [engine for engine in traced if not engine.has_its_code]
        pcs = parallel.in_order(lambda it: it.survey.entered_pcs(), new, jobs)
        for engine, (ids, addresses) in zip(new, pcs, strict=True):
            engine.dispatch.program.locate(ids, addresses)
            engine.has_its_code = True
    return max(min(jobs, sum(engine.is_worth_a_thread for engine in traced)), 1)


def unit_name(engine: Engine, cu: int) -> str:
    if engine.survey.layout.generation == 9:
        return f"CU{cu}"
    return f"SA{cu // CUS_PER_ARRAY} WGP{cu % CUS_PER_ARRAY}"
