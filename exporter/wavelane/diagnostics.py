"""Errors that stop a run, and named, counted problems that do not."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace


class WavelaneError(Exception):
    """Unusable input or bad usage. The message names the file, the cause and the next step."""


class FormatError(Exception):
    """A file or a part of it is unreadable. The message says why; the caller names the file."""


@dataclass(frozen=True)
class Problem:
    """A kind of damage or doubt. Its name is part of the JSON output and of the trace."""

    name: str
    message: str
    """The cause and the next step, in sentences that hold for any count."""
    loses_data: bool = True
    """False for a remark about a result that is whole. Only losses fail `--strict`."""


@dataclass(frozen=True)
class Diagnostic:
    """How often a problem occurred in one file."""

    problem: Problem
    file: str
    count: int = 1
    detail: str = ""
    """What is particular to the first occurrence, such as a byte offset or a name."""

    def as_json(self) -> dict[str, str | int | bool]:
        return {
            **asdict(self.problem),
            "file": self.file,
            "count": self.count,
            "detail": self.detail,
        }

    @property
    def place(self) -> str:
        times = f"{self.count:,} times" if self.count > 1 else ""
        notes = "; ".join(filter(None, (times, self.detail)))
        return f"{self.file} ({notes})" if notes else self.file

    def __str__(self) -> str:
        return f"{self.place}: {self.problem.message}"


class Diagnostics:
    """The problems of a run, one entry per problem and file, in the order of their files.

    Threads that work on different files can add to it at once, and that order stays the same.
    """

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str], Diagnostic] = {}

    def add(self, problem: Problem, file: str, count: int = 1, detail: str = "") -> None:
        """Count `count` more occurrences. Zero is no occurrence."""
        if count:
            key = (problem.name, file)
            first = self._entries.get(key, Diagnostic(problem, file, 0, detail))
            self._entries[key] = replace(first, count=first.count + int(count))

    def extend(self, other: "Diagnostics") -> None:
        for entry in other:
            self.add(entry.problem, entry.file, entry.count, entry.detail)

    def joined(self, other: "Diagnostics") -> "Diagnostics":
        """The entries of both. Where both have one, it is that of `other`."""
        both = Diagnostics()
        both._entries = self._entries | other._entries
        return both

    def __iter__(self) -> Iterator[Diagnostic]:
        return iter(sorted(self._entries.values(), key=lambda it: natural_key(it.file)))

    def __len__(self) -> int:
        return len(self._entries)


def natural_key(name: str) -> list[str | int]:
    """A key that sorts file names as people do: `se2` before `se10`."""
    parts = re.split(r"([0-9]{1,30})", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
