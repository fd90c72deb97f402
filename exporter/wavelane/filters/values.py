"""Parse the value of each kind of filter. A `ValueError` says what to give instead."""

import re
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, Literal, NamedTuple, get_args

import msgspec

Numbering = Literal["absolute", "relative", "type-relative"]
_UNITS = {"": 1, "ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}


class Operations(NamedTuple):
    """The operations of a domain whose names contain a match of `pattern`."""

    domain: str
    pattern: re.Pattern[str]


class CounterChoice(NamedTuple):
    name: str
    device: int | None
    """The index of a GPU among the GPUs, or None for all."""


class Elapsed(NamedTuple):
    """A time since the start of the trace."""

    ns: int
    may_be_stored: bool = False
    """Settings of version 1 gave stored times with a unit. None of those precedes the trace."""


def _of_type(value: object, kind: Any, wanted: str) -> Any:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise ValueError(wanted) from error


def switch(value: object) -> Any:
    return _of_type(value, bool, "true or false")


def name(value: object) -> Any:
    return _of_type(value, str, "a name")


def _strings(value: object) -> Any:
    listed = [value] if isinstance(value, str) else value
    return _of_type(listed, list[str], "a string or a list of strings")


def _pairs(value: object, form: str, *, from_right: bool = False) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        yield from value.items()
        return
    for item in _strings(value):
        key, equals, rest = item.rpartition("=") if from_right else item.partition("=")
        if not (key.strip() and equals and rest):
            raise ValueError(form)
        yield key.strip(), rest


def domains(value: object) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\s,:;]+", " ".join(_strings(value)).lower()))


def pattern(value: object, flags: re.RegexFlag = re.NOFLAG) -> re.Pattern[str]:
    try:
        return re.compile(_of_type(value, str, "a regular expression"), flags)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"a regular expression ({error})") from error


def operations(value: object) -> tuple[Operations, ...]:
    return tuple(
        Operations(domain.lower(), pattern(text, re.IGNORECASE))
        for domain, texts in _pairs(value, "DOMAIN=REGEX, such as hip_api=memcpy")
        for text in _strings(texts)
    )


def counters(value: object) -> tuple[CounterChoice, ...]:
    words = re.findall(r"[^\s,;]+", " ".join(_strings(value)))
    matches = [re.fullmatch(r"([^:]+)(?::device=(\d+))?", word, re.IGNORECASE) for word in words]
    if not all(matches):
        raise ValueError("NAME or NAME:device=N, such as SQ_WAVES:device=0")
    return tuple(CounterChoice(it[1], int(it[2]) if it[2] else None) for it in matches if it)


def _nanoseconds(value: object, form: str = "a time such as 1500, 2.5ms or 3s") -> int:
    text = re.sub("[µμ]", "u", str(value).strip().lower())
    match = re.fullmatch(r"([-+]?\d{1,19})(\.\d{1,9})? ?([num]?s)?", text)
    if not match or (match[2] and not match[3]):
        raise ValueError(form)
    return round(Fraction(match[1] + (match[2] or "")) * _UNITS[match[3] or ""])


def moment(value: object) -> int | Fraction | Elapsed:
    match = re.fullmatch(r"(\d{1,3}(?:\.\d{1,18})?) ?%", str(value).strip())
    if match and Fraction(match[1]) <= 100:
        return Fraction(match[1]) / 100
    form = "a time since the trace's start such as 2.5s, 0% to 100%, or nanoseconds as stored"
    ns, has_unit = _nanoseconds(value, form), str(value).strip().lower().endswith("s")
    if has_unit and ns < 0:
        raise ValueError(form)
    return Elapsed(ns) if has_unit else ns


def numbering(value: object) -> str:
    if (name := str(value).lower().replace("_", "-")) not in get_args(Numbering):
        raise ValueError(f"one of {', '.join(get_args(Numbering))}")
    return name


def offsets(value: object) -> tuple[tuple[str, int], ...]:
    pairs = _pairs(value, "INPUT=TIME, such as rank1.db=-2.5ms", from_right=True)
    return tuple((name, _nanoseconds(time)) for name, time in pairs)
