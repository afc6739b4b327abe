"""The plugin as users get it, through `qgis_process`."""

import os
import subprocess
import zipfile

import pytest
from support import ROOT
from support.command_line import CommandLine
from support.files import extent, read_dem

SITES = ROOT / "resources" / "sample" / "sites.geojson"


def unzip(plugins):
    subprocess.run(["make", "package"], cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(ROOT / "build" / "terrain_smith.zip") as archive:
        archive.extractall(plugins)
    assert not (plugins / "terrain_smith" / "tests").exists()
    assert "Apache" in (plugins / "terrain_smith/resources/viewer/dist/LICENSES.txt").read_text()


def clone(plugins):
    subprocess.run(["git", "clone", "-q", ROOT.as_uri(), plugins / "terrain_smith"], check=True)


@pytest.mark.parametrize("install", [unzip, clone])
def test_an_installed_copy_generates_and_edits(tmp_path, install):
    install(tmp_path / "plugins")
    qgis = CommandLine(tmp_path)
    qgis.run("fractaldem", EXTENT=extent(1000, 1000), PIXEL_SIZE=5, MAX_HEIGHT=50, OUTPUT="dem.tif")
    results = qgis.run("editdem", INPUT="dem.tif", EDITS=SITES, HEIGHT="field:z", OUTPUT="out.tif")
    scene = qgis.attempt("exportscene", INPUT="dem.tif", OUTPUT="scene.html")
    assert (tmp_path / "scene.html").exists() == (install is unzip)
    assert ("make viewer" in scene.stderr) == (install is clone)
    assert read_dem(tmp_path / "out.tif")[62, 56] > 300
    assert results["NET_VOLUME"] == results["FILL_VOLUME"] > 0
    failed = qgis.attempt("editdem", INPUT="dem.tif", EDITS=SITES, OUTPUT="out.tif")
    assert "needs a height" in failed.stderr
    assert "Traceback" not in failed.stderr


def test_without_shapely_2_it_loads_and_says_what_to_install(tmp_path):
    (tmp_path / "old" / "shapely").mkdir(parents=True)
    (tmp_path / "old" / "shapely" / "__init__.py").write_text("__version__ = '1.8.5'")
    qgis = CommandLine(
        tmp_path, PYTHONPATH=os.pathsep.join([str(tmp_path / "old"), os.environ["PYTHONPATH"]])
    )
    assert "terrainsmith:editdem" in qgis.call("list").stdout
    failed = qgis.attempt("fractaldem", EXTENT=extent(9, 9), OUTPUT="dem.tif")
    assert 'conda install -c conda-forge "shapely>=2"' in failed.stderr
    assert "Traceback" not in failed.stderr
