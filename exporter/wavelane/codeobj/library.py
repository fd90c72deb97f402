"""All the code that one traced process had loaded, as far as the capture holds it."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from wavelane.codeobj.elf import CodeObject, UnreadableCodeError
from wavelane.codeobj.function import PRELOAD_HEADER_BYTES, Frame, Function, Stack
from wavelane.codeobj.names import full_name, short_name
from wavelane.diagnostics import Diagnostics, Problem
from wavelane.model import Ints

UNREADABLE_CODE = Problem(
    "unreadable_code_object",
    "This code object cannot be used, so its instructions are named by class. Copy it again or, "
    "if it is not ELF, describe it in case.json.",
)
AMBIGUOUS_CODE = Problem(
    "ambiguous_code_object",
    "The trace does not say where code was loaded, and several kernels fit its entry address. "
    "Choose one with --code-object FILE@ADDRESS.",
)
DAMAGED_DEBUG_INFO = Problem(
    "damaged_debug_info",
    "The debug information of this code object cannot be read, so it gives no source lines. "
    "Copy or build it again.",
    loses_data=False,
)
_PAGE_BYTES = 4096


class Placement(NamedTuple):
    """Where a code object was loaded."""

    code_object_id: int
    base: int
    size_bytes: int


class Library:
    """Code objects by id, and behind them the listing that AMD's decoder may have left.

    `placements` are load addresses known from outside the trace. `unnumbered` objects were given
    without the id that the trace uses for them.
    """

    def __init__(
        self,
        objects: Mapping[int, CodeObject],
        diagnostics: Diagnostics,
        placements: Sequence[Placement] = (),
        unnumbered: Sequence[CodeObject] = (),
        listing: Callable[[], Sequence[Function]] = tuple,
    ) -> None:
        self.objects = dict(objects)
        self._diagnostics = diagnostics
        self.placements = placements
        self._unnumbered = unnumbered
        self._listing = functools.cache(listing)
        self._unreadable: set[CodeObject] = set()
        self._damaged_debug_info: set[CodeObject] = set()

    def symbol_at(self, code_object_id: int, address: int) -> str | None:
        with self._reading(self._object(code_object_id, address)) as code:
            if code:
                return code.symbol_at(address)
        listed = self._listed(code_object_id, address)
        return listed.symbol if listed else None

    def function_at(self, code_object_id: int, address: int) -> Function | None:
        with self._reading(self._object(code_object_id, address)) as code:
            if code:
                return code.function_at(address, code_object_id)
        return self._listed(code_object_id, address)

    def sources_at(self, code_object_id: int, addresses: Ints) -> list[tuple[Frame, ...]]:
        """Per address, its line and then the calls that inlined it. Empty where nothing says."""
        with self._reading(self.objects.get(code_object_id)) as code:
            if code and (stacks := self._debug_stacks(code, addresses.tolist())):
                return stacks
        stacks = [()] * len(addresses)
        for function in self._listing():
            if function.sources and function.code_object_id == code_object_id:
                found = np.flatnonzero(np.isin(addresses, function.addresses))
                rows = function.addresses.searchsorted(addresses[found])
                for index, row in zip(found.tolist(), rows.tolist(), strict=True):
                    stacks[index] = function.sources[row]
        return stacks

    def target_of(self, code_object_id: int) -> str | None:
        with self._reading(self.objects.get(code_object_id)) as code:
            if code:
                return code.target
        return None

    def infer_placement(self, entry: int, trace: str) -> Placement | None:
        """Find the code of a wave from its absolute entry address, for traces without load markers.

        Objects are loaded at page boundaries, so the kernel has the same offset in its page.
        """
        for candidate in self._unnumbered:
            if candidate not in self.objects.values():
                self.objects[max(self.objects, default=0) + 1] = candidate
        placed = {placement.code_object_id for placement in self.placements}
        for header_bytes in (0, PRELOAD_HEADER_BYTES):
            fits = []
            for number in sorted(self.objects.keys() - placed):
                with self._reading(self.objects[number]) as code:
                    if code:
                        bases = entry - header_bytes - code.starts
                        bases = bases[(bases % _PAGE_BYTES == 0) & (bases >= 0)]
                        fits += [Placement(number, b, code.load_size_bytes) for b in bases.tolist()]
            if len(fits) == 1:
                return fits[0]
            if fits:
                choices = [f"{self.objects[fit[0]].name}@{fit.base:#x}" for fit in fits[:8]]
                self._diagnostics.add(AMBIGUOUS_CODE, trace, detail=" or ".join(choices))
                break
        return None

    def _debug_stacks(self, code: CodeObject, addresses: list[int]) -> list[Stack]:
        """No stacks at all if `code` has no usable debug information."""
        if code.debug_info is None or code in self._damaged_debug_info:
            return []
        from wavelane.codeobj.dwarf import DamagedDwarfError

        try:
            stacks = code.debug_info.stacks_at(addresses)
        except DamagedDwarfError as error:
            self._damaged_debug_info.add(code)
            self._diagnostics.add(DAMAGED_DEBUG_INFO, code.name, detail=str(error))
            return []
        for index, stack in enumerate(stacks):
            if stack and not stack[-1].function:  # Assemblers describe lines, but no functions.
                name = short_name(full_name(code.symbol_at(addresses[index]) or ""))
                stacks[index] = (*stack[:-1], stack[-1]._replace(function=name))
        return stacks

    def _object(self, code_object_id: int, address: int) -> CodeObject | None:
        if code_object_id and code_object_id not in self.objects:
            fits = []
            for candidate in self._unnumbered:
                with self._reading(candidate) as code:
                    if (
                        code
                        and np.isin([address, address - PRELOAD_HEADER_BYTES], code.starts).any()
                    ):
                        fits.append(code)
            if len(fits) == 1:
                self.objects[code_object_id] = fits[0]
        return self.objects.get(code_object_id)

    def _listed(self, code_object_id: int, address: int) -> Function | None:
        return next((f for f in self._listing() if f.holds(code_object_id, address)), None)

    @contextmanager
    def _reading(self, code: CodeObject | None) -> Iterator[CodeObject | None]:
        """Yield `code` unless it has proved unreadable. If it does now, report that and go on."""
        try:
            yield None if code in self._unreadable else code
        except (UnreadableCodeError, OSError) as error:
            assert code is not None
            self._unreadable.add(code)
            self._diagnostics.add(UNREADABLE_CODE, code.name, detail=str(error))
