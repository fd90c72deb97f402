"""Warn of a thread trace that holds nothing, and say how to capture one that does."""

from collections.abc import Sequence

import numpy as np

from wavelane.capture.att.trace import Dispatch, Engine
from wavelane.diagnostics import Diagnostics
from wavelane.sqtt import problems
from wavelane.sqtt.header import CUS_PER_ARRAY


def examine(dispatch: Dispatch, diagnostics: Diagnostics) -> None:
    if dispatch.traced_engines:
        return
    name = dispatch.engines[0].name
    if any(len(engine.survey.stays["cu"]) for engine in dispatch.engines):
        diagnostics.add(problems.NO_INSTRUCTIONS, name, detail=remedy(dispatch.engines))
    else:
        diagnostics.add(problems.NO_WAVES, name)


def remedy(engines: Sequence[Engine]) -> str:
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
    advice = f"most waves ran on {busiest}"
    return f"{traced} was traced; {advice}" if header.cu >= 0 else advice
