"""LLVM's assembler and disassembler, run as black boxes."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

MC = "llvm-mc-22"
OBJDUMP = "llvm-objdump-22"

_LINE = r"\t(.*?)// ([0-9A-F]{12}):((?: [0-9A-F]{8})*)(.*)"
_COMMENT = re.compile(r"/\*.*?\*/")


class Decoded(NamedTuple):
    size_bytes: int
    text: str
    """Without comments, and with single spaces."""
    is_clean: bool
    """False if LLVM remarks that an operand is not allowed."""


def is_installed() -> bool:
    return bool(shutil.which(MC) and shutil.which(OBJDUMP))


def _decoded(text: str, dwords: str, remark: str) -> Decoded | None:
    if text.startswith("."):
        return None
    is_clean = "/*" not in text and ";" not in remark
    return Decoded(dwords.count(" ") * 4, " ".join(_COMMENT.sub("", text).split()), is_clean)


def _mc(target: str, wave64: bool) -> list[str]:
    return [MC, "-triple=amdgcn-amd-amdhsa", f"-mcpu={target}", *_features(wave64)]


def _features(wave64: bool) -> list[str]:
    return ["--mattr=+wavefrontsize64"] if wave64 else []


def _dump(chunks: Sequence[bytes], target: str, wave64: bool) -> tuple[str, bool]:
    """The listing, and whether it is whole. LLVM starts afresh at each chunk's symbol."""
    # Branches print as numbers unless their target is an untyped symbol.
    escaped = ("\\x" + chunk.hex(":").replace(":", "\\x") for chunk in chunks)
    source = "".join(
        f'.type p{index},@function\np{index}: .ascii "{text}"\n'
        for index, text in enumerate(escaped)
    )
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "probes.o")
        assemble = [*_mc(target, False), "-filetype=obj", "-o", str(path)]
        subprocess.run(assemble, input=source, text=True, check=True)
        dump = [OBJDUMP, "-d", "-z", *_features(wave64), str(path)]
        result = subprocess.run(dump, capture_output=True, text=True, check=False)
    return result.stdout, result.returncode == 0


def sweep(code: bytes, target: str) -> dict[int, Decoded]:
    """The instructions that LLVM finds in `code`, by offset."""
    listing, is_whole = _dump([code], target, False)
    if not is_whole:
        raise RuntimeError(f"{OBJDUMP} crashed on {len(code)} bytes of {target} code")
    lines = re.findall(_LINE, listing)
    found = {int(at, 16): _decoded(text, dwords, remark) for text, at, dwords, remark in lines}
    return {offset: decoded for offset, decoded in found.items() if decoded}


def decode(probes: Sequence[bytes], target: str, *, wave64: bool = False) -> list[Decoded | None]:
    """The first instruction of each probe, or None where LLVM rejects it or crashes."""
    results: list[Decoded | None] = []
    batch = len(probes)
    while len(results) < len(probes):
        listing, is_whole = _dump(probes[len(results) : len(results) + batch], target, wave64)
        lines = re.findall(f">:\n{_LINE}\n", listing)
        results += [_decoded(text, dwords, remark) for text, _, dwords, remark in lines]
        if is_whole:
            batch *= 64
        elif batch == 1:
            results += [None] * (1 - len(lines))
        else:  # The crash lies in what was still buffered: close in on it.
            batch = max(1, min(batch, 256) // 4)
    return results


def assemble(texts: Sequence[str], target: str, *, wave64: bool = False) -> list[bytes | None]:
    """The encoding of each instruction, or None where LLVM refuses the text."""
    source = "".join(f"{text}\np{index}:\n" for index, text in enumerate(texts))
    command = [*_mc(target, wave64), "-show-encoding"]
    output = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    results: list[bytes | None] = [None] * len(texts)
    for data, index in re.findall(r"encoding: \[([0-9a-fx,]*)\]\s+p(\d+):", output.stdout):
        results[int(index)] = bytes(int(byte, 16) for byte in data.split(","))
    return results
