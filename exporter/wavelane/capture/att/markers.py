"""The markers of a shader engine, named by the code objects of its waves."""

import numpy as np

from wavelane.capture.att.trace import Engine
from wavelane.codeobj.funcmap import read_funcmap
from wavelane.model import Coded, Ints, Texts, ints, offsets_of
from wavelane.sqtt.markers import MARKER_INCOMPLETE, Markers, read_markers

_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)
_WORD_CHARACTERS = 9


def markers_of(engine: Engine) -> Markers:
    survey, library = engine.survey, engine.dispatch.library
    data, stays = survey.shader_data, survey.stays
    if not len(data["time"]):
        stays = {name: column[:0] for name, column in stays.items()}
    objects = {id_: library.code_object(id_) for id_ in np.unique(stays["code_object_id"]).tolist()}
    funcmaps = {id_: it for id_, code in objects.items() if code and (it := read_funcmap(code))}
    markers = read_markers(data, stays, survey.loss_cycles, funcmaps)
    engine.note_once(MARKER_INCOMPLETE, markers.incomplete)
    return markers


def marker_table(engine: Engine) -> dict[str, Ints | Coded]:
    """One row per marker, wave by wave. A plain close has the id and name of what it closes."""
    markers, stays = markers_of(engine), engine.survey.stays
    records, names = markers.records, markers.names
    sources = Coded.each([name.source for name in names])
    return {
        **{name: ints(records[name]) for name in ("time", "value", "cu", "simd", "slot")},
        **{name: ints(stays[name][records["stay"]]) for name in ("code_object_id", "address")},
        **{name: ints(records[name]) for name in ("id", "flags", "depth")},
        "kind": Coded.of((name.kind.name.lower() for name in names), records["name"]),
        "name": Coded.of((name.text for name in names), records["name"]),
        "source": Coded(sources.texts, sources.codes[records["name"]]),
        "payload": payloads(markers),
    }


def payloads(markers: Markers) -> Coded:
    """Each record's payload as hexadecimal words with a space between them."""
    has_payload = markers.records["payload_words"] > 0
    first, sizes = (markers.records[name][has_payload] for name in ("payload", "payload_words"))
    offsets = offsets_of(sizes)
    words = markers.words[np.arange(offsets[-1]) + np.repeat(first - offsets[:-1], sizes)]
    octets = words.astype(">u4").view(np.uint8).reshape(-1, 4)
    text = np.full((len(words), _WORD_CHARACTERS), ord(" "), np.uint8)
    text[:, 0:-1:2], text[:, 1::2] = _DIGITS[octets >> 4], _DIGITS[octets & 0xF]
    data = np.delete(text.ravel(), _WORD_CHARACTERS * offsets[1:] - 1)
    texts = Texts(offsets_of(_WORD_CHARACTERS * sizes - 1), data)
    return Coded(texts, np.where(has_payload, np.cumsum(has_payload) - 1, -1))
