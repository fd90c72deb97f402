"""What the tokens of a stretch of a buffer inherit from those before them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wavelane import jit
from wavelane.model import Ints, ints
from wavelane.sqtt import lanes, waves_gfx9, waves_rdna
from wavelane.sqtt.decode import new_builders
from wavelane.sqtt.encode import form_of, word_of
from wavelane.sqtt.layouts import GFX9, GFX9_DELTA_CYCLES, MI400, PHASE_STEP
from wavelane.sqtt.ops import op_table
from wavelane.sqtt.raw_survey import RawSurvey
from wavelane.sqtt.registers import PIPES, STATE_REGISTERS, Writes
from wavelane.sqtt.stream import BLOCK_TOKENS, Buffer, TokenStream
from wavelane.sqtt.tokens import Kind, Layout, Tokens, extract
from wavelane.sqtt.userdata import USER_REGISTERS

_PHASES = 4
_VALU_OP = 10


def clock_before(layout: Layout, tokens: Tokens) -> Ints:
    delta = extract(tokens["word"], ints(layout.steps["delta"][tokens["word"] & 0xFF]))
    return ints(tokens["time"] - delta * (GFX9_DELTA_CYCLES if layout is GFX9 else 1))


def needed_tokens(survey: RawSurvey, starts: Ints, stops: Ints) -> Tokens:
    """The tokens outside some stretches that say what runs in them, from which code, and when."""
    layout, tokens = survey.layout, survey.tokens(Kind.REG, Kind.REG_CS, Kind.REALTIME)
    gap = starts.searchsorted(tokens["position"], "right")
    is_outside = tokens["position"] >= np.append(0, stops)[gap]
    tokens, gap = tokens[is_outside], gap[is_outside]
    writes = Writes.of(layout, tokens)

    is_compute = (tokens["kind"] == Kind.REG_CS) | (layout.column(tokens, "compute") == 1)
    rows = np.flatnonzero(is_compute & np.isin(writes.register, STATE_REGISTERS))[::-1]
    rows = rows[gap[rows] < len(starts)]
    cells = (gap * STATE_REGISTERS.stop + writes.register) * PIPES + writes.pipe_index
    last_writes = rows[np.unique(cells[rows], return_index=True)[1]]

    rows = np.flatnonzero(tokens["kind"] == Kind.REALTIME)
    is_edge = np.diff(gap[rows], prepend=-1, append=-1) != 0
    nearest_samples = rows[is_edge[:-1] | is_edge[1:]]

    packets, clock = (writes.register == register for register in USER_REGISTERS)
    is_user_data = clock & (layout is GFX9) | packets & (tokens["position"] <= _last_news(survey))
    user_data = np.flatnonzero(is_user_data & (tokens["kind"] == Kind.REG))
    rows = np.unique(np.concatenate((last_writes, nearest_samples, user_data)))
    return tokens[rows]


def _last_news(survey: RawSurvey) -> int:
    """The position after which the profiler's packets only repeat themselves."""
    writes = survey.user_data.writes
    rows = np.append(
        np.unique(writes.value, return_index=True)[1], survey.addresses.commits["write"]
    )
    return int(writes.position[rows].max(initial=0))


def clock_resets(buffer: Buffer) -> tuple[Ints, Ints, int | None]:
    """gfx9: the positions of resets and of their timestamps, and the timestamp at clock 0."""
    tokens = TokenStream(buffer, Kind.RESET, Kind.TIMESTAMP).collect()
    rows = np.flatnonzero((tokens["kind"][:-1] == Kind.RESET) & (tokens["kind"][1:] != Kind.RESET))
    resets, stamps, origin = tokens[rows], tokens[rows + 1], None
    if len(rows):
        # Without its timestamp in sight, a reset leaves the clock as it was.
        size_bytes = int(resets["position"][0]) // 2 + form_of(GFX9, Kind.MISC).size_bits // 8
        stream = TokenStream(replace(buffer, size_bytes=size_bytes))
        stream.collect()
        origin = int(GFX9.column(stamps, "value")[0]) - stream.clock + GFX9_DELTA_CYCLES
    return resets["position"], stamps["position"], origin


def builder_tokens(buffer: Buffer, starts: Ints, stops: Ints) -> list[bytes]:
    """Per stretch, tokens that restore what ties its waves to earlier ones.

    On gfx9 that is the issue phase, and on MI400 the order in which slots last used the VALU.
    """
    layout = buffer.header.layout
    if layout is not GFX9 and layout is not MI400:
        return [b""] * len(starts)
    states = _builders_at(buffer, np.append(0, np.column_stack((starts, stops)).ravel()[:-1]))
    left, wanted = states[::2], states[1::2]
    if layout is GFX9:
        steps = (wanted["phase"] - left["phase"]) % _PHASES
        return [PHASE_STEP.to_bytes(2, "little") * count for count in steps.tolist()]
    form = form_of(layout, Kind.INST)
    words = word_of(form, slot=wanted["recent"][:, ::-1], op=_VALU_OP).tolist()
    tokens = [b"".join(it.to_bytes(form.size_bits // 8, "little") for it in row) for row in words]
    differs = (wanted["recent"] != left["recent"]).any(axis=1)
    return [own if differs[row] else b"" for row, own in enumerate(tokens)]


def _builders_at(buffer: Buffer, positions: Ints) -> np.ndarray:
    """Run the wave builder up to each position. What it builds is dropped."""
    header = buffer.header
    family = waves_gfx9 if header.layout is GFX9 else waves_rdna
    build: Callable[..., None] = family.build
    builders, found = new_builders(header), jit.structs(len(positions), lanes.BUILDER)
    builder, done = builders[0], 0
    lists = (lanes.WAVE, lanes.JUMP, waves_rdna.OTHER_SIMD)
    arguments = (
        *(header.layout.fields, op_table(header), builders),
        jit.sparse_structs(family.LANES, lanes.LANE),
        *(jit.sparse_structs(BLOCK_TOKENS, dtype) for dtype in lists),
    )
    for tokens in TokenStream(replace(buffer, size_bytes=int(positions[-1]) // 2), *family.KINDS):
        edges = tokens["position"].searchsorted(positions[done:])
        *finished, rest = np.split(tokens, edges[edges < len(tokens)])
        for part in finished:
            build(part, *arguments)
            found[done], done = builder, done + 1
        build(rest, *arguments)
        builder.retired = builder.jumps = builder.other_simd = 0
    found[done:] = builder
    return found
