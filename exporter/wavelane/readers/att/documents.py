"""Read the JSON files of a capture into typed structures."""

from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from wavelane.diagnostics import FormatError
from wavelane.encoding import ENCODING

Document = TypeVar("Document")
Natural = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]


def read_json(path: Path, shape: type[Document], *, strict: bool = True) -> Document:
    """Decode a file as `shape`. Unless `strict`, `"1"` and `1.0` are integers too."""
    try:
        return msgspec.json.decode(path.read_text(ENCODING), type=shape, strict=strict)
    except OSError as error:
        raise FormatError(error.strerror) from error
    except UnicodeError as error:
        raise FormatError("it is not UTF-8") from error
    except (msgspec.MsgspecError, RecursionError) as error:
        raise FormatError(str(error)) from error


def beside(path: Path, name: str) -> Path | None:
    """The file of that name in the folder of `path`. A name in a capture cannot lead out of it."""
    parts = name.replace("\\", "/").split("/")
    found = path.parent.joinpath(*parts)
    try:
        is_inside = parts[0] and ".." not in found.relative_to(path.parent).parts
        return found if is_inside and found.is_file() else None
    except (ValueError, OSError):
        return None
