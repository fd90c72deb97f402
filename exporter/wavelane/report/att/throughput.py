"""What a report says of a kernel's throughput."""

from collections.abc import Iterator

from wavelane.analysis.att.launch_figures import Rate, Throughput
from wavelane.report.document import Column, Facts
from wavelane.report.model.att import Kernel
from wavelane.words import percent

_LEAST_PART = 0.001
"""Arithmetic that is less than this of the largest kind is left to the JSON."""
_MEMORY = Column("Memory", "Bytes per cycle that vector memory instructions ask for")
_LDS = Column("LDS", "Bytes per cycle that LDS instructions read and write")
_INTENSITY = Column("Intensity", "Operations for each byte that is loaded or stored")
_IN_FLIGHT = Column("In flight", "Bytes of loads from their issue to the end of their wait")
_LATENCY = Column("Latency", "Cycles from a load's issue to the end of a wait that it held up")
_UNSEEN = Column("Not shown", "What a thread trace does not record")


def throughput_facts(kernel: Kernel) -> Iterator[Facts]:
    if kernel.throughput is None or kernel.launch is None:
        return
    throughput, unit = kernel.throughput, kernel.launch.unit
    largest = max((it.per_cycle for it in throughput.flops), default=0)
    facts = [_arithmetic(it) for it in throughput.flops if it.per_cycle > _LEAST_PART * largest]
    if throughput.load_bytes or throughput.store_bytes:
        facts.append((_MEMORY, _memory(throughput, unit)))
    if throughput.lds_bytes:
        facts.append((_LDS, f"{_number(throughput.lds_bytes)} bytes"))
    if throughput.intensity:
        facts.append((_INTENSITY, f"{_number(throughput.intensity)} operations per byte"))
    if throughput.in_flight_mean is not None:
        sizes = (_size(it or 0) for it in (throughput.in_flight_mean, throughput.in_flight_p90))
        facts.append((_IN_FLIGHT, "at most {} of loads on average (p90 {})".format(*sizes)))
    if throughput.load_latency is not None:
        blocked = percent(throughput.blocked_share or 0)
        median = f"{throughput.load_latency:,} cycles (median)"
        facts.append((_LATENCY, f"{median}, at the {blocked} of waits that blocked"))
    if facts:
        facts.append((_UNSEEN, "cache hits, addresses and inactive lanes; all lanes are counted"))
        yield Facts(f"Throughput of the traced {unit}, per cycle in which it holds a wave", facts)


def _arithmetic(rate: Rate) -> tuple[Column, str]:
    pipe = "Matrix" if rate.pipe == "matrix" else "VALU"
    noun = "operations" if rate.type.startswith("i") else "FLOPs"
    text = f"{_number(rate.per_cycle)} {noun}"
    if peak := rate.peak_per_cycle:
        text += f", {percent(rate.per_cycle / peak)} of the peak of {peak:,.0f}"
    if (total := rate.per_workgroup) and total >= 1e6:
        text += f"; {total / 1e6:,.1f} million per workgroup"
    meaning = f"Operations per cycle on {rate.type} inputs; a multiply-add is two"
    return Column(f"{pipe} {rate.type}", meaning), text


def _memory(throughput: Throughput, unit: str) -> str:
    loads, stores = throughput.load_bytes, throughput.store_bytes
    text = f"{_number(loads)} bytes loaded and {_number(stores)} stored"
    if peak := throughput.peak_bytes:
        text += f", {percent((loads + stores) / peak)} of the {peak:.1f} that memory has per {unit}"
        if loads + stores > peak:
            text += ", so caches serve a part"
    return text


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"


def _size(size_bytes: int) -> str:
    return f"{size_bytes / 1024:,.1f} KiB" if size_bytes >= 1024 else f"{size_bytes} bytes"
