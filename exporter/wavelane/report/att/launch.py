"""What a report says of a kernel's launch."""

from collections.abc import Iterator

from wavelane.analysis.att.launch_figures import Launch, Resource
from wavelane.report.document import Column, Facts
from wavelane.report.model.att import Kernel
from wavelane.words import counted, duration, percent

RESOURCES: dict[Resource, str] = {
    "vgprs": "VGPRs",
    "sgprs": "SGPRs",
    "lds": "LDS",
    "waves": "wave slots",
}
_SPAN = Column("Span", "From the first wave's start to the last wave's end")
_WORKGROUPS = Column("Workgroups", "Those that ran in the traced shader engines")
_RESOURCES = Column("Resources", "Registers per wave and LDS per workgroup, as they are allocated")
_FIT = Column("Fit", "How many workgroups a CU can hold at once, and how many the trace shows")
_ONE_MORE = Column("One more", "What would let a CU hold one more workgroup")
_ROUNDS = Column("Rounds", "The workgroups, divided by as many as all these CUs hold at once")
_EMPTY = Column("Empty", "The share of the span in which a CU holds no wave of this kernel")


def launch_facts(kernel: Kernel) -> Iterator[Facts]:
    if (launch := kernel.launch) is None:
        return
    facts = [
        (_SPAN, _span(kernel, launch)),
        (_WORKGROUPS, _workgroups(kernel, launch)),
        (_RESOURCES, _resources(kernel, launch)),
        (_FIT, _fit(launch)),
        (_ONE_MORE, _one_more(launch)),
        (_ROUNDS, _rounds(launch)),
        (_EMPTY, _empty(launch)),
    ]
    engines = "shader engine" if launch.engines == 1 else f"{launch.engines} shader engines"
    yield Facts(f"Launch, in the {engines} traced", [it for it in facts if it[1]])


def _span(kernel: Kernel, launch: Launch) -> str:
    text = f"{kernel.span_cycles or 0:,} cycles"
    if kernel.span_ns is not None:
        text += f", {duration(kernel.span_ns)}"
    if launch.launches > 1:
        text += f" (mean of {launch.launches:,} launches)"
    return text if launch.is_whole else f"at least {text}: the trace lacks some starts or ends"


def _workgroups(kernel: Kernel, launch: Launch) -> str:
    waves = counted(launch.waves_per_workgroup, "wave")
    text = f"{launch.workgroups:,} of {waves}, on {counted(launch.cus, launch.unit)}"
    if launch.idle_engines:
        text += f"; {counted(launch.idle_engines, 'engine')} got none"
    if (cycles := kernel.workgroup_cycles) and cycles.count > 1:
        text += f". Each takes {cycles.median:,} cycles (p10 {cycles.p10:,}, p90 {cycles.p90:,})"
    return text


def _resources(kernel: Kernel, launch: Launch) -> str:
    if launch.vgprs is None or launch.lds_bytes is None:
        scratch = f"; {_scratch(launch)}" if launch.uses_scratch else ""
        return f"not known, since the capture has no dispatch record{scratch}"
    lds = f"{launch.lds_bytes:,} bytes of LDS" if launch.lds_bytes else "no LDS"
    if launch.lds_bytes and launch.sgprs and kernel.target is None:
        lds += " (2.5 times that if the GPU is a gfx950)"
    sgprs = f", {launch.sgprs} SGPRs" if launch.sgprs else ""
    return f"{launch.vgprs} VGPRs{sgprs}, {lds}, {_scratch(launch)}"


def _scratch(launch: Launch) -> str:
    if not launch.uses_scratch:
        return "no scratch"
    size = f" ({launch.scratch_bytes:,} bytes per lane)" if launch.scratch_bytes else ""
    return f"uses scratch memory{size}"


def _fit(launch: Launch) -> str:
    seen = f"trace shows up to {launch.most_resident:,} at once"
    if launch.workgroups_per_cu is None:
        return f"not known; the {seen} on a {launch.unit}"
    count = launch.workgroups_per_cu
    limits = [RESOURCES[it] for it in launch.one_more] or [RESOURCES["waves"]]
    others = [f"{n} by {RESOURCES[it]}" for it, n in launch.fits.items() if n > count]
    return (
        f"{counted(count, 'workgroup')} per {launch.unit}, limited by {' and '.join(limits)}"
        + (f" ({', '.join(others)})" if others and launch.one_more else "")
        + f". The {seen}"
    )


def _one_more(launch: Launch) -> str:
    """A launch that never fills a CU has no use for more room."""
    if not launch.one_more or launch.rounds <= 1:
        return ""
    units = RESOURCES | {"lds": "bytes of LDS"}
    budgets = (f"{most:,} {units[name]}" for name, most in launch.one_more.items())
    return f"needs at most {' and '.join(budgets)}"


def _rounds(launch: Launch) -> str:
    if launch.rounds >= 1:
        return f"{launch.rounds:,.2f}".removesuffix(".00")
    room = f"these {launch.unit}s" if launch.cus > 1 else f"this {launch.unit}"
    return f"one, which fills {percent(launch.rounds)} of the room in {room}"


def _empty(launch: Launch) -> str:
    if launch.cus == 1 and not launch.empty_share:
        return ""
    return (
        f"a {launch.unit} holds no wave for {percent(launch.empty_share)} of the span; "
        f"{percent(launch.tail_share)} comes after its last wave"
    )
