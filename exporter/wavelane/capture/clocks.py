"""Put inputs on one clock, when asked to. Nothing is shifted otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wavelane.diagnostics import Diagnostics, Problem, WavelaneError
from wavelane.filters import Options

FAR_APART_NS = 60 * 10**9
"""A gap between inputs is suspect if it is longer than this, and than each of them."""
LAST_TIME = 2**62

CLOCKS_APART = Problem(
    "clocks_apart",
    "This file starts long after the other inputs end, so it may come from another machine or "
    "boot. Times are left as stored. Use --align-marker, --align-start or --offset to shift them.",
    loses_data=False,
)
SHIFTED = Problem("clock_shifted", "This file is shifted in time, as asked.", loses_data=False)


@dataclass(frozen=True)
class InputTimes:
    """The times of one input."""

    files: Sequence[Path]
    start_ns: int
    end_ns: int
    marker_ns: int | None = None
    """When the marker of the alignment first starts."""


def shifts(clocks: Sequence[InputTimes], options: Options, diagnostics: Diagnostics) -> list[int]:
    """The nanoseconds to add to each input's times: by a marker or its start, and then offsets."""
    anchors = [_anchor(clock, options) for clock in clocks]
    found = [max(anchors) - anchor for anchor in anchors]  # To the latest, so none goes negative.
    for name, offset in options.offset:
        named = [at for at, clock in enumerate(clocks) if _is_named(clock, Path(name))]
        if not named:
            raise WavelaneError(
                f"--offset names {name}, which is not an input with times.\n"
                "Give the file of an API trace, or a folder that holds it."
            )
        for at in named:
            found[at] += offset
    for clock, shift in zip(clocks, found, strict=True):
        if clock.start_ns + shift < 0 or clock.end_ns + shift >= LAST_TIME:
            raise WavelaneError(
                f"{clock.files[0]} cannot be shifted by {shift:+,} ns: it starts at "
                f"{clock.start_ns:,} ns, and times run from 0 to 2^62.\nShift the other inputs."
            )
        diagnostics.add(SHIFTED, str(clock.files[0]), shift != 0, f"by {shift:+,} ns")
    _note_gaps(clocks, found, diagnostics)
    return found


def _anchor(clock: InputTimes, options: Options) -> int:
    if options.align_marker is None:
        return clock.start_ns if options.align_start else 0
    if clock.marker_ns is None:
        raise WavelaneError(
            f"{clock.files[0]} has no marker named {options.align_marker!r}.\n"
            "Name a marker that every input has, or use --align-start or --offset."
        )
    return clock.marker_ns


def _is_named(clock: InputTimes, name: Path) -> bool:
    """Whether `name` is the input's path, or a part of it: an archive is unpacked elsewhere."""
    if name.exists() and any(it.resolve().is_relative_to(name.resolve()) for it in clock.files):
        return True
    return any(f"/{name.as_posix()}/" in f"/{file.as_posix()}/" for file in clock.files)


def _note_gaps(
    clocks: Sequence[InputTimes], found: Sequence[int], diagnostics: Diagnostics
) -> None:
    limit = max([FAR_APART_NS, *(clock.end_ns - clock.start_ns for clock in clocks)])
    reached = None
    shifted = zip(clocks, found, strict=True)
    for clock, shift in sorted(shifted, key=lambda it: it[0].start_ns + it[1]):
        gap = 0 if reached is None else clock.start_ns + shift - reached
        diagnostics.add(CLOCKS_APART, str(clock.files[0]), gap > limit, f"{gap / 1e9:,.0f} s later")
        reached = max(reached or 0, clock.end_ns + shift)
