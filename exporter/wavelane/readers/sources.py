"""Turn what the user named (files, folders, archives, bytes) into a flat list of files."""

import os
import re
import shutil
import tarfile
import tempfile
import weakref
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from wavelane.diagnostics import WavelaneError

Input = str | os.PathLike[str] | bytes | bytearray | memoryview | Mapping[str, bytes]
"""A path; one file's bytes; or the bytes of several files by name."""

MAX_UNPACKED_BYTES = 64 << 30
MAX_FILES = 1_000_000
_ZIP_MAGIC = b"PK\x03\x04"
_Member = tuple[str, int, Callable[[], IO[bytes] | None]]


@dataclass(frozen=True)
class File:
    name: str
    """How the user knows it: for a member of an archive, `archive/member`."""
    path: Path
    named: bool = False
    """The user gave this very file, so it has to be used or refused."""

    def sibling(self, path: Path) -> "File":
        relative = os.path.relpath(path, self.path.parent)
        return File(os.path.normpath(Path(self.name).parent / relative), path)


class Sources:
    """The files, in natural order of their names. Archives are unpacked until `close`."""

    def __init__(self, inputs: Iterable[Input]) -> None:
        self.names: list[str] = []
        self._scratch: dict[Path, str] = {}
        self.close = weakref.finalize(self, _remove, self._scratch)
        found = {file.path.resolve(): file for given in inputs for file in self._expand(given)}
        if not self.names:
            raise WavelaneError("no input was given.\nName a capture's folder, archive or files.")
        self.files = sorted(found.values(), key=lambda file: natural_key(file.name))

    def as_named(self, text: str) -> str:
        """`text` with scratch folders replaced by the archives that they stand for."""
        for folder, name in self._scratch.items():
            text = text.replace(f"{folder}{os.sep}", f"{name}/" if name else "")
        return text

    def _expand(self, given: Input) -> list[File]:
        if isinstance(given, bytes | bytearray | memoryview):
            given = {f"bytes-{len(self.names) + 1}": bytes(given)}
        if isinstance(given, Mapping):
            folder, files = self._scratch_folder(""), []
            for name, data in given.items():
                path = _place(folder, name)
                path.write_bytes(data)
                files += self._expand_file(File(name, path, named=True))
            self.names += given
            return files

        path = Path(given)
        self.names.append(str(path))
        if path.is_dir():
            return [File(str(found), found) for found in _walk(path)]
        if not path.is_file():
            cause = "is neither a file nor a folder" if path.exists() else "does not exist"
            raise WavelaneError(f"{path} {cause}.\nName a capture's folder, archive or files.")
        return self._expand_file(File(str(path), path, named=True))

    def _expand_file(self, file: File) -> list[File]:
        with file.path.open("rb") as stream:
            is_zip = stream.read(len(_ZIP_MAGIC)) == _ZIP_MAGIC
        try:
            if not is_zip and not _is_tar(file.path):
                return [file]
            folder = self._scratch_folder(file.name)
            _unpack((_zip_members if is_zip else _tar_members)(file.path), folder, file.name)
        except WavelaneError:
            raise
        except Exception as error:  # Each codec has errors of its own, and Python adds codecs.
            raise WavelaneError(f"cannot unpack {file.name}: {error}.\nCopy it again.") from error
        return [File(f"{file.name}/{p.relative_to(folder).as_posix()}", p) for p in _walk(folder)]

    def _scratch_folder(self, name: str) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="wavelane-"))
        self._scratch[folder] = name
        return folder


def natural_key(name: str) -> list[str | int]:
    """Sorts `se2` before `se10`."""
    parts = re.split(r"([0-9]{1,30})", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _is_tar(path: Path) -> bool:
    """`tarfile.is_tarfile` would take any file that starts with zeros for an empty archive."""
    try:
        with tarfile.open(path) as archive:
            return archive.next() is not None
    except tarfile.ReadError:
        return False


def _walk(folder: Path) -> Iterator[Path]:
    """Regular files, less hidden folders and the `._` twins that macOS adds."""
    count = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        if (count := count + len(names)) > MAX_FILES:
            raise WavelaneError(f"{folder} holds over {MAX_FILES:,} files.\nName a smaller folder.")
        paths = (Path(parent, name) for name in names if not name.startswith("._"))
        yield from (path for path in paths if path.is_file())


def _zip_members(path: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            if not entry.is_dir():
                yield entry.filename, entry.file_size, lambda entry=entry: archive.open(entry)  # type: ignore[misc]


def _tar_members(path: Path) -> Iterator[_Member]:
    with tarfile.open(path) as archive:
        for entry in archive:
            if entry.isfile():
                yield entry.name, entry.size, lambda entry=entry: archive.extractfile(entry)  # type: ignore[misc]


def _unpack(members: Iterator[_Member], folder: Path, archive: str) -> None:
    total = 0
    for count, (name, size_bytes, opener) in enumerate(members):
        if (total := total + size_bytes) > MAX_UNPACKED_BYTES or count >= MAX_FILES:
            raise WavelaneError(
                f"{archive} unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB or {MAX_FILES:,} files."
                "\nUnpack the part that you need, and name that folder."
            )
        if source := opener():
            with source, _place(folder, name).open("wb") as target:
                shutil.copyfileobj(source, target)


def _place(folder: Path, name: str) -> Path:
    """A path for `name` inside `folder`, whatever roots, drives or `..` the name has."""
    parts = PurePosixPath(name.replace("\\", "/").replace(":", "_")).parts
    path = folder.joinpath(*[part for part in parts if part.strip("./")] or ["unnamed"])
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _remove(folders: Iterable[Path]) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
