"""What a thread trace holds."""

from typing import Any

import numpy as np

from wavelane.capture.att.trace import Dispatch, Engine
from wavelane.commands.info.hints import buffer_use, hints
from wavelane.sqtt.header import CUS_PER_ARRAY
from wavelane.sqtt.samples import COUNTERS_PER_BANK

_MAX_ENGINES = 256


def describe(dispatch: Dispatch, has_api_trace: bool) -> dict[str, Any]:
    """An entry of `thread_traces` in schemas/info.schema.json."""
    buffers = [_describe_engine(engine) for engine in dispatch.engines]  # This loads the code.
    return {
        "dispatch": dispatch.id,
        "gpu": dispatch.agent,
        "target": dispatch.target,
        "generation": dispatch.engines[0].survey.layout.name,
        "kernels": dispatch.kernels,
        "short_names": list(map(dispatch.short_name, dispatch.kernels)),
        "options": _options(dispatch),
        "buffer_use_bytes": buffer_use(dispatch),
        "counters": _counters(dispatch),
        "counter_period_cycles": next(filter(None, map(_counter_period, dispatch.engines)), None),
        "hints": list(hints(dispatch, has_api_trace)),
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
    engines = ["--att-shader-engine-mask", f"{mask:#x}"]
    if cu < 0:  # Decoded files name the traced unit only in their waves.
        return engines
    return ["--att-target-cu", str(cu % CUS_PER_ARRAY), "--att-simd-select", simds, *engines]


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
