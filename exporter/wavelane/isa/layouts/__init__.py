"""Where each field of each encoding lies, by family. A generation states only what moved."""

from wavelane.isa.layouts import gfx9, gfx10, gfx11, gfx12

ARCHITECTURES = {
    "gfx908": gfx9.GFX908,
    "gfx90a": gfx9.GFX90A,
    "gfx942": gfx9.GFX942,
    "gfx950": gfx9.GFX950,
    "gfx1011": gfx10.GFX10,
    "gfx1013": gfx10.GFX10,
    "gfx1030": gfx10.GFX10,
    "gfx1100": gfx11.GFX11,
    "gfx1150": gfx11.GFX11,
    "gfx1200": gfx12.GFX12,
    "gfx1250": gfx12.GFX1250,
}
