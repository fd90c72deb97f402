"""The older container, a chain of chunks, as Mesa, tinygrad and earlier AMD drivers write it."""

import struct
from collections.abc import Iterator

from wavelane.diagnostics import FormatError
from wavelane.readers.att.rgp.contents import LoaderEvent, RgpContents, RgpFile, StoredCode, Trace

MAGIC = b"B00P"
_MAJOR_VERSION = 1
_DESCRIPTION, _DATA, _CODE_OBJECTS, _LOADER_EVENTS = 1, 2, 9, 10
_FILE = struct.Struct("<4xI8xI")  # Major version, first chunk.
_CHUNK = struct.Struct("<BB6xI4x")  # Type, index, size.
_DESCRIPTION_FIELDS = struct.Struct("<16xII4xI")  # Shader engine, SQTT version, traced unit.
_DATA_FIELDS = struct.Struct("<16xII")  # Offset in the file, size.
_TABLE = struct.Struct("<24xII")  # Size of a loader event, number of records.
_SIZE = struct.Struct("<I")
_EVENT = struct.Struct("<I4xQ16sQ")


def read_chunked(reader: RgpFile) -> RgpContents:
    """Read the chunks up to any damage. The start of a buffer that is cut short is kept too."""
    version, at = reader.fields(_FILE, 0)
    if version != _MAJOR_VERSION:
        raise FormatError(f"it has version {version}, and only {_MAJOR_VERSION} is known")
    contents, descriptions, extents = RgpContents(), {}, {}
    try:
        while at < reader.size_bytes:
            kind, index, size_bytes = reader.fields(_CHUNK, at)
            if size_bytes < _CHUNK.size:
                raise FormatError(f"there is no chunk at byte {at:,}")
            if kind == _DESCRIPTION:
                descriptions[index] = reader.fields(_DESCRIPTION_FIELDS, at)
            elif kind == _DATA:
                offset, size = reader.fields(_DATA_FIELDS, at)
                reader.check(offset, 0)
                extents[index] = offset, min(size, reader.size_bytes - offset)
            elif kind == _CODE_OBJECTS:
                contents.images += _images(reader, at, at + size_bytes)
            elif kind == _LOADER_EVENTS:
                contents.events += _events(reader, at, size_bytes)
            reader.check(at, size_bytes)
            at += size_bytes
    except FormatError as error:
        contents.damage.append(str(error))
    for index, extent in extents.items():
        if index in descriptions:
            se, version, cu = descriptions[index]
            contents.traces.append(Trace(0, se, version, cu, *extent))
        else:
            contents.damage.append(f"buffer {index} has no description")
    return contents


def _images(reader: RgpFile, start: int, end: int) -> Iterator[StoredCode]:
    at = start + _TABLE.size
    for _ in range(reader.fields(_TABLE, start)[1]):
        (size_bytes,) = reader.fields(_SIZE, at)
        at += _SIZE.size + size_bytes
        if at > end or not size_bytes:
            raise FormatError(f"the code objects at byte {start:,} are damaged")
        yield StoredCode(reader.read(at - size_bytes, size_bytes))


def _events(reader: RgpFile, start: int, size_bytes: int) -> list[LoaderEvent]:
    step, count = reader.fields(_TABLE, start)
    if step < _EVENT.size or _TABLE.size + step * count > size_bytes:
        raise FormatError(f"the loader events at byte {start:,} are damaged")
    records = reader.read(start + _TABLE.size, step * count)
    return [LoaderEvent(0, *_EVENT.unpack_from(records, step * row)) for row in range(count)]
