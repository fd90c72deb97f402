"""The Radeon Data File container, an index of named chunks, as current drivers write it."""

import struct
from typing import NamedTuple

from wavelane.codeobj.unpack import check_limit, unpack
from wavelane.diagnostics import FormatError
from wavelane.readers.att.rgp.contents import LoaderEvent, RgpContents, RgpFile, StoredCode, Trace

MAGIC = b"AMD_RDF "
_FILE = struct.Struct("<16xqq")  # Offset and size of the index.
_ENTRY = struct.Struct("<16sB3xIqqqqq")
_TRACE_HEADER = struct.Struct("<III8xI")  # GPU, shader engine, SQTT version, traced unit.
_CODE_HEADER = struct.Struct("<8x16s")  # Hash.
_EVENT = struct.Struct("<IIQ16sQ")
_TRACE, _CODE, _EVENTS = b"SqttData", b"CodeObject", b"COLoadEvent"
_OLDEST_VERSIONS = {_TRACE: 4, _CODE: 2, _EVENTS: 3}
"""The first known version of each chunk. Later ones are taken to only add fields."""
_PLAIN, _ZSTD = 0, 1
_MAX_EVENTS = 100_000


class _Chunk(NamedTuple):
    padded_name: bytes
    compression: int
    version: int
    header_offset: int
    header_bytes: int
    offset: int
    size_bytes: int
    unpacked_bytes: int

    @property
    def name(self) -> bytes:
        return self.padded_name.partition(b"\0")[0]

    @property
    def memory_bytes(self) -> int:
        """A buffer that is not compressed stays in the file."""
        if self.compression:
            return self.unpacked_bytes
        return 0 if self.name == _TRACE else self.size_bytes


def read_rdf(reader: RgpFile) -> RgpContents:
    offset, size_bytes = reader.fields(_FILE, 0)
    index = reader.read(offset, size_bytes - size_bytes % _ENTRY.size)
    chunks = [_Chunk(*entry) for entry in _ENTRY.iter_unpack(index)]
    contents, kept_bytes = RgpContents(), 0
    for chunk in (chunk for chunk in chunks if chunk.name in _OLDEST_VERSIONS):
        try:
            _check(reader, chunk)
            check_limit(kept_bytes + chunk.memory_bytes)
            kept_bytes += chunk.memory_bytes
            _add(contents, reader, chunk)
        except FormatError as error:
            contents.damage.append(f"{chunk.name.decode()}: {error}")
    return contents


def _check(reader: RgpFile, chunk: _Chunk) -> None:
    if chunk.version < _OLDEST_VERSIONS[chunk.name]:
        raise FormatError(f"version {chunk.version} is not known")
    if chunk.compression not in (_PLAIN, _ZSTD) or chunk.unpacked_bytes < 0:
        raise FormatError("its compression is not known")
    reader.check(chunk.offset, chunk.size_bytes)


def _add(contents: RgpContents, reader: RgpFile, chunk: _Chunk) -> None:
    if chunk.name == _TRACE:
        gpu, se, version, cu = reader.fields(_TRACE_HEADER, chunk.header_offset)
        unpacked_bytes = chunk.unpacked_bytes if chunk.compression else None
        trace = Trace(gpu, se, version, cu, chunk.offset, chunk.size_bytes, unpacked_bytes)
        contents.traces.append(trace)
        return
    if chunk.name == _EVENTS and (
        len(contents.events) + chunk.memory_bytes // _EVENT.size > _MAX_EVENTS
    ):
        raise FormatError(f"it has over {_MAX_EVENTS:,} loader events, which is the limit")
    data = reader.read(chunk.offset, chunk.size_bytes)
    if chunk.compression:
        data = unpack(data, chunk.unpacked_bytes, is_zstd=True)
    if chunk.name == _CODE:
        contents.images.append(StoredCode(data, *reader.fields(_CODE_HEADER, chunk.header_offset)))
    elif len(data) % _EVENT.size:
        raise FormatError("it ends inside a record")
    else:
        contents.events += [LoaderEvent(*fields) for fields in _EVENT.iter_unpack(data)]
