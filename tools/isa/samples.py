"""Field values to try on LLVM. Which of them an opcode accepts is found by trying."""

from wavelane.isa.encoding import Encoding

Values = dict[str, int]

_V = 256  # The first vector register among sources.
_LITERAL = 255
_2D_MSAA = 6
_ROW_BROADCAST = 0x151
_VCC, _EXEC = 0x6A, 0x7E
_INLINE = (0x81, 0xF0, 0xF8)  # 1, 0.5 and 1/(2 pi)
_NULL = {9: 0x7F, 10: 0x7D, 11: 0x7C, 12: 0x7C}

LITERALS = (0x8765_4321, 1, 0xFFFF, 0x3C00, 0x3F80, 0x3F80_0000, 0x3FF0_0000, 0x1_0001)
"""Between them, these print differently for every operand type."""

_BY_NAME = {
    "simm16": (1, 3, 0x22, 0x41, 0x91, 0x1234, 0xC07F, 0xF801, 0xFF9E, 0xFFFF),
    "offset": (4, 0x41F, 0x80E4, 0x7FF_FFF8),
    "dpp_ctrl": (0xE4, 0x101, 0x140, _ROW_BROADCAST),
    "dpp8": (0o76543210,),
    "dmask": (1, 3, 7, 15),
    "bitop3": (1, 0x96, 0xE8),
    "format": (1, 22, 0x74),
    "target": (0, 12, 20),
    "more_vaddrs": (0x0C0B0A09_08070605_04030201,),
    "vsrc": (1, 2, 40),
    "attr": (5,),
    "offset0": (3,),
    "offset1": (130,),
    # LLVM crashes on a selector of 7.
    **dict.fromkeys(("dst_sel", "src0_sel", "src1_sel"), (1, 4, 6)),
    "dst_unused": (1, 2),
}


def variations(encoding: Encoding) -> dict[str, tuple[int, ...]]:
    """Values for each field, such that no two register fields can be mistaken for each other."""
    result = {}
    for index, (name, field) in enumerate(encoding.fields.items()):
        register = 8 * (index % 11 + 1)
        if name == "op":
            continue
        if name in encoding.when:
            values = encoding.when[name]
        elif name in _BY_NAME:
            values = _BY_NAME[name]
        elif field.width <= 3 and not field.scale:
            values = tuple(range(1 << field.width))
        elif field.width == 4:
            values = (0, 1, 2, 4, 8, 15)
        elif field.width == 9:
            values = (register, _V + register, _V + 128 + register, *_INLINE)
            values += (_LITERAL,) * encoding.literal
        elif name.startswith("v"):
            values = (register, register + 1, register + 128)
        elif name == "saddr":
            values = (register, *_NULL.values())
        else:
            values = (register, _VCC, _NULL[10], _NULL[11])
            if field.width == 8:
                values += (3, *_INLINE) + (_LITERAL,) * encoding.literal
        result[name] = tuple(dict.fromkeys(values))
    return result


def seeds(encoding: Encoding, generation: int) -> list[Values]:
    """Words to start from, as the fields that are not 0. Each opcode must accept one of them."""
    fields = encoding.fields
    null = _NULL[generation]
    sources = [name for name in ("src0", "src1", "src2") if name in fields]
    vectors = [dict.fromkeys(sources[:count], _V) for count in range(len(sources), -1, -1)]
    match encoding.name.split("_"):
        case ["vop3", *_]:
            only_later = [{"src1": _V}, {"src1": _V, "src2": _V}, {"src0": _V, "src2": _V}]
            result = [*vectors, *only_later, {"src0": _V, "vdst": _EXEC}]
        case ["vop3p", *_]:
            result = [v | {"op_sel_hi": high} for v in vectors[:3] for high in (0, 4, 7, 3)]
        case ["mfma", "scale"]:
            result = [vectors[0] | {"scale0": _V, "scale1": _V, "abid": 1}]
        case ["wmma", "scale"]:
            result = [vectors[0] | {"scale0": _V, "scale1": _V, "scale2": _V}]
            result.append(result[0] | {"matrix_b_fmt": 7})
        case ["smem"]:
            result = [{"imm": 1}, {}, {"soffset": null}, {"imm": 1, "glc": 1}]
        case ["ds"]:
            result = [{}, {"gds": 1}]
        case ["flat" | "vflat"]:
            extras = ({}, {"returns": 1}, {"sve": 1}, {"lds": 1})
            result = [{"saddr": base} | extra for base in (0, null) for extra in extras]
        case ["mubuf" | "mtbuf" | "vbuffer"]:
            result = [{}, {"lds": 1}, {"glc": 1, "sc0": 1, "th": 1}, {"glc": 1, "dlc": 1}]
        case ["mimg" | "vimage" | "vsample"]:
            ray = {"dmask": 15, "unorm": 1, "r128": 1}
            tensor = {"dmask": 1, "dim": 1, "more_vaddrs": null << 24}
            result = [{"dmask": 1}, {"dmask": 3}, {"dmask": 1, "dim": _2D_MSAA}, ray, tensor]
        case ["vopd" | "vopd3", *_]:
            result = vectors[:1]
        case _:
            result = vectors
    # 64-bit operands allow no lane pattern but a row broadcast, which gfx908 does not have.
    result += [seed | {"dpp_ctrl": _ROW_BROADCAST} for seed in result]
    present = ({k: v for k, v in seed.items() if k in fields} for seed in result)
    return [dict(items) for items in dict.fromkeys(tuple(seed.items()) for seed in present)]
