"""Take the code objects for one GPU out of a host binary or an offload bundle."""

import mmap
from collections.abc import Iterator
from pathlib import Path

from wavelane.codeobj import problems
from wavelane.codeobj.bundle import bundles
from wavelane.codeobj.elf import CodeObject
from wavelane.codeobj.gpu import TracedGpu
from wavelane.codeobj.unpack import check_limit
from wavelane.diagnostics import Diagnostics, FormatError


def extract(
    name: str, path: Path, gpu: TracedGpu, number: int | None, diagnostics: Diagnostics
) -> Iterator[CodeObject]:
    """The entries that suit `gpu`, or only entry `number`. Those before any damage are kept."""
    targets: list[str] = []
    kept = kept_bytes = 0
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
        try:
            for entries in bundles(image):
                built_for = [entry.target for entry in entries]
                targets += built_for
                suited = gpu.choose(built_for)
                for entry in entries:
                    if entry.number == number or (number is None and entry.target in suited):
                        kept, kept_bytes = kept + 1, kept_bytes + entry.size_bytes
                        check_limit(kept_bytes)
                        yield CodeObject(f"{name}#{entry.number}", entry.read())
        except FormatError as error:
            diagnostics.add(problems.UNREADABLE_CODE, name, detail=str(error))
            return
    if not kept and number is not None:
        detail = f"it has no entry {number}, only {len(targets)}"
        diagnostics.add(problems.UNREADABLE_CODE, name, detail=detail)
    elif not kept:
        held = ", ".join(dict.fromkeys(targets)) or "no AMD GPU"
        detail = f"it is for {held}, the trace is from {gpu.target or gpu.generation}"
        diagnostics.add(problems.WRONG_TARGET, name, detail=detail)
