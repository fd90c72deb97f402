"""The buttons that open an artifact's trace in Perfetto, wherever the folder lies."""

import base64
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple
from xml.etree.ElementTree import Element

from wavelane.report.html.elements import tag

SCRIPT_NAME = "trace.js"
_CHUNK_BYTES = 3 << 20


class Artifact(NamedTuple):
    """What lies beside an artifact's page. `ui` is the URL of Perfetto.

    A report's times are those of the default clock, so they lead only into a trace that has it.
    """

    ui: str
    files: Sequence[str]
    has_parts: bool
    has_default_clock: bool


def controls(folder: Artifact, title: str) -> list[Element]:
    links = tag("div", (tag("a", name, href=name) for name in folder.files))
    return [
        tag("details.files", [tag("summary", "Files"), links]),
        tag("button", "Open in Perfetto", id="open", data_ui=folder.ui, data_title=title),
    ]


def at_time(label: str, time_ns: tuple[int, int], groups: Sequence[str] = ()) -> Element:
    """A button that opens the trace on a stretch of time, with these groups of tracks expanded."""
    start, end = time_ns
    names = "\t".join(groups)
    button = tag("button.perfetto", label, data_start=start, data_end=end)
    if names:
        button.set("data-groups", names)
    return button


def trace_script(trace: BinaryIO) -> Iterator[bytes]:
    while chunk := trace.read(_CHUNK_BYTES):
        yield b'traceChunk("%s");\n' % base64.b64encode(chunk)
