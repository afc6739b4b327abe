"""The same edits give the same result however they were saved."""

import csv
from pathlib import Path

import numpy as np
import pytest
import shapely
from osgeo import gdal, osr
from qgis.core import (
    QgsFeature,
    QgsGeometry,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayer,
)
from support.arrays import centres, edited
from support.files import (
    EAST,
    NORTH,
    UTM,
    edit,
    placed,
    read_dem,
    reference,
    run,
    write_dem,
    write_edits,
)

RING = shapely.box(20.2, 15.2, 70.2, 60.2) - shapely.box(35.2, 30.2, 55.2, 45.2)
SQUARE = shapely.box(30.2, 20.2, 60.2, 50.2)


def text_of(*points, z=""):
    return ", ".join(f"{EAST + x} {NORTH + y} {z}" for x, y in points)


CORNERS = SQUARE.exterior.coords
INNER = text_of((40, 30), (50, 30), (50, 40), (40, 30))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("e.shp", ""),
        ("e.geojson", "-t_srs EPSG:4326 -lco COORDINATE_PRECISION=12"),
        ("e.kml", "-t_srs EPSG:4326"),
        ("e.csv", "-lco GEOMETRY=AS_WKT -lco GEOMETRY_NAME=WKT"),
        ("e.fgb", "-dim XYZM"),
    ],
)
def test_file_formats_with_settings_as_people_type_them(dem, ground, name, options):
    source = write_edits(
        "e.gpkg", [placed(RING)], TS_TARGET=[" Offset "], ts_height=[" +2.5 "], ts_width=[""]
    )
    gdal.VectorTranslate(name, source, options=options).Close()
    np.testing.assert_allclose(
        edit(dem, name), edited(ground, [RING], target="offset", height=2.5), atol=1e-3
    )


def test_a_drawing_without_a_crs_is_taken_to_be_in_the_dems(dem, ground):
    drawing = write_edits("e.dxf", [placed(RING)], crs=None, driver="DXF")
    np.testing.assert_allclose(
        edit(dem, drawing, HEIGHT=5), edited(ground, [RING], height=5), atol=1e-3
    )


@pytest.mark.parametrize(
    "wkt",
    [
        f"POLYGON M (({text_of(*CORNERS, z=4)}))",
        f"POLYGON ZM (({text_of(*CORNERS, z='4 5')}))",
        f"POLYGON (({text_of(*np.repeat(CORNERS, 3, axis=0))}))",
        f"POLYGON (({text_of(*CORNERS[:-1])}))",
        f"CURVEPOLYGON (COMPOUNDCURVE (({text_of(*CORNERS)})))",
        f"MULTIPOLYGON ((({text_of(*CORNERS)})), (({INNER})))",
        f"GEOMETRYCOLLECTION (POINT ({text_of((40, 30))}), "
        f"GEOMETRYCOLLECTION (POLYGON (({text_of(*CORNERS)}))))",
        f"TIN ((({text_of(*CORNERS[:3], CORNERS[0])})), (({text_of(*CORNERS[2:], CORNERS[2])})))",
    ],
    ids=["m", "zm", "repeats", "unclosed", "compound", "overlapping parts", "collection", "tin"],
)
@pytest.mark.parametrize(
    "crs", [UTM, "+proj=tmerc +lon_0=15 +k=0.9996 +x_0=500000.00001 +datum=WGS84"]
)
def test_odd_geometries_beside_empty_and_missing_ones(dem, ground, wkt, crs):
    from qgis.core import QgsProcessingContext

    edits = write_edits("e.gpkg", [wkt, None, "POLYGON EMPTY"], crs)
    result = edit(dem, edits, HEIGHT=95, context=QgsProcessingContext())
    np.testing.assert_allclose(result, edited(ground, [SQUARE], height=95), atol=1e-3)


def test_a_circle_stays_round():
    dem = write_dem("dem.tif", np.zeros((80, 100), "f4"))
    edits = write_edits(
        "e.gpkg", [f"CURVEPOLYGON (CIRCULARSTRING ({text_of((30, 40), (70, 40), (30, 40))}))"]
    )
    x, y = centres((80, 100))
    np.testing.assert_allclose(
        edit(dem, edits, HEIGHT=10, WIDTH=10),
        (30 - np.hypot(x - 50, y - 40)).clip(0, 10),
        atol=1e-3,
    )


@pytest.mark.parametrize("half_span", [1, 170])
def test_a_long_edge_bends_when_it_is_reprojected(half_span):
    dem = write_dem("dem.tif", np.zeros((80, 100), "f4"))
    to_degrees = osr.CoordinateTransformation(reference(UTM), reference("EPSG:4326"))
    _, parallel, _ = to_degrees.TransformPoint(EAST, NORTH + 40)
    edits = write_edits(
        "e.gpkg", [shapely.box(15 - half_span, 40, 15 + half_span * 0.9, parallel)], "EPSG:4326"
    )
    np.testing.assert_allclose(edit(dem, edits, HEIGHT=10, WIDTH=10)[35, :10], 5.5, atol=0.005)


def test_unsaved_edits_apply_after_saved_ones_in_the_order_they_were_drawn(dem, pad):
    layer = QgsVectorLayer(write_edits("e.gpkg", [placed(SQUARE)], ts_height=[1.0]))
    layer.startEditing()
    for height in (2, 3):
        feature = QgsFeature(layer.fields())
        feature.setGeometry(QgsGeometry.fromWkt(placed(SQUARE).wkt))
        feature["ts_height"] = height
        layer.addFeature(feature)
    assert edit(dem, layer)[45, 45] == 3


def test_only_the_selected_features_apply_if_asked(dem):
    layer = QgsVectorLayer(write_edits("e.gpkg", [placed(SQUARE)] * 2, ts_height=[1.0, 2.0]))
    QgsProject.instance().addMapLayer(layer).selectByIds([1])
    assert edit(dem, QgsProcessingFeatureSourceDefinition(layer.id(), True))[45, 45] == 1


def test_a_spreadsheets_headings_and_minus_sign_are_read(dem, ground):
    square = placed(shapely.box(30, 20, 60, 50)).wkt
    Path("e.csv").write_text(f'WKT,Ts Target,Ts Height\n"{square}",Offset,−2.5\n', encoding="utf-8")
    assert edit(dem, "e.csv")[45, 45] == ground[45, 45] - 2.5


def test_a_drawing_of_mixed_shapes_has_a_report_and_its_outlines_can_be_areas(dem, ground):
    shapes = [SQUARE.exterior, shapely.LineString([(5, 5), (20, 5)]), shapely.Point(80, 70)]
    drawing = write_edits(
        "e.dxf", [placed(shapely.LineString(shapes[0])), *map(placed, shapes[1:])], None, "DXF"
    )
    results = run(
        "editdem", INPUT=dem, EDITS=drawing, HEIGHT=5, OUTPUT="out.tif", REPORT="TEMPORARY_OUTPUT"
    )
    assert [row["level"] for row in QgsVectorLayer(results["REPORT"]).getFeatures()] == [5] * 3
    assert read_dem("out.tif")[45, 45] == ground[45, 45]
    expected = edited(ground, [SQUARE, *shapes[1:]], height=5)
    np.testing.assert_allclose(
        edit(dem, drawing, HEIGHT=5, CLOSED_LINES="areas"), expected, atol=1e-3
    )


def test_parameters_may_be_typed_like_fields(dem, ground, pad):
    result = edit(dem, pad, HEIGHT="112,5", TRANSITION="slope", FILL_SLOPE="1V:2H")
    expected = edited(ground, [SQUARE], height=112.5, transition="slope", fill_slope=2)
    np.testing.assert_allclose(result, expected, atol=1e-3)


def test_a_formula_in_a_csv_report_stays_text(dem):
    notes = ["=1+1", "@SUM(A1)", "-1+cmd|x", "-2.5", "a=b"]
    edits = write_edits("e.gpkg", [placed(SQUARE)] * 5, note=notes)
    run("editdem", INPUT=dem, EDITS=edits, HEIGHT=-1, OUTPUT="out.tif", REPORT="report.csv")
    rows = [*csv.DictReader(Path("report.csv").read_text().splitlines())]
    assert [row["note"] for row in rows] == ["'=1+1", "'@SUM(A1)", "'-1+cmd|x", "-2.5", "a=b"]
    assert float(rows[0]["level"]) == -1


@pytest.mark.parametrize(
    ("form", "name"),
    [
        ("MULTIPOLYGON Z ({})", "e.gpkg"),
        ("TIN Z ({})", "e.gpkg"),
        ("POLYHEDRALSURFACE Z ({})", "e.gpkg"),
        ("GEOMETRYCOLLECTION Z (TIN Z ({}))", "e.gpkg"),
        ("TIN Z ({})", "e.shp"),
    ],
)
def test_a_mesh_in_one_feature_keeps_its_faces(form, name):
    corners = [text_of(corner, z=100) for corner in ((20, 10), (80, 10), (80, 70), (20, 70))]
    apex, below = text_of((50, 40), z=109), text_of((20, 10), z=95)
    faces = [(corners[n - 1], corners[n], apex) for n in range(4)] + [(*corners[:2], below)]
    mesh = form.format(", ".join(f"(({a}, {b}, {c}, {a}))" for a, b, c in faces))
    edits = write_edits(name, [mesh], driver="GPKG" if name == "e.gpkg" else "ESRI Shapefile")
    result = edit(
        write_dem("dem.tif", np.full((80, 100), 100, "f4")), edits, TARGET="vertex_z", WIDTH=0
    )
    assert (result - 100).sum() == pytest.approx(60 * 60 * 9 / 3, rel=1e-3)
