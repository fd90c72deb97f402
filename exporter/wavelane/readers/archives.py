"""Unpack zip and tar archives into a folder, within limits."""

import contextlib
import functools
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple, Self

from wavelane.diagnostics import WavelaneError
from wavelane.output import NO_ROOM, OutputError

_MAX_UNPACKED_BYTES = 64 << 30
MAX_FILES = 1_000_000
_MAX_LEVELS, _MAX_PATH = 64, 4096
_MAX_HEADER_BYTES = 1 << 20
_MAX_PADDING_BYTES = 64 << 20
_PEEK_FILES, _PEEK_BYTES = 10_000, 64 << 20
_ZIP_MAGIC = b"PK\x03\x04"
_TAR_HEADERS = (
    tarfile.GNUTYPE_LONGNAME,
    tarfile.GNUTYPE_LONGLINK,
    tarfile.XHDTYPE,
    tarfile.XGLTYPE,
    tarfile.SOLARIS_XHDTYPE,
)


class _Member(NamedTuple):
    name: str
    size_bytes: int
    open: Callable[[], IO[bytes] | None] | None
    """Opens a regular file. It is None for a folder, a link or a device."""


class _RefusedError(Exception):
    """An archive is refused. The message follows its name."""


class _TarEntry(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        """Raise at a missing or damaged later header, which `tarfile` takes for the end."""
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if archive.offset == 0 or type(error).__name__ == "EOFHeaderError":
                raise
            raise EOFError("it is cut short or damaged, so later files are missing") from error

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """Refuse a huge name or header, which `tarfile` would read into memory."""
        if self.type in _TAR_HEADERS and self.size > _MAX_HEADER_BYTES:
            raise _RefusedError(f"has a name or header of over {_MAX_HEADER_BYTES >> 20} MiB")
        return super()._proc_member(archive)  # type: ignore[misc]


def unpack_if_archive(name: str, path: Path, make_folder: Callable[[], Path]) -> Path | None:
    """The folder that holds its regular files, or None if it is no archive."""
    with path.open("rb") as stream:
        is_zip = stream.read(len(_ZIP_MAGIC)) == _ZIP_MAGIC
    try:
        if not is_zip and not _is_tar(path):
            return None
        (_unpack_zip if is_zip else _unpack_tar)(path, folder := make_folder())
    except _RefusedError as error:
        raise WavelaneError(
            f"{name} {error}.\nUnpack the part that you need, and name that folder."
        ) from error
    except MemoryError:
        raise
    except Exception as error:  # Each codec has errors of its own, and Python adds codecs.
        cause = str(error)[:200] or type(error).__name__
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            step = "Set TMPDIR to a folder with more room"
            raise OutputError(f"cannot unpack {name}: {cause}.\n{step}.") from error
        raise WavelaneError(f"cannot unpack {name}: {cause}.\nCopy it again.") from error
    return folder


def member_names(path: Path) -> tuple[list[str], bool]:
    """The names in an archive, as far as they are quick to find, and whether those are all."""
    names: list[str] = []
    with contextlib.suppress(Exception):  # Each codec has errors of its own.
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as listed:
                return listed.namelist(), True
        with tarfile.open(path, tarinfo=_TarEntry) as archive:
            for member in _tar_members(archive):
                names.append(member.name)
                if len(names) >= _PEEK_FILES or archive.offset > _PEEK_BYTES:
                    return names, False
        return names, bool(names)
    return names, False


def place(folder: Path, name: str) -> Path:
    """A path for `name` inside `folder`, whatever roots, drives or `..` the name has."""
    path = folder.joinpath(*_parts(name) or ["unnamed"])
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _parts(name: str) -> list[str]:
    """The parts of a path that lead downwards. Windows reads `.. ` as `..`."""
    parts = PurePosixPath(name.replace("\\", "/").replace(":", "_")).parts
    return [part for part in parts if part.strip("./ ")]


def _is_tar(path: Path) -> bool:
    """Whether it is a tar archive. `tarfile.is_tarfile` takes any leading zeros for one."""
    try:
        with tarfile.open(path, tarinfo=_TarEntry) as archive:
            return archive.next() is not None
    except tarfile.ReadError:
        return False


def _unpack_zip(path: Path, folder: Path) -> None:
    """Check the whole index of a zip archive, and only then unpack it."""
    with zipfile.ZipFile(path) as archive:
        members = (
            _Member(
                it.filename,
                it.file_size,
                None if it.is_dir() else functools.partial(archive.open, it),
            )
            for it in archive.infolist()
        )
        _write(list(_checked(members)), folder)


def _unpack_tar(path: Path, folder: Path) -> None:
    with tarfile.open(path, tarinfo=_TarEntry) as archive:
        _write(_checked(_tar_members(archive)), folder)
        # The checksum of a compressed stream is tested only when its end is read.
        padding = archive.fileobj.read(_MAX_PADDING_BYTES)
        if len(padding) == _MAX_PADDING_BYTES or padding.strip(b"\0"):
            raise _RefusedError("goes on after its end, as when archives are joined or damaged")


def _tar_members(archive: tarfile.TarFile) -> Iterator[_Member]:
    while entry := archive.next():
        archive.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
        opener = functools.partial(archive.extractfile, entry) if entry.isfile() else None
        yield _Member(entry.name, entry.size, opener)


def _checked(members: Iterable[_Member]) -> Iterator[_Member]:
    total = 0
    for count, member in enumerate(members):
        if (total := total + member.size_bytes) > _MAX_UNPACKED_BYTES or count >= MAX_FILES:
            raise _RefusedError(
                f"unpacks to over {_MAX_UNPACKED_BYTES >> 30} GiB or {MAX_FILES:,} files"
            )
        if len(member.name) > _MAX_PATH or len(_parts(member.name)) > _MAX_LEVELS:
            raise _RefusedError(
                f"has a path of over {_MAX_LEVELS} levels or {_MAX_PATH:,} characters"
            )
        yield member


def _write(members: Iterable[_Member], folder: Path) -> None:
    for member in members:
        if member.open and (source := member.open()):
            with source, place(folder, member.name).open("wb") as target:
                shutil.copyfileobj(source, target)
