"""The parts of a kernel's demangled name, whichever demangler wrote it."""

import functools
import re
from itertools import pairwise
from typing import NamedTuple

_ANONYMOUS = re.compile(r"\(anonymous namespace\)::|\[abi:\w*\]")
_PUNCTUATION = re.compile(r"[<>(){},]")
_QUALIFIED = re.compile(r"[\w$:]+")
_MANGLED_START = re.compile(r"_ZN?L?(?=\d)")
_LENGTH = re.compile(r"\d{1,4}")
_TOKEN = re.compile(r"'lambda\d{0,9}'|#\d{1,9}|\w+|[<>,*&-]")
_INTEGER_SUFFIX = re.compile(r"(?<=\d)[ul]{1,3}\b")


class Signature(NamedTuple):
    function: str
    """The function's name without namespaces, or the whole of a name that is not C++."""
    arguments: tuple[str, ...] = ()
    """The arguments of the template."""
    parameters: str = ""


@functools.lru_cache(maxsize=1 << 14)
def signature_of(name: str) -> Signature:
    """Split a name. Its function is the last word outside all brackets, after any return type."""
    if mangled := _MANGLED_START.match(name):
        return _from_mangled(name, mangled.end())
    text = _ANONYMOUS.sub("", name)
    found = Signature(name)
    if _QUALIFIED.fullmatch(text):
        found = Signature(text.rpartition("::")[2] or name)
    angles = rounds = outside = 0
    marks: list[int] = []  # The template's opening bracket, and the commas that follow.
    for match in _PUNCTUATION.finditer(text):
        mark, at = match[0], match.start()
        if mark in "<(" and not angles and not rounds:
            before = text[outside:at].rpartition(" ")[2].rpartition("::")[2].lstrip("*&")
            if before.isidentifier():
                found, marks = Signature(before), [at]
            if mark == "(" and marks:
                found = found._replace(parameters=text[at:])
        if mark in "({":
            rounds += 1
        elif mark in ")}":
            rounds = max(rounds - 1, 0)
        elif not rounds:  # Inside parentheses, < and > can be comparisons.
            if angles == 1 and mark in ",>" and marks:
                marks.append(at)
            if angles == 1 and mark == ">":
                pieces = (text[a + 1 : b].strip() for a, b in pairwise(marks))
                found, marks = found._replace(arguments=tuple(pieces)), marks[-1:]
            angles = max(angles + {"<": 1, ">": -1, ",": 0}[mark], 0)
        if not angles and not rounds:
            outside = at + 1
    return found


def _from_mangled(symbol: str, at: int) -> Signature:
    """A symbol that no demangler took still spells its namespaces and function, each by length."""
    function = symbol
    while length := _LENGTH.match(symbol, at):
        at = length.end() + int(length[0])
        function = symbol[length.end() : at] or function
    return Signature(function)


@functools.lru_cache(maxsize=1 << 14)
def name_key(name: str) -> str:
    """A key that is equal for the names that different demanglers give one kernel.

    They differ in spaces, parentheses and the suffixes of integers. GNU's writes the second lambda
    of a scope as `{lambda(int)#2}`, and LLVM's as `'lambda0'(int)`.
    """
    if not (signature := signature_of(name)).arguments and not signature.parameters:
        return name
    words, lambdas = [], []
    for token in _TOKEN.findall(_INTEGER_SUFFIX.sub("", name)):
        if token.startswith("#"):
            lambdas.append(int(token[1:]))
        elif token.startswith("'"):
            lambdas.append(int(token.strip("'").removeprefix("lambda") or -1) + 2)
            words.append("lambda")
        else:
            words.append(token)
    return " ".join([*words, *map(str, sorted(lambdas))])
