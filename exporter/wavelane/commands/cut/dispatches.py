"""`wavelane cut`: chosen dispatches of long buffers, as a small capture."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wavelane.capture.att.trace import Engine, RawEngine, engines_of
from wavelane.capture.contents import Contents
from wavelane.codeobj.short_names import ShortNames, kernels_matching
from wavelane.commands.cut.folder import Piece, companions, read
from wavelane.diagnostics import Diagnostics, WavelaneError
from wavelane.model import Flags
from wavelane.output import replacing
from wavelane.readers.captures import refuse_capture
from wavelane.sqtt.cut import Cut
from wavelane.sqtt.raw_survey import RawSurvey
from wavelane.sqtt.stream import Buffer

_INDICES = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")
_LISTED = 20


@dataclass(frozen=True)
class Cuts:
    buffers: int
    dispatches: int
    size_bytes: int
    """The size of the buffers, without their code."""


def cut(
    contents: Contents,
    output: Path,
    indices: Sequence[str] = (),
    kernel: str | None = None,
) -> Cuts:
    """Write one `.att`, or a folder of them with their code. No file appears unless all are good.

    `indices` are rows of each buffer's `dispatches` table, as `3` or `3-5`.
    """
    if not indices and kernel is None:
        raise WavelaneError("no dispatch is chosen.\nGive --index or --kernel.")
    engines = [e for e in engines_of(contents.dispatches) if isinstance(e, RawEngine)]
    if not engines:
        raise WavelaneError(
            "there is no raw buffer to cut.\nGive the .att files. For a part of an API trace, "
            "use `wavelane convert` with --start and --end."
        )
    with ExitStack() as stack:
        choices = {engine: _choose(engine, indices, kernel) for engine in engines}
        pieces = [
            Piece(e, Cut.of(e.survey, chosen)) for e, chosen in choices.items() if chosen.any()
        ]
        if not pieces:
            raise _nothing_chosen(engines)
        is_file, size_bytes = output.suffix.lower() == ".att", 0
        if not is_file and any(path.is_file() for path in output.rglob("[!.]*")):
            raise WavelaneError(
                f"{output} is in use, and two captures would mix.\nName a new or empty folder."
            )
        paths = [output if is_file else output / piece.name for piece in pieces]
        if len(set(paths)) < len(paths):
            raise WavelaneError(
                f"{len(pieces)} buffers hold such dispatches, and would share a file in {output}.\n"
                "Name a folder as the output, or choose among them with --se, --dispatch or --gpu."
            )
        for path, (engine, planned) in zip(paths, pieces, strict=True):
            scratch = stack.enter_context(replacing(path, contents.protected_files()))
            refuse_capture(path)
            with scratch.open("wb") as file:
                planned.write(file)
                size_bytes += file.tell()
            library, target = engine.dispatch.library, engine.dispatch.stated_target
            written = RawSurvey(Buffer.of(str(path), scratch), library, Diagnostics(), target)
            planned.check(written, engine.dispatch.program)
        for name, content in ({} if is_file else companions(pieces)).items():
            stack.enter_context(replacing(output / name)).write_bytes(read(content))
    kept = {(e.dispatch, row) for e, chosen in choices.items() for row in np.flatnonzero(chosen)}
    return Cuts(len(pieces), len(kept), size_bytes)


def _choose(engine: Engine, indices: Sequence[str], kernel: str | None) -> Flags:
    dispatches = engine.survey.dispatches
    chosen = np.full(len(dispatches["time"]), not indices)
    for item in (item for text in indices for item in text.split(",")):
        match = _INDICES.fullmatch(item.strip())
        if not match or int(match[1]) > (last := int(match[2] or match[1])):
            raise WavelaneError(f"--index {item} names no dispatches.\nGive N or FIRST-LAST.")
        if last >= len(chosen) > 0:
            raise WavelaneError(
                f"{engine.name} has no dispatch {last}.\nIts indices are 0 to {len(chosen) - 1}."
            )
        chosen[int(match[1]) : last + 1] = True
    if kernel is not None:
        names = engine.kernel_names(dispatches)
        wanted = kernels_matching(kernel, names.texts.tolist())
        matches = np.array([name in wanted for name in names.texts.tolist()], bool)
        chosen &= matches[names.codes]
    return chosen


def _nothing_chosen(engines: Sequence[Engine]) -> WavelaneError:
    kernels = [n for e in engines for n in e.kernel_names(e.survey.dispatches).texts.tolist()]
    if names := list(dict.fromkeys(map(ShortNames(kernels), kernels)))[:_LISTED]:
        return WavelaneError(f"no dispatch matches.\nThe buffers have: {', '.join(names)}.")
    return WavelaneError(f"{engines[0].name} records no dispatch, so it cannot be cut.")
