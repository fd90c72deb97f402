"""`wavelane.convert`: inputs to one Perfetto trace."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wavelane.api.capture import Capture, StrPath, load, reading
from wavelane.diagnostics import Diagnostic
from wavelane.output import replacing
from wavelane.pftrace.writer import TraceWriter
from wavelane.readers.att.trace import engines_of
from wavelane.readers.sources import Input
from wavelane.timeline.att import draw

_RELATIVE_TIMES_FROM_BYTES = 16 << 20
"""Beyond this much input, a small file matters more than a first screen that opens by itself."""


@dataclass(frozen=True)
class Conversion:
    """What `convert` wrote."""

    path: Path
    size_bytes: int
    slices: int
    dispatches: int
    waves: int
    traced_waves: int
    instructions: int
    diagnostics: list[Diagnostic]


def convert(
    inputs: Capture | Input | Iterable[Input],
    output: StrPath,
    *,
    tree: bool = False,
    wave_states: bool = False,
    progress: Callable[[float], None] | None = None,
    **selection: Any,
) -> Conversion:
    """Write a Perfetto trace. `output` is replaced only once the new trace is whole.

    `inputs` and further keywords are those of `load`. `tree` gives every level of the hardware a
    group; `wave_states` adds a row of states per wave slot. `progress` gets the fraction done.
    """
    if not isinstance(inputs, Capture):
        with load(inputs, **selection) as capture:
            return convert(capture, output, tree=tree, wave_states=wave_states, progress=progress)
    if selection:
        raise TypeError(f"give {', '.join(selection)} to load(), which made this Capture")

    capture, path, done = inputs, Path(output), 0
    total = sum(engine.size_bytes for engine in engines_of(capture._dispatches))

    def advance(size_bytes: int) -> None:
        nonlocal done
        done += size_bytes
        if progress:
            progress(done / total)

    is_large, threads = total > _RELATIVE_TIMES_FROM_BYTES, min((os.cpu_count() or 1) - 1, 3)
    with (
        reading(),
        replacing(path, capture._paths) as scratch,
        scratch.open("wb") as file,
        TraceWriter(file, relative_times=is_large, threads=threads) as writer,
    ):
        options = draw.Options(tree, wave_states)
        drawn = draw.draw(writer, capture._dispatches, options, capture._diagnostics, advance)
    return Conversion(
        path=path,
        size_bytes=path.stat().st_size,
        slices=writer.slices,
        dispatches=len(capture._dispatches),
        waves=drawn.traced_waves + drawn.other_waves,
        traced_waves=drawn.traced_waves,
        instructions=drawn.instructions,
        diagnostics=capture.diagnostics,
    )
