"""Which part of a capture is read. Each field is a flag, and a keyword of `wavelane.load`."""

import operator
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

from cyclopts import Group, Parameter, Token

from wavelane.diagnostics import WavelaneError
from wavelane.filters.flags import FilterFlags
from wavelane.options.keywords import take

Numbers = Annotated[tuple[int, ...], Parameter(show_default=False)]
CodeObjects = Annotated[
    tuple[str, ...],
    Parameter(
        name="--code-object",
        help="FILE[#ENTRY][@ADDRESS]: code that the capture lacks, and where it was loaded.",
        show_default=False,
    ),
]
Window = tuple[int | None, int | None]


def _window(_: type, tokens: Sequence[Token]) -> Window:
    text = tokens[0].value
    if not (match := re.fullmatch(r"([0-9]{0,18}):([0-9]{0,18})", re.sub(r"[\s,_]", "", text))):
        raise WavelaneError(f"--cycles cannot be {text}.\nGive START:END, as in 20000:50000.")
    return int(match[1]) if match[1] else None, int(match[2]) if match[2] else None


@Parameter(name="*", group=Group("Choosing within thread traces", sort_key=2))
@dataclass(frozen=True)
class Selection:
    dispatch: Numbers = ()
    """Only this dispatch id. This and the other numbers may be repeated."""
    kernel: str | None = None
    """Only this kernel: its short or full name, or a regular expression."""
    gpu: Numbers = ()
    """Only this GPU: the agent number in the file names, or its place among them from 0."""
    se: Numbers = ()
    """Only this shader engine."""
    cu: Numbers = ()
    """Only this compute unit."""
    simd: Numbers = ()
    """Only this SIMD."""
    wave: Numbers = ()
    """Only this traced wave, as numbered within the chosen dispatches and engines."""
    cycles: Annotated[
        Window | None, Parameter(converter=_window, n_tokens=1, metavar="START:END")
    ] = None
    """In cycles of each buffer. Either may be left out."""
    code_objects: CodeObjects = ()
    filters: Annotated[
        FilterFlags, Parameter(name="*", group=Group("Choosing within API traces", sort_key=3))
    ] = field(default_factory=dict)
    """The keywords of `filters.make_options`."""

    @classmethod
    def of(cls, **keywords: Any) -> Self:
        """Read the keywords of a public function, where one value may stand for a list of one."""
        given = take(cls, keywords)
        for name, value in given.items():
            if getattr(cls, name, None) == ():
                convert = os.fspath if name == "code_objects" else operator.index
                given[name] = tuple(map(convert, _as_list(value)))
        return cls(**given, filters=keywords)

    @property
    def given(self) -> list[str]:
        """The names of the options that do not have their default."""
        own = [name for name, value in vars(self).items() if value not in ((), None)]
        return [name for name in (*own, *self.filters) if name != "filters"]


EVERYTHING = Selection()


def _as_list(value: Any) -> Iterable[Any]:
    if value is None:
        return []
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
