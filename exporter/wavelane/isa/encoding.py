"""The vocabulary in which instruction layouts are declared.

An instruction is one little-endian integer, so bit 32 is the lowest bit of its second dword.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import product
from typing import Self

PREFIX_BITS = 9
"""The top bits of the first dword that are enough to tell the basic encodings apart."""


class Field:
    """Bit ranges read as one number: `15:8`, `53,18:16` (high part first) or `5:0<<1` (scaled)."""

    def __init__(self, declaration: str) -> None:
        ranges, _, scale = declaration.partition("<<")
        self.scale = int(scale or 0)
        self.width = self.mask = 0
        self._parts = []
        for part in reversed(ranges.split(",")):
            high, _, low = part.partition(":")
            start = int(low or high)
            width = int(high) - start + 1
            ones = (1 << width) - 1
            self._parts.append((start, ones, self.width + self.scale))
            self.mask |= ones << start
            self.width += width

    def read(self, word: int) -> int:
        value = 0
        for start, ones, shift in self._parts:
            value |= (word >> start & ones) << shift
        return value

    def write(self, word: int, value: int) -> int:
        word &= ~self.mask
        for start, ones, shift in self._parts:
            word |= (value >> shift & ones) << start
        return word


_field = cache(Field)


@dataclass(frozen=True)
class Encoding:
    """One instruction format. A field that prints as a modifier has the modifier's name.

    Fields may overlap, where opcodes use the same bits differently. A bit that qualifies operand
    `x` is named `x_neg`, `x_abs`, `x_sext`, `x_acc` (register file) or `x_half`.
    """

    name: str
    prefix: str
    """The leading bits of the first dword."""
    dwords: int
    """The length without a literal constant or extra image addresses."""
    layout: str
    """`name=ranges` for each field. The last declaration of a name holds; `name=` removes it."""
    when: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """Field values that select this encoding among those with the same prefix."""
    literal: bool = False
    """Whether a source operand can ask for a constant that follows the instruction."""
    second: "Encoding | None" = None
    """The other operation of a dual-issue pair, which has opcodes of its own."""

    @cached_property
    def fields(self) -> dict[str, Field]:
        declared = dict(item.split("=") for item in self.layout.split())
        return {name: _field(ranges) for name, ranges in declared.items() if ranges}

    @cached_property
    def signatures(self) -> list[tuple[int, int]]:
        """(mask, value) pairs, one of which matches every word of this encoding."""
        shift = 32 - len(self.prefix)
        selectors = [self.fields[name] for name in self.when]
        mask = ((1 << len(self.prefix)) - 1) << shift | sum(f.mask for f in selectors)
        prefix = int(self.prefix, 2) << shift
        return [
            (mask, prefix | sum(f.write(0, v) for f, v in zip(selectors, values, strict=True)))
            for values in product(*self.when.values())
        ]

    def moved(self, layout: str = "", *, prefix: str = "") -> Self:
        """The same encoding in a later generation."""
        return replace(self, layout=f"{self.layout} {layout}", prefix=prefix or self.prefix)

    def variant(
        self, suffix: str, layout: str, *, extra_dwords: int, **when: tuple[int, ...]
    ) -> Self:
        """A form with its own opcode table, selected by the field values in `when`."""
        return replace(
            self,
            name=f"{self.name}_{suffix}",
            dwords=self.dwords + extra_dwords,
            layout=f"{self.layout} {layout}",
            when={**self.when, **when},
            literal=False,
        )


class Architecture:
    """The encodings of one family."""

    def __init__(self, generation: int, *encodings: Encoding) -> None:
        self.generation = generation
        self.encodings = {encoding.name: encoding for encoding in encodings}

    def revised(
        self, *encodings: Encoding, generation: int = 0, without: str = ""
    ) -> "Architecture":
        """A successor, in which `encodings` are new or replace their namesakes."""
        kept = [e for name, e in self.encodings.items() if name not in without.split()]
        return Architecture(generation or self.generation, *kept, *encodings)

    def __getitem__(self, name: str) -> Encoding:
        return self.encodings[name]

    @cached_property
    def _by_prefix(self) -> list[list[tuple[int, int, Encoding]]]:
        buckets: list[list[tuple[int, int, Encoding]]] = [[] for _ in range(1 << PREFIX_BITS)]
        # Encodings nest (VOP1 is an opcode of VOP2, DPP a source of VOP1): narrowest first.
        for encoding in sorted(
            self.encodings.values(), key=lambda e: (len(e.prefix), len(e.when)), reverse=True
        ):
            free_bits = PREFIX_BITS - len(encoding.prefix)
            first = int(encoding.prefix, 2) << free_bits
            entries = [(mask, value, encoding) for mask, value in encoding.signatures]
            for bucket in buckets[first : first + (1 << free_bits)]:
                bucket += entries
        return buckets

    def classify(self, word: int) -> Encoding | None:
        """The encoding of the instruction that starts at bit 0 of `word`."""
        for mask, value, encoding in self._by_prefix[(word & 0xFFFFFFFF) >> (32 - PREFIX_BITS)]:
            if word & mask == value:
                return encoding
        return None
