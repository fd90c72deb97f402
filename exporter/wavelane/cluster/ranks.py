"""Divide inputs into ranks. Names decide where they can, so that few files are opened here."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wavelane.capture.apitrace.stored.rocpd_schema import JOURNALS
from wavelane.diagnostics import WavelaneError, natural_key
from wavelane.readers.apitrace.recognise import recognise
from wavelane.readers.apitrace.registry import Format, rank_of
from wavelane.readers.apitrace.workloads import is_workload
from wavelane.readers.att.names import parse_folder_name

_WHOLE = re.compile(r"(.+)\.(?:db|rgp|zip|tar|tgz|tar\.(?:gz|bz2|xz))", re.IGNORECASE)
_BESIDE_DATABASE = re.compile(f"(?:{'|'.join(JOURNALS)}|-shm)$")
_MOST_NAME_BYTES = 200


@dataclass(frozen=True)
class RankInputs:
    """What goes into one trace. The paths are absolute, since workers start in other folders."""

    name: str
    inputs: list[Path]


def find_ranks(inputs: Sequence[Path]) -> list[RankInputs]:
    given = list(dict.fromkeys(Path(os.path.abspath(path)) for path in inputs))  # noqa: PTH100
    if missing := [path for path in inputs if not path.exists()]:
        raise WavelaneError(f"{missing[0]} does not exist.\nName each rank's file or folder.")
    found = _by_process([path for path in given if not path.is_dir()])
    for folder in filter(Path.is_dir, given):
        found |= dict(_split(folder)) or {folder: [folder]}
    if not found:
        raise WavelaneError("no input was given.\nName each rank's file or folder.")
    places = sorted(found, key=lambda place: natural_key(str(place)))
    return [RankInputs(name, found[it]) for it, name in zip(places, _names(places), strict=True)]


def _split(folder: Path) -> Iterator[tuple[Path, list[Path]]]:
    """The ranks under a folder, each with a path to name it by."""
    with os.scandir(folder) as scan:
        entries = [it for it in scan if not it.name.startswith((".", "__MACOSX"))]
    names = [it.name for it in entries]
    if any(map(_is_thread_trace, names)) or is_workload(names):
        yield folder, [folder]  # Its buffers and code, or its counter passes, belong together.
        return
    below = [rank for it in entries if it.is_dir() for rank in _below(Path(it.path))]
    own = _by_process([Path(it.path) for it in entries if it.is_file() and _is_trace(Path(it))])
    yield from [(folder, [folder])] if len(own) == 1 and not below else [*own.items(), *below]


def _below(folder: Path) -> list[tuple[Path, list[Path]]]:
    if folder.is_symlink() and folder.parent.resolve().is_relative_to(folder.resolve()):
        return []
    try:
        return list(_split(folder))
    except OSError:
        return [(folder, [folder])]  # It fails as a rank, and so is named.


def _by_process(files: Sequence[Path]) -> dict[Path, list[Path]]:
    found = defaultdict(list)
    for file in sorted(files):
        name = _BESIDE_DATABASE.sub("", file.name)
        if (rank := _rank_by_name(name)) is not None:
            name = rank
        name = re.sub(r"(?i)\.json(\.gz)?$", "", name)
        found[file.with_name(name.strip(".") or "results")].append(file)
    return found


def _rank_by_name(name: str) -> str | None:
    rank, whole = rank_of(name), _WHOLE.fullmatch(name)
    return whole[1] if whole and rank is None else rank


def _is_thread_trace(name: str) -> bool:
    is_decoded = name == "filenames.json" or parse_folder_name(name) is not None
    return is_decoded or name.lower().endswith((".att", ".att.gz"))


def _is_trace(file: Path) -> bool:
    if _rank_by_name(file.name) is not None:
        return True
    try:
        return isinstance(recognise(file), Format)
    except WavelaneError:
        return True


def _names(places: Sequence[Path]) -> Iterator[str]:
    """File names that differ even where letter case does not count."""
    try:
        shared = len(Path(os.path.commonpath([place.parent for place in places])).parts)
    except ValueError:  # They are on different drives.
        shared = 0
    taken = set[str]()
    for number, place in enumerate(places):
        name = re.sub(r"[^\w.+-]", "_", "-".join(place.parts[shared:]))
        name = name.encode()[-_MOST_NAME_BYTES:].decode(errors="ignore").lstrip(".") or "rank"
        while name.casefold() in taken:
            name += f"-{number}"
        taken.add(name.casefold())
        yield name
