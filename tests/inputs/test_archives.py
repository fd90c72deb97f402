"""Tar archives, in each compression that Python reads."""

import shutil
from pathlib import Path

import pytest

import wavelane
from tests.corpus import FIXTURES
from tests.inputs.common import parts, problems, texts, write
from wavelane.diagnostics import WavelaneError

FORMS = ["tar", "gztar", "bztar", "xztar"]


@pytest.mark.parametrize("form", FORMS)
def test_an_archive_is_read_whatever_its_name(tmp_path, form):
    archive = Path(shutil.make_archive(tmp_path / "a", form, FIXTURES / "gfx11"))
    assert texts(wavelane.load(archive.rename(tmp_path / "download"))) == parts("gfx11").texts


@pytest.mark.parametrize("form", FORMS)
def test_half_an_archive_is_refused_with_its_name(tmp_path, form):
    archive = Path(shutil.make_archive(tmp_path / "a", form, FIXTURES / "demo"))
    archive.write_bytes(archive.read_bytes()[: archive.stat().st_size // 2])
    with pytest.raises(WavelaneError, match=archive.name):
        wavelane.load(archive)


def test_a_buffer_of_zeros_is_reported_and_not_taken_for_an_empty_archive(tmp_path):
    zeros = write(tmp_path, {"zeros.att": bytes(4096)}) / "zeros.att"
    assert "unreadable_buffer" in problems(wavelane.load([FIXTURES / "gfx11", zeros]))
