"""Source lines and inlined callers from a code object's DWARF."""

import bisect
import functools
import inspect
import io
import itertools
import posixpath
import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo

from wavelane.codeobj.function import Frame, Stack
from wavelane.codeobj.sections import Elf
from wavelane.codeobj.unpack import unpack
from wavelane.diagnostics import FormatError

_Entry = Any
"""A debugging information entry of pyelftools."""
_INLINED = "DW_TAG_inlined_subroutine"
_MAX_INDIRECTIONS, _MAX_LINE = 8, 2**32 - 1
_SECTIONS = (
    "info",
    "abbrev",
    "str",
    "str_offsets",
    "line",
    "line_str",
    "addr",
    "ranges",
    "rnglists",
)
_DW_LNCT_PATH = 1
_PATH_FORMS = {0x08: "DW_FORM_string", 0x0E: "DW_FORM_strp", 0x1F: "DW_FORM_line_strp"}
_LINE_FIELDS_BYTES = 7
"""The one-byte fields of a line table's header, up to the number of opcodes."""
_SHF_COMPRESSED, _ELFCOMPRESS_ZSTD = 0x800, 2
_COMPRESSION = struct.Struct("<I4xQ8x")


class _Span(NamedTuple):
    start: int
    end: int
    value: Any


class _Spans:
    """Stretches of addresses that do not overlap, each with a value."""

    def __init__(self, spans: Sequence[_Span]) -> None:
        # The linker leaves the debug information of discarded functions at address 0.
        self._spans = sorted((s for s in spans if 0 < s.start < s.end), key=lambda s: s.start)

    def at(self, address: int) -> Any:
        row = bisect.bisect_right(self._spans, address, key=lambda span: span.start) - 1
        return self._spans[row].value if row >= 0 and address < self._spans[row].end else None


class DebugInfo:
    """The DWARF of a code object. A compilation unit is parsed when an address first needs it."""

    def __init__(self, elf: Elf) -> None:
        self._elf = elf

    def stacks_at(self, addresses: Sequence[int]) -> list[Stack]:
        try:
            units = map(self._units.at, addresses)
            return [u.stack_at(a) if u else () for u, a in zip(units, addresses, strict=True)]
        except Exception as error:  # On damaged files pyelftools raises more than its own errors.
            raise FormatError(str(error)[:200] or type(error).__name__) from error

    @functools.cached_property
    def _units(self) -> _Spans:
        # Which other sections it wants, and must be given as None, changes between releases.
        sections: dict[str, Any] = dict.fromkeys(list(inspect.signature(DWARFInfo).parameters)[1:])
        sections |= {f"debug_{name}_sec": self._section(f".debug_{name}") for name in _SECTIONS}
        dwarf = DWARFInfo(DwarfConfig(True, "AMDGPU", 8), **sections)
        units = [_Unit(unit) for unit in dwarf.iter_CUs()]
        return _Spans([_Span(*extent, unit) for unit in units for extent in unit.extents()])

    def _section(self, name: str) -> DebugSectionDescriptor | None:
        section = self._elf.find(name.encode())
        if section is None:
            return None
        data = self._elf.data(section)
        if section.flags & _SHF_COMPRESSED:
            method, size_bytes = _COMPRESSION.unpack_from(data)
            data = unpack(
                data[_COMPRESSION.size :], size_bytes, is_zstd=method == _ELFCOMPRESS_ZSTD
            )
        return DebugSectionDescriptor(io.BytesIO(data), name, section.offset, len(data), 0)


class _Unit:
    def __init__(self, unit: Any) -> None:
        self._unit, self._top = unit, unit.get_top_DIE()
        self._inside = functools.cache(self._scopes_inside)
        self._name = functools.cache(_name)

    def extents(self) -> list[tuple[int, int]]:
        """Where the unit's code lies. Compilers that emit only line tables may not say."""
        return list(self._ranges(self._top)) or [span[:2] for span in self._line_spans]

    def stack_at(self, address: int) -> Stack:
        scopes: list[_Entry] = [self._top]
        while scope := self._inside(scopes[-1]).at(address):
            scopes.append(scope)
        file, line = self._lines.at(address) or (0, 0)
        frames = []
        for scope in reversed(scopes[1:] or scopes):
            if not 0 <= line <= _MAX_LINE:
                raise ValueError("a line number is out of range")
            if line:  # Line 0 marks code that belongs to no one line.
                name = "" if scope is self._top else self._name(scope)
                frames.append(Frame(self._files[file], int(line), name))
            file, line = _value(scope, "DW_AT_call_file", 0), _value(scope, "DW_AT_call_line", 0)
        return tuple(frames)

    @functools.cached_property
    def _program(self) -> Any:
        if "DW_AT_stmt_list" in self._top.attributes:
            _check_line_header(self._unit, self._top.attributes["DW_AT_stmt_list"].value)
        return self._unit.dwarfinfo.line_program_for_CU(self._unit)

    @functools.cached_property
    def _line_spans(self) -> list[_Span]:
        entries = self._program.get_entries() if self._program else []
        rows = [entry.state for entry in entries if entry.state]
        spans, is_discarded, is_first = [], False, True
        for row, following in itertools.pairwise(rows):
            is_discarded = row.address == 0 if is_first else is_discarded
            is_first = row.end_sequence
            if not row.end_sequence and not is_discarded:
                spans.append(_Span(row.address, following.address, (row.file, row.line)))
        return spans

    @functools.cached_property
    def _lines(self) -> _Spans:
        return _Spans(self._line_spans)

    @functools.cached_property
    def _files(self) -> dict[int, str]:
        """Paths by number: from 0 in DWARF 5, and before it from 1, with folder 0 implied."""
        header, root = self._program.header, _value(self._top, "DW_AT_comp_dir", b"")
        first, folders = 0, list(header.include_directory)
        if header.version < 5:
            first, folders = 1, [b"", *folders]
        paths = (posixpath.join(root, folders[f.dir_index], f.name) for f in header.file_entry)
        return {n: posixpath.normpath(_text(path)) for n, path in enumerate(paths, first)}

    def _scopes_inside(self, parent: _Entry) -> _Spans:
        """The functions and inlined calls directly in `parent`, through namespaces and blocks."""
        spans, is_top, offset = [], parent is self._top, parent.offset
        pending = [parent.iter_children()]
        while pending:
            if (child := next(pending[-1], None)) is None:
                pending.pop()
                continue
            if child.offset <= offset:  # pyelftools would go round for ever.
                raise ValueError("an entry's sibling lies before it")
            offset = child.offset
            if child.tag in ("DW_TAG_subprogram", _INLINED):
                spans += [_Span(*extent, child) for extent in self._ranges(child)]
            # A lambda's body can be described inside the function that declares it.
            if child.has_children and (is_top or child.tag != _INLINED):
                pending.append(child.iter_children())
        return _Spans([span for span in spans if (span.value.tag != _INLINED) == is_top])

    def _ranges(self, entry: _Entry) -> Iterator[tuple[int, int]]:
        attributes = entry.attributes
        if "DW_AT_ranges" in attributes:
            base = _value(self._top, "DW_AT_low_pc", 0)
            offset = attributes["DW_AT_ranges"].value
            for item in self._range_lists.get_range_list_at_offset(offset, self._unit):
                if hasattr(item, "base_address"):
                    base = item.base_address
                else:
                    shift = 0 if item.is_absolute else base
                    yield item.begin_offset + shift, item.end_offset + shift
        elif "DW_AT_low_pc" in attributes and "DW_AT_high_pc" in attributes:
            low, high = attributes["DW_AT_low_pc"].value, attributes["DW_AT_high_pc"]
            yield low, high.value if high.form.startswith("DW_FORM_addr") else low + high.value

    @functools.cached_property
    def _range_lists(self) -> Any:
        return self._unit.dwarfinfo.range_lists()


def _check_line_header(unit: Any, offset: int) -> None:
    """Refuse DWARF 5 folders or files with no path. pyelftools would read 2**64 of no size."""
    stream, structs = unit.dwarfinfo.debug_line_sec.stream, unit.structs
    number = functools.partial(structs.Dwarf_uleb128("").parse_stream, stream)
    stream.seek(offset)
    structs.Dwarf_initial_length("").parse_stream(stream)
    if int.from_bytes(stream.read(2), "little") < 5:
        return
    stream.seek(unit.dwarf_format() // 8 + _LINE_FIELDS_BYTES, io.SEEK_CUR)
    stream.seek(max(stream.read(1)[0] - 1, 0), io.SEEK_CUR)  # The lengths of the opcodes.
    for what in ("folders", "files"):
        fields = [(number(), number()) for _ in range(stream.read(1)[0])]
        if not any(kind == _DW_LNCT_PATH and form in _PATH_FORMS for kind, form in fields):
            raise ValueError(f"the {what} of a line table have no path")
        if what == "folders":
            ((_, form),) = fields
            for _ in range(number()):
                structs.Dwarf_dw_form[_PATH_FORMS[form]].parse_stream(stream)


def _name(entry: _Entry) -> str:
    """An inlined call or a definition leaves its name to the entry that it refers to."""
    for _ in range(_MAX_INDIRECTIONS):
        links = {"DW_AT_abstract_origin", "DW_AT_specification"} & entry.attributes.keys()
        if "DW_AT_name" in entry.attributes or not links:
            break
        entry = entry.get_DIE_from_attribute(min(links))
    return _text(_value(entry, "DW_AT_name", b""))


def _value(entry: _Entry, name: str, default: Any) -> Any:
    return entry.attributes[name].value if name in entry.attributes else default


def _text(data: bytes) -> str:
    return data.decode("utf-8", "replace")
