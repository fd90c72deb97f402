"""The terms that could explain a piece of LLVM's text. Earlier ones win ties."""

from collections.abc import Iterator
from itertools import product

from wavelane.isa.encoding import Encoding
from wavelane.isa.syntax.sources import TYPES

_VECTOR_FIELDS = ("vdst", "vaddr", "vdata", "vdata1", "vsrc", "vsrc0", "vsrc1", "vsrc2", "vgws")
_SCALAR_FIELDS = (
    "sdst",
    "sdata",
    "sbase",
    "srsrc",
    "ssamp",
    "sgroup0",
    "sgroup1",
    "saddr",
    "vdst",
    "vsrc2",
)
_SOURCE_FIELDS = ("ssrc0", "ssrc1", "src0", "src1", "src2", "xsrc0", "xsrc1", "scale0", "scale1")
_SOURCE_MODIFIERS = ("negabs", "neg", "sext")


def operands(encoding: Encoding, count: int) -> Iterator[str]:
    """Terms for an operand that spans `count` registers in some word."""
    fields = encoding.fields

    def present(*names: str) -> list[str]:
        return [name for name in names if name in fields]

    for name in present(*_VECTOR_FIELDS):
        if f"{name}_acc" in fields:
            yield f"avgpr({name},{count})"
        yield from (f"vgpr({name},{count})", f"agpr({name},{count})", f"half({name})")
        if f"{name}_neg" in fields:
            for modifiers in _SOURCE_MODIFIERS:
                yield f"src({name},b32,{count},{modifiers})"
                yield f"half_src({name},f16,{modifiers})"
    yield from (f"sgpr({name},{count})" for name in present(*_SCALAR_FIELDS, "soffset"))
    for name, type in product(present(*_SOURCE_FIELDS, "soffset"), TYPES):
        yield from (f"src({name},{type},{count})", f"half_src({name},{type})")
        if f"{name}_neg" in fields:
            for modifiers in _SOURCE_MODIFIERS:
                yield f"src({name},{type},{count},{modifiers})"
                yield f"half_src({name},{type},{modifiers})"
        if f"{name}_acc" in fields:
            yield f"av_src({name},{type},{count})"
        if "cbsz" in fields or encoding.name == "vop1":
            yield f"acc_src({name},{type},{count})"
    for name in present("src0", "src1", "src2"):  # Where LLVM ignores the top bit.
        yield from (f"vgpr({name},{count})", f"agpr({name},{count})", f"avgpr({name},{count})")
    yield from ("constant()", "constant_number()", "constant64()", "vcc", "vcc_lo")
    for name in present("simm16", "ssrc0", "ssrc1", "sdata"):
        kinds = (
            "decimal",
            "optional_decimal",
            "hexadecimal",
            "number",
            "message",
            "gpr_index_mode",
        )
        yield from (f"{kind}({name})" for kind in kinds)
    for field, terms in _special_operands(count).items():
        if field in fields:
            yield from terms


def _special_operands(count: int) -> dict[str, list[str]]:
    """Terms by the field that an encoding must have for them to apply."""
    address_parts = product(range(4), ("coords", "coords,lod", "lod"), ("", ",grad", ",grad16"))
    return {
        "simm16": ["waitcnt()", "depctr(1)", "depctr(0)", "delay()", "hwreg()", "version()"],
        "sbase": ["smem_offset()", "signed_hexadecimal(offset)"],
        "vdst_pair": ["paired_vgpr()"],
        "sdst_given": [f"sdwa_mask({count})"],
        "attr": ["attribute()", "parameter(vsrc)", "parameter(src1)"],
        "cbsz": ["matrix(src0,cbsz,1)", "matrix(src1,blgp,1)"],
        "matrix_a_fmt": ["matrix(src0,matrix_a_fmt,2)", "matrix(src1,matrix_b_fmt,2)"],
        "saddr": [
            *("global_address()", "scratch_address()", f"saddr({count})", "optional_saddr()"),
            *(f"returned({count})", f"loaded(vdst,{count})", "off"),
        ],
        "idxen": [
            "buffer_address()",
            f"buffer_data(vdata,{count})",
            f"loaded(vdata,{count})",
            "off",
        ],
        "enable": ["export()"],
        "dmask": ["image_data()", "image_data(4)"],
        "more_vaddrs": [
            *(f"image_address({extras},{parts}{grad})" for extras, parts, grad in address_parts),
            *(
                f"ray_address({parts})"
                for parts in ("1,1,3,3,3", "2,1,3,3,3", "2,2,3,3,1", "2,2,3,3,2")
            ),
        ],
        "sgroup2": ["optional_group(sgroup2)", "optional_group(sgroup3)"],
    }


_BIT_PICKS = (
    *("0", "0,1", "0,1,2", "0,3", "0,1,3", "0,1,2,3", "0,2", "0,_", "0,1,_", "0,1,2,_"),
    *("_,3", "_,_,3", "_,_,2", "_,_,2,3", "_,_,_,3", "0,_,_", "0,_,2", "0,_,3", "0,_,2,3"),
    *("0,1,_,3", "0,1,_,_", "0,_,_,3", "0,_,_,_"),
)
_LISTS = ("op_sel", "op_sel_hi", "neg_lo", "neg_hi")
_SPECIAL_MODIFIERS = {
    "omod": ["omod()"],
    "bitop3": ["bitop3()"],
    "blgp": ["value(blgp)", "matrix_neg()"],
    "byte_sel": [f"subfield(byte_sel,{bits})" for bits in ("1,0", "2,3", "0,1")],
    "index_key": ["value(index_key)", "subfield(index_key,0)"],
    "scale_sel": ["value(scale_sel)", "subfield(scale_sel,0,1,2)"],
    "dpp_ctrl": ["dpp16()"],
    "dpp8": ["dpp8()"],
    "dim": ["dimension()"],
    "dst_unused": ["sdwa_unused()"],
    "offset": ["value(offset)", "signed_value(offset)", "swizzle()"],
    "th": [f"temporal_hint({access})" for access in ("load", "store", "atomic")],
    "scope": ["scope()"],
    **{name: [f"sdwa_select({name})"] for name in ("dst_sel", "src0_sel", "src1_sel")},
}
_PLAIN_MODIFIERS = ("flag", "value", "value_always", "hex_value", "hex_always", "named")


def modifiers(encoding: Encoding) -> Iterator[str]:
    for name, field in encoding.fields.items():
        if name in _LISTS:
            lists = [picks for picks in _BIT_PICKS if str(field.width) not in picks]
            yield from (f"bits_unless_set({name},{picks})" for picks in lists)
            yield from (f"bits({name},{picks})" for picks in lists)
        else:
            yield from _SPECIAL_MODIFIERS.get(name, (f"{k}({name})" for k in _PLAIN_MODIFIERS))
