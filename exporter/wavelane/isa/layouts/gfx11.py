"""Encodings of RDNA 3 and 3.5."""

from wavelane.isa.encoding import Encoding
from wavelane.isa.layouts import gfx9, gfx10
from wavelane.isa.layouts.extensions import with_dpp
from wavelane.isa.layouts.gfx10 import GFX10

# 16-bit operands name half a register, chosen by their bit of op_sel.
HALVES = "src0_half=11 src1_half=12 src2_half=13 vdst_half=14"
VOP3 = gfx10.VOP3.moved(HALVES)

# The two results of a dual-issue pair go to registers of opposite parity.
VOPD_Y = Encoding(
    "vopd_y",
    "110010",
    2,
    "op=21:17 vdst=63:56 vdst_pair=55:49<<1 src0=40:32 vsrc1=48:41",
    literal=True,
)
VOPD = Encoding(
    "vopd", "110010", 2, "op=25:22 vdst=63:56 src0=8:0 vsrc1=16:9", literal=True, second=VOPD_Y
)
VINTERP = Encoding(
    "vinterp",
    "11001101",
    2,
    f"op=22:16 {gfx9.SOURCES} {gfx9.NEGATIONS} {HALVES} op_sel=14:11 clamp=15 wait_exp=10:8",
)
LDSDIR = Encoding(
    "ldsdir", "11001110", 1, "op=21:20 vdst=7:0 attr=15:10 attr_chan=9:8 wait_vdst=19:16"
)

_BUFFER = "slc=12 dlc=13 offen=54 idxen=55"
GFX11 = GFX10.revised(
    GFX10["smem"].moved("glc=14 dlc=13"),
    *with_dpp(VOP3, gfx10.VOP3P),
    *(VOPD, VINTERP, LDSDIR),
    gfx9.FLAT.moved("op=17:16,24:18 glc=14 slc=15 dlc=13 returns=14 lds= sve=55"),
    GFX10["mubuf"].moved(f"{_BUFFER} tfe=53 lds="),
    GFX10["mtbuf"].moved(f"{_BUFFER} op=18:15"),
    GFX10["mimg"].moved(
        """op=25:18 nsa=0 more_vaddrs=95:64 dim=4:2 unorm=7 slc=12 dlc=13 glc=14 a16=16 d16=17
           tfe=53 lwe=54 ssamp=62:58<<2"""
    ),
    GFX10["exp"].moved("compr= vm= row_en=13"),
    generation=11,
    without="vop1_sdwa vop2_sdwa vopc_sdwa vintrp",
)
