"""Kernel names as people read them."""

import functools
import re
from collections import Counter

MAX_SHORT_NAME = 80
_SUFFIX = re.compile(r"(?<=.)(\.kd| \[clone \.kd\]| \(\.kd\))$")
_INNERMOST_BRACKETS = re.compile(r"<[^<>()]*>|\([^()]*\)|\[[^\[\]]*\]")
# Its number is in base 36. `IS_` and `IT_` rather open the arguments of a name that ends in S.
_BACK_REFERENCE = re.compile(r"(?<=S)(?!I[ST]_)[0-9A-C]?[0-9A-Z]{0,2}(?=_)")
_MAX_MANGLED, _MAX_DEMANGLED = 1 << 14, 1 << 22
_MAX_NESTING = 64


@functools.cache
def full_name(symbol: str) -> str:
    """The demangled name, without the suffix of a kernel descriptor."""
    symbol = _SUFFIX.sub("", symbol)
    if not symbol.startswith("_Z") or len(symbol) > _MAX_MANGLED:
        return symbol
    try:
        return symbol if _may_outgrow_limit(symbol) else _demangle(symbol)
    except ValueError:
        return symbol


def _demangle(symbol: str) -> str:
    import pycxxfilt

    return pycxxfilt.demangle(symbol) or symbol


def _may_outgrow_limit(symbol: str) -> bool:
    """References to earlier parts can double a name with every few characters.

    They are let in from the lowest to the highest. Whenever the worst case passes the limit, the
    true size so far is measured, with the remaining ones pointed at an early part.
    """
    size, waiting = len(symbol), Counter(_BACK_REFERENCE.findall(symbol))
    for part in sorted(waiting, key=lambda part: (len(part), part)):
        growth = 1 + waiting[part]
        if size * growth > _MAX_DEMANGLED:
            tame = _BACK_REFERENCE.sub(
                lambda it: "0" * len(it[0]) if it[0] in waiting else it[0], symbol
            )
            size = len(_demangle(tame))
        if (size := size * growth) > _MAX_DEMANGLED:
            return True
        del waiting[part]
    return False


@functools.cache
def short_name(name: str) -> str:
    """A demangled name without return type, namespaces, template arguments and parameters."""
    bare = name
    for _ in range(_MAX_NESTING):
        bare, removed = _INNERMOST_BRACKETS.subn("", bare)
        if not removed:
            break
    words = [word for word in bare.rpartition("::")[2].split() if word != "const"]
    short = words[-1] if words and bare != name else name
    return short if len(short) <= MAX_SHORT_NAME else short[: MAX_SHORT_NAME - 1] + "…"
