"""Keep the machines that built and ran a program out of its report, which is often published."""

import re
from pathlib import Path

import msgspec

from wavelane import paths
from wavelane.report.att.source_text import find_under
from wavelane.report.model import Report

_HOST_AND_PID = re.compile(r"(\S+) pid \d+")


def without_build_paths(report: Report, source_root: Path | None = None) -> Report:
    """A source file is named from `source_root`, or else by the end of its path."""
    files = {frame.file for k in report.kernels for it in k.instructions for frame in it.source}
    files |= {line.file for kernel in report.kernels for line in kernel.lines}
    names = paths.tails(files)
    for file in sorted(names) if source_root else ():
        if source_root and (found := find_under(source_root, file)):
            name = found.relative_to(source_root.resolve()).as_posix()
            if name not in files and name not in names.values():  # Two files must stay two.
                names[file] = name
    return _replaced(report, names)


def without_sole_host(report: Report) -> Report:
    """Reports of version 1 name each process by its host, even where all have the same."""
    matches = [_HOST_AND_PID.fullmatch(run.name) for run in report.runs]
    hosts = {match[1] for match in matches if match}
    return _replaced(report, {f"{it} pid ": "pid " for it in hosts}) if len(hosts) == 1 else report


def _replaced(report: Report, texts: dict[str, str]) -> Report:
    """The report with `texts` replaced in every field, key and sentence."""
    if not texts:
        return report
    replace = paths.replacer({_escaped(old): _escaped(new) for old, new in texts.items()})
    return msgspec.json.decode(replace(msgspec.json.encode(report).decode()), type=Report)


def _escaped(text: str) -> str:
    return msgspec.json.encode(text).decode()[1:-1]
