"""`wavelane open`."""

import contextlib
import os
import re
import tempfile
import threading
import webbrowser
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from wavelane.cli import console
from wavelane.cli.conversion import converted
from wavelane.cli.options import PERFETTO_UI, DrawingFlags, Inputs, Jobs, OutputFile, Ui
from wavelane.commands.names import PERFETTO_SUFFIXES, TRACE_FORMATS, default_trace, suffix_in
from wavelane.diagnostics import WavelaneError
from wavelane.options.drawing import DEFAULT_DRAWING
from wavelane.options.selection import EVERYTHING, Selection
from wavelane.viewer import UI_PORT, TraceServer


def command(
    inputs: Inputs,
    /,
    *,
    output: OutputFile = None,
    at: Annotated[str | None, Parameter(metavar="START:END")] = None,
    expand: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    browser: Annotated[bool, Parameter(negative="--no-browser")] = True,
    ui: Ui = PERFETTO_UI,
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65535))] = UI_PORT,
    selection: Selection = EVERYTHING,
    drawing: DrawingFlags = DEFAULT_DRAWING,
    jobs: Jobs = None,
) -> None:
    """Show a capture or a .pftrace in ui.perfetto.dev. The trace stays on this machine.

    Example: wavelane open run/ --dispatch 5

    Parameters
    ----------
    output
        Keep the converted trace here.
    at
        Open on this stretch, in the trace's own timestamps. A report gives one for each finding.
    expand
        With --at, expand this group of tracks. It may be repeated.
    browser
        Start the browser, or only print the address.
    port
        The loopback port to serve on. Any but 9001 takes one more click.
    """
    if output and suffix_in(output) and TRACE_FORMATS.get(suffix_in(output)) != "perfetto":
        raise WavelaneError(f"{output} would hold a Perfetto trace.\nEnd it in .pftrace.")
    window = _window(at, expand)
    focus: tuple[int, int, list[str]] | None = None
    # Windows cannot remove a trace that is still being sent.
    with tempfile.TemporaryDirectory(prefix="wavelane-", ignore_cleanup_errors=True) as scratch:
        trace = inputs[0]
        if len(inputs) > 1 or trace.suffix.lower() not in PERFETTO_SUFFIXES or not trace.is_file():
            trace = output or default_trace(trace, folder=Path(scratch))
            focus = converted(inputs, trace, selection, drawing, jobs).focus
        elif output or selection.given or drawing != DEFAULT_DRAWING:
            raise WavelaneError(
                f"{trace} is converted already.\nLeave out the options that convert."
            )
        if window:
            focus = (*window, list(expand) or (focus[2] if focus else []))
        _serve(trace, focus, ui, port, browser)


def _window(at: str | None, expand: tuple[str, ...]) -> tuple[int, int] | None:
    if at is None:
        if expand:
            raise WavelaneError("--expand needs --at.\nGive the stretch to open on as well.")
        return None
    match = re.fullmatch(r"([0-9]{1,19}):([0-9]{1,19})", re.sub(r"[\s,_]", "", at))
    if not match or int(match[1]) >= int(match[2]):
        raise WavelaneError(f"--at cannot be {at}.\nGive START:END, as in 20000:50000.")
    return int(match[1]), int(match[2])


def _serve(
    trace: Path, focus: tuple[int, int, list[str]] | None, ui: str, wanted_port: int, browser: bool
) -> None:
    with (
        TraceServer(trace, ui, wanted_port, focus) as server,
        contextlib.suppress(KeyboardInterrupt),
    ):
        port = server.server_port
        if wanted_port not in (0, port):
            console.note(
                f"Port {wanted_port} is taken, so the trace opens from a page on port {port}."
            )
        if connection := os.environ.get("SSH_CONNECTION", "").split()[2:3]:
            console.note(
                "This is an SSH session. On your own machine, forward the port:\n"
                f"    ssh -N -L {port}:127.0.0.1:{port} {connection[0]}"
            )
        console.note("Serving until Ctrl-C. Open this address:")
        console.say(server.url)
        if browser and not connection:
            # A text-mode browser blocks its caller, which has to serve it.
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()
