"""Tell whether a file is part of a profiler's capture, which no output may replace."""

import tarfile
import zipfile
from pathlib import Path

from wavelane.capture.apitrace.stored.rocpd_schema import JOURNALS
from wavelane.diagnostics import WavelaneError
from wavelane.output import OutputError, is_foreign
from wavelane.readers.apitrace.recognise import recognise
from wavelane.readers.att.code import is_code_object
from wavelane.readers.att.find import is_att_input
from wavelane.readers.sources import File
from wavelane.sqtt import header


def refuse_capture(path: Path) -> None:
    if is_foreign(path) and path.is_file() and _is_capture(path):
        raise OutputError(
            f"{path} looks like a profiler's capture, and is not replaced.\n"
            "Give the output another name, right after -o."
        )


def _is_capture(path: Path) -> bool:
    """Whether it is a capture or any archive. A damaged one counts: it may be the only one."""
    if any(Path(f"{path}{suffix}").exists() for suffix in JOURNALS):
        return True
    if not path.stat().st_size:
        return False
    file = File(str(path), path)
    try:
        if is_att_input(file) or is_code_object(file) or recognise(path) is not None:
            return True
    except WavelaneError:
        return True
    is_raw = header.recognise(file.start(header.HEADER_BYTES)) is not None
    return is_raw or zipfile.is_zipfile(path) or tarfile.is_tarfile(path)
