"""What can be wrong with a thread trace."""

from typing import NamedTuple

from wavelane.diagnostics import Problem
from wavelane.model import Ints

DATA_LOST = Problem(
    "data_lost",
    "The tracer dropped packets. Waves that ran then lack instructions, and their later ones have "
    "no PC. Trace fewer shader engines, or sample counters less often.",
)
DAMAGED_TOKEN = Problem(
    "damaged_token",
    "Some bytes are no valid token and were skipped, so records near them may be wrong. "
    "Copy or capture the file again.",
)
DAMAGED_TAIL = Problem(
    "damaged_tail",
    "The file is damaged from some point on, and was decoded up to there. "
    "Copy or capture it again.",
)
CUT_SHORT = Problem(
    "cut_short",
    "The trace is cut short: it ends inside a token or while waves still run. What came before is "
    "kept. If the file is whole, the buffer was full: raise --att-buffer-size.",
)
WAVE_WITHOUT_END = Problem(
    "wave_without_end",
    "A wave's end is missing, and another wave took its slot. Packets were lost.",
)
WAVE_WITHOUT_START = Problem(
    "wave_without_start",
    "Waves were already running when the trace began, so their start and kernel are unknown, "
    "and their instructions have no PC.",
    loses_data=False,
)
TRACER_STALLED = Problem(
    "tracer_stalled",
    "The tracer held the shaders back to drain its queue, so times there are inflated. "
    "Trace fewer shader engines, or sample counters less often.",
    loses_data=False,
)
CODE_MISSING = Problem(
    "code_missing",
    "The code of some instructions is not at hand, so they are named by class and have no PC. "
    "Copy the *_code_object_id_*.out files too, or give --code-object FILE[@ADDRESS].",
)
CODE_MISMATCH = Problem(
    "code_mismatch",
    "Waves do not follow the code given for them, so instructions are named by class and have no "
    "PC. Either the code object is from another build, or the buffer is damaged.",
)
UNREADABLE_BUFFER = Problem("unreadable_buffer", "This buffer was left out.")
NO_WAVES = Problem(
    "no_waves",
    "No wave ran on any traced shader engine. Launch more workgroups, or widen "
    "--att-shader-engine-mask.",
    loses_data=False,
)
NO_INSTRUCTIONS = Problem(
    "no_instructions",
    "This dispatch has waves but no instructions, which only the traced unit reports. "
    "Launch more workgroups, or change --att-target-cu or --att-simd-select.",
    loses_data=False,
)


class Incident(NamedTuple):
    """The stretches of time at which a problem occurred."""

    problem: Problem
    start_cycles: Ints
    end_cycles: Ints
