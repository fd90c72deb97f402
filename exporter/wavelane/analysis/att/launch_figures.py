"""The figures of a kernel's launch and of its throughput, which a report stores as they are."""

from typing import Literal

from msgspec import Struct

from wavelane.findings import Amount, Count

Resource = Literal["vgprs", "sgprs", "lds", "waves"]


class Launch(Struct, kw_only=True):
    """A launch, as far as the traced shader engines ran it. What a capture does not show is null.

    If a buffer holds several launches of the kernel, spans and counts are means over them. Unless
    is_whole, the trace lacks a wave's start or end, and they are lower bounds. idle_engines are
    the traced engines that got no wave. A CU here is what unit names: it is a WGP for an RDNA
    kernel in WGP mode. cus ran the kernel; each has simds SIMDs, with wave_slots slots each.
    scratch_bytes are per lane.

    workgroups_per_cu is the least of fits, which is by resource. one_more is the most that each
    limiting resource may take for another workgroup to fit. most_resident is how many workgroups
    the trace shows on a CU at once. rounds is workgroups over those that all cus hold at once.

    empty_share is the part of the span in which a CU holds no wave of the kernel, and tail_share
    the part that follows a CU's last wave. unevenness is p90 over p10 of a workgroup's cycles.
    """

    launches: Count
    is_whole: bool
    engines: Count
    idle_engines: Count
    unit: str
    cus: Count
    simds: Count | None
    wave_slots: Count | None
    workgroups: Count
    waves_per_workgroup: Count
    wave_size: Count | None
    vgprs: Count | None
    sgprs: Count | None
    lds_bytes: Count | None
    uses_scratch: bool | None
    scratch_bytes: Count | None
    workgroups_per_cu: Count | None
    limited_by: Resource | None
    fits: dict[Resource, Count]
    one_more: dict[Resource, Count]
    most_resident: Count
    rounds: Amount
    empty_share: Amount
    tail_share: Amount
    unevenness: Amount | None


class Rate(Struct):
    """Operations on one type of input, by the matrix pipe or the VALU. A multiply-add is two."""

    pipe: Literal["matrix", "valu"]
    type: str
    per_cycle: Amount
    peak_per_cycle: Amount | None
    per_workgroup: Amount | None


class Throughput(Struct, kw_only=True):
    """Of the traced CU, per cycle in which it holds a wave of the kernel. Every lane counts as
    active, and bytes are those requested: the trace shows neither masks nor cache hits.

    peak_bytes is one CU's part of the memory's bandwidth. intensity is operations per byte loaded
    or stored. A load is in flight from its issue to the end of the wait that retires it. Of the
    waits for loads, blocked_share blocked, and load_latency is the median cycles of their loads.
    """

    flops: list[Rate]
    load_bytes: Amount
    store_bytes: Amount
    lds_bytes: Amount
    peak_bytes: Amount | None = None
    intensity: Amount | None
    in_flight_mean: Count | None
    in_flight_p90: Count | None
    load_latency: Count | None
    blocked_share: Amount | None
