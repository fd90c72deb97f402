"""Pieces of a trace that are encoded side by side, and joined into files afterwards."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from wavelane.model import Track
from wavelane.scratch import Place, Scratch


@dataclass
class Fragment:
    """Events with their own interned strings, so that they can follow anything in a file.

    The file describes the `tracks`, since only it knows the groups above them.
    """

    scratch: Scratch
    track_ids: Iterator[int]
    """Ids that no other fragment of the same file uses."""
    tracks: dict[int, Track] = field(default_factory=dict)
    slices: int = 0
    _places: list[Place] = field(default_factory=list)

    def write(self, data: bytes) -> None:
        self._places.append(self.scratch.put(data))

    def __iter__(self) -> Iterator[bytes]:
        return map(self.scratch.get, self._places)
