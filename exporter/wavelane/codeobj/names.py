"""Kernel names as people read them."""

import functools
import re

MAX_SHORT_NAME = 80
_SUFFIX = re.compile(r"(\.kd| \[clone \.kd\]| \(\.kd\))$")
_INNERMOST_BRACKETS = re.compile(r"<[^<>()]*>|\([^()]*\)|\[[^\[\]]*\]")
_MAX_MANGLED = 1 << 14
_MAX_NESTING = 64


@functools.cache
def full_name(symbol: str) -> str:
    """The demangled name, without the suffix of a kernel descriptor."""
    symbol = _SUFFIX.sub("", symbol)
    if not symbol.startswith("_Z") or len(symbol) > _MAX_MANGLED:
        return symbol
    import pycxxfilt

    try:
        return pycxxfilt.demangle(symbol) or symbol
    except ValueError:
        return symbol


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
