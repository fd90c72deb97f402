"""`wavelane open`, against the real UI served offline."""

import contextlib
import http.client
import os
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from tests.corpus import FIXTURES

pytest_plugins = ["tests.browser"]
LOADED = "() => window.app?.trace && !app.isLoadingTrace"
COUNT = """async () => {
    const result = await app.trace.engine.query(
        "select count(*) n from slice where category glob 'inst.*'");
    return Number(result.iter({}).get('n'));
}"""
ZOOMED = """() => {
    const shown = app.trace.timeline.visibleWindow.duration;
    const group = app.trace.workspace.flatTracks.find(it => it.name.includes("CU1 (traced)"));
    return 1000 < shown && shown < 6000 && group.expanded;
}"""
pytestmark = pytest.mark.xdist_group("port 9001")


@contextlib.contextmanager
def wavelane_open(*arguments, **environment):
    """Yield the address that the command prints, and a list that gets its stderr when it ends."""
    command = [
        sys.executable,
        "-m",
        "wavelane",
        "open",
        FIXTURES / "demo",
        FIXTURES / "gfx11",  # With two groups, the UI expands neither by itself.
        "--no-browser",
        *arguments,
    ]
    env = {k: v for k, v in os.environ.items() if k != "SSH_CONNECTION"} | environment
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=env
    ) as run:
        messages = []
        try:
            yield next(line.strip() for line in run.stdout if line.startswith("http")), messages
        finally:
            run.terminate()  # Not SIGINT, which a test run in the background hands down ignored.
            messages.append(run.communicate()[1])
    assert "Traceback" not in messages[0]


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as other:
        yield str(other.getsockname()[1])


def test_the_ui_fetches_the_trace(ui, page):
    with wavelane_open("--ui", ui) as (url, _):
        if not url.startswith(ui):
            pytest.skip("another program has port 9001")
        page.goto(url)
        page.wait_for_function(LOADED)
        page.wait_for_function(ZOOMED, timeout=20_000)
        assert page.evaluate(COUNT) == 4928 + 468


def test_with_the_port_taken_a_page_posts_the_trace(ui, page, taken_port):
    with wavelane_open("--ui", ui, "--port", taken_port) as (url, messages):
        page.goto(url)
        with page.expect_popup() as popup:
            page.click("button")
        popup.value.wait_for_function(LOADED)
        popup.value.wait_for_function(ZOOMED, timeout=20_000)
        assert popup.value.evaluate(COUNT) == 4928 + 468
    assert f"Port {taken_port} is taken" in messages[0]


def test_nothing_else_is_served_and_ssh_users_get_the_forward():
    with wavelane_open("--port", "0", SSH_CONNECTION="192.0.2.1 5 192.0.2.7 22") as (url, messages):
        address = urlsplit(url)
        responses = {}
        for path in ("demo.pftrace", "../demo.pftrace", "../../etc/passwd", "other"):
            connection = http.client.HTTPConnection(address.netloc)
            connection.request("GET", address.path + path)
            responses[path] = connection.getresponse()
    assert address.hostname == "127.0.0.1"
    assert [response.status for response in responses.values()] == [200, 404, 404, 404]
    assert (
        responses["demo.pftrace"].headers["Access-Control-Allow-Origin"]
        == "https://ui.perfetto.dev"
    )
    assert f"ssh -N -L {address.port}:127.0.0.1:{address.port} 192.0.2.7" in messages[0]
