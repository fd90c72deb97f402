"""The first pass over a buffer: all that it says about the shader engine as a whole."""

import functools
from dataclasses import replace

import numpy as np

from wavelane.codeobj.library import Library
from wavelane.diagnostics import Diagnostics
from wavelane.model import Ints, Table
from wavelane.sqtt import events, occupancy, problems, registers, samples
from wavelane.sqtt.addresses import AddressMap
from wavelane.sqtt.header import HEADER_BYTES
from wavelane.sqtt.outline import Outline
from wavelane.sqtt.overview import Overview
from wavelane.sqtt.records import Event
from wavelane.sqtt.stream import Buffer, TokenStream
from wavelane.sqtt.tokens import Kind, kind_mask, of_kind
from wavelane.sqtt.userdata import read_user_data

_MAX_INFERRED_ENTRIES = 64
_INSTRUCTION_KINDS = (
    Kind.ISSUE,
    Kind.INST,
    Kind.VALU,
    Kind.VALU_RANKED,
    Kind.IMMED_ONE,
    Kind.IMMED_MASK,
)


class Survey(Overview):
    """`buffer` is the given one, less a damaged tail. Tables are worked out when first used."""

    def __init__(
        self,
        buffer: Buffer | Outline,
        library: Library,
        diagnostics: Diagnostics,
        target: str | None = None,
    ) -> None:
        outline = buffer if isinstance(buffer, Outline) else Outline.of(buffer)
        super().__init__(outline.buffer.header, outline.buffer.name, diagnostics)
        self.buffer = buffer = outline.buffer
        self._library, self._target = library, target
        self._outline, self.tokens, self.end_cycles = outline, outline.tokens, outline.end_cycles

        writes = of_kind(self.tokens, *registers.KINDS)
        self._compute = registers.compute_writes(self.layout, writes)
        self.user_writes = registers.user_writes(self.layout, writes)
        self.user_data = read_user_data(self.user_writes)
        self.addresses = AddressMap(self.user_data, buffer.name)
        self.addresses.place(library.placements)
        self._alarms = events.read_alarms(self.layout, self.tokens)
        losses = self._alarms["position"][self._alarms["type"] == Event.PACKET_LOSS]
        self.first_loss = int(losses.min(initial=2 * buffer.size_bytes))
        """The position of the first lost packet, or of the end."""
        self._occupancy = occupancy.Occupancy.of(self.header, self.tokens, self.first_loss)
        self._entries = self._find_entries()
        self.stays = self._occupancy.stays(self._entries, self.end_cycles)
        self._report()

    @functools.cached_property
    def target(self) -> str | None:
        """The GPU's name, such as gfx942. The header does not tell the gfx9 parts apart."""
        ids = np.unique(self._entries[0]).tolist()
        known = self._target or next(filter(None, map(self._library.target_of, ids)), None)
        return known or ("gfx950" if self.header.says_gfx950 else None)

    @functools.cached_property
    def has_instructions(self) -> bool:
        return any(len(block) for block in TokenStream(self.buffer, *_INSTRUCTION_KINDS))

    def holds(self, *kinds: Kind) -> bool:
        """Whether there are such tokens, for counter samples, shader data and the kinds kept."""
        return bool(self._outline.kinds & kind_mask(*kinds))

    @functools.cached_property
    def events(self) -> Table:
        commits = self.addresses.commits
        loads = self.user_data.writes.where(commits["write"])
        return events.read_events(self.layout, self.tokens, self._compute, loads, commits)

    @property
    def occupancy(self) -> Table:
        return self._occupancy.records(self._entries, of_kind(self.tokens, Kind.MISC))

    @functools.cached_property
    def dispatches(self) -> Table:
        starts = registers.dispatch_starts(self.layout, self.tokens, self._compute)
        entries = self._compute.entry_addresses(starts.position, starts.pipe_index)
        ids, addresses = self.addresses.translate(starts.position, entries, late=False)
        is_gfx950 = self.target == "gfx950"
        return {
            "time": starts.time,
            "me": starts.me,
            "pipe": starts.pipe,
            "code_object_id": ids,
            "address": addresses,
            **registers.dispatch_resources(self.layout, self._compute, starts, is_gfx950),
        }

    @property
    def realtime(self) -> Table:
        return samples.realtime(self.layout, self.tokens, self.user_writes)

    @property
    def realtime_hz(self) -> int | None:
        return self.user_data.realtime_hz

    @functools.cached_property
    def counters(self) -> Table:
        return samples.counters(self._if_holding(Kind.PERF), self.user_data.counter_interval)

    @functools.cached_property
    def shader_data(self) -> Table:
        return samples.shader_data(self._if_holding(Kind.DATA, Kind.DATA_IMM))

    def _if_holding(self, *kinds: Kind) -> Buffer:
        """The buffer, or an empty one that spares a pass over it."""
        return self.buffer if self.holds(*kinds) else replace(self.buffer, size_bytes=HEADER_BYTES)

    def _find_entries(self) -> tuple[Ints, Ints]:
        tokens, column = self._occupancy.tokens, self.layout.column
        pipes = registers.pipe_index(column(tokens, "me"), column(tokens, "pipe"))
        absolute = self._compute.entry_addresses(tokens["position"], pipes)
        absolute[tokens["kind"] == Kind.WAVE_END] = 0
        ids, addresses = self.addresses.translate(tokens["position"], absolute)
        if len(self.addresses.commits):
            return ids, addresses
        unknown = np.unique(absolute[(ids == 0) & (absolute != 0)])[:_MAX_INFERRED_ENTRIES]
        fits = (
            self._library.infer_placement(entry, self.buffer.name) for entry in unknown.tolist()
        )
        self.addresses.place([fit for fit in fits if fit])
        return self.addresses.translate(tokens["position"], absolute)

    def _report(self) -> None:
        if len(bad := self._outline.damaged):
            problem = problems.DAMAGED_TAIL if self._outline.gave_up else problems.DAMAGED_TOKEN
            self._note(problem, bad["time"], bad["time"], f"at byte {bad['position'][0] // 2:,}")
        self._report_losses(self._alarms, self._outline.ends_in_token)
