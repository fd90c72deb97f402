"""Encodings of RDNA 4 and gfx1250."""

from wavelane.isa.encoding import Encoding
from wavelane.isa.layouts import gfx9, gfx10, gfx11
from wavelane.isa.layouts.extensions import with_dpp
from wavelane.isa.layouts.gfx11 import GFX11

_CACHE_POLICY = "th=54:52 scope=51:50 nv=7"
# `scale_offset`, here and in scalar loads, is for gfx1250, but LLVM prints it for all of gfx12.
VFLAT = Encoding(
    "vflat",
    "111011",
    3,
    f"""op=25:24,21:14 vdst=39:32 vaddr=71:64 vdata=62:55 saddr=6:0 offset=95:72 sve=49
        returns=52 scale_offset=48 {_CACHE_POLICY}""",
)
VBUFFER = Encoding(
    "vbuffer",
    "110001",
    3,
    f"""op=21:14 vdata=39:32 vaddr=71:64 srsrc=47:41 soffset=6:0 format=61:55 idxen=63 offen=62
        offset=95:72 {_CACHE_POLICY} tfe=22""",
)
_IMAGE = f"""op=21:14 vdata=39:32 vaddr=71:64 srsrc=47:41 dmask=25:22 dim=2:0 {_CACHE_POLICY}
             r128=4 a16=6 d16=5"""
VIMAGE = Encoding("vimage", "110100", 3, f"{_IMAGE} more_vaddrs=63:56,95:72 tfe=55")
VSAMPLE = Encoding(
    "vsample", "111001", 3, f"{_IMAGE} more_vaddrs=95:72 ssamp=61:55 unorm=13 tfe=3 lwe=40"
)

VOP3 = gfx11.VOP3.moved("byte_sel=14:11")
VOP3P = gfx10.VOP3P.moved("index_key=12:11")

GFX12 = GFX11.revised(
    GFX11["smem"].moved(
        "op=18:13 offset=55:32 glc= dlc= th=24:23 scope=22:21 nv=20 scale_offset=56"
    ),
    *with_dpp(VOP3, VOP3P),
    gfx11.LDSDIR.moved("wait_vdst= wait_va_vdst=19:16 wait_vm_vsrc=23"),
    *(VFLAT, VBUFFER, VIMAGE, VSAMPLE),
    generation=12,
    without="flat mubuf mtbuf mimg",
)

VOPD3_Y = Encoding(
    "vopd3_y",
    "11001111",
    3,
    """op=17:12 vdst=95:88 src0=40:32 vsrc1=79:72 vsrc2=87:80
       src0_neg=44 vsrc1_neg=45 vsrc2_neg=46 bitop3=87:80""",
)
VOPD3 = Encoding(
    "vopd3",
    "11001111",
    3,
    """op=23:18 vdst=71:64 src0=8:0 vsrc1=55:48 vsrc2=63:56
       src0_neg=41 vsrc1_neg=42 vsrc2_neg=43""",
    second=VOPD3_Y,
)

_SCALE_LOAD = """matrix_a_scale=11 matrix_b_scale=59 matrix_a_scale_fmt=62:61 matrix_b_scale_fmt=9:8
                 matrix_a_reuse=13 matrix_b_reuse=14"""
# A scale load directly before a WMMA forms one instruction with it. The opcode is both of theirs.
WMMA_SCALE = Encoding(
    "wmma_scale",
    VOP3P.prefix,
    4,
    f"""load_op=23:16 second_prefix=95:88 wmma_op=87:80 op=16,80 scale0=40:32 scale1=49:41
        scale2=58:50 vdst=71:64 src0=104:96 src1=113:105 src2=122:114 neg_lo=127:125 neg_hi=74:72
        matrix_a_fmt=77:75 matrix_b_fmt=78,124:123 {_SCALE_LOAD}""",
    when={
        "load_op": (0x35, 0x3A),
        "second_prefix": (int(VOP3P.prefix, 2),),
        "wmma_op": (0x33, 0x88),
    },
)

GFX1250 = GFX12.revised(
    *with_dpp(VOP3.moved(f"{gfx9.BITOP3} scale_sel=14:11 fi=11 bound_ctrl=12")),
    *with_dpp(VOP3P.moved(f"op=23:16 matrix_a_fmt=13:11 matrix_b_fmt=14,60:59 {_SCALE_LOAD}")),
    *(VOPD3, WMMA_SCALE),
    # The only image instructions left move tensors, described by groups of scalar registers.
    VIMAGE.moved("sgroup0=71:64 sgroup1=79:72 sgroup2=87:80 sgroup3=95:88"),
    without="vsample",
)
