"""Shared by the tests that compare with LLVM."""

import pytest

from tools.isa import llvm
from wavelane.isa import disassemble

needs_llvm = pytest.mark.skipif(
    not llvm.is_installed(), reason=f"{llvm.MC} and {llvm.OBJDUMP} are not installed"
)


def first_instruction(code, target, **options):
    """Its size and text."""
    listing = disassemble(code, target, **options)
    return int(listing.sizes[0]), listing.texts[0]
