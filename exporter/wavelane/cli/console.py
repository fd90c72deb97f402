"""Results on stdout; warnings, errors and progress on stderr."""

import contextlib
import functools
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TextIO

from wavelane.diagnostics import Diagnostic
from wavelane.words import counted, visible

_FILES_NAMED = 3
_PROGRESS_AFTER_SECONDS = 0.5


def say(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    shown = "\n".join(map(visible, text.split("\n")))
    encoding = stream.encoding or "utf-8"
    print(shown.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def emit(text: str) -> None:
    """Write for a program to read: UTF-8 and unchanged, whatever the terminal and system are."""
    sys.stdout.buffer.write(text.encode())


def note(text: str) -> None:
    say(text, sys.stderr)


def error(text: str) -> None:
    note("error: " + text.replace("\n", "\n       "))


def status(diagnostics: Iterable[Diagnostic], strict: bool) -> int:
    return 1 if strict and any(entry.problem.loses_data for entry in diagnostics) else 0


def warn(diagnostics: Sequence[Diagnostic], strict: bool = False) -> int:
    """Print one warning per kind of problem. Return the exit status."""
    by_problem: dict[str, list[Diagnostic]] = {}
    for entry in diagnostics:
        by_problem.setdefault(entry.problem.name, []).append(entry)
    for entries in by_problem.values():
        places = [visible(entry.place) for entry in entries[:_FILES_NAMED]]
        if more := len(entries[_FILES_NAMED:]):
            places.append(f"and {counted(more, 'more file')}")
        note("\n         ".join([f"warning: {entries[0].problem.message}", *places]))
    return status(diagnostics, strict)


@contextlib.contextmanager
def working(jobs: int | None = 1) -> Iterator[Callable[[float], None]]:
    """Announce compiling, and yield a function that shows the fraction done on a terminal.

    With more than one of `jobs`, a second process helps to compile what thread traces need.
    """
    from wavelane import jit, parallel

    started, is_announced, stack = time.monotonic(), False, contextlib.ExitStack()

    def compiling(module: str) -> None:
        nonlocal is_announced
        if is_announced:
            return
        is_announced = True
        note("Compiling for this machine. That takes some seconds, on the first run only.")
        if module.startswith("wavelane.sqtt.") and parallel.thread_count(jobs) > 1:
            from wavelane.commands.precompile import compiling_ahead

            stack.enter_context(compiling_ahead())

    @functools.cache
    def bar() -> Callable[..., None]:
        from rich.console import Console
        from rich.progress import Progress

        shown = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
        stack.enter_context(shown)
        return functools.partial(shown.update, shown.add_task("Converting", total=1))

    def progress(done: float) -> None:
        if time.monotonic() - started > _PROGRESS_AFTER_SECONDS and sys.stderr.isatty():
            bar()(completed=done)

    with jit.on_compile(compiling), stack:
        yield progress
