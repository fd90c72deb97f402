"""Files that describe a capture: `case.json`, and rocprofv2's `*_kernel.txt`."""

import re
from typing import Annotated

import msgspec

from wavelane.diagnostics import WavelaneError
from wavelane.readers.sources import File

VERSION = 1
Natural = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]
Address = Natural | Annotated[str, msgspec.Meta(pattern="^(0[xX][0-9a-fA-F]{1,15}|[0-9]{1,18})$")]

_V2_DISPATCH = re.compile(r"dispatch\[(\d{1,18})\] GPU\[(\d{1,18})\]: *(\S+)", re.IGNORECASE)
_V2_CODE_OBJECT = re.compile(r"^\s*0x\w+\s+0x\w+\s+(\d{1,18})\s+(\S.*?)\s*$", re.I | re.M)


class DescribedCode(msgspec.Struct):
    id: Annotated[int, msgspec.Meta(ge=1, lt=2**62)]
    file: str
    kernel: str = ""
    load_base: Address | None = None
    load_size: Address | None = None
    text_vaddr: Address = 0
    text_offset: Address = 0
    text_size: Address | None = None


class DescribedDispatch(msgspec.Struct):
    id: Natural
    att: list[str] = []
    """File names. One without a shader engine in it takes its position in this list."""
    kernel: str = ""
    code_object_id: int | None = None
    agent: Natural | None = None


class Description(msgspec.Struct):
    version: int = VERSION
    target: str | None = None
    code_objects: list[DescribedCode] = []
    dispatches: list[DescribedDispatch] = []


def number(address: int | str) -> int:
    return (
        address if isinstance(address, int) else int(address, 16 if "x" in address.lower() else 10)
    )


def read_case(file: File) -> Description:
    try:
        text = file.path.read_text("utf-8-sig")
        description = msgspec.json.decode(text, type=Description)
    except (ValueError, msgspec.MsgspecError, RecursionError) as error:
        raise WavelaneError(
            f"{file.name} does not describe a capture: {error}.\nSave it as UTF-8 JSON."
        ) from error
    if description.version > VERSION:
        raise WavelaneError(f"{file.name} has version {description.version}.\nUpgrade wavelane.")
    return description


def read_v2_kernel_file(file: File) -> Description:
    """Its load addresses are left out, since the buffers carry them too."""
    text = file.path.read_text("utf-8-sig", "replace")
    return Description(
        code_objects=[DescribedCode(int(id_), name) for id_, name in _V2_CODE_OBJECT.findall(text)],
        dispatches=[
            DescribedDispatch(int(id_), kernel=symbol, agent=int(agent))
            for id_, agent, symbol in _V2_DISPATCH.findall(text)[:1]
        ],
    )
