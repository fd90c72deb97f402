"""Writes the opcode tables from what LLVM prints: `python -m tools.isa.generate [FAMILY...]`."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from tools.isa import names, probe
from tools.isa.fit import Fitter
from tools.isa.llvm import TRUE16, WAVE64, Llvm
from tools.isa.probe import Opcode
from wavelane.isa import table
from wavelane.isa.layouts import ARCHITECTURES
from wavelane.isa.pattern import join, split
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

LENDERS = {
    # Hand-built gfx1100 kernels hold scalar float opcodes, which LLVM allows from gfx1150 on.
    "gfx1100": Llvm("gfx1150"),
    # LLVM leaves out v_mov_b16 and v_swap_b16 until it is told to name halves of registers.
    "gfx1200": Llvm("gfx1200", (TRUE16,)),
    "gfx1250": Llvm("gfx1250", (TRUE16,)),
}
"""Where to ask about opcodes that LLVM rejects for the family itself."""

_LEAST_EXPLAINED = 0.5  # Less means that a field or a kind of term is missing.


def build(family: str) -> Table:
    llvm = Llvm(family)
    opcodes = probe.discover(llvm)
    result: Table = defaultdict(dict, names.learn(opcodes, llvm))
    add_opcodes(result, opcodes, llvm)
    if lender := LENDERS.get(family):
        missing = [o for o in probe.discover(lender) if o.number not in result[o.part.name]]
        add_opcodes(result, missing, lender)
    _add_long_readfirstlane(result)
    return result


def add_opcodes(result: Table, opcodes: list[Opcode], llvm: Llvm) -> None:
    """Probe each opcode and enter its pattern in a table that already has its names."""
    parts = {opcode.part.name: opcode.part for opcode in opcodes}
    fitters = {name: Fitter(Dialect(llvm.cpu, part, result)) for name, part in parts.items()}
    probe.explore(opcodes, llvm)
    doubtful = [o for o in opcodes if fitters[o.part.name].fit(o.texts).explained < 1]
    probe.forget_nonsense(doubtful, llvm)
    wave64 = _in_wave64(opcodes, llvm)
    for opcode in opcodes:
        fitter = fitters[opcode.part.name]
        pattern, explained = fitter.fit(opcode.texts)
        if explained < _LEAST_EXPLAINED:
            example = opcode.answers[next(iter(opcode.answers))].text
            raise SystemExit(f"{llvm.cpu}: no pattern fits `{example}`; the best is `{pattern}`")
        if wide := wave64.get(opcode.key):
            pattern = _either(pattern, fitter.fit(wide.texts).pattern)
        result[opcode.part.name][opcode.number] = (opcode.mnemonic, pattern)


def _add_long_readfirstlane(result: Table) -> None:
    """The hardware runs this VOP1 opcode as VOP3 too, at the usual distance. LLVM does not."""
    short, long = ({e[0]: n for n, e in result[name].items()} for name in ("vop1", "vop3"))
    number = short["v_readfirstlane_b32"] + long["v_mov_b32_e64"] - short["v_mov_b32_e32"]
    result["vop3"][number] = ("v_readfirstlane_b32_e64", "sgpr(vdst,1) vgpr(src0,1)")


def _in_wave64(opcodes: list[Opcode], llvm: Llvm) -> dict[tuple[str, int], Opcode]:
    """The opcodes that print differently in wave64 code, with their texts there."""
    if ARCHITECTURES[llvm.cpu].generation == 9 or llvm.cpu == "gfx1250":  # One wave size only.
        return {}
    llvm = llvm.plus(WAVE64)
    firsts = [(opcode, next(iter(opcode.answers))) for opcode in opcodes]
    pairs = [
        (opcode, replace(opcode, answers={}))
        for (opcode, word), answer in zip(firsts, probe.ask(firsts, llvm), strict=True)
        if answer and answer.text != opcode.answers[word].text
    ]
    probe.observe([(wide, word) for narrow, wide in pairs for word in narrow.answers], llvm)
    return {wide.key: wide for _, wide in pairs}


def _either(wave32: str, wave64: str) -> str:
    (narrow, modifiers), (wide, _) = split(wave32), split(wave64)
    if len(narrow) != len(wide):
        return wave32
    operands = [a if a == b else f"{a}|{b}" for a, b in zip(narrow, wide, strict=True)]
    return join(operands, modifiers)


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
        text = render(build(family), family)
        (table.DIRECTORY / f"{family}.txt").write_text(text, encoding="ascii", newline="\n")
        print(f"{family}: {len(text):,} bytes")


if __name__ == "__main__":
    main()
