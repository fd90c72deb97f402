"""Tell what a kernel was written in, from its name and its source files."""

import re
from typing import Literal

from wavelane.analysis.att.kernel_profile import KernelProfile

Language = Literal["Triton", "CK", "HIP"]
_CK = re.compile(r"\bck(_tile)?(::|[/\\])")
_OTHER_PYTHON = re.compile(r"flydsl|wave_lang|tilelang|tinygrad|gluon", re.IGNORECASE)
_CPP_SUFFIXES = (".hip", ".cu", ".cuh", ".cpp", ".cc", ".hpp", ".h")


def language_of(kernel: KernelProfile) -> Language | None:
    """The language, or None if nothing shows it, as for assembly or a C name with no line table."""
    name = kernel.sites.kernels[kernel.number]
    files = {frame.file for stack in kernel.stacks.values() for frame in stack}
    if any(map(_CK.search, (name, *files))):
        return "CK"
    if name.startswith("triton_") or any(file.endswith(".py") for file in files):
        return None if any(map(_OTHER_PYTHON.search, files)) else "Triton"
    if name.endswith(")") or any(file.endswith(_CPP_SUFFIXES) for file in files):
        return "HIP"
    return None
