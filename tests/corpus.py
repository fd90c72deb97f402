"""Where the real captures are, if this machine has them."""

import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parent.parent
FIXTURES = REPOSITORY / "fixtures"


def corpus_root():
    if named := os.environ.get("WAVELANE_CORPUS"):
        return Path(named)
    places = [Path.home() / ".cache/wavelane-corpus", REPOSITORY.parent / "shared/corpus"]
    return next((place for place in places if place.is_dir()), None)


def cases(pattern):
    """Pytest parameters: each folder of the corpus that holds a file matching `pattern`."""
    root = corpus_root()
    folders = sorted({path.parent for path in root.glob(pattern)}) if root else []
    absent = pytest.param(None, marks=pytest.mark.skip(reason=f"no corpus with {pattern}"))
    return [pytest.param(folder, id=_case_name(folder)) for folder in folders] or [absent]


def case(name):
    """One folder of the corpus, such as `sqtt/gfx9/gfx950_torch`. Skips the test without it."""
    root = corpus_root()
    if root is None or not (root / name).exists():
        pytest.skip(f"no corpus with {name}")
    return root / name


def _case_name(folder):
    return folder.parent.name if folder.name == "expected" else folder.name
