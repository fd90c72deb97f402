"""The tables of one kernel of a thread trace."""

from collections import Counter
from collections.abc import Iterator

import msgspec

from wavelane.advice.att import naming
from wavelane.advice.att.advise import advise
from wavelane.advice.att.evidence import KernelEvidence
from wavelane.analysis.att.hotspots import COLUMNS
from wavelane.analysis.att.kernel_profile import KernelProfile
from wavelane.analysis.att.launch_figures import Launch
from wavelane.analysis.att.plots import Plot
from wavelane.analysis.att.profile import Profile
from wavelane.analysis.att.selection import has_whole_simds
from wavelane.findings import Advice
from wavelane.isa.semantics.work import Work
from wavelane.model import Ints, ints
from wavelane.report.att import places
from wavelane.report.att.findings import kernel_findings
from wavelane.report.att.waits import barriers_of, waits_of
from wavelane.report.model import att
from wavelane.report.model.spread import spread


def kernels_of(profile: Profile) -> Iterator[att.Kernel]:
    workgroups = dict(profile.workgroups)
    traced = dict(zip(profile.waves.first.tolist(), profile.waves["count"].tolist(), strict=True))
    for number in sorted(workgroups.keys() | traced.keys()):
        kernel, name = KernelProfile(profile, number), profile.sites.kernels[number]
        evidence = KernelEvidence(kernel)
        verdict, figures = evidence.verdict, evidence.figures
        loops = {it: _loop(kernel, it) for it in kernel.loops}
        waits, barriers = waits_of(evidence), barriers_of(kernel)
        if kernel.throughput and figures.memory_peak:
            kernel.throughput.peak_bytes = round(figures.memory_peak.bytes_per_cycle, 3)
        yield att.Kernel(
            name=name,
            dispatch=profile.dispatch.id,
            target=profile.dispatch.target,
            findings=kernel_findings(kernel, verdict, loops, waits, barriers),
            traced_waves=traced.get(number, 0),
            simd_cycles=round(kernel.cycles),
            workgroup_cycles=spread(workgroups[number]) if number in workgroups else None,
            pipes={pipe.name.lower(): share for pipe, share in figures.busy.items()},
            lost=figures.lost_by_cause,
            loops=sorted(loops.values(), key=lambda loop: -loop.share),
            waits=[wait for _, wait in waits],
            barriers=list(barriers.values()),
            regions=[
                att.Region(region, *sums.tolist())
                for (owner, region), sums in sorted(profile.regions.items())
                if owner == name
            ],
            lines=_lines(kernel),
            instructions=_instructions(kernel),
            plots=[_plot(plot) for plot in profile.plots] if number in traced else [],
            bound=verdict.bound,
            verdict=verdict.text,
            evidence=verdict.evidence,
            advice=list(_advice(evidence)),
            short_name=profile.dispatch.short_name(name),
            span_cycles=kernel.launch.span_cycles if kernel.launch else None,
            span_ns=kernel.launch.span_ns if kernel.launch else None,
            throughput=kernel.throughput,
            launch=msgspec.convert(kernel.launch, Launch | None, from_attributes=True),
        )


def _advice(evidence: KernelEvidence) -> Iterator[Advice]:
    for rule, (gain, text, change, site) in advise(evidence):
        advice = Advice(rule=rule, gain=round(float(gain), 4), text=text, change=change, place="")
        if site is None:
            places.point_at_launch(advice, evidence.kernel)
        else:
            advice.place = evidence.place(site)
            places.point_at_site(advice, evidence.kernel, site)
        yield advice


def _cost(kernel: KernelProfile, rows: Ints) -> att.Cost:
    counts, use = kernel.counts[rows], kernel.use[rows]
    hits, latency, stall, idle = (int(counts[name].sum()) for name in COLUMNS)
    hidden, cycles = int(use["hidden"].sum()), int(use["cycles"].sum())
    lost = kernel.share(use["lost_launch"] + use["lost_idle"] + use["lost_stall"])
    share = kernel.share(use["time"])
    return att.Cost(hits, latency, stall, idle, hidden, cycles - hidden, share, lost)


def _instructions(kernel: KernelProfile) -> list[att.Instruction]:
    sites, found = kernel.sites, []
    for site in kernel.rows.tolist():
        number, loop = site - sites.first_placed, sites.table["loop"][site]
        found.append(
            att.Instruction(
                code_object_id=int(sites.program.code_object_ids[number]) if number >= 0 else None,
                address=sites.address(site) if number >= 0 else None,
                text=sites.text(site),
                source=[att.Frame(*frame) for frame in kernel.stacks[site]],
                loop=sites.address(sites.loops["header"][loop]) if loop >= 0 else None,
                cost=_cost(kernel, ints([site])),
                waited_for=int(kernel.profile.waited_for[site]),
            )
        )
    return sorted(found, key=lambda it: (it.code_object_id or 0, it.address or 0))


def _lines(kernel: KernelProfile) -> list[att.Line]:
    own: dict[tuple[str, int], list[int]] = {}
    total: dict[tuple[str, int], list[int]] = {}
    for site, stack in kernel.stacks.items():
        for depth, line in enumerate(dict.fromkeys(frame[:2] for frame in stack)):
            total.setdefault(line, []).append(site)
            if depth == 0:
                own.setdefault(line, []).append(site)
    return [
        att.Line(*line, _cost(kernel, ints(own.get(line, []))), _cost(kernel, ints(total[line])))
        for line in sorted(total)
    ]


def _loop(kernel: KernelProfile, loop: int) -> att.Loop:
    entries, sites, lengths = kernel.profile.entries, kernel.sites, kernel.loops[loop]
    rows, header = kernel.in_loop(loop), int(sites.loops["header"][loop])
    mix, mnemonics = Counter[str](), Counter[str]()
    for site, hits in zip(rows.tolist(), kernel.counts["hits"][rows].tolist(), strict=True):
        mix[Work(kernel.work[site]).name.lower()] += hits
        mnemonics[sites.semantics(site).mnemonic] += hits
    passes = max(int(kernel.counts["hits"][header]), lengths.count)
    time, bubble = (float(kernel.use[name][rows].sum()) for name in ("time", "bubble"))
    use = round(max(1 - bubble / max(time, 1), 0), 4) if _knows_matrix(kernel, rows) else None
    return att.Loop(
        address=sites.address(header),
        place=naming.where(kernel, header),
        depth=int(sites.loops["depth"][loop]),
        is_main=loop == kernel.main_loop,
        share=kernel.share(time),
        entries=int(entries["count"][entries.rows_of(loop)].sum()),
        iteration_cycles=spread(lengths),
        mix={name: round(hits / passes, 2) for name, hits in mix.most_common()},
        mnemonics={name: round(hits / passes, 2) for name, hits in mnemonics.most_common()},
        matrix_use=use,
    )


def _knows_matrix(kernel: KernelProfile, rows: Ints) -> bool:
    """Later generations record a matrix instruction's cycles. gfx9 needs the table to have them."""
    cycles = kernel.sites.table["matrix_cycles"][rows[kernel.work[rows] == Work.MATRIX]]
    if not all(map(has_whole_simds, kernel.profile.dispatch.engines)):
        return False
    return len(cycles) > 0 and (kernel.sites.program.generation > 9 or bool(cycles.all()))


def _plot(plot: Plot) -> att.Plot:
    pipes = {Work(row).name.lower(): use.round(3).tolist() for row, use in enumerate(plot.pipes)}
    unit, simds = places.unit(plot.engine), len(plot.engine.survey.header.simds)
    return att.Plot(unit, plot.start, plot.width, plot.waves.round(2).tolist(), pipes, simds)
