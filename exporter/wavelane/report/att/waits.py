"""The waits and barriers of one kernel, as a report stores them."""

import numpy as np

from wavelane.advice.att import naming
from wavelane.advice.att.evidence import KernelEvidence
from wavelane.analysis.att.barriers import LATE_START, REASONS
from wavelane.analysis.att.causes import wait_kind
from wavelane.analysis.att.dependence import Dependence
from wavelane.analysis.att.kernel_profile import KernelProfile
from wavelane.analysis.att.sites import IS_RELEASED, Sites
from wavelane.report.model import att


def waits_of(evidence: KernelEvidence) -> list[tuple[int, att.Wait]]:
    """The kernel's waits, each with its site, the costliest first."""
    kernel, sites, links, found = evidence.kernel, evidence.sites, evidence.kernel.profile.links, []
    followed = {(it.site, it.operation): it.dependence for it in evidence.waits}
    columns = (links.first, links.second, links["charges"], links["cycles"], links["lead"])
    chosen = kernel.has[links.first] & (links["charges"] > 0)
    for site, operation, count, cycles, lead in np.stack(columns, axis=1)[chosen].tolist():
        lost = kernel.use["lost_stall"][site] * cycles / max(kernel.counts["latency"][site], 1)
        retired = links.second[links.rows_of(site)].tolist()
        tied = followed.get((site, operation))
        wait = att.Wait(
            wait=naming.place(kernel, site),
            operation=naming.place(kernel, operation),
            kind=wait_kind(sites.semantics(operation)),
            count=count,
            cycles=cycles,
            lead_cycles=lead // count,
            lost_share=kernel.share(lost),
            address=sites.address(site),
            operation_address=sites.address(operation),
            retired_addresses=[sites.address(it) for it in retired],
            dependence=_dependence(sites, tied) if tied else None,
        )
        found.append((site, wait))
    return sorted(found, key=lambda it: (-it[1].lost_share, -it[1].cycles))


def barriers_of(kernel: KernelProfile) -> dict[int, att.Barrier]:
    (culprits, ranks, judged), found = kernel.profile.blame, {}
    for site in kernel.rows[kernel.sites.table["barrier"][kernel.rows] & IS_RELEASED != 0].tolist():
        barrier = found[site] = att.Barrier(
            place=naming.place(kernel, site),
            lost_share=kernel.share(kernel.use["lost_stall"][site]),
            cycles=int(kernel.counts["latency"][site]),
            judged_cycles=int(judged["cycles"][judged.rows_of(site)].sum()),
            late_cycles=int(ranks["cycles"][ranks.rows_of(site)].sum()),
            last_wave=None,
            last_wave_share=0,
            reason="",
            culprit="",
            address=kernel.sites.address(site),
        )
        if barrier.late_cycles:
            rows = ranks.rows_of(site)
            late = ranks["cycles"][rows]
            barrier.last_wave = int(ranks.second[rows][late.argmax()])
            barrier.last_wave_share = round(int(late.max()) / barrier.late_cycles, 4)
            rows = culprits.rows_of(site)
            cycles = culprits["cycles"][rows]
            culprit, reasons = np.divmod(culprits.second[rows], len(REASONS))
            reason = int(np.bincount(reasons, cycles).argmax())
            barrier.reason = REASONS[reason]
            if reason != LATE_START:
                worst = np.where(reasons == reason, cycles, 0).argmax()
                barrier.culprit = naming.place(kernel, int(culprit[worst]))
    return dict(sorted(found.items(), key=lambda it: (-it[1].lost_share, -it[1].cycles)))


def _dependence(sites: Sites, tied: Dependence) -> att.Dependence:
    return att.Dependence(
        address_source=None if tied.address_source is None else sites.address(tied.address_source),
        first_use=None if tied.first_use is None else sites.address(tied.first_use),
        rise_instructions=tied.rise.instructions,
        rise_cycles=round(tied.rise.cycles),
        sink_instructions=tied.sink_instructions,
        sink_cycles=round(tied.sink_cycles),
        retired=tied.retired,
        needed=tied.needed,
    )
