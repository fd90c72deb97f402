"""What the profilers' file names say."""

import re
from typing import NamedTuple

_NUMBER = "[0-9]{1,18}"
_V3_BUFFER = re.compile(
    rf"(?:(.*)_)?({_NUMBER})_shader_engine_({_NUMBER})_({_NUMBER})\.att", re.IGNORECASE
)
_V2_BUFFER = re.compile(rf"(.+_v{_NUMBER})_se({_NUMBER})\.att", re.IGNORECASE)
_V3_FOLDER = re.compile(rf"ui_output_agent_({_NUMBER})_dispatch_({_NUMBER})", re.IGNORECASE)
_V2_FOLDER = re.compile(rf"(.+_v{_NUMBER})_ui", re.IGNORECASE)
_CODE_OBJECT = re.compile(
    rf"(?:(.*)_)?(gfx[0-9a-f]+)[^_]*_code_object_id_({_NUMBER})\.out", re.IGNORECASE
)


class BufferName(NamedTuple):
    prefix: str
    """What the names of one process's files share, or with rocprofv2 those of one dispatch."""
    agent: int | None = None
    se: int | None = None
    dispatch: int | None = None

    @property
    def names_process(self) -> bool:
        """Whether the name tells the process, unlike one that was changed or has no prefix."""
        return bool(self.prefix) and self.se is not None

    @property
    def folder(self) -> str:
        """The name of the folder in which AMD's decoder leaves this buffer's dispatch."""
        if self.dispatch is None:
            return f"{self.prefix}_ui"
        return f"ui_output_agent_{self.agent}_dispatch_{self.dispatch}"


class CodeObjectName(NamedTuple):
    prefix: str
    target: str
    code_object_id: int


def parse_buffer_name(name: str) -> BufferName:
    if match := _V3_BUFFER.fullmatch(name):
        return BufferName(match[1] or "", int(match[2]), int(match[3]), int(match[4]))
    if match := _V2_BUFFER.fullmatch(name):
        return BufferName(match[1], se=int(match[2]))
    return BufferName(name)


def with_dispatch(name: str, dispatch: int) -> str:
    """A buffer's name with another dispatch id, if it is of the form that has one."""
    match = _V3_BUFFER.fullmatch(name)
    return f"{name[: match.start(4)]}{dispatch}{name[match.end(4) :]}" if match else name


def parse_code_object_name(name: str) -> CodeObjectName | None:
    match = _CODE_OBJECT.fullmatch(name)
    return CodeObjectName(match[1] or "", match[2].lower(), int(match[3])) if match else None


def parse_folder_name(name: str) -> BufferName | None:
    """What the name of a folder of decoded files says, or None if it was renamed."""
    if match := _V3_FOLDER.fullmatch(name):
        return BufferName("", int(match[1]), dispatch=int(match[2]))
    match = _V2_FOLDER.fullmatch(name)
    return BufferName(match[1]) if match else None
