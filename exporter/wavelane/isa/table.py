"""Reads the generated opcode tables.

A table has a `[section]` for each encoding, in which a line starting with `=` gives the operand
pattern of the `opcode mnemonic` lines below it. A section that is no encoding, such as `[hwreg]`,
names the values of an operand. A table that opens with `base FAMILY` lists only its differences
from that family; there, `-` starts a list of removed entries.
"""

from collections import defaultdict
from functools import cache
from pathlib import Path

DIRECTORY = Path(__file__).with_name("tables")

Section = dict[int, tuple[str, str]]
"""Name and operand pattern, by opcode."""
Table = defaultdict[str, Section]


@cache
def load(family: str) -> Table:
    return parse((DIRECTORY / f"{family}.txt").read_text(encoding="ascii"))


def parse(text: str) -> Table:
    table: Table = defaultdict(dict)
    section: Section = {}
    pattern = ""
    for line in text.splitlines():
        head, _, rest = line.partition(" ")
        if head.isdigit():
            section[int(head)] = (rest, pattern)
        elif head == "=":
            pattern = rest
        elif head == "-":
            for opcode in rest.split():
                del section[int(opcode)]
        elif head == "base":
            table.update((name, dict(entries)) for name, entries in load(rest).items())
        elif head.startswith("["):
            section, pattern = table[head.strip("[]")], ""
    return table
