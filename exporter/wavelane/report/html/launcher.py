"""The button that opens an artifact's trace in Perfetto, wherever the folder lies."""

import base64
from collections.abc import Iterable, Iterator
from typing import BinaryIO
from xml.etree.ElementTree import Element

from wavelane.report.html.elements import tag
from wavelane.report.html.page import asset

SCRIPT_NAME = "trace.js"
_CHUNK_BYTES = 3 << 20


def launcher(ui: str, title: str, files: Iterable[str]) -> list[Element]:
    button = tag("button", "Open the trace in Perfetto", id="open", data_ui=ui, data_title=title)
    return [tag("nav", [button, *(tag("a", name, href=name) for name in files)]), asset("open.js")]


def trace_script(trace: BinaryIO) -> Iterator[bytes]:
    while chunk := trace.read(_CHUNK_BYTES):
        yield b'traceChunk("%s");\n' % base64.b64encode(chunk)
