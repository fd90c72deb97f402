"""Read the ROCm settings of a rocprof-sys configuration file, and ignore its others."""

import json
import os
import re
from collections.abc import Iterator

from wavelane.diagnostics import WavelaneError
from wavelane.filters.options import Setting

_PREFIX = "ROCPROFSYS_ROCM_"
_PER_DOMAIN = {
    "": "operations",
    "_EXCLUDE": "exclude_operations",
    "_ANNOTATE_BACKTRACE": "backtrace_operations",
}
_MOST_EXPANDED = 2**22
_SEPARATORS = r"[\s,;:]+"


def settings_in(text: str) -> dict[str, Setting]:
    """The settings that a file in rocprof-sys's text or JSON form stands for."""
    if text.lstrip().startswith("<"):
        raise WavelaneError("it is XML.\nWrite it as text with `rocprof-sys-avail -G FILE.cfg`.")
    stated = dict(_in_json(json.loads(text)) if text.lstrip().startswith("{") else _in_lines(text))
    if not any(key.startswith("ROCPROFSYS_") for key in stated):
        raise WavelaneError("it sets no ROCPROFSYS_ variable.\nGive a rocprof-sys configuration.")
    patterns: dict[str, dict[str, Setting]] = {}
    for key, value in stated.items():
        match = re.fullmatch(rf"{_PREFIX}(\w+?)_OPERATIONS({'|'.join(_PER_DOMAIN)})", key)
        if match and (words := [word for word in re.split(_SEPARATORS, value) if word]):
            patterns.setdefault(_PER_DOMAIN[match[2]], {})[match[1]] = words
    annotated = stated.get("ROCPROFSYS_PERFETTO_ANNOTATIONS", "").lower()
    return {
        "domains": stated.get(f"{_PREFIX}DOMAINS"),
        "counters": stated.get(f"{_PREFIX}EVENTS"),
        "annotations": False if annotated in ("false", "off", "no", "n", "f", "0") else None,
        **patterns,
    }


def _in_lines(text: str) -> Iterator[tuple[str, str]]:
    variables: dict[str, str] = {}
    room = _MOST_EXPANDED

    def expanded(match: re.Match[str]) -> str:
        nonlocal room
        value = os.environ.get(match[2], "") if match[1] else variables.get(match[0], match[0])
        if (room := room - len(value)) < 0:
            raise WavelaneError("its variables expand to more than 4 MiB.\nWrite the values out.")
        return value

    for line in text.splitlines():
        if match := re.match(r"\s*(?:export\s+)?(\$?\w+)(?:\s*=|\s|$)([^#]*)", line):
            value = re.sub(r"\$(env:)?(\w+)", expanded, match[2].strip().strip("\"'"))
            variables[match[1]] = value
            yield match[1].upper(), value


def _in_json(node: object) -> Iterator[tuple[str, str]]:
    for key, child in node.items() if isinstance(node, dict) else ():
        if key.upper().startswith("ROCPROFSYS_"):
            yield key.upper(), str(child.get("value", "") if isinstance(child, dict) else child)
        else:
            yield from _in_json(child)
