"""What the analyses cannot tell when a selection leaves waves out."""

from wavelane.capture.att.scope import FOREVER
from wavelane.capture.att.trace import Dispatch, Engine
from wavelane.diagnostics import Problem

PART_OF_SIMD = Problem(
    "part_of_simd",
    "Only the chosen waves count, so pipe use, lost time and hidden latency are not those of the "
    "SIMD, and bubbles and pipe rows are left out. Choose with --simd instead of --wave for them.",
    loses_data=False,
)
PART_OF_WORKGROUP = Problem(
    "part_of_workgroup",
    "The selection leaves out waves of a workgroup, so no wave is named as the last to its "
    "barriers. Leave out --simd and --wave for that.",
    loses_data=False,
)


def has_whole_simds(engine: Engine) -> bool:
    return not engine.dispatch.scope.waves


def has_chosen_cycles(dispatch: Dispatch) -> bool:
    return dispatch.scope.start_cycles > 0 or dispatch.scope.end_cycles < FOREVER
