import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsPointXY, QgsProcessingException, QgsRasterLayer, QgsVectorLayer
from support.arrays import centres, hurst_of
from support.files import EAST, NORTH, extent, read_dem, run, write_dem
from support.log import Log


@pytest.fixture
def valley():
    """It falls to the south, and has one old hollow."""
    x, y = centres((80, 61))
    heights = 100 + 0.125 * y + 0.5 * abs(x - 30.5)
    heights[5, 5] -= 3
    return heights.astype(np.float32)


def test_a_dam_s_pond_is_all_that_is_new(valley):
    dammed = valley.copy()
    dammed[60] = np.maximum(dammed[60], 106)
    given = {"INPUT": write_dem("after.tif", dammed), "PONDING": "ponds.tif"}
    expected = np.where(np.arange(80)[:, None] < 60, (106 - valley).clip(0), 0)
    new = run("drainage", **given, BEFORE=write_dem("before.tif", valley))
    np.testing.assert_array_equal(read_dem("ponds.tif"), expected)
    assert new["POND_VOLUME"] == pytest.approx(expected.sum())
    assert run("drainage", **given)["POND_VOLUME"] == pytest.approx(expected.sum() + 3 - 0.625)


def test_areas_and_paths_are_in_true_units_on_a_dem_in_degrees(valley):
    valley[:10, -10:] = np.nan
    dem = write_dem("dem.tif", valley, (10, 1e-4, 0, 60, 0, -1e-4), "EPSG:4326", NoDataValue=np.nan)
    run(
        "drainage",
        INPUT=dem,
        PONDING="p.tif",
        ACCUMULATION="a.tif",
        FLOW_PATHS="f.gpkg",
        MIN_AREA=9000,
    )
    areas, paths = read_dem("a.tif"), [*QgsVectorLayer("f.gpkg").getFeatures()]
    np.testing.assert_array_equal(np.isnan(areas), np.isnan(valley))
    assert np.nanmin(areas) == pytest.approx(5.580 * 11.141, rel=1e-3)
    assert max(path["area"] for path in paths) == pytest.approx(np.nanmax(areas))
    assert paths[0].geometry().asPolyline()[-1].x() == pytest.approx(10.00305)


def test_feet_of_depth_give_cubic_metres(valley):
    dem = write_dem("dem.tif", valley)
    volume = run("drainage", INPUT=dem, PONDING="p.tif", Z_UNIT="feet")["POND_VOLUME"]
    assert volume == pytest.approx(2.375 * 0.3048)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (30, 40)])
def test_flat_and_thin_dems_have_no_ponds(shape):
    dem = write_dem("dem.tif", np.full(shape, 5, np.int16))
    assert not run("drainage", INPUT=dem, PONDING="p.tif", FLOW_PATHS="f.gpkg")["POND_VOLUME"]
    assert (read_dem(run("erodedem", INPUT=dem, OUTPUT="e.tif")["OUTPUT"]) == 5).all()
    assert run("exportheightmap", INPUT=dem, OUTPUT="h.png", SIZE=9)["MAX_HEIGHT"] == 5


def test_bad_input_is_named(refused, dem, ground, tmp_path):
    void = write_dem("void.tif", np.zeros((9, 9), np.int16), NoDataValue=0)
    gdal.Translate("vast.vrt", dem, width=30_000, height=30_000).Close()
    other, out = write_dem("other.tif", ground[1:]), str(tmp_path / "out.tif")
    for algorithm in ("drainage", "erodedem"):
        refused("only nodata", algorithm, INPUT=void, PONDING=out)
        refused("Clip or resample", algorithm, INPUT="vast.vrt", PONDING=out)
    refused("very cells", "drainage", INPUT=dem, BEFORE=other, PONDING=out)
    refused("only nodata", "exportheightmap", INPUT=void, OUTPUT="h.png")
    refused("Set SIZE", "exportheightmap", INPUT="vast.vrt", OUTPUT="h.png")
    refused("must end in", "exportheightmap", INPUT=dem, OUTPUT="h.jpg")


@pytest.mark.parametrize("algorithm", ["drainage", "erodedem"])
def test_progress_rises_and_a_cancel_leaves_nothing(algorithm, dem, tmp_path):
    log, given = Log(), {"INPUT": dem, "OUTPUT": "out.tif", "PONDING": "out.tif"}
    run(algorithm, Log(cancel_at=30), **given)
    assert not (tmp_path / "out.tif").exists()
    run(algorithm, log, **given)
    assert log.steps == sorted(log.steps)
    assert len(log.steps) > 4


def fractal(width=256, height=128, **given):
    size = {"EXTENT": extent(width, height), "PIXEL_SIZE": 1, "MAX_HEIGHT": 30, "SEED": 3}
    return run("fractaldem", **{**size, "OUTPUT": "f.tif", **given})["OUTPUT"]


def test_eroded_fractals_span_their_exact_range_and_drain():
    heights = read_dem(fractal(EROSION=0.5, MIN_HEIGHT=-7.25))
    assert (heights.min(), heights.max()) == (-7.25, 30)
    run("drainage", INPUT="f.tif", PONDING="p.tif")
    assert (read_dem("p.tif") > 0.037).mean() < 0.01


@pytest.mark.parametrize(
    ("method", "width", "style"),
    [
        *((m, 256, "plain") for m in ("diamond_square", "square_midpoint", "triangle_midpoint")),
        *((m, 256, "ridged") for m in ("random_additions", "noise")),
        ("fourier", 201, "plain"),
    ],
)
def test_a_tileable_terrain_is_no_rougher_across_its_edges(method, width, style):
    heights = read_dem(fractal(width, METHOD=method, STYLE=style, TILEABLE=True))
    for turned in (heights, heights.T):
        bends = np.abs(np.roll(turned, 1, 0) - 2 * turned + np.roll(turned, -1, 0)).mean(axis=1)
        assert max(bends[[0, -1]]) < 1.5 * bends[1:-1].max()
    if style == "plain":
        assert hurst_of(np.tile(heights, (2, 2)), (1, 2, 4, 8)) == pytest.approx(0.8, abs=0.1)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"METHOD": "faulting"}, "METHOD"),
        ({"EROSION": 0.5}, "EROSION"),
        ({"CORNER_HEIGHTS": "1,2,3,4"}, "CORNER_HEIGHTS"),
        ({"width": 200}, "powers of two"),
    ],
)
def test_what_cannot_tile_says_so(given, cause):
    with pytest.raises(QgsProcessingException, match=f"cannot tile.*{cause}"):
        fractal(TILEABLE=True, **given)


def test_heightmaps_of_a_tileable_terrain_share_their_edges():
    run("exportheightmap", INPUT=fractal(TILEABLE=True), SIZE=129, OUTPUT="h.r16")
    samples = np.fromfile("h.r16", "<u2").reshape(129, 129).astype(int)
    assert np.abs(samples[0] - samples[-1]).max() <= 1
    assert np.abs(samples[:, 0] - samples[:, -1]).max() <= 1


def test_a_png_reads_back_in_qgis_with_its_true_heights(dem, ground):
    results = run("exportheightmap", INPUT=dem, OUTPUT="h.png")
    assert [results["MIN_HEIGHT"], results["MAX_HEIGHT"]] == pytest.approx(
        [ground.min(), ground.max()]
    )
    layer = QgsRasterLayer("h.png")
    assert layer.crs().authid() == "EPSG:32633"
    height, _ = layer.dataProvider().sample(QgsPointXY(EAST + 10.5, NORTH + 79.5), 1)
    assert height == pytest.approx(ground[0, 10], abs=np.ptp(ground) / 65535)


@pytest.mark.parametrize("size", [17, 257])
@pytest.mark.parametrize("is_south_up", [False, True])
def test_a_plane_stays_a_plane_at_any_size_with_north_up(size, is_south_up):
    x, y = centres((51, 101), (2, 2))
    plane, log = 0.1 * x + 0.3 * y, Log()
    flipped = plane[::-1], (EAST, 2, 0, NORTH, 0, 2)
    dem = write_dem("dem.tif", *flipped if is_south_up else (plane, (EAST, 2, 0, NORTH, 0, -2)))
    run("exportheightmap", log, INPUT=dem, SIZE=size, OUTPUT="h.raw")
    across = np.linspace(0, 1, size)
    expected = (20 * across + 30 * across[::-1, None]) / 50 * 65535
    np.testing.assert_allclose(
        np.fromfile("h.raw", "<u2").reshape(size, size), expected, atol=2.5 if size < 51 else 0.6
    )
    notes = " ".join(log.notes)
    assert "Terrain size X 200, Y 50, Z 100" in notes
    assert f"scale X {20000 / (size - 1):g}, Y {10000 / (size - 1):g}, Z 9.7656" in notes
