"""Apply `Options` to runs: shift their times, and say which records and annotations stay."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelane.capture import clocks
from wavelane.capture.apitrace import arguments, columns, domains, links, problems
from wavelane.capture.apitrace.columns import TEXT
from wavelane.capture.apitrace.run import TracedRun
from wavelane.codeobj.short_names import ShortNames, kernels_matching
from wavelane.diagnostics import Diagnostics, WavelaneError
from wavelane.filters.options import Options
from wavelane.filters.values import Elapsed, Operations
from wavelane.model import Flags, Ints

ALWAYS = (0, clocks.LAST_TIME)
VIEWED = (
    *("category", "domain", "name", "operation", "agent", "corr_id", "range", "kernel"),
    *links.OPERATOR_COLUMNS,
)
"""The columns that a view reads to filter, link and rename records."""


class _RecordKind(NamedTuple):
    """All that the filters by domain and operation read of a record."""

    category: str
    domain: str
    name: str
    operation: str | None

    @property
    def domain_names(self) -> set[str]:
        return domains.names_of(self.category, self.domain, self.operation or self.name)

    def matches(
        self, rules: Sequence[Operations], kernels: ShortNames | None = None
    ) -> bool | None:
        """Whether any rule for its domain matches it, or None if there is no such rule."""
        names = self.domain_names if rules else ()
        own = [rule.pattern for rule in rules if rule.domain in names]
        if not own:
            return None
        if kernels and any(kernels.matches(it, self.name) for it in own):
            return True
        texts = [self.operation] if kernels else [self.name, self.operation]
        return any(it.search(text) for it in own for text in texts if text)


@dataclass(frozen=True)
class View:
    """A run as the options show it."""

    run: TracedRun
    options: Options
    shift_ns: int
    window: tuple[int, int]
    diagnostics: Diagnostics
    kernels: frozenset[str] | None = None
    """The full names of the kernels that `options.kernel` chooses."""

    @property
    def span(self) -> tuple[int, int]:
        """The first start and the last end, shifted and moved into the window."""
        first, last = (time + self.shift_ns for time in self.run.span or (0, 0))
        low, high = self.window
        return min(max(first, low), high), min(max(last, low), high)

    def gpu_name(self, key: int | None) -> str:
        numbering = self.options.agent_index_value
        return "GPU" if key is None else self.run.process.agent(key).title(numbering)

    def batches(
        self, categories: Collection[str] | None = None, only: Collection[str] = ()
    ) -> Iterator[pa.Table]:
        """The timed records, shifted but not filtered. `only` need not name their times."""
        for table in self.run.batches(categories, [*only, "end"] if only else ()):
            for name in ("start", "end") if self.shift_ns else ():
                table = columns.put(table, **{name: pc.add(table[name], self.shift_ns)})
            yield table

    def selected(
        self, categories: Collection[str] | None = None, only: Collection[str] = ()
    ) -> Iterator[pa.Table]:
        """The records that pass, and then those dispatches with no times that do."""
        if only:
            only = (
                [*only, *VIEWED, "args"] if self.options.backtrace_operations else [*only, *VIEWED]
            )
        tables = [self.batches(categories, only)]
        if self.window == ALWAYS and (categories is None or domains.KERNEL in categories):
            tables.append(self.run.untimed())
        for table in (table for source in tables for table in source):
            if (kept := self.keeps(table)).any():
                yield self.trimmed(table if kept.all() else table.filter(kept))

    def linked(self, table: pa.Table) -> pa.Table:
        """The records with the columns of `links`, whatever the filters leave out."""
        calls = self.run.links.launched_by(table)
        found = dict(zip(calls.column_names, calls.columns, strict=True))
        for name in found.keys() & {"call_start", "call_end"}:
            found[name] = pc.add(found[name], self.shift_ns)
        if "range" in found:  # Some formats store the range of a kernel themselves.
            found["range"] = columns.first_text(columns.get(table, "range", TEXT), found["range"])
        if "operator" in table.column_names:  # `graphs` knows more than the launch of a graph does.
            is_own = columns.flags(table["operator"].is_null())
            for name in found.keys() & links.OPERATOR_COLUMNS:
                own = columns.where(is_own, found[name])
                either = pc.coalesce if own.type == columns.INT else columns.first_text
                found[name] = either(columns.get(table, name, own.type), own)
        return columns.put(table, **found)

    def renamed(self, table: pa.Table) -> pa.Table:
        """Apply `kernel_rename`: a kernel takes its range's name, and keeps its own as `kernel`."""
        if not self.options.kernel_rename:
            return table
        label = columns.get(self.linked(table), "range", TEXT)
        is_kernel = columns.among(table["category"], [domains.KERNEL])
        chosen = is_kernel & columns.flags(label.is_valid())
        name = columns.first_text(columns.where(chosen, label), table["name"])
        own = columns.where(chosen, table["name"]), columns.get(table, "kernel", TEXT)
        return columns.put(table, name=name, kernel=columns.first_text(*own))

    def keeps(self, table: pa.Table) -> Flags:
        options, kept = self.options, np.ones(len(table), np.bool_)
        if any(
            (options.categories, options.domains, options.operations, options.exclude_operations)
        ):
            kinds, codes = _kinds(table)
            kept = np.array([self._passes(it) for it in kinds], np.bool_)[codes]
        if self.kernels is not None:
            is_kernel = columns.among(table["category"], [domains.KERNEL])
            kept &= ~is_kernel | columns.among(table["name"], [*self.kernels])
        if self.window != ALWAYS:
            kept &= self.in_window(*columns.numbers_of(table, "start", "end"))
        if self.options.counters:
            streamed = columns.among(table["domain"], [domains.STREAMED_COUNTERS])
            kept &= ~streamed | self._is_chosen(table["name"], columns.get(table, "agent"))
        passing: Flags = kept
        return passing

    def in_window(self, *ends: np.ndarray) -> Flags:
        inside = [(self.window[0] <= time) & (time <= self.window[1]) for time in ends]
        found: Flags = np.any(inside, 0) if self.options.inclusive else np.all(inside, 0)
        return found

    def trimmed(self, table: pa.Table) -> pa.Table:
        """The records without the counters, call stacks and arguments that were not asked for."""
        options = self.options
        if options.annotations and not (options.counters or options.backtrace_operations):
            return table
        found = arguments.flat(table)
        row = columns.numbers(found["row"])
        is_counter = columns.among(found["type"], [arguments.COUNTER])
        kept = is_counter | options.annotations
        if options.counters:
            agents = columns.get(table, "agent").take(row)
            kept &= ~is_counter | self._is_chosen(found["name"], agents)
        if options.backtrace_operations:
            kinds, codes = _kinds(table)
            rules = [it.matches(options.backtrace_operations) for it in kinds]
            is_frame = columns.among(found["type"], [arguments.BACKTRACE])
            is_allowed = np.array([rule is not False for rule in rules], np.bool_)[codes]
            kept &= ~is_frame | is_allowed[row]
            lacking = np.array([rule is True for rule in rules], np.bool_)[codes]
            lacking[row[is_frame]] = False
            self.diagnostics.add(problems.NO_BACKTRACE, str(self.run.files[0]), int(lacking.sum()))
        return arguments.attach(table, found.filter(kept))

    def _passes(self, kind: _RecordKind) -> bool:
        options, category = self.options, kind.category
        if options.categories and category not in options.categories:
            return False
        # As in rocprof-sys, a list of ROCm domains says nothing of the program's own regions.
        is_own = not domains.is_rocm(category) and kind.domain not in domains.OF_PYTORCH
        listed = [it for it in options.domains if not (is_own and domains.is_rocm(it))]
        if listed and kind.domain_names.isdisjoint(listed):
            return False
        kernels = self.run.short_name if category == domains.KERNEL else None
        is_wanted = kind.matches(options.operations, kernels) is not False
        return is_wanted and not kind.matches(options.exclude_operations, kernels)

    def _is_chosen(self, names: pa.Array, agents: pa.Array) -> Flags:
        pairs, codes = columns.distinct(names, agents)
        chosen = {(it.name.lower(), it.device) for it in self.options.counters}
        found = [not chosen.isdisjoint(_counter_keys(self.run, *pair)) for pair in pairs]
        return np.array(found, np.bool_)[codes]


def views(runs: Sequence[TracedRun], options: Options, diagnostics: Diagnostics) -> list[View]:
    _check_domains(runs, options)
    _note_missing_counters(runs, options, diagnostics)
    spans = {run: run.span for run in runs if run.span}
    marker = options.align_marker
    found = [
        clocks.InputTimes(run.files, *span, None if marker is None else marker_span(run, marker)[0])
        for run, span in spans.items()
    ]
    shifts = dict(zip(spans, clocks.shifts(found, options, diagnostics), strict=True))
    window = _window(shifts, options)
    kernels = None
    if options.kernel is not None:
        names = (name for run in runs for name in run.kernel_names)
        kernels = frozenset(kernels_matching(options.kernel, names))
    return [View(run, options, shifts.get(run, 0), window, diagnostics, kernels) for run in runs]


def _kinds(table: pa.Table) -> tuple[list[_RecordKind], Ints]:
    kinds, codes = columns.distinct(*(columns.get(table, it, TEXT) for it in _RecordKind._fields))
    return [_RecordKind(*it) for it in kinds], codes


def _counter_keys(run: TracedRun, name: str, agent: int | None) -> list[tuple[str, int | None]]:
    """The choices, as a name and a device, that select a counter of an agent."""
    index = run.process.agent(agent).type_index
    return [
        (name.partition("[")[0].lower(), it) for it in (None, agent if index is None else index)
    ]


def _check_domains(runs: Sequence[TracedRun], options: Options) -> None:
    choices = {*domains.ROCM_DOMAINS, "host", "user", domains.COUNTER}
    choices |= {domains.OPERATOR, domains.PYTHON, domains.GPU_RANGE}
    for run in runs:
        choices.update(map(str.lower, run.categories), map(domains.plain, run.domains))
    rules = (*options.operations, *options.exclude_operations, *options.backtrace_operations)
    for name in (*options.domains, *(rule.domain for rule in rules)):
        if name not in choices:
            listed = ", ".join(sorted(choices))
            raise WavelaneError(f"{name!r} is not a domain.\nChoose from: {listed}.")


def _note_missing_counters(
    runs: Sequence[TracedRun], options: Options, diagnostics: Diagnostics
) -> None:
    missing = {(it.name.lower(), it.device): it for it in options.counters}
    for run in runs if missing else ():
        for tables in (run.batches([domains.KERNEL, domains.COUNTER]), run.untimed()):
            for table in tables:
                agents = columns.get(table, "agent")
                own = arguments.of_type(table, arguments.COUNTER)
                pairs = columns.distinct(table["name"], agents)[0]
                pairs += columns.distinct(own["name"], agents.take(own["row"]))[0]
                for key in (key for pair in pairs for key in _counter_keys(run, *pair)):
                    missing.pop(key, None)
                if not missing:
                    return
    if runs:
        names = [
            it.name if it.device is None else f"{it.name}:device={it.device}"
            for it in missing.values()
        ]
        diagnostics.add(
            problems.UNKNOWN_COUNTER, str(runs[0].files[0]), len(names), ", ".join(names)
        )


def marker_span(run: TracedRun, name: str) -> tuple[int | None, int | None]:
    """When the markers or recorded regions of a name first start and last end."""
    categories = [it for it in run.slice_categories if domains.holds_ranges(it)]
    starts, ends = [], []
    for table in run.batches(categories, ("name", "end")):
        if (named := columns.among(table["name"], [name])).any():
            starts.append(int(columns.numbers(table["start"])[named].min()))
            ends.append(int(columns.numbers(table["end"])[named].max()))
    return min(starts, default=None), max(ends, default=None)


def _window(shifts: dict[TracedRun, int], options: Options) -> tuple[int, int]:
    if not shifts:
        return ALWAYS
    times = [time + shift for run, shift in shifts.items() for time in run.span or ()]
    bounds = [(options.start, options.start_marker, min), (options.end, options.end_marker, max)]
    window, first, last = list(ALWAYS), min(times), max(times)
    for side, (moment, marker, outermost) in enumerate(bounds):
        if marker is not None:
            found = [(marker_span(run, marker)[side], shift) for run, shift in shifts.items()]
            if not (marked := [time + shift for time, shift in found if time is not None]):
                raise WavelaneError(
                    f"no input has a marker named {marker!r}.\n"
                    "`wavelane export --table markers` lists those that there are."
                )
            window[side] = outermost(marked)
        elif isinstance(moment, Fraction):
            window[side] = first + round((last - first) * moment)
        elif isinstance(moment, Elapsed):
            is_stored = moment.may_be_stored and moment.ns >= first
            window[side] = moment.ns if is_stored else min(first + moment.ns, ALWAYS[1])
        elif moment is not None:
            window[side] = moment
    if not (window[0] <= window[1] and window[0] <= last and first <= window[1]):
        why = "its start lies after its end"
        if window[0] > last:
            why = "it starts after the trace ends"
        elif window[1] < first:
            why = "it ends before the trace starts"
        raise WavelaneError(
            f"the window is empty: {why}. The trace lasts {(last - first) / 1e6:,.3f} "
            f"ms, from {first:,} to {last:,} ns.\nChange --start or --end."
        )
    return window[0], window[1]
