"""Encodings of RDNA 1 and 2."""

from dataclasses import replace

from wavelane.isa.layouts import gfx9
from wavelane.isa.layouts.extensions import with_dpp

VOP3 = replace(gfx9.VOP3, prefix="110101", literal=True)
VOP3P = replace(gfx9.VOP3P, prefix="11001100", literal=True)

# Non-sequential addresses: `nsa` more dwords follow, with a register number in each byte.
MIMG = gfx9.MIMG.moved("nsa=2:1 more_vaddrs=159:64 dim=5:3 dlc=7 r128=15 a16=62 da=")

GFX10 = gfx9.GFX908.revised(
    gfx9.SMEM.moved("imm= soe= dlc=14", prefix="111101"),
    *with_dpp(*gfx9.SHORT_VALU),
    VOP3.moved(gfx9.VOP3_INTERPOLATION),
    VOP3P,
    gfx9.VINTRP.moved(prefix="110010"),
    gfx9.DS.moved("op=25:18 gds=17"),
    gfx9.FLAT.moved("offset=11:0 dlc=12"),
    gfx9.MUBUF.moved("op=25:18 slc=54 dlc=15"),
    gfx9.MTBUF.moved("op=53,18:16 dlc=15"),
    MIMG,
    gfx9.EXP.moved(prefix="111110"),
    generation=10,
)
