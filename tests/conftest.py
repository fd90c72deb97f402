import importlib
import pkgutil
import shutil
from typing import NamedTuple

import pytest

import wavelane
from tests.corpus import FIXTURES
from wavelane.cli import main

# A module that was first imported while a test has patched a constant would keep that value.
for module in pkgutil.walk_packages(wavelane.__path__, "wavelane."):
    importlib.import_module(module.name)


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run the command line in a scratch folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return Run(status, out, "".join(e for e in err.splitlines(True) if "Compiling" not in e))

    return run


@pytest.fixture
def demo(tmp_path):
    """A copy of the demo capture, to damage or rearrange."""
    return shutil.copytree(FIXTURES / "demo", tmp_path / "demo")
