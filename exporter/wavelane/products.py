"""The published figures of GPUs. docs/advice.md has the sources."""

from typing import NamedTuple


class Product(NamedTuple):
    """One device. Each of the two dies of an MI250 or MI250X is one."""

    name: str
    """A regular expression for the product's name. The first row that fits wins."""
    target: str
    compute_units: int
    fp16_tflops: float | None
    """The peak of dense matrix arithmetic, where that is published."""
    terabytes_per_s: float | None
    shader_engines: int | None = None
    fewest_cus: int | None = None
    """The fewest CUs in one shader engine. Engines differ in how many of theirs are enabled."""
    clock_ghz: float | None = None
    """The highest clock. A thread trace names only its target, and is taken to come from the one
    product of that target which has a clock here."""


PRODUCTS = (
    Product("MI100", "gfx908", 120, 184.6, 1.228, 8, 13, clock_ghz=1.5),
    Product("MI250X", "gfx90a", 110, 191.5, 1.64, 8, 13),
    Product("MI250", "gfx90a", 104, 181.0, 1.64, 8, 13, clock_ghz=1.7),
    Product("MI210", "gfx90a", 104, 181.0, 1.64, 8, 13),
    Product("MI300A", "gfx942", 228, 980.6, 5.3, 24, 9),
    Product("MI300X", "gfx942", 304, 1307.4, 5.3, 32, 9),
    Product("MI308X", "gfx942", 80, None, None, 16, 5),
    Product("MI325X", "gfx942", 304, 1307.4, 6.0, 32, 9, clock_ghz=2.1),
    Product("MI355X", "gfx950", 256, 2516.6, 8.0, 32, 8, clock_ghz=2.4),
    Product("MI350X", "gfx950", 256, 2306.9, 8.0, 32, 8),
    Product(r"\bA100\b.*40GB", "sm_80", 108, 312.0, 1.555),
    Product(r"\bA100\b", "sm_80", 108, 312.0, 2.04),
    Product("H100.*HBM3", "sm_90", 132, 989.4, 3.35),
    Product("H200(?! NVL)", "sm_90", 132, 989.4, 4.8),
)
RATES = {
    "gfx908": {"fp16": 1, "bf16": 1 / 2, "fp32": 1 / 4},
    "gfx90a": {"fp16": 1, "bf16": 1, "fp32": 1 / 4, "fp64": 1 / 4},
    "gfx942": {"fp16": 1, "bf16": 1, "fp8": 2, "fp32": 1 / 8, "fp64": 1 / 8},
    "gfx950": {"fp16": 1, "bf16": 1, "fp8": 2, "fp32": 1 / 16, "fp64": 1 / 32},
    "sm_80": {"fp16": 1, "bf16": 1, "fp32": 1 / 16, "fp64": 1 / 16},
    "sm_90": {"fp16": 1, "bf16": 1, "fp8": 2, "fp32": 67 / 989.4, "fp64": 67 / 989.4},
}
"""For each target and type, its rate as a multiple of that of fp16. fp32 is without TF32."""


def cus_per_engine(target: str, compute_units: int) -> float | None:
    """The mean over the shader engines of a GPU, or of an equal partition of one."""
    for it in PRODUCTS:
        if it.target == target and it.shader_engines and it.compute_units % compute_units == 0:
            return it.compute_units / it.shader_engines
    return None
