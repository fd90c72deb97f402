"""Hand one trace to the Perfetto UI in a browser, over loopback. Nothing is uploaded."""

import contextlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Sequence
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, urlsplit

UI_PORT = 9001
"""The one local port that the UI's content security policy lets it fetch from."""
_HOST = "127.0.0.1"

# From any other port the trace has to be posted to the UI, by a page that opened it.
_LAUNCHER = """<!doctype html>
<meta charset="utf-8">
<title>wavelane</title>
<button style="font-size: 2em; margin: 2em">Open the trace in Perfetto</button>
<script>
const {ui, origin, trace, title} = SETTINGS;
const buffer = fetch(trace).then(response => response.arrayBuffer());
document.querySelector("button").onclick = () => {
  const tab = window.open(ui);
  const ping = setInterval(() => tab.postMessage("PING", origin), 100);
  window.onmessage = async event => {
    if (event.source !== tab || event.data !== "PONG") return;
    clearInterval(ping);
    window.onmessage = null;
    tab.postMessage({perfetto: {buffer: await buffer, title}}, origin);
  };
};
</script>
"""


class TraceServer(ThreadingHTTPServer):
    """Serves `trace` and nothing else, under a path that other local users cannot guess."""

    allow_reuse_address = os.name != "nt"  # On Windows that would take a port which is in use.

    def __init__(
        self, trace: Path, ui: str, port: int, focus: tuple[int, int, Sequence[str]] | None
    ) -> None:
        """`focus` is the start and end of the first view, and the names of the groups to expand."""
        self._view = _view(*focus) if focus else ""
        parts = urlsplit(ui)
        self.trace, self.ui, self.origin = trace, ui.rstrip("/"), f"{parts.scheme}://{parts.netloc}"
        self.launcher_path = f"/{secrets.token_urlsafe(12)}/"
        name = quote(os.fsencode(trace.name), safe="").replace("%", "_")
        self.trace_path = self.launcher_path + name
        try:
            super().__init__((_HOST, port), _Handler)
        except OSError:
            super().__init__((_HOST, 0), _Handler)

    @property
    def url(self) -> str:
        """What to open in the browser."""
        local = f"http://{_HOST}:{self.server_port}"
        if self.server_port == UI_PORT:
            return f"{self.ui}/#!/?url={local}{self.trace_path}{self._view}"
        return local + self.launcher_path

    def launcher(self) -> bytes:
        settings = {
            "ui": f"{self.ui}/#!/viewer?{self._view[1:]}",
            "origin": self.origin,
            "trace": self.trace_path,
            "title": self.trace.name,
        }
        return _LAUNCHER.replace("SETTINGS", json.dumps(settings).replace("<", "\\u003c")).encode()


def _view(start: int, end: int, groups: Sequence[str]) -> str:
    names = "|".join(re.sub(r"\W", r"\\\g<0>", name) for name in groups)
    expand = [{"id": "dev.perfetto.ExpandTracksByRegex", "args": [f"^({names})$"]}]
    return f"&visStart={start}&visEnd={end}&startupCommands={quote(json.dumps(expand), safe='')}"


class _Handler(BaseHTTPRequestHandler):
    server: TraceServer

    def do_GET(self) -> None:
        with contextlib.suppress(ConnectionError):  # The tab was closed.
            if self.path == self.server.trace_path:
                with self.server.trace.open("rb") as file:
                    self._start("application/octet-stream", os.fstat(file.fileno()).st_size)
                    shutil.copyfileobj(file, self.wfile)
            elif self.path == self.server.launcher_path:
                page = self.server.launcher()
                self._start("text/html; charset=utf-8", len(page))
                self.wfile.write(page)
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

    def do_OPTIONS(self) -> None:
        """Browsers ask first before they let a public site read from loopback."""
        self._start("text/plain", 0)

    def _start(self, content_type: str, size_bytes: int) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(size_bytes))
        self.send_header("Access-Control-Allow-Origin", self.server.origin)
        self.send_header("Access-Control-Allow-Private-Network", "true")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass
