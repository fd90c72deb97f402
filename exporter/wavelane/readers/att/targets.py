"""The name of the traced GPU, from the files that rocprofv3 leaves around a trace."""

import re
from collections.abc import Iterable
from pathlib import Path

from wavelane.readers.att.names import parse_code_object_name

AGENTS_SUFFIX = "agent_info.csv"
_TARGET = re.compile(rb"\bgfx[0-9a-f]+\b")


def stated_target(paths: Iterable[Path]) -> str | None:
    """The one kind of GPU that lists of agents name, or else the names of code objects."""
    of_agents, of_code = set(), set()
    for path in paths:
        if path.name.endswith(AGENTS_SUFFIX) and path.is_file():
            of_agents |= {name.decode() for name in _TARGET.findall(path.read_bytes().lower())}
        elif name := parse_code_object_name(path.name):
            of_code.add(name.target)
    return next((found.pop() for found in (of_agents, of_code) if len(found) == 1), None)
