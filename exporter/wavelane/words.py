"""Numbers, names and places as people read them."""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
TIME_UNITS = ((1e9, "s"), (1e6, "ms"), (1e3, "µs"))
_MOST_CHARACTERS = 60


def visible(text: str) -> str:
    """Names come from files, so control characters are shown and not obeyed."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def percent(share: float) -> str:
    if 0.995 <= share < 1:
        return f"{min(share, 0.999):.1%}"
    return f"{share:.1%}" if share < 0.0995 else f"{share:.0%}"


def duration(ns: float) -> str:
    for size, unit in TIME_UNITS:
        if ns >= size:
            return f"{ns / size:,.{2 if ns < 10 * size else 1}f} {unit}"
    return f"{ns:.0f} ns"


def amount(value: float, unit: str) -> str:
    """A time in "ns" or in "cycles"."""
    return duration(value) if unit == "ns" else f"{value:,.0f} cycles"


def signed_amount(value: float, unit: str) -> str:
    return ("-" if value < 0 else "+") + amount(abs(value), unit)


def size(count_bytes: float) -> str:
    for step, unit in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if count_bytes >= step:
            return f"{count_bytes / step:,.1f} {unit}"
    return f"{count_bytes:.0f} B"


def ruler_time(ns: int) -> str:
    """Time since the trace's start, in the form of Perfetto's ruler: 00:00:01.234 567 890."""
    seconds, rest = divmod(abs(ns), 10**9)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{'-' if ns < 0 else ''}{clock}.{rest:011,}".replace(",", " ")


def counted(count: int, noun: str) -> str:
    if count != 1:
        ending = "es" if noun.endswith(("ch", "s")) else "s"
        noun = re.sub(r"(?<=[^aeiou])y$", "ie", noun) + ending
    return f"{count:,} {noun}"


def listed(names: Sequence[str]) -> str:
    """Names as a sentence lists them: a, b and c."""
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def base_name(path: str) -> str:
    """A path's last part, after either kind of slash: a capture is often read on another system."""
    return PureWindowsPath(path).name or path


def clipped(text: str, most: int = _MOST_CHARACTERS) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
