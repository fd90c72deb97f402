"""What a thread trace holds, and the mistakes of capturing that it shows."""

from typing import Any

import numpy as np

from wavelane.diagnostics import Diagnostics
from wavelane.readers.att.trace import Dispatch, Engine
from wavelane.sqtt import problems
from wavelane.sqtt.header import CUS_PER_ARRAY


def examine(dispatch: Dispatch, diagnostics: Diagnostics) -> None:
    first = dispatch.engines[0]
    if not any(len(engine.survey.stays["cu"]) for engine in dispatch.engines):
        if not dispatch.traced_engines:
            diagnostics.add(problems.NO_WAVES, first.name)
    elif not dispatch.traced_engines:
        diagnostics.add(problems.NO_INSTRUCTIONS, first.name, detail=_better_unit(dispatch))


def describe(dispatch: Dispatch) -> dict[str, Any]:
    """An entry of `thread_traces` in schemas/info.schema.json."""
    return {
        "dispatch": dispatch.id,
        "gpu": dispatch.agent,
        "target": dispatch.target,
        "generation": dispatch.engines[0].survey.layout.name,
        "kernels": dispatch.kernels,
        "buffers": [_describe_engine(engine) for engine in dispatch.engines],
    }


def _describe_engine(engine: Engine) -> dict[str, Any]:
    survey, totals = engine.survey, engine.totals
    return {
        "att": engine.att,
        "file": engine.name,
        "size_bytes": engine.size_bytes,
        "se": engine.se,
        "traced_cu": survey.header.cu,
        "traced_simds": list(survey.header.simds),
        "busy_cus": np.unique(survey.stays["cu"]).tolist(),
        "end_cycles": survey.end_cycles,
        "waves": len(survey.stays["cu"]),
        "traced_waves": totals.waves,
        "instructions": totals.instructions,
        "instructions_without_pc": totals.without_pc,
    }


def _better_unit(dispatch: Dispatch) -> str:
    """The options that would have traced the most waves."""
    header = dispatch.engines[0].survey.header
    cu, simd = (
        np.concatenate([e.survey.stays[name] for e in dispatch.engines]) for name in ("cu", "simd")
    )
    if header.layout.generation == 9:
        traced, busiest = f"CU {header.cu}", f"--att-target-cu {np.bincount(cu).argmax()}"
    else:
        best_cu, best_simd = divmod(int(np.bincount(cu % CUS_PER_ARRAY * 4 + simd).argmax()), 4)
        traced = f"SIMD {header.simds[0]} of WGP {header.cu % CUS_PER_ARRAY}"
        busiest = f"--att-target-cu {best_cu} --att-simd-select {best_simd}"
    return f"{traced} was traced; most waves ran on {busiest}"
