"""Text inputs are UTF-8, with or without the byte-order mark that Windows programs add."""

import codecs
import io
from typing import Any

ENCODING = "utf-8-sig"


def skip_byte_order_mark(file: "io.BufferedReader[Any]") -> None:
    """Do what `ENCODING` does, for a file whose bytes are parsed without being decoded."""
    if file.peek(len(codecs.BOM_UTF8)).startswith(codecs.BOM_UTF8):
        file.read(len(codecs.BOM_UTF8))
