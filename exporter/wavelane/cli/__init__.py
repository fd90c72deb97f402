"""The `wavelane` command: arguments, progress and exit codes. Commands import what they use."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from wavelane import __version__
from wavelane.cli import console
from wavelane.cli.artifact import artifact
from wavelane.cli.convert import convert
from wavelane.cli.cut import cut
from wavelane.cli.diff import diff
from wavelane.cli.export import export
from wavelane.cli.info import info
from wavelane.cli.open import open_
from wavelane.cli.record import record
from wavelane.cli.report import report
from wavelane.diagnostics import WavelaneError

_UNUSABLE, _INTERRUPTED, _CLOSED_PIPE = 2, 130, 141
_OBJECTS_PER_COLLECTION = 200_000

app = App(
    name="wavelane",
    help="Turn what AMD's GPU profilers record into Perfetto timelines.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_int_as_exit_code_else_zero",
)
_COMMANDS: list[Callable[..., int | None]] = [
    convert,
    open_,
    info,
    export,
    report,
    diff,
    artifact,
    record,
    cut,
]
for rank, command in enumerate(_COMMANDS):
    app.command(command, sort_key=rank)


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        status = app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        console.error(
            f"{error}\nSee `wavelane {' '.join([*(error.command_chain or ()), '--help'])}`."
        )
        return _UNUSABLE
    except WavelaneError as error:
        console.error(str(error))
        return _UNUSABLE
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit.
        return _CLOSED_PIPE
    return int(status)


def run() -> int:
    """The program. It makes few reference cycles, and looking for them costs a fifth of a start."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # Unwind and clean up.
    try:
        # With PYTHONUNBUFFERED set, a write to a full disk would stop short without an error.
        encoding = sys.stdout.encoding if sys.stdout else None
        sys.stdout = os.fdopen(1, "w", encoding=encoding, closefd=False)
        status = main()
    except OSError as error:  # Commands report their own files, which leaves stdout.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        console.error(f"cannot write {error.filename or 'the result'}: {error.strerror or error}.")
        status = _UNUSABLE
    gc.freeze()
    return status
