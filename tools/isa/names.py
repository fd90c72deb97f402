"""Learns what LLVM calls special registers, messages and other enumerated values."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from tools.isa import probe
from tools.isa.llvm import Llvm
from tools.isa.probe import Opcode
from wavelane.isa.table import Section


class _Question(NamedTuple):
    section: str
    mnemonic: str
    """A regular expression for an opcode that prints the value."""
    field: str
    values: Iterable[int]
    answer: str
    """A regular expression whose group is the name."""
    shift: int = 0


_SPECIAL_REGISTERS = [*range(102, 108), *range(124, 128), *range(209, 240), *range(249, 255)]
_MATRIX_OPTIONS = {
    "matrix_a_fmt": 8,
    "matrix_b_fmt": 8,
    "matrix_a_scale": 2,
    "matrix_b_scale": 2,
    "matrix_a_scale_fmt": 4,
    "matrix_b_scale_fmt": 4,
}
_QUESTIONS = [
    _Question("register", "v_mov_b32_e32", "src0", _SPECIAL_REGISTERS, r", ([a-z_]{2,}\w*|m0)$"),
    _Question("register_pair", "s_mov_b64", "ssrc0", _SPECIAL_REGISTERS, r", ([a-z_]{2,}\w*)$"),
    _Question("hwreg", "s_getreg_b32", "simm16", range(64), r"hwreg\(([A-Z]\w+)"),
    _Question("message", "s_sendmsg", "simm16", range(1024), r"(sendmsg\([A-Z].*)"),
    _Question("version", "s_version", "simm16", range(256), r"(UC_\w+)"),
    _Question("instid", "s_delay_alu", "simm16", range(16), r"instid0\((\w+)\)"),
    _Question("instskip", "s_delay_alu", "simm16", range(8), r"instskip\((\w+)\)", shift=4),
    _Question("dpp_ctrl", "v_mov_b32_dpp", "dpp_ctrl", range(256, 512), r"v0 (\S+) row_mask"),
    _Question("format", "tbuffer_load_format_x", "format", range(128), r"(format:\S+)"),
    _Question("target", "exp|export", "target", range(64), r"^\w+ (?!invalid)(\w+)"),
    *(
        _Question(field, "v_wmma_scale_.*f8f6f4", field, range(count), rf"({field}:\S+)")
        for field, count in _MATRIX_OPTIONS.items()
    ),
]


def learn(opcodes: list[Opcode], llvm: Llvm) -> dict[str, Section]:
    sections = {}
    for question in _QUESTIONS:
        opcode = next((o for o in opcodes if re.fullmatch(question.mnemonic, o.mnemonic)), None)
        if opcode is None:
            continue
        field = opcode.part.fields[question.field]
        words = {v: field.write(opcode.seed, v << question.shift) for v in question.values}
        words = {value: word for value, word in words.items() if opcode.holds(word)}
        answers = probe.ask([(opcode, word) for word in words.values()], llvm)
        sections[question.section] = {
            value: (match[1], "")
            for value, answer in zip(words, answers, strict=True)
            if answer and (match := re.search(question.answer, answer.text))
        }
    if "message" in sections:  # Bits that LLVM ignores would repeat every name.
        first = {entry: value for value, entry in reversed(sections["message"].items())}
        sections["message"] = {value: entry for entry, value in first.items()}
    return sections
