"""Find what the limits of `--fail-above NAME=PERCENT` name."""

from collections.abc import Mapping, Sequence

from wavelane.codeobj.short_names import kernels_named
from wavelane.report.diff.kernels import Kernels
from wavelane.report.model import Report


def named_limits(
    given: Mapping[str, float], kernels: Kernels, base: Sequence[Report]
) -> tuple[dict[str, float], list[str]]:
    """The limits by the base's full names, and a clause for each that names what one side lacks.

    A name is a kernel's, or else that of a range, a call or a copy. A guess at a kernel's new
    name does not stand in for a kernel that a limit names."""
    runs = (run for report in base for run in report.runs)
    others = {it.name for run in runs for it in (*run.ranges, *run.calls, *run.transfers)}
    sure = kernels.pairs.keys() - kernels.renamed.keys()
    by_name, absent = {}, []
    for name, percent in given.items():
        old, new = kernels_named(name, kernels.base), kernels_named(name, kernels.new)
        if not old and not new:
            if name not in others:
                raise kernels.refusal(f"the base has no kernel {name}", kernels.base)
            by_name[name] = percent
        for it in old or [kernels.in_base(it) for it in new]:
            if it in sure or (old and kernels.renamed.get(it) in new):
                by_name[it] = percent
            elif old:
                absent.append(f"{kernels.label(it)} is missing from the new side")
            else:
                absent.append(f"{kernels.label(kernels.pairs.get(it, it))} is new")
    return by_name, [f"{it}, and a limit names it" for it in absent]
