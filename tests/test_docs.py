"""The manual's and the help's examples stay in step with the program."""

import re
import shlex
import shutil

import pytest

from tests.corpus import FIXTURES, REPOSITORY
from tests.perfetto.engine import query
from wavelane.cli.app import app
from wavelane.cli.overview import COMMANDS

PAGES = {
    path.name: path.read_text("utf-8")
    for path in [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
}
COMMAND_LINE = re.compile(
    rf"(?:^ *(?:- |Example: )?|bin/)wavelane ((?:{'|'.join(COMMANDS)}) [^\n>`]*)", re.MULTILINE
)


def parsed(text):
    """Parse each command line in a text, and return their commands."""
    lines = [shlex.split(line, comments=True) for line in COMMAND_LINE.findall(text)]
    for words in lines:
        app.parse_args(words, exit_on_error=False, print_error=False)
    return [words[0] for words in lines]


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)[1]


def test_the_manual_shows_every_command_in_lines_that_parse():
    assert set(parsed("\n".join(PAGES.values()))) == set(COMMANDS)


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_an_example_that_parses(cli, monkeypatch, command):
    monkeypatch.setenv("COLUMNS", "200")
    status, out, _ = cli(*command.split(), "--help")
    assert status == 0 and (command or "open") in parsed(out)


def test_the_python_and_sql_examples_run(tmp_path, monkeypatch, capsys):
    shutil.copytree(FIXTURES / "demo", tmp_path / "fixtures/demo")
    monkeypatch.chdir(tmp_path)
    exec(block("python.md", "python"), {})
    assert "tiled_gemm" in capsys.readouterr().out
    (rows,) = query(tmp_path / "demo.pftrace", block("timeline.md", "sql"))
    assert rows[0]["stalled"] > 0
