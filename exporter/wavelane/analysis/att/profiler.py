"""Profile the dispatches of a capture, with each buffer on a core of its own."""

import collections
from collections.abc import Iterator, Sequence

from wavelane import parallel
from wavelane.analysis.att.profile import EngineProfile, Profile
from wavelane.capture.att.scope import FOREVER
from wavelane.capture.att.trace import Dispatch, Engine, engines_of, jobs_for
from wavelane.sqtt.decode import Batch


class Profiler:
    """Profiles dispatches, and decodes only the buffers whose batches it has not been shown.

    With `most_records`, it analyses only the first batches of each buffer, until it has that many.
    """

    def __init__(
        self, dispatches: Sequence[Dispatch], jobs: int = 1, most_records: int = FOREVER
    ) -> None:
        self._most_records = most_records
        self._engines, self._jobs = engines_of(dispatches), jobs
        self._side_by_side = jobs_for(self._engines, jobs)
        self._dispatches = dispatches
        self._done: dict[Engine, EngineProfile] = {}

    def watching(self, engine: Engine, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Analyse batches that are decoded for another use, and pass them on."""
        if engine.dispatch in self._dispatches:
            yield from self._sample(engine, batches)
        yield from batches

    def profiles(self) -> Iterator[Profile]:
        rest = [engine for engine in self._engines if engine not in self._done]
        collections.deque(parallel.in_order(self._analyse, rest, self._side_by_side), maxlen=0)
        yield from map(self.profile, self._dispatches)

    def profile(self, dispatch: Dispatch) -> Profile:
        for engine in dispatch.engines:
            if engine not in self._done:
                self._analyse(engine)
        parts = [self._done[engine] for engine in dispatch.engines]
        return Profile(dispatch, parts)

    def _sample(self, engine: Engine, batches: Iterator[Batch]) -> Iterator[Batch]:
        part, records, until = EngineProfile(engine), 0, FOREVER
        for batch in batches:
            if records < self._most_records:
                part.add(batch)
                records += len(batch.records)
            elif len(batch.records):
                until = int(batch.records["time"].min())
            yield batch
            if until < FOREVER:
                break
        part.finish(until)
        self._done[engine] = part

    def _analyse(self, engine: Engine) -> None:
        batches = engine.batches() if engine.survey.has_instructions else ()
        has_spare_core = self._jobs >= 2 * self._side_by_side and engine.is_worth_a_thread
        collections.deque(self.watching(engine, parallel.ahead(batches, has_spare_core)), maxlen=0)


def profile_of(dispatch: Dispatch) -> Profile:
    return next(Profiler([dispatch]).profiles())
