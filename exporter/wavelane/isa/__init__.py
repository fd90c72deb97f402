"""A table-driven decoder and printer for AMDGPU machine code. The text is LLVM's."""

from wavelane.isa.decoder import Listing, disassemble
from wavelane.isa.targets import supports, target_of

__all__ = ["Listing", "disassemble", "supports", "target_of"]
