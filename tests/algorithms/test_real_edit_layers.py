"""The same edits give the same result however they were saved."""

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
from support.files import EAST, NORTH, UTM, edit, placed, reference, write_dem, write_edits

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
