"""GPU names and ELF machine numbers."""

import struct

import pytest

from tests.isa.oracle import needs_llvm
from tools.isa.llvm import Llvm
from wavelane.isa import disassemble, supports, target_of
from wavelane.isa.targets import FAMILY_OF

E_FLAGS_OFFSET = 48
DROPPED_BY_LLVM = {"gfx940", "gfx941"}


def test_feature_bits_do_not_change_the_target():
    assert target_of(0x4C) == target_of(0xE4C) == "gfx942"
    assert supports("gfx942:sramecc+:xnack-")


def test_other_machines_are_not_supported():
    assert target_of(0) is None
    assert not supports("gfx803")
    assert not supports("")


@pytest.mark.parametrize("target", FAMILY_OF)
def test_every_target_has_a_table(target):
    assert disassemble(struct.pack("<I", 0xBF800003), target).texts == ["s_nop 3"]


@needs_llvm
def test_machine_numbers_are_llvms():
    for target in FAMILY_OF.keys() - DROPPED_BY_LLVM:
        (e_flags,) = struct.unpack_from("<I", Llvm(target).empty_object(), E_FLAGS_OFFSET)
        assert target_of(e_flags) == target
