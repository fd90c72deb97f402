"""Reports as JSON files."""

import re
from pathlib import Path

import msgspec

from wavelane.diagnostics import WavelaneError
from wavelane.encoding import skip_byte_order_mark
from wavelane.report.model import VERSION, Report

BRIEF_FORMAT = "wavelane-report-brief"
_HEAD_BYTES = 1 << 10
_HIGH_CONTROL = re.compile(r"[\x7f-\x9f]")
"""JSON allows these as they are, but a terminal would obey them."""
_NEXT_STEP = "Write it again with `wavelane report --format json`."


class _Head(msgspec.Struct):
    version: int
    format: str = ""


def to_json(value: object, indent: int = 1) -> str:
    text = msgspec.json.format(msgspec.json.encode(value), indent=indent).decode() + "\n"
    return _HIGH_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def is_report(path: Path) -> bool:
    """Whether a file is a stored report, whole or damaged, in any order of keys."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return re.search(rb'"wavelane-report(-brief)?"|\A\s*\{\s*"diagnostics"', head) is not None


def read_report(path: Path) -> Report:
    with path.open("rb") as file:
        skip_byte_order_mark(file)
        data = file.read()
    try:
        head = msgspec.json.decode(data, type=_Head)
        if head.format == BRIEF_FORMAT:
            raise WavelaneError(f"{path} is a brief report, which holds too little.\n{_NEXT_STEP}")
        if not 1 <= (version := head.version) <= VERSION:
            raise WavelaneError(
                f"{path} is a report of version {version}, and this wavelane reads versions 1 to "
                f"{VERSION}.\nUpgrade wavelane, or write the report again with this one."
            )
        return msgspec.json.decode(data, type=Report)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise WavelaneError(f"{path} is a damaged report: {error}.\n{_NEXT_STEP}") from error
