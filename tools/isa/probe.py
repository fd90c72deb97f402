"""Finds the opcodes that LLVM knows, and collects its text for many words of each."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations

from tools.isa import samples
from tools.isa.llvm import Decoded, Llvm
from wavelane.isa.encoding import Encoding
from wavelane.isa.layouts import ARCHITECTURES

_DUAL_MOV = 8  # Stands in the other half while one half of a dual-issue pair is probed.
_LITERAL_HIGH_DWORD = 0x8000_0005
_MIXTURES = 16

Change = tuple[str, int, int]
"""A field, its new value, and the word that results."""


@dataclass
class Opcode:
    """An opcode, and one word of it that LLVM accepts."""

    family: str
    whole: Encoding
    part: Encoding
    """Differs from `whole` for the second half of a dual-issue pair."""
    number: int
    seed: int
    mnemonic: str = ""
    answers: dict[int, Decoded] = field(default_factory=dict)
    """LLVM's reading of words of this opcode."""

    @property
    def key(self) -> tuple[str, int]:
        return self.part.name, self.number

    @property
    def texts(self) -> dict[int, str]:
        return {word: self.own_text(answer.text) for word, answer in self.answers.items()}

    def encode(self, word: int) -> bytes:
        """With room for the longest constant or list of addresses that can follow."""
        spare = 3 if "nsa" in self.whole.fields else 2 if self.family == "gfx1250" else 1
        return word.to_bytes(20, "little")[: 4 * min(self.whole.dwords + spare, 5)]

    def own_text(self, text: str) -> str:
        return text.split(" :: ")[0 if self.part is self.whole else -1]

    def with_literal(self, word: int, literal: int) -> int:
        start = 32 * self.whole.dwords
        tail = _LITERAL_HIGH_DWORD << 32 | literal
        return (word & ((1 << start) - 1) | tail << start) & ((1 << 160) - 1)

    def holds(self, word: int) -> bool:
        """Whether a changed word is still this opcode in this encoding."""
        in_encoding = ARCHITECTURES[self.family].classify(word) is self.whole
        return in_encoding and self.part.fields["op"].read(word) == self.number


def _candidates(family: str) -> Iterator[tuple[Opcode, list[int]]]:
    """Every opcode number of every encoding, with the words to try for it."""
    architecture = ARCHITECTURES[family]
    for whole in architecture.encodings.values():
        parts = [whole, whole.second] if whole.second else [whole]
        for part in parts:
            starts = []
            for seed in samples.seeds(part, architecture.generation):
                word = 0
                for half in parts:
                    word = half.fields["op"].write(word, _DUAL_MOV if whole.second else 0)
                    for name, value in seed.items():
                        word = half.fields[name].write(word, value)
                starts.append(word)
            for number in range(1 << part.fields["op"].width):
                opcode = Opcode(family, whole, part, number, 0)
                numbered = [part.fields["op"].write(word, number) for word in starts]
                for mask, value in whole.signatures:
                    words = [word & ~mask | value for word in numbered]
                    if opcode.holds(words[0]):
                        yield opcode, [opcode.with_literal(w, samples.LITERALS[0]) for w in words]
                        break


def ask(requests: list[tuple[Opcode, int]], llvm: Llvm) -> list[Decoded | None]:
    """LLVM's reading of each word, unless it takes the word for a shorter encoding."""
    answers = llvm.decode([opcode.encode(word) for opcode, word in requests])
    return [
        answer if answer and answer.size_bytes >= 4 * opcode.whole.dwords else None
        for (opcode, _), answer in zip(requests, answers, strict=True)
    ]


def discover(llvm: Llvm) -> list[Opcode]:
    """Every opcode that LLVM decodes, if possible with a seed that it also assembles."""
    requests = [(opcode, word) for opcode, words in _candidates(llvm.cpu) for word in words]
    accepted = [
        (opcode, word, answer)
        for (opcode, word), answer in zip(requests, ask(requests, llvm), strict=True)
        if answer
    ]
    assembled = llvm.assemble([answer.text for _, _, answer in accepted])
    best: dict[tuple[str, int], tuple[Opcode, tuple[bool, bool]]] = {}
    for (opcode, word, answer), code in zip(accepted, assembled, strict=True):
        merit = (code is not None, answer.is_clean)
        if opcode.key not in best or merit > best[opcode.key][1]:
            opcode.seed, opcode.mnemonic = word, opcode.own_text(answer.text).split()[0]
            opcode.answers = {word: answer}
            best[opcode.key] = (opcode, merit)
    return [opcode for opcode, _ in best.values()]


def observe(requests: list[tuple[Opcode, int]], llvm: Llvm) -> None:
    """Add LLVM's reading of each word to its opcode, if LLVM finds no fault with it."""
    for (opcode, word), answer in zip(requests, ask(requests, llvm), strict=True):
        if (
            answer
            and answer.is_clean
            and opcode.own_text(answer.text).split()[0] == opcode.mnemonic
        ):
            opcode.answers[word] = answer


def forget_nonsense(opcodes: list[Opcode], llvm: Llvm) -> None:
    """Drop the texts that LLVM's own assembler does not take back, unless that leaves none.

    For fields that contradict each other, LLVM prints a placeholder without any remark.
    """
    encodings = iter(llvm.assemble([a.text for opcode in opcodes for a in opcode.answers.values()]))
    for opcode in opcodes:
        answers = opcode.answers.items()
        sound = {word: a for word, a in answers if len(next(encodings) or b"") == a.size_bytes}
        opcode.answers = sound or opcode.answers


def single_changes(opcode: Opcode) -> Iterator[Change]:
    """Each way to change one field of the seed."""
    for name, values in samples.variations(opcode.part).items():
        for value in values:
            word = opcode.part.fields[name].write(opcode.seed, value)
            if opcode.holds(word):
                yield name, value, word


def explore(opcodes: list[Opcode], llvm: Llvm) -> None:
    """Change one field at a time, then many at once among the values that LLVM accepted."""
    changes = [(opcode, list(single_changes(opcode))) for opcode in opcodes]
    observe([(opcode, word) for opcode, tried in changes for _, _, word in tried], llvm)
    requests = []
    for opcode, tried in changes:
        accepted = [change for change in tried if change[2] in opcode.answers]
        words = [
            *_literal_changes(opcode),
            *_modifier_pairs(opcode, accepted),
            *_mixtures(opcode, accepted),
        ]
        requests += [(opcode, word) for word in words if opcode.holds(word)]
    observe(requests, llvm)


def _literal_changes(opcode: Opcode) -> Iterator[int]:
    """Other constants, in each place where one was seen."""
    size_bytes = 4 * opcode.whole.dwords
    users = [word for word, answer in opcode.answers.items() if answer.size_bytes > size_bytes]
    for word in users[:1] if opcode.seed in users else users:
        yield from (opcode.with_literal(word, literal) for literal in samples.LITERALS[1:])


def _modifier_pairs(opcode: Opcode, accepted: list[Change]) -> Iterator[int]:
    """Every two modifiers together, which shows their order."""

    def tail_length(word: int) -> int:
        return len(opcode.answers[word].text.rpartition(", ")[2].split())

    usual = tail_length(opcode.seed)
    adding = {name: word for name, _, word in reversed(accepted) if tail_length(word) > usual}
    for first, second in combinations(adding.values(), 2):
        yield first ^ second ^ opcode.seed


def _mixtures(opcode: Opcode, accepted: list[Change]) -> Iterator[int]:
    choices: dict[str, list[int]] = {}
    for name, value, _ in accepted:
        choices.setdefault(name, []).append(value)
    generator = random.Random(0)
    # Most image words contradict themselves, so it takes more to find enough that do not.
    for _ in range(_MIXTURES * (10 if "dmask" in choices else 1)):
        word = opcode.seed
        for name, values in choices.items():
            if generator.random() < 0.6:
                word = opcode.part.fields[name].write(word, generator.choice(values))
        yield word
