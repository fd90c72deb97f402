"""The first pass over a buffer: all that it says about the shader engine as a whole."""

import functools

import numpy as np

from wavelane.codeobj.library import Library
from wavelane.diagnostics import Diagnostics
from wavelane.model import Flags, Ints, Table
from wavelane.sqtt import events, occupancy, problems, registers, samples
from wavelane.sqtt.addresses import AddressMap
from wavelane.sqtt.first_pass import FirstPass
from wavelane.sqtt.layouts import MI400
from wavelane.sqtt.stream import Buffer, TokenStream
from wavelane.sqtt.survey import Survey, without_routine
from wavelane.sqtt.tokens import Kind, Tokens, kind_mask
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


class RawSurvey(Survey):
    """`buffer` is the given one, less a damaged tail. Tables are worked out when first used."""

    def __init__(
        self,
        buffer: Buffer | FirstPass,
        library: Library,
        diagnostics: Diagnostics,
        target: str | None = None,
    ) -> None:
        first_pass = buffer if isinstance(buffer, FirstPass) else FirstPass.of(buffer)
        super().__init__(first_pass.buffer.header, first_pass.buffer.name, diagnostics)
        self.buffer = buffer = first_pass.buffer
        self._library, self._target = library, target
        self._tokens, self._kinds = first_pass.tokens, first_pass.kinds
        self._first_loss, self.end_cycles = first_pass.first_loss, first_pass.end_cycles

        self._compute = registers.compute_writes(self.layout, self._tokens)
        self.user_data = read_user_data(registers.user_writes(self.layout, self._tokens))
        self.addresses = AddressMap(self.user_data, buffer.name)
        self.addresses.place(library.placements)
        self.stays = occupancy.stays(first_pass.stays, self._find_entries, self.end_cycles)
        if len(bad := first_pass.damaged):
            problem = problems.DAMAGED_TAIL if first_pass.gave_up else problems.DAMAGED_TOKEN
            self._note(problem, bad["time"], bad["time"], f"at byte {bad['position'][0] // 2:,}")
        self._report_losses(events.read_alarms(self.layout, self._tokens), first_pass.ends_in_token)

    @functools.cached_property
    def target(self) -> str | None:
        """The GPU's name, such as gfx942. The header does not tell the gfx9 parts apart."""
        ids = np.unique(self.stays["code_object_id"]).tolist()
        known = self._target or next(filter(None, map(self._library.target_of, ids)), None)
        return known or ("gfx950" if self.header.says_gfx950 else None)

    @functools.cached_property
    def has_instructions(self) -> bool:
        return any(len(block) for block in TokenStream(self.buffer, *_INSTRUCTION_KINDS))

    def tokens(self, *kinds: Kind) -> Tokens:
        """All of some kinds, which takes another pass over the buffer."""
        return TokenStream(self.buffer, *kinds).collect()

    @property
    def events(self) -> Table:
        return self._events_of(self.tokens(*events.KINDS))

    @property
    def rare_events(self) -> Table:
        return without_routine(self._events_of(self._tokens))

    @property
    def occupancy(self) -> Table:
        cluster_kinds = [Kind.MISC] if self.layout is MI400 else []
        tokens = self.tokens(*occupancy.KINDS, *cluster_kinds)
        return occupancy.records(self.header, tokens, self._first_loss, self._entries)

    @functools.cached_property
    def dispatches(self) -> Table:
        starts = registers.dispatch_starts(self.layout, self._tokens, self._compute)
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

    @functools.cached_property
    def dispatch_modes(self) -> Table:
        starts = registers.dispatch_starts(self.layout, self._tokens, self._compute)
        return registers.dispatch_modes(self.layout, self._compute, starts)

    @functools.cached_property
    def realtime(self) -> Table:
        user_writes = registers.user_writes(self.layout, self._tokens)
        return samples.realtime(self.layout, self._tokens, user_writes)

    @property
    def realtime_hz(self) -> int | None:
        return self.user_data.realtime_hz

    @functools.cached_property
    def counters(self) -> Table:
        return samples.counters(self.layout, self._held(Kind.PERF), self.user_data.counter_interval)

    @functools.cached_property
    def shader_data(self) -> Table:
        return samples.shader_data(self.layout, self._held(Kind.DATA, Kind.DATA_IMM))

    def entered_pcs(self) -> tuple[Ints, Ints]:
        """The code object ids and addresses at which traced waves start, or arrive by a call."""
        found = [np.stack([self.stays[it][self.is_traced] for it in ("code_object_id", "address")])]
        if self._kinds & kind_mask(Kind.NEW_PC):
            for jumps in TokenStream(self.buffer, Kind.NEW_PC):
                targets = 4 * self.layout.column(jumps, "pc")
                found.append(
                    np.unique(self.addresses.translate(jumps["position"], targets), axis=1)
                )
        ids, addresses = np.concatenate(found, axis=1)
        return ids, addresses

    def _held(self, *kinds: Kind) -> Tokens:
        """As `tokens`, for kinds that the first pass looked out for and that few buffers have."""
        return self.tokens(*kinds) if self._kinds & kind_mask(*kinds) else self._tokens[:0]

    def _last_heard(self, events: Table, rows: Flags) -> Ints:
        positions = events["position"][rows]
        times = np.zeros(len(positions), np.int64)
        for block in TokenStream(self.buffer, *_INSTRUCTION_KINDS, *occupancy.KINDS):
            if len(block):
                first, stop = positions.searchsorted(block["position"][[0, -1]], "right")
                before = block["position"].searchsorted(positions[first : stop + 1]) - 1
                times[first : stop + 1] = block["time"][before]
        return times

    def _events_of(self, tokens: Tokens) -> Table:
        commits = self.addresses.commits
        loads = self.user_data.writes.where(commits["write"])
        return events.read_events(self.layout, tokens, self._compute, loads, commits)

    def _entries(self, positions: Ints, pipes: Ints) -> Table:
        absolute = self._compute.entry_addresses(positions, pipes)
        ids, addresses = self.addresses.translate(positions, absolute)
        ids[positions == 0] = 0  # The launch was not seen.
        return {"code_object_id": ids, "address": addresses}

    def _find_entries(self, positions: Ints, pipes: Ints) -> Table:
        """Without load markers, first place the code objects that fit where waves start."""
        if not len(self.addresses.commits):
            ids, addresses = self._entries(positions, pipes).values()
            unknown = np.unique(addresses[(ids == 0) & (addresses != 0)])[:_MAX_INFERRED_ENTRIES]
            fits = (self._library.infer_placement(it, self.buffer.name) for it in unknown.tolist())
            self.addresses.place([fit for fit in fits if fit])
        return self._entries(positions, pipes)
