"""LLVM's assembler and disassembler, run as black boxes."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

MC = "llvm-mc-22"
OBJDUMP = "llvm-objdump-22"
WAVE64 = "wavefrontsize64"
TRUE16 = "real-true16"

_FIRST_LINE = re.compile(r">:\n\t(.*?)// [0-9A-F]{12}:((?: [0-9A-F]{8})*)(.*)\n")
_COMMENT = re.compile(r" ?/\*.*?\*/")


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


@dataclass(frozen=True)
class Llvm:
    """LLVM, set up for one GPU."""

    cpu: str
    features: tuple[str, ...] = ()

    def plus(self, feature: str) -> "Llvm":
        return Llvm(self.cpu, (*self.features, feature))

    def decode(self, probes: Sequence[bytes]) -> list[Decoded | None]:
        """The first instruction of each probe, or None where LLVM rejects it or crashes."""
        results: list[Decoded | None] = []
        batch = len(probes)
        while len(results) < len(probes):
            listing, is_whole = self._dump(probes[len(results) : len(results) + batch])
            lines = _FIRST_LINE.findall(listing)
            results += [_decoded(*line) for line in lines]
            if is_whole:
                batch *= 64
            elif batch == 1:
                results += [None] * (1 - len(lines))
            else:  # The crash lies in what was still buffered: close in on it.
                batch = max(1, min(batch, 256) // 4)
        return results

    def assemble(self, texts: Sequence[str]) -> list[bytes | None]:
        """The encoding of each instruction, or None where LLVM refuses the text."""
        source = "".join(f"{text}\np{index}:\n" for index, text in enumerate(texts))
        listing = self._mc(source, "-show-encoding").decode()
        results: list[bytes | None] = [None] * len(texts)
        for data, index in re.findall(r"encoding: \[([0-9a-fx,]*)\]\s+p(\d+):", listing):
            results[int(index)] = bytes(int(byte, 16) for byte in data.split(","))
        return results

    def empty_object(self) -> bytes:
        return self._mc("", "-filetype=obj")

    @property
    def _options(self) -> list[str]:
        return [f"--mcpu={self.cpu}", *(f"--mattr=+{feature}" for feature in self.features)]

    def _mc(self, source: str, output: str) -> bytes:
        command = [MC, "-triple=amdgcn-amd-amdhsa", *self._options, output]
        result = subprocess.run(command, input=source.encode(), capture_output=True, check=False)
        if result.returncode < 0:  # Refused lines give 1, and the others are still assembled.
            raise RuntimeError(f"{MC} crashed: {result.stderr[-500:].decode()}")
        return result.stdout

    def _dump(self, chunks: Sequence[bytes]) -> tuple[str, bool]:
        """The listing, and whether it is whole. LLVM starts afresh at each chunk's symbol."""
        escaped = ("\\x" + chunk.hex(":").replace(":", "\\x") for chunk in chunks)
        # A branch to an untyped symbol would print as that symbol's name.
        source = "".join(
            f'.type p{index},@function\np{index}: .ascii "{text}"\n'
            for index, text in enumerate(escaped)
        )
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "probes.o")
            path.write_bytes(self._mc(source, "-filetype=obj"))
            command = [OBJDUMP, "-d", "-z", *self._options, str(path)]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
        return result.stdout, result.returncode == 0
