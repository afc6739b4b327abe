import os
from pathlib import Path

import numpy as np
import pytest
import shapely
from osgeo import gdal
from qgis.core import QgsProperty, QgsRasterLayer
from support.arrays import hills
from support.files import EAST, NORTH, UTM, edit, extent, placed, run, write_dem, write_edits
from support.log import Log, snapshot

SQUARE = placed(shapely.box(10, 10, 30, 30))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"ts_height": [1.0, None]}, "needs a height"),
        ({"ts_height": [1.0, np.inf]}, "ts_height.*not a finite"),
        ({"ts_height": ["1", "1,250"]}, "ts_height.*“1,250” could be 1250 or 1.250"),
        ({"ts_height": ["1", "12 m"]}, "ts_height.*“12 m” is not a plain number"),
        ({"ts_cut": ["2:1", "1:3"]}, "ts_cut.*“1:3” does not say which is the run.*1V:3H"),
        ({"ts_width": [1.0, -2.0]}, "ts_width.*-2 is out of range"),
        ({"ts_cut": [1.0, 0.0]}, "ts_cut.*0 is out of range"),
        ({"ts_op": ["cut", "dig"]}, "ts_op.*“dig” is not an option.*both, cut, fill"),
        ({"ts_on": ["yes", "maybe"]}, "ts_on.*neither true nor false"),
        ({"ts_target": ["mean", "vertex_z"]}, "needs a Z value"),
        ({"ts_target": ["mean", "surface"]}, "one as the SURFACE"),
    ],
)
def test_a_bad_value_is_named_with_its_feature(refused, dem, columns, message):
    edits = write_edits("e.gpkg", [SQUARE] * 2, **{"ts_height": [1.0, 1.0], **columns})
    refused(f"^Feature 2 of “e”: .*{message}", INPUT=dem, EDITS=edits)


def test_overrides_are_checked_like_fields(refused, dem, pad):
    given = {"INPUT": dem, "EDITS": pad, "HEIGHT": 1}
    refused("Feature 1.*WIDTH: -110 is out", **given, WIDTH=QgsProperty.fromExpression("-z"))
    refused(
        "Feature 1.*WIDTH: Cannot convert", **given, WIDTH=QgsProperty.fromExpression("2 * 'a'")
    )
    refused("WIDTH: .*no field “wide”", **given, WIDTH=QgsProperty.fromField("wide"))


def test_a_switched_off_feature_may_be_unfinished(dem):
    edits = write_edits("e.gpkg", [SQUARE] * 2, ts_height=["5", "tall"], ts_on=[1, 0])
    assert run("editdem", INPUT=dem, EDITS=edits, OUTPUT="out.tif")["CUT_VOLUME"] > 0


def test_a_surface_that_misses_the_footprint_names_the_feature(refused, dem, pad):
    elsewhere = write_dem("far.tif", hills((9, 9)), (0, 1, 0, 9, 0, -1))
    refused(
        "Feature 1.*SURFACE has no heights",
        INPUT=dem,
        EDITS=pad,
        TARGET="surface",
        SURFACE=elsewhere,
    )


@pytest.mark.parametrize("crs", ["EPSG:32633", "EPSG:4326"])
def test_edits_far_from_the_dem_show_both_extents_and_crss(refused, dem, crs):
    edits = write_edits("e.gpkg", [shapely.box(-70, 1, -69, 2)], crs)
    refused(
        f"anywhere near.*500000 to 500100.*32633.*-70 to -69.*{crs}",
        INPUT=dem,
        EDITS=edits,
        HEIGHT=1,
    )


def test_no_input_is_ever_overwritten(refused, dem, pad):
    os.link(dem, "alias.tif")
    inner, outer = (os.path.abspath(f"{name}.vrt") for name in ("inner", "outer"))
    gdal.BuildVRT(inner, [dem]).Close()
    gdal.BuildVRT(outer, [inner]).Close()
    given = {"INPUT": dem, "EDITS": pad, "HEIGHT": 1}
    for change in (
        {"OUTPUT": dem},
        {"DIFFERENCE": "alias.tif"},
        {"REPORT": pad},
        {"INPUT": outer, "OUTPUT": dem},
    ):
        refused("would overwrite", **{**given, **change})
    refused("would overwrite", **given, REPORT=f"ogr:dbname='{pad}' table=\"edits\" (geom)")
    refused("other layers", **{**given, "EDITS": write_edits("e.gpkg", [SQUARE])}, OUTPUT=pad)
    refused("both named", **given, DIFFERENCE="out.tif")


def test_a_missing_band_is_refused(refused, dem, pad):
    refused("no band 2. It has 1", INPUT=dem, EDITS=pad, HEIGHT=1, BAND=2)


def test_a_truncated_raster_is_refused(refused, pad):
    dem = write_dem("cut.tif", hills((900, 300)))
    os.truncate(dem, 600_000)
    refused("“cut” cannot be read", INPUT=dem, EDITS=pad, HEIGHT=1)


def test_a_picture_is_not_elevation(refused, pad):
    picture = write_dem("photo.tif", np.zeros((3, 80, 100), np.uint8), options=["PHOTOMETRIC=RGB"])
    tiles = QgsRasterLayer("type=xyz&url=file:///nowhere/{z}/{x}/{y}.png", "tiles", "wms")
    for layer in (picture, tiles):
        refused("is a picture, not elevation", INPUT=layer, EDITS=pad, HEIGHT=1)
        refused("is a picture, not elevation", "refinedem", INPUT=layer)


def test_an_unwritable_output_is_refused(refused, dem, pad):
    given = {"INPUT": dem, "EDITS": pad, "HEIGHT": 1}
    refused("cannot be written", **given, OUTPUT=f"{dem}/out.tif")
    refused("cannot be written", **given, REPORT="missing/report.gpkg")
    refused("cannot hold", **given, OUTPUT="out.png")


@pytest.mark.parametrize("percent", [1, 30, 70, 100])
@pytest.mark.parametrize("algorithm", ["editdem", "fractaldem", "refinedem"])
def test_a_cancel_at_any_point_leaves_everything_as_it_was(tmp_path, dem, pad, algorithm, percent):
    Path("out.tif").write_text("an earlier result")
    given = {"INPUT": dem, "EDITS": pad, "HEIGHT": 1, "EXTENT": extent(99, 99), "OUTPUT": "out.tif"}
    before = snapshot(tmp_path)
    assert not run(algorithm, Log(cancel_at=percent), **given, CREATION_OPTIONS="COMPRESS=LZW")
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"PIXEL_SIZE": 0.001}, "1,000,000 × 1,000,000 cells. The limit"),
        ({"PIXEL_SIZE": 1e-320}, "The limit"),
        ({"EXTENT": "0,1e300,0,1e300"}, "impossible"),
        ({"EXTENT": "0,1e-300,0,1e-300"}, "impossible"),
        ({"EXTENT": "1e17,2e17,0,1e17 [EPSG:32633]"}, "impossible"),
        ({"EXTENT": "-1e308,1e308,0,1"}, "EXTENT"),
        ({"PIXEL_SIZE": 0}, "must be above 0"),
        ({"PIXEL_SIZE": 0.1, "METHOD": "fourier"}, "limited to.*use: diamond_square"),
        ({"MIN_HEIGHT": 2000}, "below MIN_HEIGHT"),
        ({"MIN_HEIGHT": float("nan")}, "MIN_HEIGHT"),
        ({"CORNER_HEIGHTS": "1,5 2,5 3 4"}, "four numbers"),
        ({"CORNER_HEIGHTS": "1 2 3 x"}, "not a plain number"),
        ({"TARGET_CRS": "EPSG:0"}, "not a known CRS"),
        ({"CREATION_OPTIONS": "DEFLATE"}, "NAME=VALUE"),
    ],
)
def test_generating_nonsense_is_refused(refused, given, message):
    refused(message, "fractaldem", **{"EXTENT": extent(1000, 1000), **given})


def test_a_table_without_geometries_is_refused(refused, dem):
    Path("e.csv").write_text(f'shape,ts_height\n"{SQUARE.wkt}",5\n')
    refused("without geometries.*WKT", INPUT=dem, EDITS="e.csv")


def test_a_dem_placed_by_control_points_is_edited_but_not_overlaid(ground, pad, refused):
    gdal.Translate(
        dem := os.path.abspath("placed.tif"),
        write_dem("plain.tif", ground),
        GCPs=[gdal.GCP(EAST + x, NORTH + 80 - y, 0, x, y) for x, y in ((0, 0), (100, 0), (0, 80))],
        outputSRS=UTM,
    ).Close()
    assert edit(dem, pad, HEIGHT=5)[45, 45] == 5
    refused("control points", INPUT=dem, EDITS=pad, HEIGHT=5, OUTPUT="out.vrt")


@pytest.mark.parametrize("cell", [1e-200, 1e200])
@pytest.mark.parametrize("algorithm", ["editdem", "refinedem"])
def test_a_dem_with_absurd_cells_is_refused(refused, ground, pad, algorithm, cell):
    dem = write_dem("dem.tif", ground, (0, cell, 0, 0, 0, -cell))
    refused("impossible|Could not load", algorithm, INPUT=dem, EDITS=pad, HEIGHT=1)


def test_a_grid_in_degrees_without_a_crs_is_named(refused, ground):
    dem = write_dem("dem.tif", ground, (15, 1 / 3600, 0, 47, 0, -1 / 3600), crs="")
    for name, crs in (("a.gpkg", "EPSG:4326"), ("b.dxf", None)):
        edits = write_edits(
            name, [shapely.box(15.01, 46.98, 15.02, 46.99)], crs, "GPKG" if crs else "DXF"
        )
        refused("no CRS.*degrees", INPUT=dem, EDITS=edits, HEIGHT=1)


def test_a_file_of_several_layers_lists_them_unless_one_is_named(refused, dem, pad):
    gdal.VectorTranslate(
        pad, write_edits("e.gpkg", [SQUARE]), layerName="more", accessMode="update"
    ).Close()
    refused("several layers: edits, more", INPUT=dem, EDITS=pad, HEIGHT=1)
    assert edit(dem, f"{pad}|layername=more", HEIGHT=1)[60, 20] == 1


@pytest.mark.parametrize(
    ("z", "message"),
    [
        (0, "Vertex 2 has a Z of exactly 0"),
        (-9999, "Vertex 2 has a Z of -9999"),
        (-32768, "Vertex 2 has a Z of -32768"),
        (-3.4e38, "Vertex 2.*out of range"),
    ],
)
def test_a_placeholder_for_a_z_is_named(refused, dem, z, message):
    line = placed(shapely.LineString([(10, 40, 101), (50, 40, z), (90, 40, 102)]))
    refused(
        f"Feature 1.*{message}", INPUT=dem, EDITS=write_edits("e.gpkg", [line]), TARGET="vertex_z"
    )


@pytest.mark.parametrize(("level", "height"), [(3, 0), (100, 99)])
def test_a_z_of_0_that_is_near_the_ground_is_a_height(level, height):
    dem = write_dem("dem.tif", np.full((80, 100), level, "f4"))
    edits = write_edits("e.gpkg", [placed(shapely.LineString([(10, 39.5, 0), (90, 39.5, 0)]))])
    assert edit(dem, edits, TARGET="vertex_z", HEIGHT=height)[40, 50] == height
