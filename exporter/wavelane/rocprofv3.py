"""Check the parameters of a capture, and run rocprofv3 with them."""

import itertools
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Literal

from wavelane.diagnostics import WavelaneError

TOPOLOGY = Path("/sys/class/kfd/kfd/topology/nodes")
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
_DEFAULT_DOMAINS: list[Domain] = ["hip", "marker", "memory-copy"]
_LIMITS = {
    "att_target_cu": (0, 15),
    "att_simd_select": (0, 0xF),
    "att_shader_engine_mask": (1, 2**32 - 1),
    "att_consecutive_kernels": (1, 2**31 - 1),
    "att_perfcounter_ctrl": (1, 32),
    "att_activity": (1, 16),
    "pc_sampling_interval": (1, 2**63 - 1),
}
_MIN_BUFFER_BYTES, _MAX_BUFFER_BYTES = 1 << 20, 2 << 30
_MAX_COUNTERS = 16  # A trace has four banks of four.
_MAX_ITERATION = 10**7  # rocprofv3 expands a range into a set.
_SIZE = re.compile(r"(0x[0-9a-f]{1,16}|[0-9]{1,18}) ?(?:([kmg])i?)?b?")
_COUNTER = re.compile(r"SQ_\w+(:(0X)?[1-9A-F])?", re.ASCII)
_PLACEHOLDER = re.compile(r"%\w+%|\{\w+\}")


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
    """gfx9: SQ counters to sample, as in SQ_INSTS_VALU,SQ_INSTS_LDS:3 (3 is a SIMD mask)."""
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


def command_line(
    request: Request, command: Sequence[str], folder: Path, program: str = "rocprofv3"
) -> list[str]:
    """Values are joined to their options by `=`, so that none can pass for an option itself."""
    if not command:
        raise WavelaneError("there is no command to record.\nEnd the line with -- ./app ARGUMENTS.")
    if placeholder := _PLACEHOLDER.search(str(folder)):
        raise WavelaneError(
            f"rocprofv3 would replace {placeholder[0]} in {folder}.\nName another folder."
        )
    _check_numbers(request)
    _check_combinations(request)
    _check_gpus(request)
    return [program, f"--output-directory={folder}", *_options(request), "--", *command]


def find_program(named: str | None) -> str | None:
    rocm = str(Path(os.environ.get("ROCM_PATH") or "/opt/rocm", "bin", "rocprofv3"))
    return next(filter(None, map(shutil.which, [named] if named else ["rocprofv3", rocm])), None)


def unused_folder() -> Path:
    names = itertools.chain(["capture"], (f"capture-{number}" for number in itertools.count(2)))
    return next(Path(name) for name in names if not os.path.lexists(name))


def run(line: Sequence[str], folder: Path) -> int:
    """Run a `command_line` that writes to `folder`. Return the exit status."""
    program, application = line[0], line[line.index("--") + 1]
    if not shutil.which(program):
        raise WavelaneError(
            f"{program} was not found.\nInstall ROCm 7.0 or later, or give --rocprofv3 FILE."
        )
    if not shutil.which(application):
        raise WavelaneError(f"{application} is no program.\nGive its path, as in ./app.")
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise WavelaneError(
                f"{folder} is in use, and two captures would mix.\nName a new or empty folder."
            )
        folder.mkdir(parents=True, exist_ok=True)
        process = subprocess.Popen(line)
    except OSError as error:
        raise WavelaneError(f"cannot use {error.filename}: {error.strerror}.") from error
    try:
        return process.wait()
    except KeyboardInterrupt:  # The profiler got it too, and is writing out what it has.
        process.wait()
        raise


def check_capture(request: Request, folder: Path, status: int) -> None:
    """Raise unless the run left something to convert."""
    if any(path.is_file() for path in folder.rglob("*" if request.no_att else "*.att")):
        return
    if status:
        raise WavelaneError(
            f"the run {ending(status)} and left no trace in {folder}.\nSee its messages above."
        )
    raise WavelaneError(
        f"the run left no trace in {folder}.\nCheck that it launches a kernel which the "
        "--kernel options let through, and that ROCm is 7.0 or later."
    )


def ending(status: int) -> str:
    return f"was ended by signal {-status}" if status < 0 else f"failed with status {status}"


def local_generations() -> list[int]:
    """The major version of each GPU that the kernel driver shows, in the driver's order."""
    try:
        nodes = sorted(TOPOLOGY.iterdir(), key=lambda node: (len(node.name), node.name))
        text = "".join((node / "properties").read_text("ascii") for node in nodes)
    except OSError:  # No driver, or a container that may not see every GPU.
        return []
    versions = map(int, re.findall(r"^gfx_target_version (\d+)$", text, re.MULTILINE))
    return [version // 10_000 for version in versions if version]


def _options(request: Request) -> Iterator[str]:
    yield "--kernel-trace"  # A thread trace is placed in time by the record of its dispatch.
    domains = dict.fromkeys(request.trace or _DEFAULT_DOMAINS)
    yield from (f"--{domain}-trace" for domain in domains if domain != "none")
    if not request.no_att:
        yield "--att"
    if method := request.pc_sampling_method:
        yield "--pc-sampling-beta-enabled"
        if not request.pc_sampling_unit:
            yield f"--pc-sampling-unit={'time' if method == 'host_trap' else 'cycles'}"
    for name in request.given("kernel_", "att_", "pc_sampling_"):
        value = _value(name, getattr(request, name))
        yield _option(name) if value is True else f"{_option(name)}={value}"
    if request.pmc is not None:
        yield from ("--pmc", *_items("pmc", request.pmc, r"\w+", "a counter"))


def _value(name: str, value: object) -> object:
    """A value in the one form that rocprofv3 parses."""
    match name, value:
        case "att_simd_select" | "att_shader_engine_mask", int():
            return hex(value)
        case "att_buffer_size", str():
            return _buffer_bytes(value)
        case "att_gpu_index", str():
            return ",".join(map(str, _gpus(value)))
        case "att_perfcounters", str():
            return " ".join(_counters(value))
        case "kernel_iteration_range", str():
            return _iterations(value)
        case "kernel_include_regex" | "kernel_exclude_regex", str():
            try:
                re.compile(value)
            except re.error as error:
                message = f"{_option(name)} {value} is no regular expression: {error}."
                raise WavelaneError(message) from error
    return value


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")


def _items(name: str, text: str, pattern: str | re.Pattern[str], what: str) -> list[str]:
    items = text.replace(",", " ").split()
    for item in items or [repr(text)]:
        if not re.fullmatch(pattern, item):
            raise WavelaneError(f"{_option(name)}: {item} is not {what}.")
    return list(dict.fromkeys(items))


def _gpus(text: str) -> list[int]:
    return [int(item) for item in _items("att_gpu_index", text, "[0-9]{1,4}", "a GPU's number")]


def _counters(text: str) -> list[str]:
    names = _items("att_perfcounters", text.upper(), _COUNTER, "SQ_NAME or SQ_NAME:SIMD_MASK")
    if len(names) > _MAX_COUNTERS:
        raise WavelaneError(f"a thread trace holds at most {_MAX_COUNTERS} counters.\nName fewer.")
    return names


def _iterations(text: str) -> str:
    name, text = "kernel_iteration_range", re.sub(r"[][]", " ", text)
    items = _items(name, text, "[0-9]{1,18}(-[0-9]{1,18})?", "N or FIRST-LAST")
    for item in items:
        bounds = [int(bound) for bound in item.split("-")]
        if not 1 <= bounds[0] <= bounds[-1] <= _MAX_ITERATION:
            raise WavelaneError(
                f"{_option(name)}: {item} names no launches.\n"
                f"They count upwards, from 1 to at most {_MAX_ITERATION:,}."
            )
    return ",".join(items)


def _buffer_bytes(text: str) -> int:
    size = 0
    if match := _SIZE.fullmatch(text.lower()):
        size = int(match[1], 16 if "x" in match[1] else 10) << 10 * " kmg".index(match[2] or " ")
    if not _MIN_BUFFER_BYTES <= size <= _MAX_BUFFER_BYTES:
        raise WavelaneError(f"--att-buffer-size cannot be {text}.\nGive 1M to 2G, as in 512M.")
    return size


def _check_numbers(request: Request) -> None:
    for name, (low, high) in _LIMITS.items():
        if (value := getattr(request, name)) is not None and not low <= value <= high:
            raise WavelaneError(f"{_option(name)} cannot be {value}.\nGive {low} to {high:,}.")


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
                f"{_option(one[0])} does not go with {_option(other[0])}.\nLeave one out."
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
            raise WavelaneError(f"{_option(given[0])} needs {' or '.join(map(_option, needed))}.")


def _check_gpus(request: Request) -> None:
    """Where neither the user nor the driver says what the GPUs are, this is left to rocprofv3."""
    if request.target is not None:
        if not (match := re.fullmatch(r"gfx(9|1[0-9])[0-9a-f]{2}", request.target.lower())):
            raise WavelaneError(f"--target {request.target} is no GPU.\nGive a name like gfx942.")
        generations = [int(match[1])]
    elif (generations := local_generations()) and request.att_gpu_index is not None:
        gpus = _gpus(request.att_gpu_index)
        if max(gpus) >= len(generations):
            raise WavelaneError(
                f"there is no GPU {max(gpus)}.\nThis machine has 0 to {len(generations) - 1}."
            )
        generations = [generations[gpu] for gpu in gpus]

    simds, counters = request.att_simd_select, request.given("att_activity", "att_perfcounter")
    if generations and min(generations) > 9:
        if counters:
            raise WavelaneError(f"{_option(counters[0])} works on gfx9 only.\nUse --pmc instead.")
        if simds is not None and simds > 3:
            raise WavelaneError("from gfx10 on, --att-simd-select names one SIMD.\nGive 0 to 3.")
    elif generations and max(generations) == 9 and simds == 0:
        raise WavelaneError("on gfx9, --att-simd-select is a mask of SIMDs.\nGive 0x1 to 0xF.")
