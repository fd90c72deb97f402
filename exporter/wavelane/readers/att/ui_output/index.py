"""`filenames.json`, which identifies a folder of decoded files and lists its waves."""

from typing import Annotated, Literal, NamedTuple

import msgspec

from wavelane.readers.att.documents import Natural
from wavelane.sqtt.layouts import GFX9, GFX10, GFX11, GFX12
from wavelane.sqtt.tokens import Layout

INDEX_FILE = "filenames.json"
MAX_CYCLES = 2**48
CUS, SIMDS, SLOTS = 256, 4, 32
GFX9_SLOTS = 16

Se = Annotated[int, msgspec.Meta(ge=0, lt=1024)]
Cycles = Annotated[int, msgspec.Meta(ge=0, lt=MAX_CYCLES)]
_Simd = Annotated[int, msgspec.Meta(ge=0, lt=SIMDS)]
_Slot = Annotated[int, msgspec.Meta(ge=0, lt=SLOTS)]
_LAYOUTS = {layout.generation: layout for layout in (GFX9, GFX10, GFX11, GFX12)}


class ListedFile(msgspec.Struct, array_like=True):
    """A file and the cycles that it covers."""

    name: str
    begin: Cycles
    end: Cycles


class ListedWave(NamedTuple):
    begin: int
    simd: int
    slot: int
    end: int
    name: str


class FolderIndex(msgspec.Struct):
    gfxv: Literal["vega", "navi"]
    gfxip: Literal[0, 9, 10, 11, 12] = 0
    """The GPU's generation, which rocprofv2 leaves out."""
    wave_filenames: dict[Se, dict[_Simd, dict[_Slot, dict[Natural, ListedFile]]]] | None = None
    counter_names: list[str] | None = None
    shaderdata_filenames: dict[Se, list[ListedFile] | None] | None = None
    other_simd_filenames: dict[Se, list[ListedFile] | None] | None = None
    thread_trace: bool = True
    """False for PC sampling, which writes the same kind of folder."""

    @property
    def layout(self) -> Layout:
        return _LAYOUTS.get(self.gfxip) or (GFX9 if self.gfxv == "vega" else GFX10)

    def waves(self, se: int) -> list[ListedWave]:
        """The waves of a shader engine, in the order in which they are numbered."""
        return sorted(
            ListedWave(part.begin, simd, slot, max(part.end, part.begin), part.name)
            for simd, slots in (self.wave_filenames or {}).get(se, {}).items()
            for slot, parts in slots.items()
            for part in parts.values()
        )
