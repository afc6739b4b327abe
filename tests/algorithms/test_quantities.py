"""`measurevolumes` and `stagestorage`, against closed forms."""

import numpy as np
import pytest
import shapely
from qgis.core import QgsProperty, QgsVectorLayer
from support.arrays import centres
from support.files import EAST, NORTH, placed, run, write_dem, write_edits
from support.log import Log

X, Y = centres((200, 240), (0.5, 0.5))
SLOPE = 100 + 0.05 * X
CONE = (6 - 0.3 * np.hypot(X - 50, Y - 50)).clip(0)
CONE_VOLUME = np.pi * 20**2 * 6 / 3
TOE = shapely.Point(50, 50).buffer(24)


def dem_of(heights, name="dem.tif"):
    return write_dem(name, heights, (EAST, 0.5, 0, NORTH + 100, 0, -0.5), NoDataValue=np.nan)


def areas_of(*shapes, **columns):
    return write_edits("areas.gpkg", [*map(placed, shapes)], **columns)


def rows_of(path):
    return [*QgsVectorLayer(path).getFeatures()]


def test_a_stockpile_on_a_slope_by_each_base():
    given = {
        "INPUT": dem_of(SLOPE + CONE),
        "AREAS": areas_of(TOE, TOE.boundary, z=[100.0, 90.0]),
        "REPORT": "r.gpkg",
    }
    results = run("measurevolumes", **given)
    assert results["ABOVE_VOLUME"] == pytest.approx(2 * CONE_VOLUME, rel=1e-4)
    assert results["BELOW_VOLUME"] < 0.01
    run("measurevolumes", **given, BASE="rim_min")
    assert rows_of("r.gpkg")[0]["level"] == pytest.approx(101.3)
    assert rows_of("r.gpkg")[0]["above"] == pytest.approx(CONE_VOLUME + 1.2 * TOE.area, rel=2e-3)
    run("measurevolumes", **given, BASE="level", HEIGHT=QgsProperty.fromField("z"))
    expected = [CONE_VOLUME + depth * TOE.area for depth in (2.5, 12.5)]
    assert [row["net"] for row in rows_of("r.gpkg")] == pytest.approx(expected, rel=2e-3)
    assert {(row["base"], row["nodata_pct"]) for row in rows_of("r.gpkg")} == {("level", 0)}


def test_a_whole_dem_clipped_to_its_pile_needs_no_areas():
    dem = dem_of(np.where(np.hypot(X - 50, Y - 50) < 24, SLOPE + CONE, np.nan))
    results = run("measurevolumes", INPUT=dem, REPORT="r.gpkg")
    assert results["ABOVE_VOLUME"] == pytest.approx(CONE_VOLUME, rel=1e-4)
    assert rows_of("r.gpkg")[0]["base"] == "rim"


@pytest.mark.parametrize("is_coarser", [False, True])
def test_two_surveys_differ_by_what_was_moved(is_coarser):
    x, _ = centres((120, 140))
    earlier = (
        write_dem("old.tif", 99.5 + 0.05 * x, (EAST - 10, 1, 0, NORTH + 110, 0, -1))
        if is_coarser
        else dem_of(SLOPE, "old.tif")
    )
    later = dem_of(SLOPE + CONE - np.roll(CONE, 90, axis=1) / 2)
    results = run("measurevolumes", INPUT=later, BASE="surface", SURFACE=earlier, REPORT="r.gpkg")
    assert [results["ABOVE_VOLUME"], results["BELOW_VOLUME"]] == pytest.approx(
        [CONE_VOLUME, CONE_VOLUME / 2], rel=1e-4
    )
    assert rows_of("r.gpkg")[0]["base"] == "surface: old"


@pytest.mark.parametrize("algorithm", ["measurevolumes", "stagestorage"])
def test_an_area_that_is_left_out_is_named(algorithm):
    log, areas = Log(), write_edits("areas.gpkg", [placed(TOE), None])
    output = {"OUTPUT": "table.csv"} if algorithm == "stagestorage" else {}
    run(algorithm, log, INPUT=dem_of(np.hypot(X - 50, Y - 50)), AREAS=areas, **output)
    assert log.warnings[-1].endswith(": 2.")


def test_the_share_without_data_is_reported(refused):
    log, dem = Log(), dem_of(np.where(X < 15, np.nan, SLOPE))
    areas = areas_of(
        shapely.box(10, 10, 30, 20), shapely.box(110, 10, 160, 20), shapely.box(900, 0, 910, 9)
    )
    run("measurevolumes", log, INPUT=dem, AREAS=areas, BASE="level", HEIGHT=0, REPORT="r.gpkg")
    assert [row["nodata_pct"] for row in rows_of("r.gpkg")] == pytest.approx([25, 80, 100])
    assert not rows_of("r.gpkg")[2]["above"]
    assert "id 1, 2, 3" in log.warnings[0]
    refused("HEIGHT is for BASE=level", "measurevolumes", INPUT=dem, BASE="level")
    refused("SURFACE is for BASE=surface", "measurevolumes", INPUT=dem, SURFACE=dem)
    line = write_edits("line.gpkg", [placed(shapely.LineString([(0, 0), (9, 9)]))])
    refused("Feature 1 .* no area", "measurevolumes", INPUT=dem, AREAS=line)


@pytest.mark.parametrize("radius", [4, 20, 30])
def test_a_conical_pond_s_table_ends_at_its_spillway_however_it_is_outlined(radius):
    heights = np.where((abs(Y - 50) < 1) & (X > 50), np.minimum(100 - CONE, 98.75), 100 - CONE)
    log, areas = Log(), areas_of(shapely.Point(50, 50).buffer(radius), shapely.box(100, 0, 110, 9))
    run("stagestorage", log, INPUT=dem_of(heights), AREAS=areas, INTERVAL=1, OUTPUT="t.gpkg")
    feature, level, area, volume = np.array([row.attributes()[1:] for row in rows_of("t.gpkg")]).T
    assert level == pytest.approx([heights.min(), 95, 96, 97, 98, 98.75])
    surface = np.pi * ((level - 94) / 0.3) ** 2
    assert area[2:] == pytest.approx(surface[2:], rel=0.01)
    assert volume == pytest.approx(surface * (level - 94) / 3, rel=2e-3, abs=0.02)
    assert (feature == 1).all()
    assert log.warnings == ["These features hold no hollow: 2."]


@pytest.mark.parametrize(
    ("next_door", "last_rows"),
    [(7.5, [[8, 140, 310], [10, 140, 590]]), (2, [[8, 100, 300]])],
)
def test_a_dip_next_door_floods_from_its_sill_and_a_hollow_takes_the_spill(next_door, last_rows):
    heights = np.full(X.shape, 10.0)
    heights[40:60, 40:60], heights[40:60, 60:64], heights[40:60, 64:68] = 5, 8, next_door
    run(
        "stagestorage",
        INPUT=dem_of(heights),
        AREAS=areas_of(shapely.box(19, 69, 31, 81)),
        INTERVAL=2,
        OUTPUT="t.gpkg",
    )
    assert [row.attributes()[2:] for row in rows_of("t.gpkg")] == [
        [5, 100, 0],
        [6, 100, 100],
        *last_rows,
    ]
