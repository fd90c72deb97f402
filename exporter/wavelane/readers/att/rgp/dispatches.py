"""An `.rgp` file as one dispatch per GPU: all its launches share their buffers."""

from collections.abc import Callable, Iterator

from wavelane.capture.att.trace import Dispatch, RawEngine
from wavelane.codeobj.gpu import TracedGpu
from wavelane.codeobj.unpack import unpack
from wavelane.diagnostics import Diagnostics, FormatError, Problem, WavelaneError
from wavelane.readers.att.code import CodeFinder
from wavelane.readers.att.rgp import chunked, rdf
from wavelane.readers.att.rgp.contents import RgpContents, RgpFile, Trace
from wavelane.readers.att.rgp.loads import place_images
from wavelane.readers.sources import File
from wavelane.sqtt.header import HEADER_BYTES, recognise
from wavelane.sqtt.layouts import GFX9
from wavelane.sqtt.stream import Buffer

DAMAGED_RGP = Problem(
    "damaged_rgp", "Parts of this file cannot be read and were left out. Copy or capture it again."
)
_CONTAINERS = {chunked.MAGIC: chunked.read_chunked, rdf.MAGIC: rdf.read_rdf}
_GFX9_VERSION, _MAX_ENGINES = 6, 1024
_MAX_OVERLAP = 2
"""Buffers can be copied into memory. One damaged size takes in the others, but no more."""
_GFX9_HEADER, _GFX9_CU_BIT, _GFX9_CUS = 0x11 | 4 << 13 | 0xF << 16, 20, 16
"""What rocprofv3 would write for all four SIMDs of an unspecified gfx9 GPU."""


def is_rgp(file: File) -> bool:
    """Whether it is an RGP capture: by its suffix, or by its content if the user named it."""
    if file.path.suffix.lower() == ".rgp":
        return True
    return file.named and _container(file) is not None


def _container(file: File) -> Callable[[RgpFile], RgpContents] | None:
    start = file.start(len(rdf.MAGIC))
    return next((read for magic, read in _CONTAINERS.items() if start.startswith(magic)), None)


def read_rgp(
    file: File, finder: CodeFinder, numbers: Iterator[int], diagnostics: Diagnostics
) -> list[Dispatch]:
    """The dispatches of a file. `numbers` gives each buffer its number in the capture."""
    contents, buffers = _open(file)
    diagnostics.add(DAMAGED_RGP, file.name, len(contents.damage), "".join(contents.damage[:1]))
    several = len({trace.gpu for trace, _ in buffers}) > 1
    dispatches: dict[tuple[int, str], Dispatch] = {}
    for trace, buffer in buffers:
        key = (trace.gpu, buffer.header.layout.name)
        if key not in dispatches:
            # An object is stored once, however many GPUs load it.
            events = [event for event in contents.events if not several or event.gpu == trace.gpu]
            code = place_images(file.name, contents.images, events, diagnostics)
            library = finder.library(code, TracedGpu(buffer.header.layout.name))
            dispatches[key] = Dispatch(file.name, trace.gpu if several else None, None, library)
        dispatch = dispatches[key]
        dispatch.engines.append(RawEngine(next(numbers), trace.se, buffer, dispatch, diagnostics))
    return list(dispatches.values())


def _open(file: File) -> tuple[RgpContents, list[tuple[Trace, Buffer]]]:
    buffers = []
    try:
        if (read := _container(file)) is None:
            raise FormatError("it does not start as an .rgp file does")
        with file.path.open("rb") as stream:
            contents = read(reader := RgpFile(stream))
            traces = [trace for trace in contents.traces if trace.size_bytes]
            if len(traces) > _MAX_ENGINES:
                raise FormatError(f"it has over {_MAX_ENGINES:,} buffers, which is the limit")
            if sum(trace.size_bytes for trace in traces) > _MAX_OVERLAP * reader.size_bytes:
                raise FormatError("its buffers overlap")
            for trace in traces:
                try:
                    buffers.append((trace, _buffer(file, reader, trace)))
                except FormatError as error:
                    contents.damage.append(f"shader engine {trace.se}: {error}")
        if not buffers:
            raise FormatError(next(iter(contents.damage), "it holds no thread trace"))
    except FormatError as error:
        raise WavelaneError(
            f"{file.name} cannot be read: {error}.\n"
            "Copy it again, or capture it with thread tracing on a gfx9 or later GPU."
        ) from error
    return contents, buffers


def _buffer(file: File, reader: RgpFile, trace: Trace) -> Buffer:
    name, data = f"{file.name}#se{trace.se}", None
    if 0 < trace.version < _GFX9_VERSION:
        raise FormatError("the GPU is older than gfx9")
    if trace.se >= _MAX_ENGINES:
        raise FormatError("no GPU has so many")
    if trace.unpacked_bytes is None:
        start = reader.read(trace.offset, min(trace.size_bytes, HEADER_BYTES + 1))
    else:
        packed = reader.read(trace.offset, trace.size_bytes)
        start = data = unpack(packed, trace.unpacked_bytes, is_zstd=True)
    if len(start) <= HEADER_BYTES:
        raise FormatError("its buffer holds no token")
    header = recognise(start)
    if trace.version == _GFX9_VERSION and (header is None or header.layout is not GFX9):
        # On gfx9 it is the profiler that writes a header, and graphics drivers do not.
        word = _GFX9_HEADER | ((trace.cu % _GFX9_CUS) << _GFX9_CU_BIT)
        tokens = data or reader.read(trace.offset, trace.size_bytes)
        return Buffer.of(name, word.to_bytes(HEADER_BYTES, "little") + tokens)
    if header is None:
        raise FormatError("its buffer has no SQTT header")
    if data is not None:
        return Buffer.of(name, data)
    return Buffer(name, file.path, trace.offset, trace.size_bytes, header)
