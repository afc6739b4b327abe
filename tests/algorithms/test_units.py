import numpy as np
import pytest
import shapely
from osgeo import osr
from support.files import edit, read_dem, reference, run, write_dem, write_edits
from support.log import Log

US_FOOT = 1200 / 3937
FLAT = np.zeros((300, 300), np.float32)
LOCAL = "+proj=aeqd +lat_0=60 +lon_0=15 +datum=WGS84"
GRIDS = {"EPSG:32633": 2, "EPSG:4326": 3e-5, "EPSG:3857": 4, "ESRI:54008": 2}


def moved(points, source, target):
    transformation = osr.CoordinateTransformation(reference(source), reference(target))
    return np.array(transformation.TransformPoints(points))[:, :2]


@pytest.mark.parametrize("transition", ["blend", "slope"])
@pytest.mark.parametrize("crs", GRIDS)
def test_a_mound_at_sixty_north_has_its_true_width_and_volume_on_any_grid(crs, transition):
    (x, y), cell = moved([(0, 0)], LOCAL, crs)[0], GRIDS[crs]
    dem = write_dem("dem.tif", FLAT, (x - 150 * cell, cell, 0, y + 150 * cell, 0, -cell), crs)
    edits = write_edits("e.gpkg", [shapely.Point(0, 0)], LOCAL)
    given = {"HEIGHT": 30, "FOOTPRINT_WIDTH": 120, "WIDTH": 90, "TRANSITION": transition}
    results = run(
        "editdem", INPUT=dem, EDITS=edits, **given, OUTPUT="out.tif", REPORT="TEMPORARY_OUTPUT"
    )

    row, col = np.indices(FLAT.shape).reshape(2, -1) - 149.5
    radius = np.hypot(*moved(np.column_stack([x + col * cell, y - row * cell]), crs, LOCAL).T)
    np.testing.assert_allclose(
        read_dem("out.tif").ravel(), ((150 - radius) / 3).clip(0, 30), atol=0.03
    )
    frustum = np.pi * 30 / 3 * (150**2 + 150 * 60 + 60**2)
    assert results["FILL_VOLUME"] == pytest.approx(frustum, rel=0.002)
    assert next(results["REPORT"].getFeatures())["fill"] == pytest.approx(frustum, rel=0.002)


def test_a_buffer_keeps_its_width_along_an_edit_that_spans_many_latitudes():
    dem = write_dem("dem.tif", np.zeros((400, 100), "f4"), (0, 0.1, 0, 70, 0, -0.1), "EPSG:4326")
    result = edit(
        dem,
        write_edits("e.gpkg", [shapely.box(-5, 20, 2, 75)], "EPSG:4326"),
        HEIGHT=1,
        WIDTH=60_000,
    )
    latitude = np.radians(70 - 0.1 * (np.arange(400) + 0.5))
    metres = (
        np.radians(0.35)
        * 6378137
        * np.cos(latitude)
        / np.sqrt(1 - 0.00669438 * np.sin(latitude) ** 2)
    )
    np.testing.assert_allclose((1 - result[:, 23]) * 60_000, metres, rtol=0.005)


@pytest.mark.parametrize(
    ("crs", "band", "given", "factor", "stated"),
    [
        ("EPSG:2263", {}, {}, 1, "Lengths in ftUS, heights in ftUS"),
        ("EPSG:2263", {"UnitType": "meters"}, {}, 1 / US_FOOT, "Lengths in ftUS, heights in m"),
        ("EPSG:32618", {"UnitType": "ft"}, {}, 0.3048, "Lengths in m, heights in ft,"),
        ("EPSG:32618+6360", {}, {}, US_FOOT, "Lengths in m, heights in ftUS"),
        (
            "EPSG:32618",
            {"UnitType": "m"},
            {"Z_UNIT": "feet"},
            0.3048,
            "Lengths in m, heights in ft,",
        ),
    ],
)
def test_slopes_and_volumes_convert_heights_to_lengths(crs, band, given, factor, stated):
    dem, log = write_dem("dem.tif", FLAT, (600_000, 1, 0, 200_300, 0, -1), crs, **band), Log()
    edits = write_edits("e.gpkg", [shapely.box(599_000, 199_000, 600_100, 201_000)], crs)
    results = run(
        "editdem",
        log,
        INPUT=dem,
        EDITS=edits,
        HEIGHT=10,
        TRANSITION="slope",
        OUTPUT="out.tif",
        **given,
    )
    height = 10 * factor
    assert read_dem("out.tif")[150, 104] == pytest.approx(10 - 4.5 / 3 / factor, abs=1e-4)
    assert results["FILL_VOLUME"] == pytest.approx(300 * (100 * height + 1.5 * height**2), rel=1e-3)
    assert stated in log.notes[0]


def test_a_surface_on_a_grid_in_feet_has_its_heights_in_feet():
    dem = write_dem("dem.tif", FLAT, (600_000, 1, 0, 200_300, 0, -1), "EPSG:32118")
    in_feet = (590_000 / US_FOOT, 200, 0, 210_000 / US_FOOT, 0, -200)
    surface = write_dem("surface.tif", FLAT + 100, in_feet, "EPSG:2263")
    edits = write_edits("e.gpkg", [shapely.box(600_050, 200_050, 600_250, 200_250)], "EPSG:32118")
    run("editdem", INPUT=dem, EDITS=edits, TARGET="surface", SURFACE=surface, OUTPUT="out.tif")
    assert read_dem("out.tif")[150, 150] == pytest.approx(100 * US_FOOT)


@pytest.mark.parametrize("method", ["diamond_square", "fourier"])
def test_fractal_terrain_in_degrees_is_as_rough_eastward_as_northward(method):
    run(
        "fractaldem", METHOD=method, EXTENT="10,10.1,60,60.05 [EPSG:4326]", SEED=1, OUTPUT="out.tif"
    )
    heights = read_dem("out.tif")
    eastward = np.mean(np.diff(heights[:, ::8], 2, axis=1) ** 2)
    assert eastward == pytest.approx(np.mean(np.diff(heights[::4], 2, axis=0) ** 2), rel=0.1)


def pad_with_z(z, crs):
    corners = moved(
        shapely.box(600_050, 200_050, 600_250, 200_250).exterior.coords, "EPSG:32118", crs
    )
    return write_edits("e.gpkg", [shapely.force_3d(shapely.Polygon(corners), z)], crs)


@pytest.fixture
def plateau():
    return write_dem("dem.tif", FLAT + 100, (600_000, 1, 0, 200_300, 0, -1), "EPSG:32118")


@pytest.mark.parametrize(
    ("z", "crs", "given"),
    [
        (102 / US_FOOT, "EPSG:2263+6360", {}),
        (-102, "EPSG:2263+6357", {}),
        (102 / US_FOOT, "EPSG:2263", {"EDITS_Z_UNIT": "us_survey_feet"}),
        (102, "EPSG:2263+6360", {"EDITS_Z_UNIT": "metres"}),
        (102, "EPSG:2263", {}),
    ],
)
def test_vertex_z_is_converted_to_the_dems_unit(plateau, z, crs, given):
    result = edit(plateau, pad_with_z(z, crs), TARGET="vertex_z", **given)
    assert result[150, 150] == pytest.approx(102)


def test_z_that_fits_only_in_the_layers_length_unit_stops_the_run(plateau, refused):
    edits = pad_with_z(102 / US_FOOT, "EPSG:2263")
    refused("survey feet.*metres.*EDITS_Z_UNIT", INPUT=plateau, EDITS=edits, TARGET="vertex_z")


@pytest.mark.parametrize("output", ["out.tif", "out.vrt"])
@pytest.mark.parametrize(
    "given", [{"HEIGHT": 12}, {"TARGET": "offset", "HEIGHT": -2}, {"TARGET": "vertex_z"}]
)
def test_dredging_a_dem_of_depths_is_cut(given, output):
    place = (600_000, 1, 0, 200_300, 0, -1), "EPSG:32118+5715"
    edits = pad_with_z(12, "EPSG:32118")
    given = {**given, "WIDTH": 0, "OPERATION": "cut", "OUTPUT": output, "DIFFERENCE": "change.tif"}
    results = run("editdem", INPUT=write_dem("dem.tif", FLAT + 10, *place), EDITS=edits, **given)
    assert (results["CUT_VOLUME"], results["FILL_VOLUME"]) == (80_000, 0)
    assert read_dem(output)[150, [10, 150]].tolist() == [10, 12]
    assert read_dem("change.tif")[150, 150] == -2


def test_a_bag_declares_depths_and_holds_heights_and_so_does_not_its_output():
    place = (600_000, 1, 0, 200_300, 0, -1), "EPSG:32118+5715"
    dem, edits = (
        write_dem("dem.tif", FLAT - 10, *place, Description="elevation"),
        pad_with_z(0, "EPSG:32118"),
    )
    for height, output in ((-12, "once.tif"), (-14, "twice.tif")):
        results = run("editdem", INPUT=dem, EDITS=edits, HEIGHT=height, WIDTH=0, OUTPUT=output)
        assert results["CUT_VOLUME"] == 80_000
        dem = output
