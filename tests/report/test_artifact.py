"""The artifact folder, and its page in Chromium."""

from tests.analysis.support import PLANTED
from tests.corpus import FIXTURES

pytest_plugins = ["tests.browser"]
DEMO = FIXTURES / "demo"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_same_input_gives_the_same_folder(cli, tmp_path):
    assert [cli("artifact", DEMO, "-o", name).status for name in "ab"] == [0, 0]
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_a_failure_leaves_the_earlier_folder_as_it_was(cli, tmp_path):
    cli("artifact", PLANTED / "late_wave/fast", "-o", "a")
    before = contents(tmp_path / "a")
    (tmp_path / "a/summary.md").unlink()
    (tmp_path / "a/summary.md").mkdir()  # It is among the last to take its name.
    assert cli("artifact", DEMO, "-o", "a").status == 2
    (tmp_path / "a/summary.md").rmdir()
    assert contents(tmp_path / "a") | {"summary.md": before["summary.md"]} == before


def test_an_earlier_artifact_is_a_base(cli, tmp_path):
    fast, slow = (PLANTED / "late_wave" / speed for speed in ("fast", "slow"))
    cli("artifact", fast, "-o", "base")
    result = cli("artifact", slow, "-o", "new", "--base", "base", "--fail-above", "5")
    assert (result.status, "late_wave is" in result.err) == (1, True)
    assert "FAILED" in (tmp_path / "new/summary.md").read_text("utf-8")
    assert cli("artifact", slow, "-o", "new").status == 0
    assert not (tmp_path / "new/diff.json").exists()
    assert cli("artifact", slow, "-o", "new", "--fail-above", "5").status == 2


def test_the_report_page_ties_source_to_isa_and_zooms(cli, tmp_path, page):
    cli("report", DEMO, "--source-root", FIXTURES, "-o", "report.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert len(requests) == 1
    assert "s_waitcnt vmcnt(0)" in page.inner_text(".source .chosen")
    page.click(".source tr:has-text('s_barrier')")
    assert "0x1454" in page.inner_text(".isa .chosen")
    assert page.locator("[data-series=matrix] path").bounding_box()["height"] > 10

    frame = page.locator(".frame button", has_text="tiled_gemm.s:58")
    before = frame.bounding_box()["width"]
    frame.click()
    assert frame.bounding_box()["width"] > 5 * before


def test_the_button_opens_the_trace_from_a_downloaded_folder(cli, tmp_path, page, ui):
    cli("artifact", DEMO, "-o", "profile", "--ui", ui)
    page.goto((tmp_path / "profile/index.html").as_uri())
    with page.expect_popup() as popup:
        page.click("#open")
    tab = popup.value
    tab.get_by_role("button", name="Yes").click()  # Perfetto asks whether to trust the page.
    tab.wait_for_function("() => window.app?.trace && !app.isLoadingTrace", timeout=60_000)
    count = """async () => Number((await app.trace.engine.query(
        "select count(*) n from slice where category = 'wave'")).iter({}).get("n"))"""
    assert tab.evaluate(count) == 128
