"""What to capture, and how its options are spelled."""

import re
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Literal

from wavelane.diagnostics import WavelaneError
from wavelane.words import flag

Domain = Literal[
    "hip",
    "hsa",
    "marker",
    "rccl",
    "memory-copy",
    "memory-allocation",
    "scratch-memory",
    "runtime",
    "sys",
    "none",
]


@dataclass(frozen=True)
class Request:
    """What to capture. All but the first three are spelled as rocprofv3 spells them."""

    trace: list[Domain] = field(default_factory=list)
    """An API domain to trace. May be repeated. By default hip, marker and memory-copy."""
    no_att: bool = False
    """Take no thread trace."""
    target: str | None = None
    """The GPU to check the options for, such as gfx942. By default, those of this machine."""
    kernel_include_regex: str | None = None
    """Trace only kernels whose name matches."""
    kernel_exclude_regex: str | None = None
    """Of those, leave out the ones that match."""
    kernel_iteration_range: str | None = None
    """Which launches of each kernel, from 1, as in 3 or 2,5-7. By default, the first."""
    att_gpu_index: str | None = None
    """The GPUs to trace, as in 0,2. By default, all."""
    att_target_cu: int | None = None
    """The CU (from gfx10 on, the WGP) whose instructions are traced: 0 to 15. By default, 1."""
    att_simd_select: int | None = None
    """On gfx9 a mask of SIMDs, by default 0xF. From gfx10 on, one SIMD: 0 to 3."""
    att_shader_engine_mask: int | None = None
    """The shader engines to trace. By default, 0x1."""
    att_buffer_size: str | None = None
    """For all shader engines together: 1M to 2G."""
    att_consecutive_kernels: int | None = None
    """Put this many dispatches in one buffer, starting at each chosen one."""
    att_serialize_all: bool = False
    """Run untraced kernels one at a time too."""
    att_activity: int | None = None
    """gfx9: sample the eight activity counters with this period, 1 to 16. 8 is usual."""
    att_perfcounters: str | None = None
    """gfx9: up to 8 SQ counters, as in SQ_INSTS_VALU,SQ_INSTS_LDS:3 (3 is a SIMD mask)."""
    att_perfcounter_ctrl: int | None = None
    """gfx9: their period, 1 to 32."""
    att_perfcounter_target_only: bool = False
    """gfx9: sample counters on the traced CU alone."""
    att_library_path: Path | None = None
    """The folder of AMD's decoder library, without which rocprofv3 takes no thread trace."""
    pmc: str | None = None
    """Counters to total per dispatch, as in SQ_WAVES,GRBM_COUNT."""
    pc_sampling_method: Literal["host_trap", "stochastic"] | None = None
    """Sample program counters."""
    pc_sampling_unit: Literal["time", "cycles", "instructions"] | None = None
    """The unit of the interval. By default, time for host_trap and cycles for stochastic."""
    pc_sampling_interval: int | None = None
    """Between two samples."""

    def given(self, *prefixes: str) -> list[str]:
        """The fields that are set, of those whose name starts with a prefix."""
        values = ((entry.name, getattr(self, entry.name)) for entry in fields(self))
        return [n for n, v in values if n.startswith(prefixes) and v is not None and v is not False]


def listed(name: str, text: str, pattern: str | re.Pattern[str], what: str) -> list[str]:
    items = text.replace(",", " ").split()
    for item in items or [repr(text)]:
        if not re.fullmatch(pattern, item):
            raise WavelaneError(f"{flag(name)}: {item} is not {what}.")
    return list(dict.fromkeys(items))


def gpus_of(text: str) -> list[int]:
    return [int(item) for item in listed("att_gpu_index", text, "[0-9]{1,4}", "a GPU's number")]
