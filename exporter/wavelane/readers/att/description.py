"""Files that describe a capture: `case.json`, and rocprofv2's `*_kernel.txt`."""

import re
from pathlib import Path
from typing import Annotated

import msgspec

from wavelane.diagnostics import Diagnostics, FormatError, Problem, WavelaneError
from wavelane.encoding import ENCODING
from wavelane.readers.att.documents import Natural, read_json
from wavelane.readers.att.names import BufferName
from wavelane.readers.sources import File

VERSION = 1
CASE_FILE, V2_SUFFIX = "case.json", "_kernel.txt"
UNREADABLE_DESCRIPTION = Problem(
    "unreadable_description",
    "This file names no dispatch, so kernel and code objects may be unknown. "
    "Copy it again as rocprofv2 wrote it.",
    loses_data=False,
)
Address = Natural | Annotated[str, msgspec.Meta(pattern="^(0[xX][0-9a-fA-F]{1,15}|[0-9]{1,18})$")]

_V2_DISPATCH = re.compile(r"dispatch\[(\d{1,18})\]\s+GPU\[(\d{1,18})\]:\s*(\S+)", re.IGNORECASE)
_V2_CODE_OBJECT = re.compile(r"0x\w+\s+0x\w+\s+([1-9][0-9]{0,17})\s+(\S.*)", re.IGNORECASE)


class DescribedCode(msgspec.Struct, omit_defaults=True):
    id: Annotated[int, msgspec.Meta(ge=1, lt=2**62)]
    file: str
    kernel: str = ""
    load_base: Address | None = None
    load_size: Address | None = None
    text_vaddr: Address = 0
    text_offset: Address = 0
    text_size: Address | None = None


class DescribedDispatch(msgspec.Struct, omit_defaults=True):
    id: Natural
    att: list[str | None] = []
    """File names. One without a shader engine in it takes its position in this list."""
    kernel: str = ""
    code_object_id: int | None = None
    agent: Natural | None = None


class _Versioned(msgspec.Struct):
    version: int = VERSION


class Description(_Versioned):
    target: str | None = None
    code_objects: list[DescribedCode] = []
    dispatches: list[DescribedDispatch] = []

    def place(self, file_name: str, name: BufferName) -> tuple[DescribedDispatch, BufferName]:
        """The dispatch that a buffer belongs to, and its name completed from the description."""
        listing = (d for d in self.dispatches if file_name in d.att)
        silent = (d for d in self.dispatches if not d.att and name.dispatch in (None, d.id))
        dispatch = next(listing, None) or next(silent, None)
        if dispatch is None:
            return DescribedDispatch(0), name
        if dispatch.att and name.se is None:
            name = BufferName("", se=dispatch.att.index(file_name))
        agent = dispatch.agent if name.agent is None else name.agent
        return dispatch, name._replace(agent=agent, dispatch=dispatch.id)


def number(address: int | str) -> int:
    if isinstance(address, int):
        return address
    return int(address, 16 if "x" in address.lower() else 10)


def read_case(file: File) -> Description:
    try:
        if (version := read_json(file.path, _Versioned, strict=False).version) > VERSION:
            raise WavelaneError(
                f"{file.name} has version {version}; up to {VERSION} is known.\nUpgrade wavelane."
            )
        return read_json(file.path, Description, strict=False)
    except FormatError as error:
        raise WavelaneError(
            f"{file.name} does not describe a capture: {error}.\n"
            "Write it as UTF-8 JSON with the keys that docs/inputs.md lists."
        ) from error


def v2_kernel_file_with_dispatch(path: Path, dispatch: int) -> bytes:
    text = path.read_text(ENCODING, "replace")
    if head := _V2_DISPATCH.search(text):
        text = f"{text[: head.start(1)]}{dispatch}{text[head.end(1) :]}"
    return text.encode()


def read_v2_kernel_file(file: File, diagnostics: Diagnostics) -> Description:
    """Read rocprofv2's kernel file, less its load addresses, which the buffers carry too."""
    text = file.path.read_text(ENCODING, "replace")
    rows = filter(None, (_V2_CODE_OBJECT.fullmatch(line.strip()) for line in text.splitlines()))
    description = Description(code_objects=[DescribedCode(int(row[1]), row[2]) for row in rows])
    if head := _V2_DISPATCH.search(text):
        description.dispatches = [DescribedDispatch(int(head[1]), [], head[3], agent=int(head[2]))]
    else:
        diagnostics.add(UNREADABLE_DESCRIPTION, file.name)
    return description
