"""Say why inputs cannot be read."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from wavelane.capture.apitrace.problems import OTHER_RESULTS
from wavelane.capture.apitrace.stored.rocpd_schema import JOURNALS
from wavelane.diagnostics import Diagnostics, Problem, WavelaneError
from wavelane.output import NO_ROOM, OutputError
from wavelane.readers.apitrace.find import Found
from wavelane.readers.att.code import is_code_object
from wavelane.readers.att.find import is_att_input
from wavelane.readers.att.names import parse_code_object_name
from wavelane.readers.sources import Sources

NOT_A_CAPTURE = Problem(
    "not_a_capture", "This file is in no format that wavelane reads, and was left out."
)
_BESIDE_DATABASE = ("-shm", *JOURNALS)
_LISTED = 20
_NEXT_STEP = "Give the output folder of rocprofv3, or an archive of it."


@contextlib.contextmanager
def reading(as_named: Callable[[str], str] = str) -> Iterator[None]:
    """Report a file that cannot be read as the user's problem, by the name that the user knows."""
    try:
        yield
    except BrokenPipeError:  # Rows are streamed to stdout while the inputs are read.
        raise
    except OSError as error:
        if error.errno in NO_ROOM:
            raise OutputError(
                f"cannot write {error.filename or 'the result or a temporary file'}: "
                f"{error.strerror}.\nMake room, or set TMPDIR to a folder that has some."
            ) from error
        name = as_named(str(error.filename or "an input"))
        raise WavelaneError(f"cannot read {name}: {error.strerror or error}.") from error
    except WavelaneError as error:
        error.args = (as_named(str(error)),)
        raise


def note_unused(sources: Sources, found: Found, diagnostics: Diagnostics) -> None:
    """A folder holds much that is no capture, but a file that the user named should be one."""
    known = {str(file) for run in found.runs for file in run.files} | {
        it.file for it in diagnostics if it.problem != OTHER_RESULTS
    }
    for file in sources.files:
        is_companion = file.path.name.endswith(_BESIDE_DATABASE)
        is_code = parse_code_object_name(file.path.name) or file.path.suffix == ".out"
        if not file.named or str(file.path) in known or is_companion or is_code:
            continue
        if not is_att_input(file) and not is_code_object(file):
            what = found.refused.get(file.path, "").removeprefix(str(file.path)).strip()
            diagnostics.add(NOT_A_CAPTURE, file.name, detail=what.partition("\n")[0].rstrip("."))


def nothing_to_read(sources: Sources, refused: Mapping[Path, str]) -> WavelaneError:
    where, files = ", ".join(sources.names), sources.files
    if any(parse_code_object_name(f.path.name) or (f.named and is_code_object(f)) for f in files):
        return WavelaneError(
            f"{where} has code objects but no thread trace (.att).\nIf rocprofv3 wrote none, check "
            "--kernel-include-regex and --kernel-iteration-range, and that ROCm is 7.0 or later."
        )
    if causes := [*refused.values(), *map(str, sources.diagnostics)]:
        return WavelaneError("\n".join(causes[:_LISTED]))
    if len(files) == 1 and files[0].named:
        cause = (
            "is in no format that wavelane reads" if files[0].path.stat().st_size else "is empty"
        )
        return WavelaneError(f"{where} {cause}.\n{_NEXT_STEP}")
    return WavelaneError(f"{where} holds no capture that wavelane reads.\n{_NEXT_STEP}")
