"""A folder of decoded files as a dispatch, with an engine for each shader engine in it."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wavelane.capture.att.trace import UNKNOWN_KERNEL, Dispatch, Engine
from wavelane.codeobj.library import Library
from wavelane.codeobj.names import full_name
from wavelane.diagnostics import Diagnostics, Problem, WavelaneError
from wavelane.readers.att.description import V2_SUFFIX, read_v2_kernel_file
from wavelane.readers.att.documents import beside
from wavelane.readers.att.names import BufferName, parse_folder_name
from wavelane.readers.att.ui_output import stays
from wavelane.readers.att.ui_output.folder import DecodedFolder
from wavelane.readers.att.ui_output.folders import Folders, folder_name
from wavelane.readers.att.ui_output.index import GFX9_SLOTS, SIMDS, SLOTS
from wavelane.readers.att.ui_output.occupancy import PACKED_CYCLES
from wavelane.readers.att.ui_output.survey import DecodedSurvey
from wavelane.readers.att.ui_output.waves import Numbering, WaveReader, stated_cu
from wavelane.readers.sources import File
from wavelane.sqtt.decode import Batch
from wavelane.sqtt.header import Header
from wavelane.sqtt.layouts import GFX9

UNKNOWN_CU = -1
"""A folder in which no wave was traced does not say which unit was asked for."""
NO_ADDRESSES = Problem(
    "no_addresses",
    "rocprofv2's listing has no addresses, so each instruction's number in it stands for its PC.",
    loses_data=False,
)


@dataclass(eq=False, kw_only=True)
class DecodedDispatch(Dispatch):
    folder: DecodedFolder

    def kernel_at(self, code_object_id: int, address: int) -> str:
        if address < 0:
            return full_name(self.folder.occupancy.unlisted[address]) or UNKNOWN_KERNEL
        return super().kernel_at(code_object_id, address)

    @functools.cached_property
    def numbering(self) -> Numbering:
        if self.folder.listing.is_numbered:
            self.folder.diagnostics.add(NO_ADDRESSES, self.folder.name)
        return Numbering(self.folder, self.program)

    @functools.cached_property
    def traced_units(self) -> dict[int, Header]:
        """The traced unit of each shader engine that has wave files."""
        folder, units = self.folder, {}
        for se in folder.index.wave_filenames or {}:
            if listed := folder.index.waves(se):
                cu = stated_cu(folder, listed)
                if cu is None:
                    cu = stays.likeliest_cu(stays.pair(folder.occupancy.of(se), 0), listed) or 0
                simds = tuple(range(SIMDS)) if folder.layout is GFX9 else (listed[0].simd,)
                units[se] = Header(folder.layout, 0, cu, simds)
        return units


class DecodedEngine(Engine):
    dispatch: DecodedDispatch

    @functools.cached_property
    def survey(self) -> DecodedSurvey:
        """An engine with no waves takes the traced unit of another, as a run has only one."""
        folder, units = self.dispatch.folder, self.dispatch.traced_units
        unknown = Header(folder.layout, 0, UNKNOWN_CU, tuple(range(SIMDS)))
        header = units.get(self.se) or next(iter(units.values()), unknown)
        return DecodedSurvey(folder, self.se, header)

    def _decode(self, diagnostics: Diagnostics, states: bool) -> Iterator[Batch]:
        yield from WaveReader(self.survey, self.dispatch.numbering, diagnostics, states=states)


def read_folder(
    index_file: File,
    folders: Folders,
    raw: Sequence[Dispatch],
    numbers: Iterator[int],
    diagnostics: Diagnostics,
) -> list[Dispatch]:
    """The folder's dispatch, or none if it turns out to be one of the `raw` dispatches."""
    listing, target = folders.listing(index_file), folders.target_for(index_file)
    folder = DecodedFolder(index_file, listing, target, diagnostics)
    if not folder.index.thread_trace:
        raise WavelaneError(
            f"{index_file.name} is the viewer's index of PC samples, which have no times there, "
            "and not of a thread trace.\nGive the JSON, CSV or rocpd output of the same run."
        )
    name = parse_folder_name(folder_name(index_file))
    if name and name.dispatch is not None:
        raw = [
            it for it in raw if it.id is None or (it.agent, it.id) == (name.agent, name.dispatch)
        ]
    if twins := [dispatch for dispatch in raw if _is_same(folder, dispatch)]:
        for twin in twins:
            twin.counter_names = twin.counter_names or folder.index.counter_names or ()
            twin.library.listings.insert(0, listing)  # It is known to be of this trace.
        return []
    if name is None or name.dispatch is None:
        name = _described(index_file, name, diagnostics)
    dispatch = DecodedDispatch(
        process=folder.name if name.dispatch is None else Path(folder.name).parent.as_posix(),
        agent=name.agent,
        id=name.dispatch,
        library=Library({}, diagnostics, listings=[listing]),
        stated_target=folder.target,
        counter_names=folder.index.counter_names or (),
        folder=folder,
    )
    for se in _shader_engines(folder):
        size_bytes = sum(folder.size_bytes(wave.name) for wave in folder.index.waves(se))
        title = f"{folder.name}#se{se}"
        engine = DecodedEngine(next(numbers), se, title, size_bytes, dispatch, diagnostics)
        dispatch.engines.append(engine)
    return [dispatch]


def _shader_engines(folder: DecodedFolder) -> list[int]:
    """The shader engines that any file names. The traced waves of each must fit one unit."""
    engines = sorted(folder.occupancy.rows.keys() | (folder.index.wave_filenames or {}).keys())
    simds, slots = (SIMDS, GFX9_SLOTS) if folder.layout is GFX9 else (1, SLOTS)
    for waves in map(folder.index.waves, engines):
        if len({wave.simd for wave in waves}) > simds or any(w.slot >= slots for w in waves):
            raise WavelaneError(
                f"{folder.name} lists waves in more slots than {folder.layout.name} traces.\n"
                "Copy the folder again, or give the .att files."
            )
    if not engines:
        raise WavelaneError(
            f"{folder.name} holds no waves.\nCopy the whole folder. If it is whole, no wave ran: "
            "launch more workgroups, or widen --att-shader-engine-mask."
        )
    return engines


def _is_same(folder: DecodedFolder, dispatch: Dispatch) -> bool:
    """Whether waves start at the same times, as far as both go, where the two share an engine."""
    agreed = 0
    for engine in dispatch.engines:
        if rows := folder.occupancy.rows.get(engine.se):
            ours = np.sort(rows["time"][(rows["start"] == 1) & (rows["time"] > 0)])
            theirs = np.sort(engine.survey.stays["begin"][engine.survey.stays["has_start"]])
            count = min(len(ours), len(theirs))
            if np.any(ours[:count] // PACKED_CYCLES != theirs[:count] // PACKED_CYCLES):
                return False
            agreed += count
    return agreed > 0


def _described(index_file: File, name: BufferName | None, diagnostics: Diagnostics) -> BufferName:
    """The dispatch's id and GPU, which rocprofv2 gives in a file beside the folder."""
    path = name and beside(index_file.path.absolute().parent, name.prefix + V2_SUFFIX)
    if path and (found := read_v2_kernel_file(index_file.sibling(path), diagnostics).dispatches):
        return BufferName("", found[0].agent, dispatch=found[0].id)
    return BufferName("")
