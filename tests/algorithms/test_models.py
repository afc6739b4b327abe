import shutil
from pathlib import Path

import numpy as np
import pytest
import shapely
from osgeo import ogr
from qgis.core import QgsApplication, QgsVectorLayer
from qgis.PyQt.QtCore import QUrl
from support import ROOT
from support.arrays import exact_fractal, hurst_of
from support.files import placed, read_dem, run, write_dem, write_edits


@pytest.fixture
def sample(tmp_path):
    shutil.copytree(ROOT / "resources" / "sample", tmp_path / "sample")
    return str(tmp_path / "sample" / "hills.tif"), str(tmp_path / "sample" / "sites.geojson")


def test_the_toolbox_lists_its_algorithms_with_help_and_the_example_models():
    algorithms = QgsApplication.processingRegistry().providerById("terrainsmith").algorithms()
    own = [algorithm for algorithm in algorithms if algorithm.groupId() != "Example models"]
    assert {a.svgIconPath() for a in own} == {
        str(ROOT / "resources" / "icons" / f"{a.name()}.svg") for a in own
    }
    for algorithm in own:
        assert algorithm.tags()
        assert algorithm.group()
        assert not algorithm.icon().pixmap(16).isNull()
        manual = Path(QUrl(algorithm.helpUrl()).toLocalFile()).read_text()
        assert all(parameter.name() in manual for parameter in algorithm.parameterDefinitions())
    assert len(algorithms) - len(own) == len([*(ROOT / "resources" / "models").iterdir()])


def test_generate_edit_and_shade(sample):
    run("Generate, edit and shade", sites=sample[1], terrain="dem.tif", hillshade="shade.tif")
    _, counts = np.unique(read_dem("dem.tif"), return_counts=True)
    assert (counts > 1000).sum() == 3
    assert np.nanstd(read_dem("shade.tif")) > 5


def test_flatten_lakes(sample):
    run("Flatten lakes", dem=sample[0], lakes=sample[1], flattened="dem.tif", levels="levels.gpkg")
    levels = [feature["level"] for feature in QgsVectorLayer("levels.gpkg").getFeatures()]
    changed = read_dem("dem.tif")[read_dem("dem.tif") != read_dem(sample[0])]
    assert np.unique(changed) == pytest.approx(sorted(levels))


def test_building_platforms_feeds_its_volume_to_the_table(sample):
    run(
        "Building platforms",
        dem=sample[0],
        platforms=sample[1],
        graded="dem.tif",
        table="table.gpkg",
    )
    rows = list(QgsVectorLayer("table.gpkg").getFeatures())
    assert sum(row["cut_percent"] for row in rows) == pytest.approx(100, abs=0.2)
    assert [row["cut"] for row in rows] == pytest.approx([row["fill"] for row in rows], rel=1e-3)


def test_a_measured_hurst_exponent_feeds_the_generator():
    run(
        "Terrain as rough as a DEM",
        dem=write_dem("a.tif", exact_fractal(0.4, 400, 1)),
        terrain="b.tif",
    )
    assert hurst_of(read_dem("b.tif")) == pytest.approx(0.4, abs=0.03)


def test_handing_over_writes_every_document(dem):
    pad = [placed(shapely.box(30, 20, 60, 50))]
    edits = write_edits("e.gpkg", pad, ts_height=[102.0], ts_trans=["slope"], ts_reach=[5.0])
    files = {
        "graded": "g.tif",
        "difference": "d.tif",
        "report": "r.html",
        "surface": "s.xml",
        "drawing": "d.dxf",
    }
    run("Hand over a design", dem=dem, edits=edits, **files)
    assert all(Path(file).stat().st_size for file in files.values())
    with ogr.Open("d.dxf") as drawing:
        assert {each["Layer"] for each in drawing.GetLayer()} == {
            "CONTOURS",
            "OUTLINES",
            "DAYLIGHT",
            "WALLS",
        }


def test_four_corners_become_an_eroded_page():
    run(
        "From four corners to a web page",
        corners="2000, 2000, 0, 0",
        terrain="t.tif",
        page="p.html",
    )
    heights = read_dem("t.tif")
    assert heights[:100].mean() > heights[-100:].mean() + 800
    assert 'id="0-7-7.glb"' in Path("p.html").read_text()
