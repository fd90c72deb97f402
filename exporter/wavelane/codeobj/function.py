"""A disassembled function, wherever its text came from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wavelane.model import Ints
from wavelane.paths import tails

PRELOAD_HEADER_BYTES = 256
"""With preloaded arguments, a kernel's waves start this far after its symbol."""


class Frame(NamedTuple):
    """A place in the source. `function` is a short name, or empty if it is not known."""

    file: str
    line: int
    function: str


Stack = tuple[Frame, ...]
"""An instruction's own line, then the calls that inlined it, from the inside out."""


def without_build_paths(stacks: Collection[Stack]) -> list[Stack]:
    """The stacks, with each absolute path cut down to the end that tells these files apart."""
    names = tails({frame.file for stack in stacks for frame in stack})
    if not names:
        return list(stacks)
    return [tuple(it._replace(file=names.get(it.file, it.file)) for it in own) for own in stacks]


@dataclass(frozen=True)
class Function:
    symbol: str
    code_object_id: int
    addresses: Ints
    """The ELF address of each instruction, in rising order."""
    texts: Sequence[str]
    sources: Sequence[Stack] = ()
    """The source lines of each instruction, if the text came from a listing that has any."""
    is_whole: bool = True
    """False for a listing with gaps or without addresses, whose branches cannot be followed."""

    def holds(self, code_object_id: int, address: int) -> bool:
        return code_object_id == self.code_object_id and bool(
            len(self.addresses) and self.addresses[0] <= address <= self.addresses[-1]
        )
