"""Real code objects against llvm-objdump."""

import io
import json
import time
from collections import Counter, defaultdict

import pytest
from elftools.elf.elffile import ELFFile

from tests.corpus import case
from tests.isa.oracle import needs_llvm
from tools.isa.llvm import Llvm
from wavelane.isa import disassemble, target_of
from wavelane.isa.targets import family_of

pytestmark = needs_llvm


def read_code(path):
    """The target and the text section. Hand-built objects are described by their `case.json`."""
    data = path.read_bytes()
    if (description := path.with_name("case.json")).exists():
        facts = json.loads(description.read_text())
        entry = next(entry for entry in facts["code_objects"] if entry["file"] == path.name)
        return facts["target"], data[entry["text_offset"] :][: entry["text_size"]]
    elf = ELFFile(io.BytesIO(data))
    return target_of(elf["e_flags"]), elf.get_section_by_name(".text").data()


@pytest.fixture(scope="module")
def code_by_family():
    result = defaultdict(set)
    for path in case("sqtt").rglob("*.out"):
        target, code = read_code(path)
        result[family_of(target)].add(code)
    return result


def instructions(code, listing):
    spans = zip(listing.offsets.tolist(), listing.sizes.tolist(), listing.texts, strict=True)
    return [(code[offset : offset + size], text) for offset, size, text in spans]


@pytest.mark.parametrize("family", ["gfx950", "gfx1100", "gfx1150", "gfx1200", "gfx1250"])
def test_agreement_with_llvm(family, code_by_family):
    """LLVM sees each instruction alone, since it loses its place after one that it rejects."""
    if family not in code_by_family:
        pytest.skip(f"the corpus has no {family} code objects")
    start = time.perf_counter()
    listings = {code: disassemble(code, family) for code in code_by_family[family]}
    seconds = time.perf_counter() - start
    counts = Counter(pair for item in listings.items() for pair in instructions(*item))
    # With bytes to spare, LLVM can find an instruction longer than we did.
    answers = Llvm(family).decode([code + bytes(8) for code, _ in counts])
    rejected = {}
    for (code, text), answer in zip(counts, answers, strict=True):
        if answer is None:
            rejected[code] = text
        else:
            assert (len(code), text) == answer[:2], code.hex()
    rejections = sum(counts[pair] for pair in rejected.items())
    print(f"{family}: {counts.total()} instructions, {len(counts)} distinct, {rejections} rejected")
    print(f"{family}: {counts.total() / seconds:,.0f} instructions/s")
    assert rejections < counts.total() / 10
    assert_lenient_readings_hold(rejected, family)


def assert_lenient_readings_hold(rejected, target):
    """What LLVM rejects has a mnemonic. If LLVM assembles our text, it has our length."""
    assert [text for text in rejected.values() if text.startswith(".")] == []
    assembled = Llvm(target).assemble(list(rejected.values()))
    for (code, text), canonical in zip(rejected.items(), assembled, strict=True):
        if canonical is not None:
            assert (len(canonical), disassemble(canonical, target).texts) == (len(code), [text])
