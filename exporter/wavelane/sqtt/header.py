"""The first 8 bytes of a buffer: its generation and the unit whose instructions it holds."""

from dataclasses import dataclass

from wavelane.diagnostics import WavelaneError
from wavelane.sqtt.layouts import GFX9, GFX10, GFX11, GFX12, MI400
from wavelane.sqtt.tokens import Kind, Layout, extract, pack

HEADER_BYTES = 8
CUS_PER_ARRAY = 128
"""On RDNA a record's `cu` is the workgroup processor plus this much per shader array."""

_MARK = 0x11
_GFX9_MODELS = {4: "gfx90a", 5: "gfx942", 6: "gfx950"}
_LAYOUT_OF_VERSION = {1: GFX10, 2: GFX10, 3: GFX11, 4: GFX12, 5: MI400}


@dataclass(frozen=True)
class Header:
    layout: Layout
    word: int
    cu: int
    simds: tuple[int, ...]
    """The SIMDs of `cu` whose instructions were asked for."""

    def _field(self, low: int, high: int) -> int:
        return extract(self.word, pack(low, high))

    @property
    def says_gfx950(self) -> bool:
        """Many gfx950 buffers do not: they carry the number of gfx90a."""
        return self.layout is GFX9 and _GFX9_MODELS[self._field(13, 15)] == "gfx950"

    @property
    def double_precision_cycles(self) -> int:
        exponent = self._field(28, 31 if self.layout is GFX10 else 30)
        return 1 << max(exponent - 1, 0)

    @property
    def double_precision_derating(self) -> int:
        return 1 << self._field(33, 35)

    @property
    def barrier_waits_may_be_silent(self) -> bool:
        return self.layout is GFX12 and bool(self._field(59, 59))

    @property
    def fast_transcendentals(self) -> bool:
        return self.layout is MI400 and bool(self._field(60, 60))


def parse_header(start: bytes, name: str) -> Header:
    """Read a buffer's header. `name` is for the error if it has none."""
    if not start:
        raise WavelaneError(f"{name} is empty.\nThe profiler wrote no trace; capture it again.")
    if len(start) <= HEADER_BYTES:
        raise WavelaneError(
            f"{name} is cut short: its {len(start)} bytes hold no token.\nCopy or capture it again."
        )
    if header := recognise(start):
        return header
    raise WavelaneError(
        f"{name} is not a thread trace: it starts with {start[:HEADER_BYTES].hex(' ')}, "
        "which is no SQTT header.\nGive the .att files that `rocprofv3 --att` wrote."
    )


def recognise(start: bytes) -> Header | None:
    word = int.from_bytes(start[:HEADER_BYTES], "little")
    if extract(word, pack(0, 12)) in (0, _MARK) and extract(word, pack(13, 15)) in _GFX9_MODELS:
        mask = extract(word, pack(16, 19)) or 0xF
        simds = tuple(simd for simd in range(4) if mask >> simd & 1)
        return Header(GFX9, word, extract(word, pack(20, 24)), simds)
    layout = _LAYOUT_OF_VERSION.get(extract(word, pack(7, 12)))
    if layout is None or extract(word, pack(0, 6)) != _MARK:
        return None
    fields = layout.fields[Kind.HEADER]
    sa, cu, simd = (extract(word, int(fields[name])) for name in ("sa", "cu", "simd"))
    return Header(layout, word, sa * CUS_PER_ARRAY + cu, (simd,))
