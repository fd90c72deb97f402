"""`wavelane cut`: chosen dispatches of long buffers, as a small capture."""

import re
import shutil
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wavelane.api.capture import Capture, reading
from wavelane.codeobj.names import short_name
from wavelane.diagnostics import Diagnostics, WavelaneError
from wavelane.model import Flags
from wavelane.output import replacing
from wavelane.readers.att.names import parse_buffer_name
from wavelane.readers.att.trace import Engine, RawEngine, engines_of
from wavelane.sqtt.cut import Cut
from wavelane.sqtt.stream import Buffer
from wavelane.sqtt.survey import Survey

_INDICES = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")
_LISTED = 20


@dataclass(frozen=True)
class Cuts:
    buffers: int
    dispatches: int
    size_bytes: int
    """Of the buffers alone."""


def cut(
    capture: Capture,
    output: Path,
    indices: Sequence[str] = (),
    kernel: str | None = None,
    shader_engines: Collection[int] = (),
) -> Cuts:
    """Write one `.att`, or a folder of them with their code. No file appears unless all are good.

    `indices` are rows of each buffer's `dispatches` table, as `3` or `3-5`.
    """
    if not indices and kernel is None:
        raise WavelaneError("no dispatch is chosen.\nGive --index or --kernel.")
    engines = [e for e in engines_of(capture._dispatches) if isinstance(e, RawEngine)]
    engines = [e for e in engines if not shader_engines or e.se in shader_engines]
    if not engines:
        raise WavelaneError("there is no such raw buffer to cut.\nGive the .att files.")
    with reading(), ExitStack() as stack:
        choices = {engine: _choose(engine, indices, kernel) for engine in engines}
        cuts = {e: Cut.of(e.survey, chosen) for e, chosen in choices.items() if chosen.any()}
        if not cuts:
            raise _nothing_chosen(engines)
        is_file, size_bytes, companions = output.suffix.lower() == ".att", 0, set()
        paths = [output if is_file else output / Path(engine.name).name for engine in cuts]
        if len(set(paths)) < len(paths):
            raise WavelaneError(
                f"{len(cuts)} buffers hold such dispatches, and would share a file in {output}.\n"
                "Name a folder as the output, or choose among them with --se, --dispatch or --gpu."
            )
        for path, (engine, planned) in zip(paths, cuts.items(), strict=True):
            scratch = stack.enter_context(replacing(path, capture._paths))
            with scratch.open("wb") as file:
                planned.write(file)
                size_bytes += file.tell()
            library, target = engine.dispatch.library, engine.dispatch.stated_target
            written = Survey(Buffer.of(str(path), scratch), library, Diagnostics(), target)
            planned.check(written, engine.dispatch.program)
            companions |= set() if is_file else _companions(engine, written)
        for source in companions:
            shutil.copyfile(source, stack.enter_context(replacing(output / source.name, [source])))
    return Cuts(len(cuts), sum(int(chosen.sum()) for chosen in choices.values()), size_bytes)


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
        try:
            pattern = re.compile(kernel)
        except re.error as error:
            raise WavelaneError(f"--kernel {kernel} is no regular expression: {error}.") from error
        names = engine.kernel_names(dispatches)
        chosen &= np.array([bool(pattern.search(n)) for n in names.texts.tolist()], bool)[
            names.codes
        ]
    return chosen


def _nothing_chosen(engines: Sequence[Engine]) -> WavelaneError:
    kernels = (n for e in engines for n in e.kernel_names(e.survey.dispatches).texts.tolist())
    if names := list(dict.fromkeys(map(short_name, kernels)))[:_LISTED]:
        return WavelaneError(f"no dispatch matches.\nThe buffers have: {', '.join(names)}.")
    return WavelaneError(f"{engines[0].name} records no dispatch, so it cannot be cut.")


def _companions(engine: RawEngine, written: Survey) -> set[Path]:
    """The code that a cut may run, and the files that say what it is."""
    dispatch, source = engine.dispatch, engine.survey.buffer.source
    ids = np.union1d(written.dispatches["code_object_id"], dispatch.program.code_object_ids)
    objects = dispatch.library.objects
    sources = [objects[id_].source for id_ in ids.tolist() if id_ in objects]
    if isinstance(source, Path):
        prefix = parse_buffer_name(source.name).prefix[:200]
        names = ("case.json", f"{prefix}_kernel.txt", f"{prefix}_agent_info.csv")
        sources += map(source.with_name, names)
    return {path for path in sources if isinstance(path, Path) and path.is_file()}
