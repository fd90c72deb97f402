"""Tell which code object each loader event of an `.rgp` file names."""

import hashlib
import re
import struct
from collections.abc import Sequence
from itertools import pairwise

import msgspec

from wavelane.codeobj.elf import CodeObject
from wavelane.codeobj.library import Placement
from wavelane.diagnostics import Diagnostics, FormatError, Problem
from wavelane.readers.att.code import Code
from wavelane.readers.att.rgp.contents import LOAD, LoaderEvent, StoredCode

ADDRESS_REUSED = Problem(
    "address_reused",
    "Several code objects were loaded at one address in turn, and the last is used. If waves do "
    "not follow it, give the right one with --code-object FILE@ADDRESS.",
    loses_data=False,
)
_ADDRESS_MASK = 2**48 - 1
# The note that holds this MessagePack pair is padded, so it does not decode as a whole.
_PIPELINE_HASH = re.compile(
    rb"\.internal_pipeline_hash(\x92(?:[\x00-\x7f]|\xcc.|\xcd..|\xce.{4}|\xcf.{8}){2})", re.DOTALL
)


def place_images(
    name: str, images: Sequence[StoredCode], events: Sequence[LoaderEvent], diagnostics: Diagnostics
) -> Code:
    """Number the objects from 1, and place them. One with no event is placed later, by entry."""
    objects = {id_: CodeObject(f"{name}#{id_}", image.data) for id_, image in enumerate(images, 1)}
    ids = {_hash(image): id_ for id_, image in enumerate(images, 1)}
    placements = [
        Placement(id_, event.base & _ADDRESS_MASK, _load_size(objects[id_]))
        for event in sorted(events, key=lambda event: event.time)
        if event.type == LOAD and (id_ := ids.get(event.hash))
    ]
    by_address = sorted(set(placements), key=lambda placement: placement.base)
    overlaps = sum(low.base + low.size_bytes > high.base for low, high in pairwise(by_address))
    diagnostics.add(ADDRESS_REUSED, name, overlaps)
    return Code(objects, placements)


def _hash(image: StoredCode) -> bytes:
    """An object's stated hash, or else the pipeline's as drivers use it, or tinygrad's MD5."""
    if image.hash is not None:
        return image.hash
    if found := _PIPELINE_HASH.search(image.data):
        return struct.pack("<QQ", *msgspec.msgpack.decode(found[1]))
    return hashlib.md5(image.data, usedforsecurity=False).digest()[:8] * 2


def _load_size(code: CodeObject) -> int:
    try:
        return code.load_size_bytes
    except FormatError:  # Placed all the same, it is reported if a wave runs in it.
        return len(code.image)
