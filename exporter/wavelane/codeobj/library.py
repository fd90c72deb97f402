"""All the code that one traced process had loaded, as far as the capture holds it."""

import functools
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from wavelane.codeobj import problems
from wavelane.codeobj.elf import CodeObject
from wavelane.codeobj.function import PRELOAD_HEADER_BYTES, Function, Stack
from wavelane.codeobj.gpu import generation_of
from wavelane.codeobj.names import full_name, function_name
from wavelane.diagnostics import Diagnostics, FormatError, Problem
from wavelane.model import Ints

_PAGE_BYTES = 4096
_SHOWN_CHOICES = 8
_READING_DWARF = threading.Lock()
"""Debug information is parsed on demand, from streams that threads share."""


class Placement(NamedTuple):
    """Where a code object was loaded."""

    code_object_id: int
    base: int
    size_bytes: int


def free_id(ids: Iterable[int], placements: Iterable[Placement]) -> int:
    return max([0, *ids, *(placement.code_object_id for placement in placements)]) + 1


class CodeListing(Protocol):
    """What AMD's decoder left of the code. It is read only if the code objects do not answer."""

    @property
    def functions(self) -> Sequence[Function]: ...

    def source_snapshots(self) -> dict[str, Path]: ...

    def files(self) -> dict[str, Path]: ...


class _Match(NamedTuple):
    """A function at which a wave may have started."""

    code: CodeObject
    start: int
    base: int | None = None

    @property
    def kernel(self) -> str:
        return full_name(self.code.symbol_at(self.start) or "")

    def __str__(self) -> str:
        argument = self.code.name + ("" if self.base is None else f"@{self.base:#x}")
        return f"{argument} for {function_name(self.kernel)} on {self.code.target}"


class Library:
    """Code objects by id, and behind them listings.

    `placements` are load addresses known from outside the trace. `unnumbered` objects were given
    without the id that the trace uses for them, and are iterated only if an id is missing.
    `generation` is that of the buffers, and `kernel` the symbol that a description says they hold.
    """

    def __init__(
        self,
        objects: Mapping[int, CodeObject],
        diagnostics: Diagnostics,
        placements: Sequence[Placement] = (),
        unnumbered: Iterable[CodeObject] = (),
        listings: Sequence[CodeListing] = (),
        *,
        generation: str | None = None,
        kernel: str = "",
    ) -> None:
        self.objects, self.placements = dict(objects), placements
        self._diagnostics, self._unnumbered, self.listings = diagnostics, unnumbered, list(listings)
        self._generation, self._kernel = generation, full_name(kernel)
        self._is_usable: dict[CodeObject, bool] = {}
        self._without_lines: set[CodeObject] = set()
        self._ambiguous: set[str] = set()

    def code_object(self, code_object_id: int) -> CodeObject | None:
        """The code object with an id. It is None if missing or unusable; the latter is reported."""
        code = self.objects.get(code_object_id)
        return code if code and self._check(code) else None

    def target_of(self, code_object_id: int) -> str | None:
        if code := self.code_object(code_object_id):
            return code.target
        is_open = code_object_id and code_object_id not in self.objects
        targets = {code.target for code in self._candidates} if is_open else set()
        return targets.pop() if len(targets) == 1 else None

    def symbol_at(self, code_object_id: int, address: int) -> str | None:
        if code := self._object_entered_at(code_object_id, address):
            return code.symbol_at(address)
        listed = self._listed(code_object_id, address)
        return listed.symbol if listed else None

    def function_at(self, code_object_id: int, address: int) -> Function | None:
        if code := self._object_entered_at(code_object_id, address):
            try:
                return code.function_at(address, code_object_id)
            except FormatError as error:
                self._reject(code, problems.UNREADABLE_CODE, str(error))
        listed = self._listed(code_object_id, address)
        return listed if listed and listed.is_whole else None

    def sources_at(self, code_object_id: int, addresses: Ints) -> list[Stack]:
        """Per address, its line and then the calls that inlined it. Empty where nothing says."""
        code = self.code_object(code_object_id)
        with _READING_DWARF:
            if code and (stacks := self._debug_stacks(code, addresses.tolist())):
                return stacks
        stacks = [()] * len(addresses)
        for function in self._listed_functions:
            # A renamed folder can be from another run, in which the same id meant other code.
            is_same = not code or code.symbol_at(int(function.addresses[0])) == function.symbol
            if function.sources and function.code_object_id == code_object_id and is_same:
                found = np.flatnonzero(np.isin(addresses, function.addresses))
                rows = function.addresses.searchsorted(addresses[found])
                for index, row in zip(found.tolist(), rows.tolist(), strict=True):
                    stacks[index] = function.sources[row]
        return stacks

    def source_snapshots(self) -> dict[str, Path]:
        """The capture's own copies of source files, by the path that `Frame.file` has."""
        return {path: copy for it in self.listings for path, copy in it.source_snapshots().items()}

    def infer_placement(self, entry: int, trace: str) -> Placement | None:
        """Find the code of a wave from its absolute entry address, for traces without load markers.

        Objects are loaded at page boundaries, so the kernel has the same offset in its page.
        """
        placed = {self.objects.get(placement.code_object_id) for placement in self.placements}
        known = {code: id_ for id_, code in self.objects.items()}
        candidates = [
            code
            for code in dict.fromkeys([*known, *self._candidates])
            if code not in placed and self._check(code)
        ]
        for symbol in (entry, entry - PRELOAD_HEADER_BYTES):
            if fits := [
                _Match(code, start, symbol - start)
                for code in candidates
                for start in code.starts[(symbol - code.starts) % _PAGE_BYTES == 0].tolist()
                if start <= symbol
            ]:
                if (fit := self._choose(fits, trace)) is None:
                    return None
                id_ = known.get(fit.code) or free_id(self.objects, self.placements)
                self.objects[id_] = fit.code
                return Placement(id_, symbol - fit.start, fit.code.load_size_bytes)
        return None

    def _object_entered_at(self, code_object_id: int, address: int) -> CodeObject | None:
        """The object with an id, or else the unnumbered one in which a function starts there."""
        if code_object_id and code_object_id not in self.objects:
            for start in (address, address - PRELOAD_HEADER_BYTES):
                if fits := [_Match(it, start) for it in self._candidates if start in it.starts]:
                    if fit := self._choose(fits, f"code object {code_object_id}"):
                        self.objects[code_object_id] = fit.code
                    break
        return self.code_object(code_object_id)

    def _choose(self, fits: list[_Match], place: str) -> _Match | None:
        fits = [fit for fit in fits if fit.kernel == self._kernel] or fits
        if len(fits) == 1:
            return fits[0]
        if place not in self._ambiguous:
            self._ambiguous.add(place)
            choices = ", or ".join(map(str, fits[:_SHOWN_CHOICES]))
            self._diagnostics.add(problems.AMBIGUOUS_CODE, place, detail=choices)
        return None

    @functools.cached_property
    def _candidates(self) -> list[CodeObject]:
        """The usable objects that have no id yet. Copies of one object count once."""
        unnumbered = [code for code in self._unnumbered if code not in self.objects.values()]
        return list({code.image: code for code in unnumbered if self._check(code)}.values())

    @property
    def _listed_functions(self) -> Iterator[Function]:
        return (function for listing in self.listings for function in listing.functions)

    def _listed(self, code_object_id: int, address: int) -> Function | None:
        return next((f for f in self._listed_functions if f.holds(code_object_id, address)), None)

    def _debug_stacks(self, code: CodeObject, addresses: list[int]) -> list[Stack]:
        """The stack of each address, or an empty list if `code` has no usable DWARF."""
        if code.debug_info is None or code in self._without_lines:
            return []
        try:
            stacks = code.debug_info.stacks_at(addresses)
        except FormatError as error:
            self._without_lines.add(code)
            self._diagnostics.add(problems.DAMAGED_DEBUG_INFO, code.name, detail=str(error))
            return []
        for index, stack in enumerate(stacks):
            if stack and not stack[-1].function:  # Assemblers describe lines, but no functions.
                name = function_name(full_name(code.symbol_at(addresses[index]) or ""))
                stacks[index] = (*stack[:-1], stack[-1]._replace(function=name))
        return stacks

    def _check(self, code: CodeObject) -> bool:
        """Whether `code` can be read, and can have run on the traced GPU."""
        if code not in self._is_usable:
            self._is_usable[code] = True
            try:
                generation = generation_of(code.target or "")
            except FormatError as error:
                self._reject(code, problems.UNREADABLE_CODE, str(error))
            else:
                if generation and self._generation not in (None, generation):
                    detail = f"it is for {code.target}, the trace is from {self._generation}"
                    self._reject(code, problems.WRONG_TARGET, detail)
        return self._is_usable[code]

    def _reject(self, code: CodeObject, problem: Problem, detail: str) -> None:
        self._is_usable[code] = False
        self._diagnostics.add(problem, code.name, detail=detail)
