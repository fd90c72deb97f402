"""What can be wrong with the code of a thread trace."""

from wavelane.diagnostics import Problem

UNREADABLE_CODE = Problem(
    "unreadable_code_object",
    "This code object cannot be used, so its instructions are named by class. Copy it again or, "
    "if it is not ELF, describe it in case.json.",
)
AMBIGUOUS_CODE = Problem(
    "ambiguous_code_object",
    "Several kernels fit the address at which waves start. "
    "Name only the right one with --code-object, as it is written here.",
)
WRONG_TARGET = Problem(
    "wrong_target",
    "This code is for another GPU than the traced one, and is not used. Give the build that ran.",
    loses_data=False,
)
DAMAGED_DEBUG_INFO = Problem(
    "damaged_debug_info",
    "The debug information of this code object cannot be read, so it gives no source lines. "
    "Copy or build it again.",
    loses_data=False,
)
