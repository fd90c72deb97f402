"""Random token streams that are dense in what the decoder reacts to."""

import random

from fixtures.script import LAYOUTS, Encoder
from tests.sqtt.harness import BASE, ENTRY, pc
from wavelane.sqtt.encode import largest
from wavelane.sqtt.tokens import Kind

CODE = (
    "s_load_dword; v_mov_b64; s_waitcnt; ds_read_b32; s_barrier; s_barrier_wait; s_nop; "
    "v_mfma_scale_f32; s_cbranch_scc1 65528; s_swappc_b64; global_load_dword; s_endpgm"
)
_WEIGHTS = {Kind.INST: 30, Kind.ISSUE: 30, Kind.VALU: 5, Kind.READY: 4, Kind.IMMED_ONE: 6}
_WEIGHTS |= {Kind.WAVE_START: 4, Kind.WAVE_END: 3, Kind.DATA: 6, Kind.NEW_PC: 3}
_LIKELY = {
    "sa": [0],
    "cu": [1, 1, 1, 2],
    "simd": [0],
    "slot": [0, 1, 2],
    "me": [0],
    "pipe": [0],
    "mask": [1, 2, 3, 10, 14],
    "count": [0, 0, 0, 0, 65, 66, 68],
    "op": [0, 1, 2, 3, 4, 5, 6, 7, 10, 12, 15, 19, 21, 29, 33, 41, 79, 82, 117, 183],
    "pc": [pc(index) for index in range(12)],
    "value": [1, 6, 10, 15, 16, 20, 4],
    "what": [0, 0, 0, 1, 2, 4, 6, 8],
}


def random_stream(generation, seed, tokens=400, base=BASE, entry=ENTRY):
    generator, layout = random.Random(seed), LAYOUTS[generation]
    encoder = Encoder(layout)
    encoder.add(0, "header", cu=1, bits=generator.getrandbits(2) << 59)
    encoder.add(0, "load", id=1, base=base, size=0x4000)
    encoder.add(0, "dispatch", entry=base + entry)
    forms = [form for form in layout.forms if form.kind != Kind.HEADER]
    weights = [_WEIGHTS.get(form.kind, 0.3) for form in forms]
    for form in generator.choices(forms, weights, k=tokens):
        word = int(form.prefix, 2)
        for name, (low, _) in form.fields.items():
            is_likely = name in _LIKELY and generator.random() < 0.97
            value = generator.choice(_LIKELY[name]) if is_likely else generator.getrandbits(20)
            word |= (value & largest(form, name)) << low & -1 << len(form.prefix)
        encoder.add(0, "raw", value=word, bits=form.size_bits)
    return encoder.finish()
