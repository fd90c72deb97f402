"""Apply every rule to a kernel."""

from importlib import import_module

from wavelane.advice.att.evidence import KernelEvidence, Suggestion
from wavelane.analysis.att.selection import has_chosen_cycles, has_whole_simds

LEAST_GAIN = 0.02
"""Two runs of one kernel differ by about this much, so a smaller gain could not be confirmed."""
_OF_THE_LAUNCH = ("small_grid", "tail")
"""Each rule is the function `advise` in the module of its name, in `rules`."""
_OF_THE_CODE = (
    "draining_wait",
    "late_load",
    "few_bytes_in_flight",
    "narrow_loads",
    "spills",
    "occupancy",
    "lds_wait",
    "bank_conflicts",
    "matrix_lockstep",
    "address_arithmetic",
    "hazard_nops",
    "costly_expansion",
)


def advise(evidence: KernelEvidence) -> list[tuple[str, Suggestion]]:
    """The suggestions, each with its rule's name, the largest gain first."""
    dispatch, rules = evidence.kernel.profile.dispatch, [*_OF_THE_LAUNCH]
    if len(evidence.kernel.rows) and all(map(has_whole_simds, dispatch.engines)):
        rules += _OF_THE_CODE
    if has_chosen_cycles(dispatch):  # A stretch says nothing of how the whole launch would change.
        rules = [rule for rule in rules if rule not in (*_OF_THE_LAUNCH, "occupancy")]
    found = [
        (rule, suggestion)
        for rule in rules
        for suggestion in import_module(f"wavelane.advice.att.rules.{rule}").advise(evidence)
        if suggestion.gain >= LEAST_GAIN * evidence.part_of_span > 0
    ]
    return sorted(found, key=lambda it: -it[1].gain)
