"""`exportmesh`, and the daylight lines and the report of `editdem`."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import shapely
from osgeo import gdal
from qgis.core import QgsProject, QgsRasterLayer, QgsVectorLayer
from support.arrays import centres
from support.files import EAST, NORTH, placed, read_dem, run, write_dem, write_edits
from support.log import Log
from support.meshes import heights_on, read_dxf, read_glb, read_obj, read_stl


@pytest.fixture
def holed(ground):
    ground[20:30, 40:55] = ground[:9, :12] = np.nan
    return write_dem("holed.tif", ground, NoDataValue=np.nan)


@pytest.mark.parametrize("read", [read_glb, read_obj, read_dxf])
@pytest.mark.parametrize("is_south_up", [False, True])
def test_a_file_faces_up_and_is_within_the_tolerance_far_from_the_origin(
    holed, ground, read, is_south_up
):
    dem = (
        write_dem("up.tif", ground[::-1], (EAST, 1, 0, NORTH, 0, 1), NoDataValue=np.nan)
        if is_south_up
        else holed
    )
    vertices, faces = read(
        run("exportmesh", INPUT=dem, TOLERANCE=0.5, OUTPUT=f"m.{read.__name__[-3:]}")["OUTPUT"]
    )
    x, y = (values.ravel() for values in centres(ground.shape))
    np.testing.assert_allclose(
        heights_on(vertices, faces, x + EAST, y + NORTH), ground.ravel(), 0, 0.5
    )
    a, b, c = vertices[faces.T]
    assert np.cross(b - a, c - a)[:, 2].min() > 0
    assert len(faces) < ground.size / 2


@pytest.mark.parametrize(
    "corner", [(EAST, NORTH), (EAST + 0.5, NORTH + 0.5), (EAST + 0.123456, NORTH - 0.7)]
)
def test_landxml_comes_back_on_the_same_cells(ground, corner):
    ground[20:30, 40:55] = np.nan
    transform = corner[0], 1, 0, corner[1], 0, -1
    run(
        "exportmesh",
        INPUT=write_dem("a.tif", ground, transform, NoDataValue=np.nan),
        TOLERANCE=0.3,
        OUTPUT="a <&>.xml",
    )
    run("importlandxml", INPUT="a <&>.xml", SURFACE_NAME="a <&>", PIXEL_SIZE=1, OUTPUT="b.tif")
    np.testing.assert_allclose(read_dem("b.tif"), ground, 0, 0.3)
    with gdal.Open("b.tif") as back:
        assert back.GetGeoTransform() == pytest.approx(transform, abs=1e-4)
        assert back.GetSpatialRef().GetAuthorityCode(None) == "32633"


def test_stl_is_a_closed_solid(holed, ground):
    vertices, faces = read_stl(
        run("exportmesh", INPUT=holed, TOLERANCE=0.3, OUTPUT="m.stl")["OUTPUT"]
    )
    edges = Counter(pair for a, b, c in faces.tolist() for pair in ((a, b), (b, c), (c, a)))
    assert all(count == edges[end, start] == 1 for (start, end), count in edges.items())
    squares = (ground[1:, 1:] + ground[1:, :-1] + ground[:-1, 1:] + ground[:-1, :-1]) / 4
    base = np.nanmin(ground) - 0.02 * 99
    assert np.linalg.det(vertices[faces]).sum() / 6 == pytest.approx(
        np.nansum(squares - base), rel=0.03
    )


def test_areas_clip_it_and_breaklines_become_edges(dem):
    disc, line = (
        placed(shapely.Point(50, 40).buffer(30)),
        placed(shapely.LineString([(30.2, 31), (71, 55.3)])),
    )
    given = {"AREAS": write_edits("a.gpkg", [disc]), "BREAKLINES": write_edits("b.gpkg", [line])}
    vertices, faces = read_obj(
        run("exportmesh", INPUT=dem, TOLERANCE=1, OUTPUT="m.obj", **given)["OUTPUT"]
    )
    triangles = shapely.polygons(vertices[faces, :2])
    assert shapely.area(triangles).sum() == pytest.approx(disc.area, rel=1e-5)
    assert not shapely.intersects(shapely.buffer(triangles, -1e-4), line).any()


def test_degrees_and_feet_become_true_lengths(ground):
    log, dem = (
        Log(),
        write_dem("d.tif", ground, (15, 1e-4, 0, 60, 0, -1e-4), "EPSG:4326", UnitType="ft"),
    )
    vertices, _ = read_glb(run("exportmesh", log, INPUT=dem, TOLERANCE=0, OUTPUT="m.glb")["OUTPUT"])
    assert np.ptp(vertices, axis=0) == pytest.approx(
        [99 * 5.58, 79 * 11.14, np.ptp(ground) * 0.3048], rel=1e-3
    )
    assert "EPSG:32633" in log.warnings[0]


@pytest.mark.parametrize(
    ("algorithm", "output"),
    [
        ("exportmesh", {"OUTPUT": "m.glb"}),
        ("exportheightmap", {"OUTPUT": "m.png"}),
        ("exportscene", {"OUTPUT": "m.html"}),
        ("erodedem", {}),
        ("drainage", {"PONDING": "m.tif"}),
    ],
)
def test_degrees_without_a_crs_are_refused(ground, refused, algorithm, output):
    dem = write_dem("d.tif", ground, (15, 1e-4, 0, 60, 0, -1e-4), None)
    refused("seem to be in degrees", algorithm, INPUT=dem, **output)


def test_a_loaded_heightmap_shows_the_file_that_replaces_it(dem):
    path = os.path.abspath("map.png")
    run("exportheightmap", INPUT=dem, OUTPUT=path)
    layer = QgsProject.instance().addMapLayer(QgsRasterLayer(path))
    run("exportheightmap", INPUT=dem, SIZE=33, OUTPUT=path)
    assert layer.width() == 33


@pytest.mark.parametrize("crs", [None, "EPSG:32633"])
def test_a_dem_is_still_read_beside_a_large_surface_of_its_own_name(ground, crs):
    dem = write_dem("graded.tif", ground, crs=crs)
    with open("graded.xml", "wb") as surface:
        surface.truncate(50_000_000)
    for _ in range(2):
        run("exportmesh", INPUT=dem, TOLERANCE=0.5, OUTPUT="graded.xml")
    assert (b"32633" in Path("graded.xml").read_bytes()) == bool(crs)


def test_a_tileset_replaces_its_own_page_but_no_other(dem, refused):
    Path("site.html").write_text("a report")
    refused("would replace .*site.html", "exportscene", INPUT=dem, OUTPUT="site.json")
    Path("site.html").unlink()
    for _ in range(2):
        run("exportscene", INPUT=dem, OUTPUT="site.json")
    assert "site.json" in Path("site.html").read_text(encoding="utf-8")


def test_what_cannot_be_meshed_is_named(dem, refused):
    far = write_edits("far.gpkg", [placed(shapely.box(300, 0, 400, 50))])
    refused("AREAS cover no data", "exportmesh", INPUT=dem, AREAS=far, OUTPUT="m.glb")
    refused(
        "two by two", "exportmesh", INPUT=write_dem("thin.tif", np.ones((1, 9))), OUTPUT="m.glb"
    )
    refused("must end in", "exportmesh", INPUT=dem, OUTPUT="m.ply")
    gdal.Translate("vast.vrt", dem, width=40_000, height=40_000).Close()
    refused("limited to", "exportmesh", INPUT="vast.vrt", OUTPUT="m.glb")


def test_a_round_pad_s_daylight_is_one_circle_across_tiles():
    dem = write_dem("flat.tif", np.full((700, 700), 10, np.float32))
    pad = write_edits("disc.gpkg", [placed(shapely.Point(500, 200).buffer(40, 64))])
    run(
        "editdem",
        INPUT=dem,
        EDITS=pad,
        HEIGHT=15,
        TRANSITION="slope",
        OUTPUT="o.tif",
        DAYLIGHT="d.gpkg",
    )
    (feature,) = QgsVectorLayer("d.gpkg").getFeatures()
    line = shapely.from_wkt(feature.geometry().asWkt())
    x, y, z = (shapely.get_coordinates(line, include_z=True) - [EAST + 500, NORTH + 200, 10]).T
    assert line.is_closed
    assert np.abs(np.hypot(x, y) - 55).max() < 0.05
    assert np.abs(z).max() < 1e-6


def test_the_report_has_the_totals_each_edit_and_the_warnings_with_names_as_text(dem):
    shapes = [placed(shapely.box(left, 20, left + 20, 50)) for left in (10, 60, 500)]
    edits = write_edits(
        "e.gpkg", shapes, name=["<script>x</script>", None, "Far"], ts_height=[110.0, 95.0, 1.0]
    )
    results = run(
        "editdem", INPUT=dem, EDITS=edits, OUTPUT="o.tif", REPORT="r.gpkg", OUTPUT_HTML="r.html"
    )
    page = Path(results["OUTPUT_HTML"]).read_text(encoding="utf-8")
    amounts = [
        results["CUT_VOLUME"],
        results["NET_VOLUME"],
        *(f["fill"] for f in QgsVectorLayer("r.gpkg").getFeatures()),
    ]
    assert all(f">{amount:,.1f}" in page for amount in amounts)
    for text in (
        "&lt;script&gt;",
        "Feature 2",
        "3, Far: It does not reach the DEM",
        "volumes in m³",
        "Cut under",
        "data:image/png",
    ):
        assert text in page
    assert "<script" not in page
