"""Finds the pattern of an opcode: the terms that, left to right, reproduce LLVM's texts."""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from tools.isa import candidates
from wavelane.isa.pattern import Term, join
from wavelane.isa.syntax.instruction import Dialect

Unexplained = dict[int, str]
"""The rest of LLVM's text, by word."""

_FIRST_TUPLE = re.compile(r"[^ ]*\[(\d+):(\d+)\]")
_TOLERATED_SHARE = 0.45
"""LLVM prints nonsense for some words that no assembler emits, so a term may miss some."""


class Fit(NamedTuple):
    pattern: str
    explained: float
    """The share of the texts that the pattern reproduces."""


class Fitter:
    """Fits the opcodes of one encoding."""

    def __init__(self, dialect: Dialect) -> None:
        term = cache(lambda source: Term(source, dialect))
        self._operands = cache(lambda n: [*map(term, candidates.operands(dialect.encoding, n))])
        self._modifiers = [*map(term, candidates.modifiers(dialect.encoding))]
        self._patterns: dict[tuple[tuple[int, str], ...], Fit] = {}
        self._opcode_bits = dialect.encoding.fields["op"].mask

    def fit(self, texts: dict[int, str]) -> Fit:
        rest = {word & ~self._opcode_bits: text.partition(" ")[2] for word, text in texts.items()}
        key = tuple(rest.items())
        if key not in self._patterns:
            self._patterns[key] = self._fit(rest)
        return self._patterns[key]

    def _fit(self, rest: Unexplained) -> Fit:
        word_count = len(rest)
        operands, modifiers = [], []
        while term := _best(self._operand_candidates(rest), rest):
            operands.append(term.source)
            rest = _consume(term, rest)
        unused = list(self._modifiers)
        while term := _best(unused, rest):
            modifiers.append(term.source)
            unused = [other for other in unused if _subject(other) != _subject(term)]
            rest = _consume(term, rest)
        explained = sum(not text for text in rest.values())
        return Fit(join(operands, modifiers), explained / word_count)

    def _operand_candidates(self, rest: Unexplained) -> Iterable[Term]:
        tuples = (_FIRST_TUPLE.match(text) for text in rest.values())
        counts = {int(match[2]) - int(match[1]) + 1 if match else 1 for match in tuples}
        return dict.fromkeys(term for count in sorted(counts) for term in self._operands(count))


def _subject(modifier: Term) -> str | int:
    """The field that a modifier prints. No field is printed twice."""
    return modifier.arguments[0] if modifier.arguments else modifier.name


def _after(piece: str, text: str) -> str | None:
    """What is left of `text` if it opens with the whole operand or modifier `piece`."""
    if not piece:
        return text
    if text.startswith(piece) and text[len(piece) : len(piece) + 1] in ("", ",", " "):
        return text[len(piece) :].lstrip(", ")
    return None


def _consume(term: Term, rest: Unexplained) -> Unexplained:
    remainders = ((word, _after(term.text(word), text)) for word, text in rest.items())
    return {word: text for word, text in remainders if text is not None}


def _best(terms: Iterable[Term], rest: Unexplained) -> Term | None:
    """The term that contradicts the fewest words, and of those the one that explains the most."""
    best, best_score = None, (-int(len(rest) * _TOLERATED_SHARE), 0)
    for term in terms:
        misses = hits = 0
        for word, text in rest.items():
            piece = term.text(word)
            if _after(piece, text) is None:
                misses += 1
                if -misses < best_score[0] or misses > hits + 8:
                    break
            elif piece:
                hits += 1
        else:
            if hits and hits * 3 > misses and (-misses, hits) > best_score:
                best, best_score = term, (-misses, hits)
                if hits == len(rest):
                    break
    return best
