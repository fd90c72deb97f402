"""What to draw of a thread trace."""

from dataclasses import dataclass
from typing import Literal

Detail = Literal["occupancy", "waves", "instructions"]
Analyses = Literal["auto", "all", "light", "none"]
"""`light` is loops and barrier verdicts; `all` adds pipe lanes and an arrow to every wait."""


@dataclass(frozen=True)
class Options:
    detail: Detail = "instructions"
    tree: bool = False
    wave_states: bool = False
    source_lines: bool = False
    analyses: Analyses = "none"
