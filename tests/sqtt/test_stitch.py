"""The rarer steps of the walk that gives records their instructions."""

import pytest

from tests.sqtt.harness import PRELUDE, Decoded, lines, pc
from wavelane.sqtt import decode

_TOKENS = {"salu": "inst op=0", "valu": "inst op=10", "lds": "inst op=41", "immed": "immed_one"}
SILENT_WAITS = PRELUDE.replace("header", f"header bits={1 << 59}")


@pytest.fixture(autouse=True)
def past_probation(monkeypatch):
    """These short scripts stand for the middle of a wave."""
    monkeypatch.setattr(decode, "PROBATION_RECORDS", 0)


def gfx12(tokens, code, prelude=PRELUDE):
    """One token every 10 cycles from 110."""
    script = (f"{110 + 10 * i} {_TOKENS.get(t, t)}" for i, t in enumerate(tokens))
    return Decoded("gfx12", "\n".join(["100 wave_start cu=1", *script]), code, prelude)


def gfx9(ops, code):
    """Pairs of time and op; None stands for an immediate."""
    script = ["100 wave_start cu=1"]
    for time, op in ops:
        script += [f"{time} issue mask={3 if op is None else 2}"]
        script += [f"{time} inst op={op}"] * (op is not None)
    return Decoded("gfx9", "\n".join(script), code)


def named(decoded):
    return " ".join(line.split()[3] for line in decoded.timeline()[1:])


def test_a_skipped_load_shows_as_an_immediate_and_excuses_one_wait():
    code = "global_load_b32; s_waitcnt; v_mov_b32; s_waitcnt; v_add_f32"
    decoded = gfx12(["immed", "valu", "valu", "valu"], code)
    assert named(decoded) == "global_load_b32 s_waitcnt v_mov_b32 ?"


@pytest.mark.parametrize(("passed", "expected"), [(8, "v_mov_b32"), (9, "?")])
def test_at_most_eight_instructions_are_passed_over(passed, expected):
    decoded = gfx12(["valu"], "s_mov_b32;" * passed + "s_delay_alu; v_mov_b32")
    assert named(decoded) == expected
    assert "code_mismatch" in decoded.problems


@pytest.mark.parametrize("obstacle", ["s_cbranch_scc0 1", "s_waitcnt", "buffer_load_b32"])
def test_the_walk_never_passes_what_must_leave_a_record_and_resumes_at_an_anchor(obstacle):
    tokens = ["valu", "inst op=5", f"new_pc pc={pc(3)}", "lds"]
    decoded = gfx12(tokens, f"{obstacle}; v_mov_b32; s_setpc_b64; ds_load_b32")
    assert named(decoded) == "? ? ds_load_b32"


def test_a_call_into_unknown_code_is_not_guessed_at():
    tokens = ["inst op=5", "new_pc pc=0x7000000", "valu", "inst op=5", f"new_pc pc={pc(1)}", "valu"]
    decoded = gfx12(tokens, "s_swappc_b64; v_mov_b32")
    assert named(decoded) == "s_swappc_b64 ? ? v_mov_b32"
    assert decoded.problems == {"code_missing", "cut_short"}


def test_a_lost_address_does_not_take_that_of_a_much_later_call():
    tokens = ["inst op=5", *["valu"] * 1100, "inst op=5", f"new_pc pc={pc(2)}", "lds"]
    decoded = gfx12(tokens, "s_swappc_b64; s_endpgm; ds_load_b32")
    assert named(decoded) == " ".join(["s_swappc_b64", *["?"] * 1101, "ds_load_b32"])


def test_a_64_bit_move_takes_two_cycles():
    assert gfx12(["valu"], "v_mov_b64").timeline()[1:] == ["110 valu 2 v_mov_b64"]


def test_a_barrier_wait_is_silent_if_an_immediate_is_missing():
    code = "s_mov_b32; s_barrier_wait; s_nop; v_mov_b32; s_barrier_wait; s_nop; v_add_f32"
    decoded = gfx12(["salu", "immed", "immed", "valu", "immed", "valu"], code, SILENT_WAITS)
    assert decoded.timeline()[1:] == lines("""
        110 salu  1    s_mov_b32
        111 immed 10/9 s_barrier_wait
        121 immed 10/9 s_nop
        140 valu  1    v_mov_b32
        141 immed 1    s_barrier_wait
        142 immed 9/9  s_nop
        160 valu  1    v_add_f32
    """)


def test_a_silent_barrier_wait_fills_its_gap_in_the_states_too():
    tokens = ["salu", "valu", "wave_end cu=1"]
    decoded = gfx12(tokens, "s_mov_b32; s_barrier_wait; v_mov_b32; s_endpgm", SILENT_WAITS)
    assert decoded.timeline(states=True)[2:] == lines("""
        111 immed   9 s_barrier_wait
        120 valu    1 v_mov_b32
        121 message 9 s_endpgm
        idle 10, exec 1, wait 9, exec 10
    """)


def test_a_gfx9_barrier_has_two_records_or_just_an_immediate():
    decoded = gfx9([(104, 15), (140, None), (160, None), (164, 5)], "s_barrier; s_barrier; v_nop")
    assert named(decoded) == "s_barrier s_barrier s_barrier v_nop"


def test_gfx9_records_in_the_wrong_order_are_swapped():
    decoded = gfx9([(104, 5), (108, 1), (112, 6)], "s_mov_b32; v_mov_b32; ds_read_b32")
    assert decoded.timeline()[1:] == lines("""
        108 salu 4 s_mov_b32
        104 valu 4 v_mov_b32
        112 lds  4 ds_read_b32
    """)


def test_a_scaled_matrix_instruction_takes_the_room_around_it():
    code = "v_mfma_scale_a; v_mfma_scale_b; v_mfma_scale_c; v_nop"
    decoded = gfx9([(120, 28), (128, 28), (136, 28), (140, 5)], code)
    assert decoded.timeline()[1:4] == lines("""
        116 valu 12 v_mfma_scale_a
        128 valu 8  v_mfma_scale_b
        136 valu 4  v_mfma_scale_c
    """)
