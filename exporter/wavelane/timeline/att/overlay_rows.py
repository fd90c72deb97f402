"""The tracks and labels of an overlay, made when first used."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wavelane.analysis.att.loops import MAX_DEPTH
from wavelane.analysis.att.stretches import SIMDS, SLOTS
from wavelane.capture.att.trace import Engine
from wavelane.isa.semantics.work import PIPES, Work
from wavelane.model import Counter, Ints, Sink, Track, ints
from wavelane.timeline.att.tracks import TRACED, FlatTracks, Row
from wavelane.timeline.regions import add_labels

_MATRIX_RANK, _VERDICTS_RANK, _PIPES_RANK = TRACED - 10, TRACED - 1, TRACED + 10_000
_IN_FLIGHT_RANK = _MATRIX_RANK - 1
_IN_FLIGHT = "Bytes of the traced waves' loads, from their issue to the end of the wait for them."
_VERDICTS = "From the first wave's arrival at a barrier to the last one's, named by what held it."


class Rows:
    def __init__(self, sink: Sink, tracks: FlatTracks, engine: Engine) -> None:
        self._sink, self._parent = sink, tracks.traced(engine)
        self._layout, self._engine = tracks, engine
        self._ids: dict[tuple[str, int], int] = {}
        self._labels: dict[str, dict[int, int]] = {}

    def loops(self, lane: Ints, depth: Ints) -> Ints:
        """Loops inside loops go on further lanes of the slot's row."""

        def add(key: int) -> int:
            lane, depth = divmod(key, MAX_DEPTH)
            place = {
                "cu": self._engine.survey.header.cu,
                "simd": lane // SLOTS,
                "slot": lane % SLOTS,
            }
            places = {name: ints([number]) for name, number in place.items()}
            row = int(self._layout.slots(self._engine, places, True, Row.LOOPS)[0])
            return self._layout.another_lane(row) if depth else row

        return self._each("loops", lane * MAX_DEPTH + depth, add)

    def verdicts(self, lane: Ints) -> Ints:
        track = Track("last at barrier", rank=_VERDICTS_RANK, description=_VERDICTS)
        return self._tracks("verdicts", lane, lambda _: track)

    def in_flight(self) -> int:
        role = Counter(unit="bytes")
        return self._sink.add_track(
            Track("bytes in flight", self._parent, _IN_FLIGHT_RANK, role, _IN_FLIGHT)
        )

    def pipes(self, pipe: Ints) -> Ints:
        """`pipe` is `simd * PIPES + work`. The matrix pipes lie above the waves, the rest below."""

        def track(key: int) -> Track:
            simd, work = divmod(key, PIPES)
            rank = simd + (_MATRIX_RANK if work == Work.MATRIX else _PIPES_RANK + work * SIMDS)
            return Track(f"{Work(work).text} pipe, SIMD {simd}", rank=rank)

        return self._tracks("pipes", pipe, track)

    def labels(self, category: str, keys: Ints, describe: Callable[[int], tuple[str, str]]) -> Ints:
        """`describe` gives the name and colour of a key."""
        known = self._labels.setdefault(category, {})
        distinct, rows = np.unique(keys, return_inverse=True)
        if new := [key for key in distinct.tolist() if key not in known]:
            names, colours = zip(*map(describe, new), strict=True)
            first = add_labels(self._sink, category, names, colours)
            known |= {key: label for label, key in enumerate(new, first)}
        return ints([known[key] for key in distinct.tolist()])[rows]

    def _tracks(self, kind: str, keys: Ints, track: Callable[[int], Track]) -> Ints:
        return self._each(
            kind, keys, lambda key: self._sink.add_track(replace(track(key), parent=self._parent))
        )

    def _each(self, kind: str, keys: Ints, add: Callable[[int], int]) -> Ints:
        distinct, rows = np.unique(keys, return_inverse=True)
        for key in distinct.tolist():
            if (kind, key) not in self._ids:
                self._ids[kind, key] = add(key)
        return ints([self._ids[kind, key] for key in distinct.tolist()])[rows]
