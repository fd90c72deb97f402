"""Tell from a file's content whether wavelane wrote it, in this release or an earlier one."""

import contextlib
import re
from pathlib import Path
from urllib.parse import quote

_HEAD_BYTES = 1024
_OPENINGS = (
    # A compressed Perfetto packet with a zlib flush near its start, which only `Deflater` makes.
    rb"\n.{1,3}\x92\x03.{1,3}\x78.{1,200}\0\0\xff\xff",
    rb'\{"displayTimeUnit":"ns","traceEvents":\[\n\{"ph": ?"M"',
    rb'\{\s*"format": ?"wavelane-\w+"',
    rb'\{\s*"version": \d+,\s*"overview": ',  # The manifest of a trace in parts.
    rb'<!doctype html>.*(<meta name="generator" content="wavelane"|<title>wavelane: )',
    rb'traceChunk\("',
    rb"run,pid,",  # A table of an API trace, as CSV.
    rb"kind,category,name,count,total_ns,",  # A summary, as CSV.
    rb".{8}(\0\xf0|\x01@?\0{5,7}){4}",  # A cut buffer: a header, then tokens that change nothing.
)
_OPENING = re.compile(b"|".join(_OPENINGS), re.DOTALL)
_OWN_NODE = "select 1 from {} where machine_id is null and guid glob '????????-????-5*'"
"""Profilers name the machine, and their ids are not UUIDs of version 5."""


def is_own_output(path: Path) -> bool:
    """Whether wavelane wrote it. Text, Markdown and most tables have no signature, and fail."""
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError:
        return False
    if head.startswith(b"SQLite format 3\0"):
        return _is_own_database(path)
    return bool(_OPENING.match(head))


def _is_own_database(path: Path) -> bool:
    import sqlite3

    uri = f"file:{quote(bytes(path.resolve()), safe='')}?immutable=1"
    with (
        contextlib.suppress(sqlite3.Error, UnicodeDecodeError),
        contextlib.closing(sqlite3.connect(uri, uri=True)) as database,
    ):
        # The file's own views would run whatever query its author chose.
        tables = "select name from sqlite_master where type = 'table' and name glob ?"
        for (name,) in database.execute(tables, ["rocpd_info_node_*"]).fetchall():
            if name.isidentifier():
                return bool(database.execute(_OWN_NODE.format(name)).fetchone())
    return False
