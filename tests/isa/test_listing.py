"""The decoder without LLVM or the corpus."""

import random
import struct

import numpy as np
import pytest

from wavelane.diagnostics import WavelaneError
from wavelane.isa import disassemble, table
from wavelane.isa.encoding import Field
from wavelane.isa.layouts import ARCHITECTURES


def dwords(text):
    values = [int(dword, 16) for dword in text.split()]
    return struct.pack(f"<{len(values)}I", *values)


PROGRAMS = {
    "gfx942": """
        c0060002 00000010: s_load_dwordx2 s[0:1], s[4:5], 0x10
        bf8c0073: s_waitcnt vmcnt(3) lgkmcnt(0)
        0a0202ff 3fb8aa3b: v_mul_f32_e32 v1, 0x3fb8aa3b, v1
        d1cb8200 23c80501: v_fma_f32 v0, -v1, |s2|, 1.0 clamp
        d3cc8000 04020902: v_mfma_f32_32x32x8_f16 a[0:15], v[2:3], v[4:5], a[0:15]
        dc5e9ff0 04820001: global_load_dwordx4 a[4:7], v1, s[2:3] offset:-16 nt
        d86e4000 02000000: ds_read2_b32 v[2:3], v0 offset1:64
        bf85ffdc: s_cbranch_scc1 65500
        bf810000: s_endpgm
    """,
    "gfx1030": """
        d76d0000 0001ff01 00001234: v_add3_u32 v0, v1, 0x1234, s0
        7d8404f9 86018401: v_cmp_eq_u32_sdwa s4, v1, s2 src0_sel:BYTE_1 src1_sel:DWORD
        f0000f0a 00000004 00000009: image_load v[0:3], [v4, v9], s[0:7] dmask:0xf dim:SQ_RSRC_IMG_2D
        b9000901: s_getreg_b32 s0, hwreg(HW_REG_MODE, 4, 2)
    """,
    "gfx1100": """
        bf870491: s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(SALU_CYCLE_1)
        ca0800ff 00020401 00000100: v_dual_mov_b32 v0, 0x100 :: v_dual_add_f32 v3, s1, v2
        65010501: v_add_f16_e32 v0.h, v1.l, v2.h
        7e0002fa ff011101: v_mov_b32_dpp v0, v1 row_shr:1 row_mask:0xf bank_mask:0xf
        7e0002ea 05397701: v_mov_b32_dpp v0, v1 dpp8:[7,6,5,4,3,2,1,0] fi:1
        bfb60003: s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)
    """,
    "gfx1201": """
        f4002000 f8000000: s_load_b64 s[0:1], s[0:1], 0x0
        ee06807c 010c0000 00000000: global_store_b32 v[0:1], v2, off scope:SCOPE_SYS
        cc404000 1c021908: v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], v[0:7]
        bfc00000: s_wait_loadcnt 0x0
    """,
    "gfx1250": """
        be8001fe 3456789a 00000012: s_mov_b64 s[0:1], 0x123456789a
        cf4c8101 03020206 05000000: v_dual_fma_f32 v0, -v1, v2, v3 :: v_dual_mov_b32 v5, s6
    """,
}


@pytest.mark.parametrize("target", PROGRAMS)
def test_a_program_reads_back(target):
    lines = [line.split(":", 1) for line in PROGRAMS[target].strip().splitlines()]
    codes = [dwords(words) for words, _ in lines]
    listing = disassemble(b"".join(codes) * 2, target)
    assert listing.texts == [text.strip() for _, text in lines] * 2
    assert listing.sizes.tolist() == [len(code) for code in codes] * 2


@pytest.mark.parametrize(
    ("target", "words", "text"),
    [
        pytest.param("gfx1100", "d5810001 03fdff02", "v_mov_b32_e64 v1, v2", id="unused 255"),
        pytest.param("gfx1201", "d582006a 04c24110", "v_readfirstlane_b32_e64 vcc_lo, v16"),
        pytest.param("gfx1201", "7e003910", "v_mov_b16_e32 v0.l, v16.l"),
        pytest.param("gfx1100", "a06a6a6a", "s_add_f32 vcc_lo, vcc_lo, vcc_lo"),
    ],
)
def test_words_that_llvm_rejects_are_read(target, words, text):
    assert disassemble(dwords(f"{words} bf800000"), target).texts == [text, "s_nop 0"]


@pytest.mark.parametrize(
    ("target", "words"),
    [
        pytest.param("gfx942", "fc000000", id="no encoding"),
        pytest.param("gfx942", "bfff0000", id="one dword"),
        pytest.param("gfx1100", "d7ff0000 00000000", id="two dwords"),
        pytest.param("gfx1100", "d7ff0000 000000ff 12345678", id="with a literal"),
        pytest.param("gfx1201", "ec3fc000 00000000 00000000", id="three dwords"),
    ],
)
def test_an_unknown_opcode_keeps_its_length(target, words):
    raw = ".long " + ", ".join(f"0x{word}" for word in words.split())
    assert disassemble(dwords(f"{words} bf800000"), target).texts == [raw, "s_nop 0"]


def test_a_scale_load_fuses_only_with_a_matrix_instruction():
    load, mfma = "d3ac0000 00020501", "d3ad0800 04020100"
    listing = disassemble(dwords(f"{load} bf800000 {load} {mfma} {load}"), "gfx950")
    assert [text.split()[0] for text in listing.texts] == [
        "v_mfma_ld_scale_b32",
        "s_nop",
        "v_mfma_scale_f32_16x16x128_f8f6f4",
        "v_mfma_ld_scale_b32",
    ]


def test_wave64_widens_lane_masks():
    code = dwords("7c220501 d4110004 00020501")
    assert disassemble(code, "gfx1100", wave64=True).texts == [
        "v_cmp_lt_f32_e32 vcc, v1, v2",
        "v_cmp_lt_f32_e64 s[4:5], v1, v2",
    ]
    assert disassemble(code, "gfx1100").texts[0] == "v_cmp_lt_f32_e32 vcc_lo, v1, v2"


def test_a_cut_instruction_is_raw():
    move = dwords("7e0002ff 12345678")
    listing = disassemble(move + move[:6], "gfx942")
    assert listing.texts == ["v_mov_b32_e32 v0, 0x12345678", ".long 0x7e0002ff", ".byte 0x78, 0x56"]


@pytest.mark.parametrize("family", ARCHITECTURES)
def test_any_bytes_are_covered_without_gaps(family):
    generator = random.Random(family)
    for size in [*range(24), 30_001]:
        listing = disassemble(generator.randbytes(size), family)
        assert listing.offsets.dtype == listing.sizes.dtype == np.int64
        assert [*listing.offsets, size] == [0, *(listing.offsets + listing.sizes)]
        assert len(listing.texts) == len(listing.sizes)
        assert all(text and text == " ".join(text.split()) for text in listing.texts)


@pytest.mark.parametrize("wave64", [False, True])
@pytest.mark.parametrize("family", ARCHITECTURES)
def test_every_table_entry_prints_whatever_its_fields_hold(family, wave64):
    architecture, generator = ARCHITECTURES[family], random.Random(family)
    for name, encoding in architecture.encodings.items():
        patterns = {terms: (n, text) for n, (text, terms) in table.load(family)[name].items()}
        for number, mnemonic in patterns.values():
            for word in (0, (1 << 160) - 1, generator.getrandbits(160)):
                mask, value = encoding.signatures[0]
                word = encoding.fields["op"].write(word & ~mask | value, number)
                if encoding.second:
                    word = encoding.second.fields["op"].write(word, 0)
                if architecture.classify(word) is encoding:
                    listing = disassemble(word.to_bytes(20, "little"), family, wave64=wave64)
                    assert listing.texts[0].split()[0] == mnemonic


def test_an_unsupported_target_is_an_error_that_lists_the_others():
    with pytest.raises(WavelaneError, match=r"'gfx803'.*gfx942"):
        disassemble(b"", "gfx803")


@pytest.mark.parametrize(
    ("declaration", "word", "value"),
    [("15:8", 0xAB00, 0xAB), ("7", 0x80, 1), ("0,11:8", 0x301, 0x13), ("5:0<<1", 0x21, 0x42)],
)
def test_a_field_reads_what_it_writes(declaration, word, value):
    field = Field(declaration)
    assert field.write(0, value) == word
    assert field.read(word | ~field.mask) == value


def test_a_table_changes_its_base_without_touching_it():
    derived = table.parse("base gfx908\n[sopp]\n- 0 1\n= decimal(simm16)\n99 s_new\n")
    assert derived["sopp"][99] == ("s_new", "decimal(simm16)")
    assert table.load("gfx908")["sopp"].keys() ^ derived["sopp"].keys() == {0, 1, 99}
