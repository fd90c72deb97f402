"""Operands of image instructions, whose register counts follow from their other fields."""

from typing import NamedTuple

from wavelane.isa.syntax.instruction import Instruction, term
from wavelane.isa.syntax.registers import avgpr, span


class _Dimension(NamedTuple):
    name: str
    coordinates: int
    axes: int
    """How many of the coordinates have derivatives."""


_DIMENSIONS = (
    _Dimension("1D", 1, 1),
    _Dimension("2D", 2, 2),
    _Dimension("3D", 3, 3),
    _Dimension("CUBE", 3, 2),
    _Dimension("1D_ARRAY", 2, 1),
    _Dimension("2D_ARRAY", 3, 2),
    _Dimension("2D_MSAA", 3, 2),
    _Dimension("2D_MSAA_ARRAY", 4, 2),
)
_LONGEST_EXACT_TUPLE = 12


def _packed(count: int, is_16_bit: int) -> int:
    return (count + 1) // 2 if is_16_bit else count


@term
def dimension(inst: Instruction) -> str:
    return f"dim:SQ_RSRC_IMG_{_DIMENSIONS[inst['dim']].name}"


@term
def image_data(inst: Instruction, channels: int = 0) -> str:
    """A gather returns four `channels` whatever its `dmask`."""
    channels = channels or inst["dmask"].bit_count() or 1
    return avgpr(inst, "vdata", _packed(channels, inst["d16"]) + inst["tfe"])


def _address_slots(inst: Instruction) -> list[int]:
    """The first register of each separately placed part of the address."""
    if "nsa" in inst:
        more = 4 * inst["nsa"]
    else:
        more = inst.dialect.encoding.fields["more_vaddrs"].width // 8
    return [inst["vaddr"], *(inst["more_vaddrs"] >> 8 * slot & 0xFF for slot in range(more))]


def _address(slots: list[int], counts: list[int]) -> str:
    if len(slots) == 1 or len(counts) == 1:
        total = sum(counts)
        return span("v", slots[0], total if total <= _LONGEST_EXACT_TUPLE else 16)
    if len(counts) > len(slots):  # The last slot starts a run that holds the rest.
        counts = [*counts[: len(slots) - 1], sum(counts[len(slots) - 1 :])]
    parts = (span("v", first, count) for first, count in zip(slots, counts, strict=False))
    return f"[{', '.join(parts)}]"


@term
def image_address(inst: Instruction, extras: int, *parts: str) -> str:
    """`extras` counts the offset, bias and comparison value, which are never packed.

    `parts` may hold `coords`, `lod` (also a clamp or mip level) and `grad` or `grad16`.
    """
    shape = _DIMENSIONS[inst["dim"]]
    coordinates = shape.coordinates if "coords" in parts else 0
    count = extras + _packed(coordinates + parts.count("lod"), inst["a16"])
    if "grad" in parts or "grad16" in parts:
        count += 2 * _packed(shape.axes, "grad16" in parts)
    return _address(_address_slots(inst), [1] * count)


@term
def ray_address(inst: Instruction, *counts: int) -> str:
    """`counts` sizes the ray's parts. With `a16`, its direction and inverse share registers."""
    parts = list(counts[:-1] if inst["a16"] else counts)
    if inst.dialect.generation == 10:  # There, each register has a slot of its own.
        parts = [1] * sum(parts)
    return _address(_address_slots(inst), parts)
