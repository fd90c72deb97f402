"""Findings, advice and the types of figures, as rules write them and reports store them."""

import shlex
from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Amount = Annotated[float, Meta(ge=0, le=1e30)]
Bound = Literal[
    "memory_bandwidth", "memory_latency", "matrix", "valu", "lds", "scalar", "too_little_work"
]
"""What a kernel can be bound by."""

_FEWEST, _MOST, _LEAST_SHARE = 3, 5, 0.02


class Located(Struct, kw_only=True):
    """Where a finding or an advice is, in the code and in the trace. What is not known is null.

    In a thread trace it lasts for `cycles` from `cycle` of a buffer, which is `att` in the tables.
    time_ns and length_ns say the same in the timestamps of the timeline, and start_ns to end_ns is
    a view of it, with `groups` of tracks expanded. `wavelane open` with open_arguments goes there.
    """

    address: int | None = None
    file: str | None = None
    line: int | None = None
    buffer: int | None = None
    wave: int | None = None
    cycle: int | None = None
    cycles: int | None = None
    time_ns: int | None = None
    length_ns: int | None = None
    start_ns: int | None = None
    end_ns: int | None = None
    groups: list[str] = []
    open_arguments: list[str] = []

    @property
    def command(self) -> str:
        return shlex.join(["wavelane", "open", *self.open_arguments]) if self.open_arguments else ""


class Finding(Located):
    """One cost, with its share of the time, its place in the code and where the trace shows it."""

    kind: str
    share: Amount
    text: str
    place: str
    look: str


class Advice(Located, kw_only=True):
    """A change to try. gain is an upper bound on what it saves, as a share of the dispatch's span
    or of a step's time. text is the evidence, and change is what to do, in the author's terms."""

    rule: str
    gain: Amount
    text: str
    change: str
    place: str
    look: str = ""


def largest(findings: Sequence[Finding]) -> list[Finding]:
    ranked = sorted((it for it in findings if it.share > 0), key=lambda it: -it.share)[:_MOST]
    return [it for rank, it in enumerate(ranked) if rank < _FEWEST or it.share >= _LEAST_SHARE]
