"""A batch in the form that the analyses' kernels take."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wavelane import jit
from wavelane.analysis.sites import CATEGORIES, Sites
from wavelane.model import ints
from wavelane.readers.att.trace import Engine
from wavelane.sqtt.decode import Batch

SIMDS, SLOTS = 4, 32
LANES = SIMDS * SLOTS
NO_STAY = -1

STRETCH = jit.struct(
    "first stop is_first is_last next_time begin end wave lane stay kernel first_placed"
)
"""Records `first` to `stop` of a batch, all of one wave. `lane` is `simd * SLOTS + slot`, `stay` is
the wave's row in the survey, and `kernel` indexes `Sites.kernels`."""


class Stretches(NamedTuple):
    rows: NDArray[Any]
    records: NDArray[Any]


def stretches_of(batch: Batch, engine: Engine, sites: Sites) -> Stretches:
    """It also grows `sites` to cover the batch."""
    sites.grow()
    waves, pieces, survey = batch.waves, batch.pieces, engine.survey
    rows = jit.structs(len(waves), STRETCH)
    rows["stop"] = np.cumsum(pieces["records"])
    rows["first"] = rows["stop"] - pieces["records"]
    for name in ("is_first", "is_last", "next_time"):
        rows[name] = pieces[name]
    rows["begin"], rows["end"], rows["wave"] = waves["begin"], waves["end"], waves["number"]
    rows["lane"], rows["first_placed"] = waves["simd"] * SLOTS + waves["slot"], sites.first_placed

    positions = ints(waves["position"])
    stays = survey.stays_at(positions)
    stay = survey.stays["position"].searchsorted(positions)
    rows["stay"] = np.where(stays["has_start"], stay, NO_STAY)
    rows["kernel"] = sites.kernel_numbers(engine.kernel_names(stays))
    return Stretches(rows, batch.records)


@jit.inline
def site_of(stretch: jit.Struct, record: jit.Struct) -> int:
    if record.instruction >= 0:
        return int(stretch.first_placed + record.instruction)
    return int(stretch.kernel * CATEGORIES + record.category)
