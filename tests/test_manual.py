"""The manual's links lead somewhere, and the commands of its jobs run as they are printed."""

import re
import shlex

import numpy as np
import pytest
import shapely
from support import ROOT
from support.arrays import centres
from support.command_line import CommandLine
from support.files import placed, write_dem, write_edits

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
JOBS = ["grade-a-site", "burn-streams", "measure-a-stockpile", "make-a-game-map", "share-a-scene"]


def test_every_link_leads_to_a_file_and_every_page_and_picture_is_linked():
    linked = {
        (page.parent / target).resolve()
        for page in PAGES
        for target in re.findall(r"\]\(([\w./-]+)\)", page.read_text(encoding="utf-8"))
    }
    assert [path for path in linked if not path.exists()] == []
    assert {*PAGES[1:], *(ROOT / "docs" / "images").iterdir()} - linked == set()


@pytest.mark.parametrize("job", JOBS)
def test_the_commands_of_a_job_write_their_files(tmp_path, job):
    x, y = centres((80, 100))
    ground = (100 + 0.1 * x + np.sin(y / 9)).astype(np.float32)
    write_dem(tmp_path / "dem.tif", ground)
    write_dem(tmp_path / "earlier.tif", ground - 1)
    for name in ("pads", "piles"):
        write_edits(tmp_path / f"{name}.gpkg", [placed(shapely.box(30, 20, 60, 50))])
    write_edits(tmp_path / "streams.gpkg", [placed(shapely.LineString([(5, 10), (95, 60)]))])
    text = (ROOT / "docs" / f"{job}.md").read_text(encoding="utf-8").replace("\\\n", "")
    commands, qgis = re.findall(r"^    qgis_process (.*)", text, re.M), CommandLine(tmp_path)
    assert commands
    for command in commands:
        done = qgis.call(*shlex.split(command))
        assert done.returncode == 0, done.stderr
        for name in re.findall(r"=(\w+\.[a-z]+)", command):
            assert (tmp_path / name).stat().st_size
