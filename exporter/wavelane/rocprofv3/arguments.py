"""A request as rocprofv3's command line."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from wavelane.diagnostics import WavelaneError
from wavelane.rocprofv3.checks import check
from wavelane.rocprofv3.patterns import check_pattern
from wavelane.rocprofv3.request import Domain, Request, gpus_of, listed
from wavelane.words import flag

_DEFAULT_DOMAINS: list[Domain] = ["hip", "marker", "memory-copy"]
_MIN_BUFFER_BYTES, _MAX_BUFFER_BYTES = 1 << 20, 2 << 30
_MAX_COUNTERS = 8  # The tokens have room for 16, but AMD's aqlprofile refuses a ninth.
_MAX_ITERATION = 10**7  # rocprofv3 expands a range into a set.
_SIZE = re.compile(r"(0x[0-9a-f]{1,16}|[0-9]{1,18}) ?(?:([kmg])i?)?b?")
_UNITS = {"k": 2**10, "m": 2**20, "g": 2**30}
_COUNTER = re.compile(r"SQ_\w+(:(0X)?[1-9A-F])?", re.ASCII)
_PLACEHOLDER = re.compile(r"%\w+%|\{\w+\}")


def command_line(request: Request, command: Sequence[str], folder: Path, program: str) -> list[str]:
    """The command to run. Values are joined to options by `=`, so that none passes for one."""
    if not command:
        raise WavelaneError("there is no command to record.\nEnd the line with -- ./app ARGUMENTS.")
    folder = folder.absolute()  # rocprofv3 writes at exit, from wherever the program is by then.
    if placeholder := _PLACEHOLDER.search(str(folder)):
        raise WavelaneError(
            f"rocprofv3 would replace {placeholder[0]} in {folder}.\nName another folder."
        )
    check(request)
    return [program, f"--output-directory={folder}", *_options(request), "--", *command]


def _options(request: Request) -> Iterator[str]:
    yield "--kernel-trace"  # A thread trace is placed in time by the record of its dispatch.
    domains = dict.fromkeys(request.trace or _DEFAULT_DOMAINS)
    yield from (f"--{domain}-trace" for domain in domains if domain != "none")
    if not request.no_att:
        yield "--att"
    if method := request.pc_sampling_method:
        yield "--pc-sampling-beta-enabled"
        yield "--output-format=json"  # The default, a database, has no place for the samples.
        if not request.pc_sampling_unit:
            yield f"--pc-sampling-unit={'time' if method == 'host_trap' else 'cycles'}"
    for name in request.given("kernel_", "att_", "pc_sampling_"):
        value = _value(name, getattr(request, name))
        yield flag(name) if value is True else f"{flag(name)}={value}"
    if request.pmc is not None:
        yield from ("--pmc", *listed("pmc", request.pmc, r"\w+", "a counter"))


def _value(name: str, value: object) -> object:
    """A value in the one form that rocprofv3 parses."""
    match name, value:
        case "att_simd_select" | "att_shader_engine_mask", int():
            return hex(value)
        case "att_buffer_size", str():
            return _buffer_bytes(value)
        case "att_gpu_index", str():
            return ",".join(map(str, gpus_of(value)))
        case "att_perfcounters", str():
            return " ".join(_counters(value))
        case "kernel_iteration_range", str():
            return _iterations(value)
        case "kernel_include_regex" | "kernel_exclude_regex", str():
            check_pattern(flag(name), value)
        case "att_library_path", Path():
            return value.absolute()
    return value


def _counters(text: str) -> list[str]:
    names = listed("att_perfcounters", text.upper(), _COUNTER, "SQ_NAME or SQ_NAME:SIMD_MASK")
    if len(names) > _MAX_COUNTERS:
        raise WavelaneError(f"a thread trace holds at most {_MAX_COUNTERS} counters.\nName fewer.")
    return names


def _iterations(text: str) -> str:
    name, text = "kernel_iteration_range", re.sub(r"[][]", " ", text)
    items = listed(name, text, "[0-9]{1,18}(-[0-9]{1,18})?", "N or FIRST-LAST")
    for item in items:
        bounds = [int(bound) for bound in item.split("-")]
        if not 1 <= bounds[0] <= bounds[-1] <= _MAX_ITERATION:
            raise WavelaneError(
                f"{flag(name)}: {item} names no launches.\n"
                f"They count upwards, from 1 to at most {_MAX_ITERATION:,}."
            )
    return ",".join(items)


def _buffer_bytes(text: str) -> int:
    size = 0
    if match := _SIZE.fullmatch(text.lower()):
        size = int(match[1], 16 if "x" in match[1] else 10) * _UNITS.get(match[2], 1)
    if not _MIN_BUFFER_BYTES <= size <= _MAX_BUFFER_BYTES:
        raise WavelaneError(f"--att-buffer-size cannot be {text}.\nGive 1M to 2G, as in 512M.")
    return size
