"""Say why inputs hold nothing to read."""

from wavelane.diagnostics import Problem, WavelaneError
from wavelane.readers.att.code import is_code_object
from wavelane.readers.att.names import parse_code_object_name
from wavelane.readers.sources import Sources

NOT_A_CAPTURE = Problem(
    "not_a_capture", "This file is in no format that wavelane reads, and was left out."
)
_NEXT_STEP = "Give the output folder of rocprofv3, or an archive of it."


def nothing_to_read(sources: Sources) -> WavelaneError:
    where, files = ", ".join(sources.names), sources.files
    if any(parse_code_object_name(f.path.name) or (f.named and is_code_object(f)) for f in files):
        return WavelaneError(
            f"{where} has code objects but no thread trace (.att).\nIf rocprofv3 wrote none, check "
            "--kernel-include-regex and --kernel-iteration-range, and that ROCm is 7.0 or later."
        )
    if len(files) == 1 and files[0].named:
        cause = (
            "is in no format that wavelane reads" if files[0].path.stat().st_size else "is empty"
        )
        return WavelaneError(f"{where} {cause}.\n{_NEXT_STEP}")
    return WavelaneError(f"{where} holds no capture that wavelane reads.\n{_NEXT_STEP}")
