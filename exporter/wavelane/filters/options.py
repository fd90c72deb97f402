"""Every filter of API traces. Each is a flag, a key of the settings file and a Python keyword."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, TypeAlias

from wavelane.filters import values
from wavelane.filters.values import CounterChoice, Elapsed, Operations

Setting: TypeAlias = "str | int | bool | Sequence[str] | Mapping[str, Setting] | None"
"""A value as a flag, a TOML file or a Python caller gives it. None is no value."""


def _setting(default: object, flag: object, parse: Callable[[object], object], text: str) -> Any:
    """A field with its type on the command line, its parser, and its help."""
    return field(default=default, metadata={"flag": flag, "parse": parse, "help": text})


def _listed(parse: Callable[[object], object], text: str) -> Any:
    return _setting((), list[str], parse, text)


def _single(parse: Callable[[object], object], text: str) -> Any:
    return _setting(None, str, parse, text)


def _switch(default: bool, text: str) -> Any:
    return _setting(default, bool, values.switch, text)


@dataclass(frozen=True)
class Options:
    """The filters. The defaults keep every record at its stored time; see `make_options`."""

    domains: tuple[str, ...] = _listed(
        values.domains, 'Only these, such as "hip_api,kernel_dispatch,roctx".'
    )
    operations: tuple[Operations, ...] = _listed(
        values.operations, "DOMAIN=REGEX: of that domain, only the operations that match."
    )
    exclude_operations: tuple[Operations, ...] = _listed(
        values.operations, "DOMAIN=REGEX: then drop those that match."
    )
    backtrace_operations: tuple[Operations, ...] = _listed(
        values.operations, "DOMAIN=REGEX: annotate only these with their call stack."
    )
    counters: tuple[CounterChoice, ...] = _listed(
        values.counters, "NAME or NAME:device=N: only these hardware counters."
    )
    annotations: bool = _switch(
        True, "Write arguments and other details on each slice. On by default."
    )
    start: int | Fraction | Elapsed | None = _single(
        values.moment,
        "Since the trace's start, as in 1.5s or 25%; or a bare number of stored ns.",
    )
    end: int | Fraction | Elapsed | None = _single(
        values.moment, "The end of the window, in the same ways as its start."
    )
    start_marker: str | None = _single(values.name, "Start where this marker first does.")
    end_marker: str | None = _single(values.name, "End where this marker last does.")
    inclusive: bool = _switch(
        True, "Keep a record that has only one end in the window. On by default."
    )
    group_by_queue: bool = _switch(False, "A row per hardware queue. This is the default.")
    """`make_options` turns this into `group_by_stream`."""
    group_by_stream: bool = _switch(False, "A row per HIP stream.")
    kernel_rename: bool = _switch(
        False, "Name each kernel after the marker range around its launch."
    )
    step: re.Pattern[str] | None = _single(
        values.pattern,
        "The ranges that mark steps, as a regular expression. By default ProfilerStep#N, or the "
        "outermost repeated range that launches most of the GPU's work.",
    )
    agent_index_value: str = _setting(
        "type-relative",
        values.Numbering,
        values.numbering,
        "How GPUs are numbered. By default type-relative: GPU 0 is the first.",
    )
    align_marker: str | None = _single(
        values.name, "Shift the inputs so that this marker starts at once in all."
    )
    align_start: bool = _switch(False, "Shift the inputs so that they start together.")
    offset: tuple[tuple[str, int], ...] = _listed(
        values.offsets, "INPUT=TIME: shift one input, as in rank1.db=-2.5ms."
    )
    """An input's file, or a folder that holds it, and the nanoseconds to add to its times."""
    kernel: str | None = None
    """`--kernel`, which chooses among thread traces too, and so is no key of the settings."""
    categories: tuple[str, ...] = ()
    """The only categories that an overview keeps, whatever else passes. Users cannot set it."""

    def unshifted(self) -> "Options":
        return replace(self, align_start=False, align_marker=None, offset=())
