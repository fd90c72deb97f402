"""The names that five generations of tools give to kinds of record, and rocprofv3's for them."""

import re

KERNEL = "kernel_dispatch"
COPY = "memory_copy"
GPU_OP = "gpu_op"
"""Device work that is neither a kernel nor a copy, such as a fill."""
HIP = "hip_api"
ALLOCATION = "memory_allocation"
SCRATCH = "scratch_memory"
MARKER = "marker_api"
OPERATOR = "operator"
"""An operator of a framework, such as `aten::mm`."""
CPU_OP = "cpu_op"
"""The domain of PyTorch's operators."""
PYTHON = "python"
FRAME = "python_function"
"""The domain of PyTorch's Python frames. rocprof-sys has regions of the same category."""
GPU_RANGE = "gpu_annotation"
"""A range as its profiler draws it over the kernels that it launched. It is no work itself."""
OF_PYTORCH = (CPU_OP, FRAME, "gpu_user_annotation")
KFD = "kfd_events"
PC_SAMPLE = "pc_sampling"
COUNTER = "counter"
"""A record of this category is no slice, but one value of a counter track."""

LAUNCHED = (KERNEL, COPY, GPU_OP)
"""What a call can start on a device."""
ON_DEVICE = (*LAUNCHED, PC_SAMPLE)
NOT_CALLERS = (*ON_DEVICE, ALLOCATION, SCRATCH, COUNTER, KFD, GPU_RANGE)
"""What neither launches work nor encloses a launch. With no call traced, work links to a range."""
GEMMS = ("aten::mm", "aten::bmm", "aten::addmm", "aten::baddbmm", "aten::_scaled_mm")
"""The operators that multiply two matrices."""
LAUNCHES_GRAPH = re.compile("GraphLaunch")
"""Is found in the name of each call that launches a graph."""
BACKTRACES = ("timer_sampling", "overflow_sampling")
METRIC = "METRIC"
"""The domain of counter values that were sampled or recorded on the host."""
RECORDED = "RECORDER"
"""The domain of the regions that `wavelane.Recorder` writes, whatever their category."""
GRAPH_LAUNCH = "GRAPH_LAUNCH"
"""The name of the `GPU_OP` that stands for one launch of a whole HIP graph."""
STREAMED_COUNTERS = "SPM"
"""The domain of counter values that come from GPU hardware counters."""

_CATEGORIES = {
    KERNEL: "kernel_dispatch|kernelexecution|task",
    COPY: "memory_copy|copy.*|async-copy",
    GPU_OP: "fillbuffer|barrier|marker_op|hip_event|hip_graph|graph_launch",
    ALLOCATION: "memory_allocat(e|ion)",
    "hip_api": "hip(_.*)?",
    "hsa_api": "hsa(_.*)?",
    MARKER: "marker_.*|usermarker|roctx",
    "rccl_api": "rccl(_api)?",
    "openmp": "ompt",
    KFD: "kfd(_(?!api$).*)?|page_migration",
    PC_SAMPLE: "pc_sampl.*",
}
_FINER = {
    "hip_api": {"__hip": "hip_compiler_api", "": "hip_runtime_api"},
    "hsa_api": {
        "hsa_amd_": "hsa_amd_ext_api",
        "hsa_ext_program": "hsa_finalize_ext_api",
        "hsa_ext_": "hsa_image_ext_api",
        "": "hsa_core_api",
    },
    MARKER: {
        "roctxProfiler": "marker_control_api",
        "roctxName": "marker_name_api",
        "": "marker_core_api",
    },
}
_ALIASES = {MARKER: "roctx", "openmp": "ompt"}
_PAGE_MIGRATION = "page_migration"

ROCM_DOMAINS = frozenset(
    [*_CATEGORIES, *_ALIASES.values(), SCRATCH, _PAGE_MIGRATION]
    + [finer for by_prefix in _FINER.values() for finer in by_prefix.values()]
    + [f"kfd_{what}" for what in ("page_migrate", "page_fault", "queue")]
    + [f"kfd_event_{what}" for what in ("page_migrate", "page_fault", "queue")]
    + ["kfd_event_unmap_from_gpu", "kfd_event_dropped_events", "marker_core_range_api"]
    + ["rocdecode_api", "rocjpeg_api", "hip_stream", "code_object", "runtime_initialization"]
    + ["correlation_id_retirement"]
)
"""The names that a filter may use whatever the inputs hold."""


def plain(domain: str) -> str:
    """A domain's name without what only tells which tool wrote it."""
    return re.sub(r"^rocm_|_domain$|(?<=_api)_ext$", "", domain.lower())


def category_of(domain: str) -> str:
    """rocprofv3's category for a domain. An unknown domain is its own category."""
    name = plain(domain)
    return next((key for key, names in _CATEGORIES.items() if re.fullmatch(names, name)), name)


def is_rocm(category: str) -> bool:
    return category in ROCM_DOMAINS or category.endswith("_api")


def holds_ranges(category: str) -> bool:
    """Whether it is that of markers, or of regions that the program recorded itself."""
    return category == MARKER or not is_rocm(category)


def is_call(category: str) -> bool:
    return category.endswith("_api") and category != MARKER


def names_of(category: str, domain: str, operation: str) -> set[str]:
    """All the domain names by which a filter selects an operation."""
    names = {category.lower(), plain(domain), _ALIASES.get(category, category.lower())}
    if "page_migrat" in domain.lower():
        names.add(_PAGE_MIGRATION)
    by_prefix = _FINER.get(category, {})
    if names.isdisjoint([*by_prefix.values(), "hip_stream"]):  # Only rocprofv3 stores the finer.
        names.update([by_prefix[key] for key in by_prefix if operation.startswith(key)][:1])
    return names
