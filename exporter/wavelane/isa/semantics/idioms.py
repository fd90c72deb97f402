"""Recognise what a compiler meant by an instruction: a spill, a division, a part of an address."""

import re
from collections.abc import Collection
from typing import NamedTuple

_INTEGER = re.compile(
    r"[sv]_(dual_)?(add|addc|addk|add3|sub|subb|subrev|mul|mulk|mad|xad|lshl\d?|lshr|ashr|lshlrev"
    r"|lshrrev|ashrrev|and|andn2|or|or3|xor|not|bfe|bfi|bitop3|mov|movk|cselect|cndmask|min|max"
    r"|readfirstlane)(?!\w*(_f\d|exec))_"
)
_OFFSET = re.compile(r" offset:(-?\d{1,9})")
_STACK = re.compile(r"buffer_(load|store)_\w+ [^,]+, \w+, s\[0:3\], (0|s3[23])\b(?!.* lds)")
_STREAMING = re.compile(r" (nt|slc)\b")
_NOP = re.compile(r"s_nop\b")
_PLAIN_LOAD = re.compile(r"(global|buffer|flat)_load_(?!format|tr)")


class Expansion(NamedTuple):
    """One operation of the source that takes several VALU instructions, as LLVM 22 emits it.

    Each use has one instruction that fits `marker`. If such an instruction also serves by itself,
    the expansion has a `constant` somewhere in the function, and rescales the result. `fast` is the
    count of instructions that is left without the guarantees.
    """

    kind: str
    marker: str
    constant: str
    instructions: int
    fast: int


_EXPANSIONS = [
    Expansion("division", "v_div_fixup_f32", "", 11, 2),
    Expansion("division", "v_div_fixup_f64", "", 11, 1),
    Expansion("integer division", r"mul_f32\w* \w+, 0x4f7ffffe", "", 19, 2),
    Expansion("integer division", r"mul_f32\w* \w+, 0x5f7ffffc", "", 80, 8),
    Expansion("exp2", "v_exp_f32", "0xc2fc0000", 6, 1),
    Expansion("exp", "v_exp_f32", "0xc2ce8ed0", 13, 2),
    Expansion("log2", "v_log_f32", "0x800000", 6, 1),
    Expansion("sqrt", "v_sqrt_f32", "0xf800000", 16, 1),
]


def expansions_in(texts: Collection[str]) -> list[Expansion]:
    """The expansions that a function with these instructions may use."""
    words = {word for text in texts if "0x" in text for word in text.replace(",", " ").split()}
    return [it for it in _EXPANSIONS if not it.constant or it.constant in words]


def is_marker(text: str, expansion: Expansion) -> bool:
    return bool(re.search(expansion.marker, text))


def rescales(mnemonic: str) -> bool:
    """Whether it is of the kind that scales a denormal into range or back, or picks the factor."""
    return mnemonic.startswith(("v_ldexp_f32", "v_cndmask", "v_dual_cndmask"))


def is_integer_arithmetic(mnemonic: str) -> bool:
    return bool(_INTEGER.match(mnemonic))


def immediate_offset(text: str) -> int:
    """The bytes that a memory or LDS instruction adds to the address in its registers."""
    match = _OFFSET.search(text)
    return int(match[1]) if match else 0


def uses_stack(text: str) -> bool:
    """Ask only if the kernel has scratch memory. Older targets reach it by a buffer in `s[0:3]`."""
    return is_scratch(text) or bool(_STACK.match(text))


def is_hazard_nop(mnemonic: str) -> bool:
    return bool(_NOP.match(mnemonic))


def is_scratch(text: str) -> bool:
    return text.startswith("scratch_")


def is_plain_load(text: str) -> bool:
    """A load from global memory that has wider forms."""
    return bool(_PLAIN_LOAD.match(text))


def is_streaming(text: str) -> bool:
    """Whether an access is marked non-temporal: its author expects the data to be used once."""
    return bool(_STREAMING.search(text))
