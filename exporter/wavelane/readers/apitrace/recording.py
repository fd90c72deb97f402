"""Read what `wavelane.Recorder` wrote."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec
import pyarrow as pa

from wavelane.capture.apitrace import arguments, columns, domains, limits, problems, records
from wavelane.capture.apitrace.columns import FLOAT, INT, TEXT
from wavelane.capture.apitrace.records import Damage, ProcessInfo, Stream
from wavelane.capture.apitrace.stored.recording_format import VERSION, Flush, Header, ThreadRegions
from wavelane.diagnostics import WavelaneError
from wavelane.readers.apitrace.files import opened
from wavelane.readers.apitrace.text import early_end


def read(path: Path) -> Stream:
    with opened(path) as file:
        lines = _lines(file)
        header = msgspec.json.decode(next(lines), type=Header)
        if header.wavelane_recording != VERSION:
            raise WavelaneError(
                f"it has version {header.wavelane_recording} of the recording format, and this "
                f"wavelane reads version {VERSION}. Upgrade wavelane."
            )
        process = ProcessInfo(header.pid, header.host, header.command)
        yield process
        held: list[pa.Table] = []
        unfinished: list[pa.Table] = []
        rows = 0
        for number, line in enumerate(lines, 2):
            if line.isspace():
                continue
            try:
                flush = msgspec.json.decode(line, type=Flush)
            except (msgspec.DecodeError, UnicodeDecodeError):
                yield Damage(problems.TORN_RECORDING, path, detail=f"line {number}")
                continue
            texts, unfinished = columns.coded(pa.array(flush.texts, TEXT)), []
            for regions in flush.regions:
                process.thread_names[regions.tid] = regions.thread
                (unfinished if regions.unfinished else held).append(_regions(regions, texts))
                rows += len(regions.name)
            for time in flush.stray_pops[:1]:
                yield Damage(problems.POP_WITHOUT_PUSH, path, len(flush.stray_pops), time=time)
            if flush.counters:
                held.append(_counters(flush, texts))
                rows += len(flush.counters)
            if held and rows >= records.BATCH_ROWS:
                yield columns.joined(held)
                held, rows = [], 0
        yield early_end(path, file)
    if held or unfinished:
        yield columns.joined(held + unfinished)
    yield Damage(problems.UNFINISHED_RANGE, path, sum(map(len, unfinished)))


def _lines(file: BinaryIO) -> Iterator[bytes]:
    while line := file.readline(limits.FLUSH_BYTES.most + 1):
        limits.FLUSH_BYTES.check(len(line))
        yield line


def _regions(regions: ThreadRegions, texts: pa.Array) -> pa.Table:
    table = pa.table(
        {
            "name": _named(texts, regions.name),
            "category": columns.per_text(_named(texts, regions.category), _category),
            "start": pa.array(regions.start, INT),
            "end": pa.array(regions.end, INT),
        }
    )
    table = columns.put(table, domain=domains.RECORDED, tid=regions.tid)
    if regions.unfinished:
        table = columns.put(table, unfinished=True)
    if not regions.args:
        return table
    row, *entry = zip(*regions.args, strict=True)
    if not 0 <= min(row) <= max(row) < len(table):
        raise WavelaneError("it annotates a region that it lacks. Record it again.")
    entries = arguments.entries(pa.array(row, INT), *(pa.array(it, TEXT) for it in entry))
    return arguments.attach(table, entries)


def _named(texts: pa.Array, indices: Sequence[int]) -> pa.Array:
    return columns.coded(texts.take(pa.array(indices, INT)))


def _category(given: str) -> str:
    """A category that means something else than a region is set apart."""
    return f"user_{given}" if given in (domains.COUNTER, "diagnostic", "") else given


def _counters(flush: Flush, texts: pa.Array) -> pa.Table:
    name, start, value = zip(*flush.counters, strict=True)
    table = pa.table(
        {
            "name": _named(texts, name),
            "start": pa.array(start, INT),
            "end": pa.array(start, INT),
            "value": pa.array(value, FLOAT),
        }
    )
    return columns.put(table, domain=domains.METRIC, category=domains.COUNTER)
