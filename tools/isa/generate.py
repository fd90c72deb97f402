"""Writes the opcode tables from what LLVM prints: `python -m tools.isa.generate [FAMILY...]`."""

import argparse
from collections import defaultdict
from collections.abc import Iterator

from tools.isa import names, probe
from tools.isa.fit import Fitter
from tools.isa.probe import Opcode
from wavelane.isa import table
from wavelane.isa.layouts import ARCHITECTURES
from wavelane.isa.pattern import split
from wavelane.isa.syntax.instruction import Dialect
from wavelane.isa.table import Section, Table

BASES = {
    "gfx90a": "gfx908",
    "gfx942": "gfx90a",
    "gfx950": "gfx942",
    "gfx1013": "gfx1011",
    "gfx1030": "gfx1011",
    "gfx1150": "gfx1100",
    "gfx1200": "gfx1150",
    "gfx1250": "gfx1200",
}
"""The family that each table is stored as a difference from."""


def build(opcodes: list[Opcode], family: str) -> Table:
    """The table for some of a family's opcodes, which `probe.explore` has been run on."""
    result: Table = defaultdict(dict, names.learn(opcodes, family))
    parts = {opcode.part.name: opcode.part for opcode in opcodes}
    fitters = {name: Fitter(Dialect(family, part, result)) for name, part in parts.items()}
    wave64 = _wave64_texts(opcodes, family)
    for opcode in opcodes:
        fitter = fitters[opcode.part.name]
        pattern = fitter.pattern(opcode.texts)
        if texts := wave64.get((opcode.part.name, opcode.number)):
            pattern = _either(pattern, fitter.pattern(texts))
        result[opcode.part.name][opcode.number] = (opcode.mnemonic, pattern)
    return result


def _wave64_texts(opcodes: list[Opcode], family: str) -> dict[tuple[str, int], dict[int, str]]:
    """LLVM's wave64 texts of the opcodes that print differently there."""
    texts: dict[tuple[str, int], dict[int, str]] = defaultdict(dict)
    if ARCHITECTURES[family].generation == 9 or family == "gfx1250":  # They have one wave size.
        return texts
    answers = probe.ask([(opcode, opcode.seed) for opcode in opcodes], family, wave64=True)
    requests = [
        (opcode, word)
        for opcode, answer in zip(opcodes, answers, strict=True)
        if answer and opcode.own_text(answer.text) != opcode.texts[opcode.seed]
        for word in opcode.texts
    ]
    answers = probe.ask(requests, family, wave64=True)
    for (opcode, word), answer in zip(requests, answers, strict=True):
        if answer and answer.is_clean:
            texts[opcode.part.name, opcode.number][word] = opcode.own_text(answer.text)
    return texts


def _either(wave32: str, wave64: str) -> str:
    (narrow, modifiers), (wide, _) = split(wave32), split(wave64)
    if len(narrow) != len(wide):
        return wave32
    operands = [a if a == b else f"{a}|{b}" for a, b in zip(narrow, wide, strict=True)]
    return " ".join([*operands, ";", *modifiers] if modifiers else operands)


def render(result: Table, family: str) -> str:
    lines = [f"# {family}, from LLVM 22. Written by tools/isa/generate.py; do not edit."]
    base: Table = defaultdict(dict)
    if family in BASES:
        lines.append(f"base {BASES[family]}")
        base = table.load(BASES[family])
    for name in sorted({*result, *base}):
        if body := list(_difference(result.get(name, {}), base.get(name, {}))):
            lines += ["", f"[{name}]", *body]
    return "\n".join(lines) + "\n"


def _difference(section: Section, base: Section) -> Iterator[str]:
    if removed := sorted(base.keys() - section.keys()):
        yield f"- {' '.join(map(str, removed))}"
    groups: dict[str, list[str]] = defaultdict(list)
    for number, (name, pattern) in sorted(section.items()):
        if base.get(number) != (name, pattern):
            groups[pattern].append(f"{number} {name}")
    yield from groups.pop("", [])
    for pattern, entries in groups.items():
        yield from (f"= {pattern}", *entries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help="default: all")
    for family in parser.parse_args().families or ARCHITECTURES:
        opcodes = probe.discover(family)
        probe.explore(opcodes, family)
        text = render(build(opcodes, family), family)
        (table.DIRECTORY / f"{family}.txt").write_text(text, encoding="ascii", newline="\n")
        print(f"{family}: {len(opcodes)} opcodes, {sum(len(o.texts) for o in opcodes)} words")


if __name__ == "__main__":
    main()
