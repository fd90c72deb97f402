"""Make 128 MiB buffers by repeating real ones, in the way that AMD's decoder was timed."""

import hashlib
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wavelane.sqtt.header import HEADER_BYTES
from wavelane.sqtt.layouts import GFX9
from wavelane.sqtt.stream import Buffer, TokenStream
from wavelane.sqtt.tokens import Kind, of_kind

_USERDATA3 = 0xC343
_SEAM_CYCLES = 65536


class Large(NamedTuple):
    case: str
    pattern: str
    repeats: int
    sha256: str
    amd_yardsticks: float
    """AMD's CPU time to decode and stitch it, in units of the yardstick."""


LARGE = {
    "gfx950-long": Large("gfx9/gfx950_torch", "*_0_1.att", 96, "4a80b0f4b35ef451", 5.15 / 0.138),
    "gfx950-short": Large("gfx9/gfx950_torch", "*_0_5.att", 51, "daa17f1a42969563", 4.45 / 0.138),
    "gfx1100": Large("gfx11/gfx1100_gemm_big", "*_0_3.att", 5409, "bfe67a65949e0c85", 4.99 / 0.138),
    "gfx1200": Large("gfx12/gfx1200_gemm_big", "*_0_3.att", 5585, "3fcd391664bddf79", 4.06 / 0.138),
}


def make_capture(corpus: Path, large: Large, folder: Path, scale: int = 1) -> Path:
    """A folder with the repeated buffer and its code. At scale 1 it has the recorded checksum."""
    source = next((corpus / "sqtt" / large.case).rglob(large.pattern))
    if not (folder / source.name).exists():
        folder.mkdir(parents=True, exist_ok=True)
        for path in [*source.parent.glob("*.out"), *source.parent.glob("case.json")]:
            shutil.copyfile(path, folder / path.name)
        write_repeated(source, folder / source.name, large.repeats * scale)
    if scale == 1:
        with (folder / source.name).open("rb") as file:
            if not hashlib.file_digest(file, "sha256").hexdigest().startswith(large.sha256):
                raise ValueError(f"{folder} does not hold the buffer that AMD's time is for")
    return folder


def write_repeated(source: Path, target: Path, repeats: int) -> None:
    """Realtime samples are removed, since they would run backwards at each seam."""
    buffer, data = Buffer.of(source.name, source), np.fromfile(source, np.uint8)
    layout, tokens = buffer.header.layout, TokenStream(buffer, *Kind).collect()
    ends = tokens["position"] + layout.steps["nibbles"][tokens["word"] & 0xFF]
    with target.open("wb") as file:
        file.write(data[:HEADER_BYTES])
        if layout is GFX9:
            writes = of_kind(tokens, Kind.REG)
            data[writes["position"][layout.column(writes, "addr") == _USERDATA3] // 2 + 1] &= 0x7F
            stamps = of_kind(tokens, Kind.TIMESTAMP)
            values = layout.column(stamps, "value")
            period = (values[-1] - values[0] + _SEAM_CYCLES) // 4 * 4
            where = stamps["position"][:, None] // 2 + np.arange(2, 8)
            for copy in range(repeats):
                data[where] = (values + copy * period).view(np.uint8).reshape(-1, 8)[:, :6]
                file.write(data[HEADER_BYTES : ends[-1] // 2])
            return
        nibbles = np.stack((data & 0xF, data >> 4), axis=1).ravel()
        kept = np.repeat(tokens["kind"] != Kind.REALTIME, ends - tokens["position"])
        nibbles = nibbles[2 * HEADER_BYTES : ends[-1]][kept]
        nibbles = np.append(nibbles, np.zeros(len(nibbles) % 2, np.uint8))
        body = (nibbles[::2] | nibbles[1::2] << 4).tobytes()
        for _ in range(repeats):
            file.write(body)
        file.write(bytes(16))
