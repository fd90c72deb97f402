"""Encodings of Vega and CDNA."""

from wavelane.isa.encoding import Architecture, Encoding
from wavelane.isa.layouts.extensions import dpp16, sdwa

SOP2 = Encoding("sop2", "10", 1, "op=29:23 sdst=22:16 ssrc0=7:0 ssrc1=15:8", literal=True)
SOPK = Encoding("sopk", "1011", 1, "op=27:23 sdst=22:16 simm16=15:0")
SOP1 = Encoding("sop1", "101111101", 1, "op=15:8 sdst=22:16 ssrc0=7:0", literal=True)
SOPC = Encoding("sopc", "101111110", 1, "op=22:16 ssrc0=7:0 ssrc1=15:8", literal=True)
SOPP = Encoding("sopp", "101111111", 1, "op=22:16 simm16=15:0")
SMEM = Encoding(
    "smem",
    "110000",
    2,
    "op=25:18 sdata=12:6 sbase=5:0<<1 offset=52:32 soffset=63:57 imm=17 soe=14 glc=16",
)

VOP2 = Encoding("vop2", "0", 1, "op=30:25 vdst=24:17 src0=8:0 vsrc1=16:9", literal=True)
VOP1 = Encoding("vop1", "0111111", 1, "op=16:9 vdst=24:17 src0=8:0", literal=True)
VOPC = Encoding("vopc", "0111110", 1, "op=24:17 src0=8:0 vsrc1=16:9", literal=True)
SHORT_VALU = (VOP1, VOP2, VOPC)

SOURCES = "vdst=7:0 src0=40:32 src1=49:41 src2=58:50"
NEGATIONS = "src0_neg=61 src1_neg=62 src2_neg=63"
SOURCE_MODIFIERS = f"{NEGATIONS} src0_abs=8 src1_abs=9 src2_abs=10"
VOP3 = Encoding(
    "vop3",
    "110100",
    2,
    f"op=25:16 {SOURCES} sdst=14:8 {SOURCE_MODIFIERS} op_sel=14:11 clamp=15 omod=60:59",
)
# Interpolation keeps its attribute where other opcodes have their first source.
VOP3_INTERPOLATION = "attr=37:32 attr_chan=39:38 high=40"

PACKED = "op_sel=13:11 op_sel_hi=14,60:59 neg_lo=63:61 neg_hi=10:8 clamp=15"
VOP3P = Encoding("vop3p", "110100111", 2, f"op=22:16 {SOURCES} {SOURCE_MODIFIERS} {PACKED}")
MFMA = "src0_acc=59 src1_acc=60 cbsz=10:8 abid=14:11 blgp=63:61"

VINTRP = Encoding("vintrp", "110101", 1, "op=17:16 vdst=25:18 vsrc=7:0 attr=15:10 attr_chan=9:8")
DS = Encoding(
    "ds",
    "110110",
    2,
    """op=24:17 vdst=63:56 vaddr=39:32 vdata=47:40 vdata1=55:48
       offset=15:0 offset0=7:0 offset1=15:8 gds=16""",
)
FLAT = Encoding(
    "flat",
    "110111",
    2,
    """op=15:14,24:18 vdst=63:56 vaddr=39:32 vdata=47:40 saddr=54:48 offset=12:0
       glc=16 slc=17 lds=13 returns=16""",
)
BUFFER = "vdata=47:40 vaddr=39:32 srsrc=52:48<<2 soffset=63:56 idxen=13 offen=12 offset=11:0 glc=14"
MUBUF = Encoding("mubuf", "111000", 2, f"op=24:18 {BUFFER} slc=17 lds=16 tfe=55")
MTBUF = Encoding("mtbuf", "111010", 2, f"op=18:15 {BUFFER} format=25:19 slc=54")
MIMG = Encoding(
    "mimg",
    "111100",
    2,
    """op=0,24:18 vdata=47:40 vaddr=39:32 srsrc=52:48<<2 ssamp=57:53<<2 dmask=11:8
       unorm=12 glc=13 slc=25 a16=15 tfe=16 lwe=17 da=14 d16=63""",
)
EXP = Encoding(
    "exp",
    "110001",
    2,
    """op=25 target=9:4 enable=3:0 vsrc0=39:32 vsrc1=47:40 vsrc2=55:48 vsrc3=63:56
       done=11 compr=10 vm=12""",
)

GFX908 = Architecture(
    9,
    *(SOP2, SOPK, SOP1, SOPC, SOPP, SMEM),
    *SHORT_VALU,
    *(sdwa(base) for base in SHORT_VALU),
    *(dpp16(base, fetch_inactive=False) for base in SHORT_VALU),
    *(VOP3.moved(VOP3_INTERPOLATION), VOP3P.moved(MFMA), VINTRP),
    *(DS, FLAT, MUBUF, MTBUF, MIMG, EXP),
)

# From here on, memory data and MFMA results can be in either register file.
GFX90A = GFX908.revised(
    VOP3P.moved(f"{MFMA} vdst_acc=15 src2_acc=15"),
    DS.moved("vdst_acc=25 vdata_acc=25 vdata1_acc=25 vgws=39:32 vgws_acc=25"),
    FLAT.moved("vdst_acc=55 vdata_acc=55 scc=25"),
    MUBUF.moved("vdata_acc=55 tfe= scc=15"),
    MTBUF.moved("vdata_acc=55 scc=53"),
    MIMG.moved("vdata_acc=16 tfe= scc=7"),
)

_SCOPE_BITS = "glc= slc= scc="  # Renamed to sc0, nt and sc1.
GFX942 = GFX90A.revised(
    GFX90A["flat"].moved(f"{_SCOPE_BITS} sc0=16 nt=17 sc1=25 lds= sve=13"),
    GFX90A["mubuf"].moved(f"{_SCOPE_BITS} sc0=14 nt=17 sc1=15"),
    GFX90A["mtbuf"].moved(f"{_SCOPE_BITS} sc0=14 nt=54 sc1=53"),
)

# A scale load directly before an F8F6F4 MFMA forms one instruction with it.
MFMA_SCALE = Encoding(
    "mfma_scale",
    VOP3P.prefix,
    4,
    """load_op=22:16 scale0=40:32 scale1=49:41 op_sel=13:11 op_sel_hi=14,60:59
       second_prefix=95:87 op=86:80 op_group=86:82 vdst=71:64 src0=104:96 src1=113:105 src2=122:114
       vdst_acc=79 src2_acc=79 src0_acc=123 src1_acc=124 cbsz=74:72 abid=78:75 blgp=127:125""",
    when={"load_op": (0x2C,), "second_prefix": (int(VOP3P.prefix, 2),), "op_group": (0x2C >> 2,)},
)
BITOP3 = "bitop3=60:59,10:8,63:61"
GFX950 = GFX942.revised(
    MFMA_SCALE,
    VOP3.moved(f"{BITOP3} fi=11 bound_ctrl=12"),
)
