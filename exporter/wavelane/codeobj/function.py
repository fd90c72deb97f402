"""A disassembled function, wherever its text came from."""

from collections.abc import Sequence
from dataclasses import dataclass

from wavelane.model import Ints

PRELOAD_HEADER_BYTES = 256
"""With preloaded arguments, a kernel's waves start this far after its symbol."""


@dataclass(frozen=True)
class Function:
    symbol: str
    code_object_id: int
    addresses: Ints
    """The ELF address of each instruction, in rising order."""
    texts: Sequence[str]

    def holds(self, code_object_id: int, address: int) -> bool:
        return code_object_id == self.code_object_id and bool(
            len(self.addresses) and self.addresses[0] <= address <= self.addresses[-1]
        )
