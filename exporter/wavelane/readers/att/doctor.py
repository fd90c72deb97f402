"""What a thread trace holds, and the mistakes of capturing that it shows."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from wavelane.diagnostics import Diagnostics
from wavelane.readers.att.trace import Dispatch, Engine
from wavelane.sqtt import problems
from wavelane.sqtt.header import CUS_PER_ARRAY
from wavelane.sqtt.samples import COUNTERS_PER_BANK

_SET_UP_KERNELS = re.compile(
    r"^__amd_rocclr_|\bFillFunctor\b|\bdistribution_elementwise_|\bdirect_copy_kernel"
)
_LARGE_BYTES = 16 << 20
_COLD = 1.5
_PROBED_INSTRUCTIONS = 128
_MAX_ENGINES = 256


def examine(dispatch: Dispatch, diagnostics: Diagnostics) -> None:
    first = dispatch.engines[0]
    if not any(len(engine.survey.stays["cu"]) for engine in dispatch.engines):
        if not dispatch.traced_engines:
            diagnostics.add(problems.NO_WAVES, first.name)
    elif not dispatch.traced_engines:
        diagnostics.add(problems.NO_INSTRUCTIONS, first.name, detail=_remedy(dispatch.engines))


def describe(dispatch: Dispatch, has_api_trace: bool) -> dict[str, Any]:
    """An entry of `thread_traces` in schemas/info.schema.json."""
    buffers = [_describe_engine(engine) for engine in dispatch.engines]  # This loads the code.
    return {
        "dispatch": dispatch.id,
        "gpu": dispatch.agent,
        "target": dispatch.target,
        "generation": dispatch.engines[0].survey.layout.name,
        "kernels": dispatch.kernels,
        "options": _options(dispatch),
        "buffer_use_bytes": max(it.size_bytes for it in dispatch.engines)
        * len(dispatch.all_engines),
        "counters": _counters(dispatch),
        "counter_period_cycles": next(filter(None, map(_counter_period, dispatch.engines)), None),
        "hints": list(_hints(dispatch, has_api_trace)),
        "buffers": buffers,
    }


def _describe_engine(engine: Engine) -> dict[str, Any]:
    survey, totals = engine.survey, engine.totals
    return {
        "att": engine.att,
        "file": engine.name,
        "size_bytes": engine.size_bytes,
        "se": engine.se,
        "traced_cu": survey.header.cu if survey.header.cu >= 0 else None,
        "traced_simds": list(survey.header.simds),
        "busy_cus": np.unique(survey.stays["cu"]).tolist(),
        "end_cycles": survey.end_cycles,
        "waves": len(survey.stays["cu"]),
        "traced_waves": totals.waves,
        "instructions": totals.instructions,
        "instructions_without_pc": totals.without_pc,
    }


def _options(dispatch: Dispatch) -> list[str]:
    """The rocprofv3 options that the files bear witness to."""
    header = dispatch.engines[0].survey.header
    is_gfx9 = header.layout.generation == 9
    simds = f"{sum(1 << simd for simd in header.simds):#x}" if is_gfx9 else str(header.simds[0])
    mask = sum(1 << se for se in dispatch.all_engines if se < _MAX_ENGINES)
    cu = max(engine.survey.header.cu for engine in dispatch.engines)
    if cu < 0:  # Decoded files name the traced unit only in their waves.
        return ["--att-shader-engine-mask", f"{mask:#x}"]
    cu %= CUS_PER_ARRAY
    return [
        "--att-target-cu",
        str(cu),
        "--att-simd-select",
        simds,
        "--att-shader-engine-mask",
        f"{mask:#x}",
    ]


def _counters(dispatch: Dispatch) -> list[str]:
    banks = max(int(e.survey.counters["bank"].max(initial=-1)) + 1 for e in dispatch.engines)
    unnamed = [f"counter{index}" for index in range(COUNTERS_PER_BANK * banks)]
    return list(dispatch.counter_names) or unnamed


def _counter_period(engine: Engine) -> int | None:
    """The usual distance between two samples of one bank of one compute unit."""
    samples = engine.survey.counters
    order = np.lexsort((samples["time"], samples["bank"], samples["cu"]))
    same = (np.diff(samples["cu"][order]) == 0) & (np.diff(samples["bank"][order]) == 0)
    steps = np.diff(samples["time"][order])[same]
    return int(np.median(steps[steps > 0])) if (steps > 0).any() else None


def _hints(dispatch: Dispatch, has_api_trace: bool) -> Iterator[str]:
    """What would make a sound capture more useful. Losses are diagnostics instead."""
    if any(_SET_UP_KERNELS.search(name) for name in dispatch.kernels[:1]):
        yield "This looks like a copy or set-up kernel. Choose yours with --kernel-include-regex."
    idle = [
        e for e in dispatch.engines if len(e.survey.stays["cu"]) and not e.survey.has_instructions
    ]
    if idle and dispatch.traced_engines:
        count = f"{len(idle)} of {len(dispatch.engines)}"
        yield f"{count} shader engines have waves but no instructions: {_remedy(idle)}."
    size_bytes = max(engine.size_bytes for engine in dispatch.engines)
    if size_bytes > _LARGE_BYTES or _is_cut(dispatch):
        needed = size_bytes * len(dispatch.all_engines)
        yield (
            f"The fullest shader engine wrote {size_bytes / 2**20:,.1f} MiB, and all share the "
            f"buffer equally. This dispatch needs {'over' if _is_cut(dispatch) else 'at least'} "
            f"--att-buffer-size {max(needed, 1 << 20):#x}."
        )
    if _starts_cold(dispatch):
        yield (
            "The first waves took much longer than later ones, as with cold caches. "
            "Trace a later launch with --kernel-iteration-range."
        )
    program = dispatch.program
    if len(program) and not any(
        any(program.library.sources_at(it.code_object_id, it.addresses[:_PROBED_INSTRUCTIONS]))
        for _, it in program.functions
    ):
        yield "The code has no source lines. Build it with -g or -gline-tables-only."
    if not has_api_trace:
        yield "No API trace says when this ran. Add --kernel-trace to see it under its dispatch."


def _is_cut(dispatch: Dispatch) -> bool:
    incidents = (it for engine in dispatch.engines for it in engine.survey.incidents)
    return any(incident.problem == problems.CUT_SHORT for incident in incidents)


def _starts_cold(dispatch: Dispatch) -> bool:
    """Whether the first wave of a slot typically lives half as long again as the later ones."""
    stays = dispatch.engines[0].survey.stays
    places = np.stack([stays[name] for name in ("cu", "simd", "slot")])
    is_first = np.zeros(places.shape[1], np.bool_)
    is_first[np.unique(np.ravel_multi_index(places, places.max(1, initial=0) + 1), True)[1]] = True
    life = stays["end"] - stays["begin"]
    later = life[~is_first]
    has_both = len(later) >= is_first.sum() > 0
    return bool(has_both and np.median(life[is_first]) > _COLD * np.median(later))


def _remedy(engines: Sequence[Engine]) -> str:
    """For engines with no instructions: the options that would have traced the most waves."""
    header = engines[0].survey.header
    if any(engine.survey.is_on_traced_unit.any() for engine in engines):
        return "waves ran on the traced unit, so the profiler did not ask there for instructions"
    cu, simd = (np.concatenate([e.survey.stays[name] for e in engines]) for name in ("cu", "simd"))
    if header.layout.generation == 9:
        traced, busiest = f"CU {header.cu}", f"--att-target-cu {np.bincount(cu).argmax()}"
    else:
        best_cu, best_simd = divmod(int(np.bincount(cu % CUS_PER_ARRAY * 4 + simd).argmax()), 4)
        traced = f"SIMD {header.simds[0]} of WGP {header.cu % CUS_PER_ARRAY}"
        busiest = f"--att-target-cu {best_cu} --att-simd-select {best_simd}"
    return f"{traced} was traced; " * (header.cu >= 0) + f"most waves ran on {busiest}"
