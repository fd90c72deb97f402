"""Arguments that several commands share, so that they are spelled alike everywhere."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

if TYPE_CHECKING:
    from wavelane.api.capture import Capture

Inputs = Annotated[
    list[Path],
    Parameter(help="Capture folders, files, or .zip and .tar.gz archives.", name="INPUT"),
]
Strict = Annotated[bool, Parameter(help="Exit with 1 if any data was lost.")]


@Parameter(name="*", group=Group("Thread traces", sort_key=1))
@dataclass
class Selection:
    dispatch: list[int] = field(default_factory=list)
    """Only this dispatch id. May be repeated."""
    kernel: str | None = None
    """Only dispatches whose kernel name matches this regular expression."""
    gpu: list[int] = field(default_factory=list)
    """Only this GPU: the agent number in the file names, or its place among them from 0."""
    code_object: list[str] = field(default_factory=list)
    """FILE or FILE@ADDRESS: code that the capture lacks, and where it was loaded."""

    def load(self, inputs: list[Path]) -> "Capture":
        from wavelane.api.capture import load

        return load(
            inputs,
            dispatch=self.dispatch,
            kernel=self.kernel,
            gpu=self.gpu,
            code_objects=self.code_object,
        )


@Parameter(name="*", group=Group("Timeline", sort_key=2))
@dataclass
class Look:
    tree: bool = False
    """Give every level a group: GPU, shader engine, CU, SIMD, wave."""
    wave_states: bool = False
    """Add a row of states (exec, wait, stall, idle) under each wave slot."""
