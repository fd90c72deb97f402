"""Forms of the vector ALU encodings that carry an extra dword, asked for by the first source."""

from wavelane.isa.encoding import Encoding

_SDWA = (0xF9,)
_DPP16 = (0xFA,)
_DPP8 = (0xE9, 0xEA)  # The second also fetches from inactive lanes.


def sdwa(base: Encoding) -> Encoding:
    """Sub-dword addressing. A source is a vector register unless its `_scalar` bit is set."""
    sources = """
        escape=8:0 src0= vsrc1=
        xsrc0=39:32 src0_sel=50:48 xsrc0_sext=51 xsrc0_neg=52 xsrc0_abs=53 xsrc0_scalar=55
        xsrc1=16:9 src1_sel=58:56 xsrc1_sext=59 xsrc1_neg=60 xsrc1_abs=61 xsrc1_scalar=63
    """
    result = "clamp=45 omod=47:46 dst_sel=42:40 dst_unused=44:43"
    if base.name == "vopc":
        result = "sdst=46:40 sdst_given=47"
    if base.name == "vop1":
        sources += " xsrc1="
    return base.variant("sdwa", f"{sources} {result}", extra_dwords=1, escape=_SDWA)


def dpp16(base: Encoding, *, fetch_inactive: bool = True) -> Encoding:
    """Data-parallel primitives: the first source comes from another lane of the row."""
    if base.dwords == 1:
        layout = """
            escape=8:0 vsrc0=39:32 dpp_ctrl=48:40 row_mask=63:60 bank_mask=59:56 bound_ctrl=51
            fi=50 vsrc0_neg=52 vsrc0_abs=53 vsrc1_neg=54 vsrc1_abs=55
        """
    else:
        layout = """
            escape=40:32 vsrc0=71:64 dpp_ctrl=80:72 row_mask=95:92 bank_mask=91:88 bound_ctrl=83
            fi=82 vsrc0_neg=61 vsrc0_abs=8 vsrc0_half=11
        """
    layout += " src0=" if fetch_inactive else " src0= fi="
    return base.variant("dpp", layout, extra_dwords=1, escape=_DPP16)


def dpp8(base: Encoding) -> Encoding:
    """Any permutation within each group of eight lanes."""
    if base.dwords == 1:
        layout = "escape=8:0 vsrc0=39:32 dpp8=63:40 fi=1"
    else:
        layout = "escape=40:32 vsrc0=71:64 dpp8=95:72 fi=33 vsrc0_neg=61 vsrc0_abs=8 vsrc0_half=11"
    return base.variant("dpp8", f"{layout} src0=", extra_dwords=1, escape=_DPP8)


def with_dpp(*bases: Encoding) -> list[Encoding]:
    """Each encoding, followed by its two DPP forms."""
    return [form for base in bases for form in (base, dpp16(base), dpp8(base))]
