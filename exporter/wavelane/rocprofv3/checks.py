"""Refuse a request that rocprofv3 or the GPUs would not take."""

import re
from pathlib import Path

from wavelane.diagnostics import WavelaneError
from wavelane.rocprofv3.request import Request, gpus_of
from wavelane.words import flag

TOPOLOGY = Path("/sys/class/kfd/kfd/topology/nodes")
_LIMITS = {
    "att_target_cu": (0, 15),
    "att_simd_select": (0, 0xF),
    "att_shader_engine_mask": (1, 2**32 - 1),
    "att_consecutive_kernels": (1, 2**31 - 1),
    "att_perfcounter_ctrl": (1, 32),
    "att_activity": (1, 16),
    "pc_sampling_interval": (1, 2**63 - 1),
}


def check(request: Request) -> None:
    for name, (low, high) in _LIMITS.items():
        if (value := getattr(request, name)) is not None and not low <= value <= high:
            raise WavelaneError(f"{flag(name)} cannot be {value}.\nGive {low} to {high:,}.")
    _check_combinations(request)
    _check_gpus(request)


def _check_combinations(request: Request) -> None:
    own_counters = request.given("att_perfcounters", "att_perfcounter_ctrl")
    exclusive = [
        (request.given("no_att"), request.given("att_")),
        (request.given("att_activity"), own_counters),
        (request.given("pmc"), request.given("att_activity", "att_perfcounter")),
    ]
    for one, other in exclusive:
        if one and other:
            raise WavelaneError(
                f"{flag(one[0])} does not go with {flag(other[0])}.\nLeave one out."
            )
    needs = [
        ("att_perfcounters", ["att_perfcounter_ctrl"]),
        ("att_perfcounter_ctrl", ["att_perfcounters"]),
        ("att_perfcounter_target_only", ["att_activity", "att_perfcounters"]),
        ("pc_sampling_", ["pc_sampling_method"]),
        ("pc_sampling_", ["pc_sampling_interval"]),
    ]
    for prefix, needed in needs:
        if (given := request.given(prefix)) and not request.given(*needed):
            raise WavelaneError(f"{flag(given[0])} needs {' or '.join(map(flag, needed))}.")


def _check_gpus(request: Request) -> None:
    """Check the options against the GPUs, if the user or the driver says what those are."""
    if request.target is not None:
        if not (match := re.fullmatch(r"gfx(9|1[0-9])[0-9a-f]{2}", request.target.lower())):
            raise WavelaneError(f"--target {request.target} is no GPU.\nGive a name like gfx942.")
        generations = [int(match[1])]
    elif (generations := _local_generations()) and request.att_gpu_index is not None:
        gpus = gpus_of(request.att_gpu_index)
        if max(gpus) >= len(generations):
            raise WavelaneError(
                f"there is no GPU {max(gpus)}.\nThis machine has 0 to {len(generations) - 1}."
            )
        generations = [generations[gpu] for gpu in gpus]

    simds, counters = request.att_simd_select, request.given("att_activity", "att_perfcounter")
    if generations and min(generations) > 9:
        if counters:
            raise WavelaneError(f"{flag(counters[0])} works on gfx9 only.\nUse --pmc instead.")
        if simds is not None and simds > 3:
            raise WavelaneError("from gfx10 on, --att-simd-select names one SIMD.\nGive 0 to 3.")
    elif generations and max(generations) == 9 and simds == 0:
        raise WavelaneError("on gfx9, --att-simd-select is a mask of SIMDs.\nGive 0x1 to 0xF.")


def _local_generations() -> list[int]:
    """The major version of each GPU that the kernel driver shows, in the driver's order."""
    try:
        nodes = sorted(TOPOLOGY.iterdir(), key=lambda node: (len(node.name), node.name))
        text = "".join((node / "properties").read_text("ascii") for node in nodes)
    except OSError:  # No driver, or a container that may not see every GPU.
        return []
    versions = map(int, re.findall(r"^gfx_target_version (\d+)$", text, re.MULTILINE))
    return [version // 10_000 for version in versions if version]
