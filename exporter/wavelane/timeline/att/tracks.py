"""Which tracks a thread trace has, and where they hang."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from enum import IntEnum, auto

import numpy as np

from wavelane.analysis.att.stretches import SIMDS, SLOTS
from wavelane.capture.att.trace import Dispatch, Engine, unit_name
from wavelane.model import Counter, Ints, Sink, Track, ints

# Ranks of the rows in a group. Each leaves room for the numbers of its members.
DIAGNOSTICS, ACTIVITIES, TRACED, COUNTERS, OTHERS = (step * 10**6 for step in range(5))
_WAVES = Counter(unit="waves")


class Row(IntEnum):
    """The rows that a wave slot can have, from the top."""

    WAVES = 0
    MARKERS = auto()
    LOOPS = auto()
    SOURCE = auto()
    STATE = auto()
    DATA = auto()


def dispatch_names(dispatches: Sequence[Dispatch]) -> dict[Dispatch, str]:
    """Just enough of process, GPU and id to tell them apart."""
    agents = {dispatch.agent for dispatch in dispatches}
    processes = {dispatch.process: dispatch.process.split("/") for dispatch in dispatches}
    kept = 1
    while len({tuple(path[-kept:]) for path in processes.values()}) < len(processes):
        kept += 1
    names = {}
    for dispatch in dispatches:
        process = "/".join(processes[dispatch.process][-kept:])
        parts = [
            process if len(processes) > 1 or dispatch.id is None else "",
            f"GPU {dispatch.agent}" if len(agents) > 1 and dispatch.agent is not None else "",
            f"Dispatch {dispatch.id}" if dispatch.id is not None else "",
        ]
        names[dispatch] = " ".join(filter(None, parts))
    return names


class FlatTracks:
    """The default: as shallow as can be, under one root, which is the only one the UI expands.

    A level with one member is no track of its own, but part of a name.
    """

    def __init__(
        self,
        sink: Sink,
        dispatches: Sequence[Dispatch],
        description: str,
        homes: Mapping[Dispatch, int] | None = None,
    ) -> None:
        self._sink, self._dispatches, self._description = sink, dispatches, description
        self._names, self._homes = dispatch_names(dispatches), homes or {}
        self._ids: dict[Hashable, int] = {}
        self._added: dict[int, Track] = {}

    def root(self) -> int:
        if len(self._dispatches) == 1 or self._dispatches[0] in self._homes:
            return self.dispatch(self._dispatches[0])
        return self._common_root()

    def dispatch(self, dispatch: Dispatch) -> int:
        if dispatch in self._ids:
            return self._ids[dispatch]
        traced, name = dispatch.traced_engines, self._names[dispatch]
        if len(traced) == 1:
            name = f"{name} {self._traced_name(traced[0])}"
        if parent := self._homes.get(dispatch, 0):
            name = f"Waves of {name}"  # Below a process the UI sorts by name, and this is last.
        elif len(self._dispatches) > 1:
            parent = self._common_root()
        rank = TRACED + self._dispatches.index(dispatch)
        return self._get(dispatch, Track(name, parent, rank, description=self._description))

    def _common_root(self) -> int:
        return self._get("root", Track("Thread traces", description=self._description))

    def traced(self, engine: Engine) -> int:
        """The group of a traced compute unit."""
        parent = self.dispatch(engine.dispatch)
        if len(engine.dispatch.traced_engines) == 1:
            return parent
        return self._get(
            ("traced", engine), Track(self._traced_name(engine), parent, TRACED + engine.se)
        )

    def others(self, engine: Engine) -> int:
        """A counter of the waves whose instructions were not traced."""
        units = "CUs" if engine.survey.layout.generation == 9 else "SIMDs"
        which = "other " if engine in engine.dispatch.traced_engines else "all "
        name = f"SE{engine.se} {which}{units}"
        if len(engine.dispatch.engines) == 1:
            name = f"{which.title()}{units}"
        track = Track(name, self.dispatch(engine.dispatch), OTHERS + engine.se, _WAVES)
        return self._get(("others", engine), track)

    def unit(self, engine: Engine, cu: int) -> int:
        """A counter of the untraced waves on one compute unit."""
        return self._get(
            (engine, cu), Track(unit_name(engine, cu), self.others(engine), cu, _WAVES)
        )

    def another_lane(self, track: int) -> int:
        return self._sink.add_track(self._added[track])

    def path_to(self, track: int) -> list[str]:
        added = self._added.get(track)
        return [*self.path_to(added.parent), added.name] if added else []

    def child(self, parent: int, track: Track) -> int:
        return self._get((parent, track.name), replace(track, parent=parent))

    def adopt(self, engine: Engine, group: int, tracks: Mapping[int, Track]) -> dict[int, Track]:
        """Hang the `tracks` that were made elsewhere, below their `group`, under a traced unit.

        Groups among them become groups of this layout. The others are returned.
        """
        homes, adopted = {group: self.traced(engine)}, {}
        parents = {track.parent for track in tracks.values()}
        for number, track in tracks.items():
            if track.parent in homes and number in parents:
                homes[number] = self.child(homes[track.parent], track)
            elif track.parent in homes:
                adopted[number] = replace(track, parent=homes[track.parent])
        return adopted

    def slots(
        self, engine: Engine, places: dict[str, Ints], traced: bool, row: Row = Row.WAVES
    ) -> Ints:
        """The track of each wave, by its `cu`, `simd` and `slot`."""
        keys = (places["cu"] * SIMDS + places["simd"]) * SLOTS + places["slot"]
        tracks = np.bincount(keys)
        for key in np.flatnonzero(tracks).tolist():
            if (engine, key, traced, row) not in self._ids:
                cu, place = divmod(key, SIMDS * SLOTS)
                parent, name = self._slot_home(engine, cu, place // SLOTS, place % SLOTS, traced)
                name += "" if row is Row.WAVES else f" {row.name.lower()}"
                track = Track(name, parent, TRACED + len(Row) * place + row)
                self._get((engine, key, traced, row), track)
            tracks[key] = self._ids[engine, key, traced, row]
        return ints(tracks[keys])

    def _slot_home(
        self, engine: Engine, cu: int, simd: int, slot: int, traced: bool
    ) -> tuple[int, str]:
        return self.traced(engine) if traced else self.unit(engine, cu), f"SIMD {simd} slot {slot}"

    def _traced_name(self, engine: Engine) -> str:
        return f"SE{engine.se} {unit_name(engine, engine.survey.header.cu)} (traced)"

    def _get(self, key: Hashable, track: Track) -> int:
        if key not in self._ids:
            self._ids[key] = self._sink.add_track(track)
            self._added[self._ids[key]] = track
        return self._ids[key]


class TreeTracks(FlatTracks):
    """Every level of the hardware: GPU, dispatch, shader engine, compute unit, SIMD, wave slot."""

    def root(self) -> int:
        return self._gpu(self._dispatches[0])

    def dispatch(self, dispatch: Dispatch) -> int:
        rank = TRACED + self._dispatches.index(dispatch)
        return self._get(dispatch, Track(self._names[dispatch], self._gpu(dispatch), rank))

    def others(self, engine: Engine) -> int:
        track = Track(f"SE{engine.se}", self.dispatch(engine.dispatch), TRACED + engine.se, _WAVES)
        return self._get(engine, track)

    def traced(self, engine: Engine) -> int:
        name = f"{unit_name(engine, engine.survey.header.cu)} (traced)"
        return self._get(("traced", engine), Track(name, self.others(engine), -1))

    def _slot_home(
        self, engine: Engine, cu: int, simd: int, slot: int, traced: bool
    ) -> tuple[int, str]:
        unit = self.traced(engine) if traced else self.unit(engine, cu)
        return self.child(unit, Track(f"SIMD {simd}", rank=TRACED + simd)), f"wave slot {slot}"

    def _gpu(self, dispatch: Dispatch) -> int:
        name = "GPU" if dispatch.agent is None else f"GPU {dispatch.agent}"
        home = self._homes.get(dispatch, 0)
        track = Track(f"Waves of {name}" if home else name, home, description=self._description)
        return self._get(("gpu", dispatch.agent, home), track)
