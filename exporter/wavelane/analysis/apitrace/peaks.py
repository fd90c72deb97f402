"""The published peak rates of GPUs: dense matrix arithmetic, and the bandwidth of their memory."""

import re
from typing import NamedTuple

from wavelane.capture.apitrace.records import Agent
from wavelane.products import PRODUCTS, RATES


class Peak(NamedTuple):
    flops_per_ns: float
    bytes_per_ns: float


def peak_of(agent: Agent, dtype: str) -> Peak | None:
    """A GPU is known by name, or else by architecture and size. A partition has its part."""
    named = (it for it in PRODUCTS if re.search(it.name, agent.product))
    size = agent.name, agent.compute_units
    alike = (it for it in PRODUCTS if (it.target, it.compute_units) == size)
    product = next(named, None) or next(alike, None)
    if not (product and product.fp16_tflops and product.terabytes_per_s):
        return None
    if dtype not in RATES[product.target]:
        return None
    part = min((agent.compute_units or product.compute_units) / product.compute_units, 1)
    tflops = product.fp16_tflops * RATES[product.target][dtype]
    return Peak(1e3 * tflops * part, 1e3 * product.terabytes_per_s * part)
