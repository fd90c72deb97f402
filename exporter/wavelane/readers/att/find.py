"""Find the thread traces among the input files, and group them by dispatch."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path

from wavelane.diagnostics import Diagnostics, WavelaneError
from wavelane.readers.att.code import CodeFinder
from wavelane.readers.att.description import (
    DescribedDispatch,
    Description,
    read_case,
    read_v2_kernel_file,
)
from wavelane.readers.att.names import BufferName, parse_buffer_name
from wavelane.readers.att.trace import Dispatch, RawEngine
from wavelane.readers.sources import File
from wavelane.sqtt import problems
from wavelane.sqtt.header import HEADER_BYTES, recognise
from wavelane.sqtt.stream import Buffer


def is_buffer(file: File) -> bool:
    """By content if the user named the file; in a folder, only `.att` files are looked at."""
    if file.path.suffix.lower() == ".att" or not file.named:
        return file.path.suffix.lower() == ".att"
    with file.path.open("rb") as stream:
        return recognise(stream.read(HEADER_BYTES)) is not None


def find_dispatches(
    files: Sequence[File], code_objects: Sequence[str], diagnostics: Diagnostics
) -> list[Dispatch]:
    """An unreadable buffer is counted and left out, unless there is no other."""
    code, describe = CodeFinder(files, code_objects, diagnostics), functools.cache(_describe)
    dispatches: dict[tuple[object, ...], Dispatch] = {}
    errors = []
    for att, file in enumerate(filter(is_buffer, files)):
        try:
            buffer = Buffer.of(file.name, file.path)
        except WavelaneError as error:
            errors.append(error)
            cause = str(error).partition("\n")[0].removeprefix(file.name).strip(" .")
            diagnostics.add(problems.UNREADABLE_BUFFER, file.name, detail=f"it {cause}")
            continue
        name = parse_buffer_name(file.path.name)
        description = describe(_description_of(file, name))
        described, name = _place_in(description, file.path.name, name)
        key = (file.path.parent, name.prefix, name.agent, name.dispatch, buffer.header.layout)
        if key not in dispatches:
            dispatches[key] = Dispatch(
                process=Path(file.name).with_name(name.prefix or "-").as_posix(),
                agent=name.agent,
                id=name.dispatch,
                library=code.library(file, name, description, described.code_object_id),
                stated_kernel=described.kernel,
                stated_target=(description.target or "").lower() or _agent_target(file, name),
            )
        dispatch = dispatches[key]
        dispatch.engines.append(RawEngine(att, name.se or 0, buffer, dispatch, diagnostics))
    if errors and not dispatches:
        raise errors[0]
    processes = list(dict.fromkeys(dispatch.process for dispatch in dispatches.values()))
    return sorted(
        dispatches.values(), key=lambda d: (processes.index(d.process), d.agent or 0, d.id or 0)
    )


def _description_of(file: File, name: BufferName) -> File | None:
    paths = (file.path.with_name(n) for n in ("case.json", f"{name.prefix[:200]}_kernel.txt"))
    return next((file.sibling(path) for path in paths if path.is_file()), None)


def _agent_target(file: File, name: BufferName) -> str | None:
    """The GPU's name from rocprofv3's list of agents, if all its GPUs are of one kind."""
    path = file.path.with_name(f"{name.prefix[:200]}_agent_info.csv")
    agents = path.read_bytes().lower() if path.is_file() else b""
    targets = set(re.findall(rb"\bgfx[0-9a-f]+\b", agents))
    return targets.pop().decode() if len(targets) == 1 else None


def _describe(file: File | None) -> Description:
    if file is None:
        return Description()
    return read_case(file) if file.path.suffix == ".json" else read_v2_kernel_file(file)


def _place_in(
    description: Description, file_name: str, name: BufferName
) -> tuple[DescribedDispatch, BufferName]:
    """The dispatch that a buffer belongs to, and its name completed from the description."""
    for dispatch in description.dispatches:
        if file_name in dispatch.att and name.se is None:
            name = BufferName("", se=dispatch.att.index(file_name))
        elif file_name not in dispatch.att and (
            dispatch.att or name.dispatch not in (None, dispatch.id)
        ):
            continue
        agent = dispatch.agent if name.agent is None else name.agent
        return dispatch, name._replace(agent=agent, dispatch=dispatch.id)
    return DescribedDispatch(0), name
