"""Runs the tests in tests/desktop inside the real QGIS."""

import os

import pytest
from support import ROOT
from support.desktop import has_screen, run_in_desktop


@pytest.fixture(autouse=True)
def screen():
    if not has_screen():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "the desktop tests need xvfb-run, openbox and xdotool"
        )


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests" / "desktop").glob("test_*.py")), ids=lambda p: p.stem
)
def test_in_the_desktop(path, tmp_path):
    options = (
        "-o",
        "addopts=--import-mode=importlib",
        "-p",
        "no:pytest_qgis",
        "-p",
        "no:cacheprovider",
    )
    done = run_in_desktop(
        tmp_path, "pytest", *options, f"--basetemp={tmp_path / 'tests'}", "--tb=short", path
    )
    assert done.returncode == 0, done.stdout


def test_unsaved_edits_survive_a_crash(tmp_path):
    crash = run_in_desktop(tmp_path, "desktop.crash", "draw", tmp_path)
    assert crash.returncode != 0
    assert "drawn" in crash.stdout, crash.stdout
    done = run_in_desktop(tmp_path, "desktop.crash", "recover", tmp_path)
    assert done.returncode == 0, done.stdout
