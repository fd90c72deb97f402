"""Every opcode that LLVM decodes, with random field values that the generator never tried."""

import os
import random
from dataclasses import replace
from functools import cache

import pytest

from tests.isa.oracle import first_instruction, needs_llvm
from tools.isa import generate, probe
from tools.isa.llvm import WAVE64, Llvm
from wavelane.isa import table
from wavelane.isa.layouts import ARCHITECTURES

pytestmark = needs_llvm

SDWA_SELECTORS = ("dst_sel", "src0_sel", "src1_sel")  # LLVM crashes if one is 7.
LITERAL = 255
ROUNDS = int(os.environ.get("WAVELANE_ISA_ROUNDS", 2))


@cache
def opcodes_of(family):
    return probe.discover(Llvm(family))


def mutate(opcode, generator):
    """The opcode's seed with up to five fields changed."""
    word = opcode.with_literal(opcode.seed, generator.getrandbits(generator.choice([7, 16, 32])))
    fields = [item for item in opcode.part.fields.items() if item[0] != "op"]
    for name, field in generator.sample(fields, min(len(fields), generator.randint(1, 5))):
        value = generator.getrandbits(generator.choice([field.width, min(field.width, 4)]))
        if name in SDWA_SELECTORS:
            value %= 7
        elif "barrier" in opcode.mnemonic:  # LLVM crashes if a barrier's number is a literal.
            value %= LITERAL
        elif field.width in (8, 9) and opcode.part.literal and generator.random() < 0.1:
            value = LITERAL
        word = field.write(word, value << field.scale)
    return word if opcode.holds(word) else opcode.seed


def samples(opcodes, rounds):
    """The vector ALU has many opcodes with one syntax. The others need more words each."""
    generator = random.Random(1)
    return [
        opcode.encode(mutate(opcode, generator))
        for opcode in opcodes
        for _ in range(rounds * (1 if opcode.part.name.startswith("vop") else 3))
    ]


def compare(probes, llvm):
    """How many probes LLVM accepts, and (probe, LLVM's reading, ours) where the two differ."""
    wave64 = WAVE64 in llvm.features
    readings = [
        (code, answer[:2], first_instruction(code, llvm.cpu, wave64=wave64))
        for code, answer in zip(probes, llvm.decode(probes), strict=True)
        if answer and answer.is_clean
    ]
    return len(readings), [reading for reading in readings if reading[1] != reading[2]]


def real_differences(differences, llvm):
    """The differences that remain on the words that LLVM's assembler makes of LLVM's text.

    Others come from fields that contradict each other, where LLVM prints a placeholder.
    """
    assembled = llvm.assemble([text for _, (_, text), _ in differences])
    _, remaining = compare([code for code in assembled if code], llvm)
    again = llvm.assemble([text for _, (_, text), _ in remaining])
    return [
        (code.hex(), theirs, ours)
        for (code, theirs, ours), reassembled in zip(remaining, again, strict=True)
        if reassembled == code
    ]


@pytest.mark.parametrize("family", ARCHITECTURES)
def test_every_opcode_prints_as_llvm_does(family):
    opcodes = opcodes_of(family)
    tabled = {name for name in ARCHITECTURES[family].encodings if table.load(family).get(name)}
    assert {opcode.whole.name for opcode in opcodes} == tabled
    for opcode in opcodes:
        ours = first_instruction(opcode.encode(opcode.seed), family)
        assert ours == opcode.answers[opcode.seed][:2]


@pytest.mark.parametrize("family", ARCHITECTURES)
def test_every_opcode_with_random_fields(family):
    llvm, opcodes = Llvm(family), opcodes_of(family)
    accepted, differences = compare(samples(opcodes, ROUNDS), llvm)
    print(f"{family}: {len(opcodes)} opcodes, {accepted} words, {len(differences)} differ")
    assert accepted > len(opcodes)
    assert len(differences) < 0.03 * accepted
    assert real_differences(differences, llvm) == []


@pytest.mark.parametrize("family", ["gfx1030", "gfx1100", "gfx1200"])
def test_wave64_prints_as_llvm_does(family):
    llvm, opcodes = Llvm(family).plus(WAVE64), opcodes_of(family)
    accepted, differences = compare(samples(opcodes, rounds=1), llvm)
    assert accepted > len(opcodes) / 2
    assert real_differences(differences, llvm) == []


@pytest.mark.parametrize("family", ["gfx908", "gfx950", "gfx1030", "gfx1150", "gfx1200", "gfx1250"])
def test_words_that_llvm_accepts_have_a_known_opcode(family):
    """Random words, so that an opcode which the generator's seeds miss cannot hide."""
    generator = random.Random(2)
    probes = []
    for encoding in ARCHITECTURES[family].encodings.values():
        if encoding.name.endswith("sdwa"):
            continue
        for _ in range(200):
            sparse = generator.getrandbits(160) & generator.getrandbits(160)
            word = encoding.fields["op"].write(
                sparse & generator.getrandbits(160), generator.getrandbits(10)
            )
            mask, value = generator.choice(encoding.signatures)
            probes.append((word & ~mask | value).to_bytes(20, "little")[: 4 * encoding.dwords + 4])
    accepted, differences = compare(probes, Llvm(family))
    assert accepted > 300
    assert real_differences(differences, Llvm(family)) == []


def test_the_generator_reproduces_the_committed_table():
    """One opcode in 25 of one family, since the whole takes minutes."""
    family = "gfx1200"
    committed = table.load(family)
    opcodes = [replace(o, answers=dict(o.answers)) for o in opcodes_of(family)[::25]]
    fresh = table.parse("")
    fresh.update((name, dict(section)) for name, section in committed.items())
    for opcode in opcodes:
        del fresh[opcode.part.name][opcode.number]
    generate.add_opcodes(fresh, opcodes, Llvm(family))
    text = (table.DIRECTORY / f"{family}.txt").read_text()
    assert generate.render(fresh, family) == text
