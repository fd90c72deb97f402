"""Where each kernel or copy comes from: its call, operator, range and step."""

import functools
from dataclasses import replace

import pyarrow as pa

from wavelane.analysis.apitrace.profile import RunProfile
from wavelane.analysis.apitrace.step_ranges import step_ranges
from wavelane.capture.apitrace import columns, domains
from wavelane.capture.apitrace.selection import ALWAYS, View

MOST_PROFILED = 2**19
"""A profile holds all GPU work in memory. In a run with more, only ranges mark steps."""


class Origins:
    """Steps are those of the whole run, so a kernel has the same one in any window."""

    def __init__(self, view: View) -> None:
        self._view = replace(view, window=ALWAYS)

    @functools.cached_property
    def profile(self) -> RunProfile | None:
        if not _is_profiled(self._view):
            return None
        return self._view.run.derived.pop(_key(self._view), None) or RunProfile(self._view)

    def of(self, table: pa.Table) -> pa.Table:
        """GPU work with the columns of `links`, and with `step` and `step_number`, from 1."""
        table = self._view.linked(table)
        if "start" not in table.column_names:
            return table
        steps = self.profile.steps if self.profile else step_ranges(self._view)
        if not steps:
            return table
        step = steps.step_of(self._view, table)
        number = pa.array(step + 1, mask=step < 0)
        names = {it: steps.name(it - 1) for it in number.drop_null().unique().to_pylist()}
        return columns.put(table, step=columns.translate(number, names), step_number=number)


def hand_on(profile: RunProfile) -> None:
    """Keep a profile for the next `Origins` of an equal view, which then need not make its own."""
    if profile.view.window == ALWAYS and _is_profiled(profile.view):
        profile.view.run.derived[_key(profile.view)] = profile


def _is_profiled(view: View) -> bool:
    return 0 < view.run.count(domains.LAUNCHED) <= MOST_PROFILED


def _key(view: View) -> object:
    return RunProfile, view.options, view.shift_ns
