from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsRasterLayer
from support.arrays import centres, exact_fractal, hills, hurst_of, mean_squares
from support.files import EAST, NORTH, UTM, extent, read_dem, run, write_dem
from terrain_smith.processing_algorithms.engine.fractal.settings import METHOD


def generated(width=130, height=70, **given):
    run(
        "fractaldem",
        **{
            "EXTENT": extent(width, height),
            "PIXEL_SIZE": 1,
            "SEED": 1,
            "OUTPUT": "out.tif",
            **given,
        },
    )
    return read_dem("out.tif")


def refined(heights, factor, **given):
    run(
        "refinedem",
        INPUT=write_dem("coarse.tif", heights),
        FACTOR=factor,
        SEED=1,
        OUTPUT="out.tif",
        **given,
    )
    return read_dem("out.tif")


def block_means(heights, factor):
    return heights.reshape(-1, factor, heights.shape[1] // factor, factor).mean(
        axis=(1, 3), dtype=float
    )


@pytest.mark.parametrize("method", METHOD.options)
@pytest.mark.parametrize("size", [(2, 1), (1, 300), (2100, 33)])
def test_a_dem_has_exactly_the_cells_and_heights_asked_for(method, size):
    heights = generated(*size, METHOD=method, MIN_HEIGHT=-20, MAX_HEIGHT=35.5)
    assert (heights.shape, heights.min(), heights.max()) == (size[::-1], -20, 35.5)
    layer = QgsRasterLayer("out.tif")
    assert (layer.crs().authid(), layer.extent().xMinimum(), layer.extent().yMinimum()) == (
        UTM,
        EAST,
        NORTH,
    )


def test_a_blank_seed_is_picked_reported_and_kept_in_the_file():
    seed = run("fractaldem", EXTENT=extent(130, 70), PIXEL_SIZE=1, OUTPUT="first.tif")["SEED"]
    assert np.array_equal(generated(SEED=seed), read_dem("first.tif"))
    assert not np.array_equal(generated(SEED=seed + 1), read_dem("first.tif"))
    metadata = gdal.Info("first.tif", format="json")["metadata"][""]
    assert (metadata["SEED"], metadata["METHOD"], metadata["HURST"]) == (
        str(seed),
        "diamond_square",
        "0.8",
    )


@pytest.mark.parametrize("corners", ["10, 200.5, -30, 4", "10 200.5 -30 4"])
def test_corner_heights_pin_the_corners_with_the_relief_about_their_base(corners):
    heights = generated(CORNER_HEIGHTS=corners, MAX_HEIGHT=50)
    assert heights[[0, 0, -1, -1], [0, -1, -1, 0]].tolist() == [10, 200.5, -30, 4]
    base = np.linspace(np.linspace(10, 200.5, 130), np.linspace(4, -30, 130), 70)
    assert np.ptp(heights - base) == pytest.approx(50, abs=1e-3)


def test_an_island_has_sea_all_round_and_ridges_are_sharp():
    island = generated(STYLE="island")
    assert max(island[[0, -1]].max(), island[:, [0, -1]].max()) == 0
    assert (island > 0).mean() > 0.3
    ridged = generated(300, 300, STYLE="ridged", METHOD="noise", HURST=0.9)
    plain = generated(300, 300, METHOD="noise", HURST=0.9)
    is_crest = np.abs(plain - 500) < 1
    assert ridged[is_crest].min() > 995
    assert np.diff(ridged, 2)[is_crest[:, 1:-1]].mean() < -np.abs(np.diff(ridged)).mean()


@pytest.mark.parametrize("hurst", [0.1, 0.5, 0.85])
def test_roughness_is_measured_through_nodata_and_a_tilt(hurst):
    heights = exact_fractal(hurst, 600, 2) + 40 * centres((600, 600))[0]
    heights[100:250, 300:] = heights[np.random.default_rng(0).random(heights.shape) < 0.1] = np.nan
    results = run("measureroughness", INPUT=write_dem("dem.tif", heights))
    assert results["HURST"] == pytest.approx(hurst, abs=0.02)
    assert results["HURST"] == pytest.approx(hurst_of(heights))
    assert results["DIMENSION"] == 3 - results["HURST"]


def test_the_roughness_report_is_of_the_extent_and_keeps_the_layers_name_as_text(ground):
    layer = QgsRasterLayer(write_dem("dem.tif", ground), "<b>mine</b>")
    results = run("measureroughness", INPUT=layer, EXTENT=extent(70, 80), OUTPUT_HTML="report.html")
    assert results["HURST"] == pytest.approx(hurst_of(ground[:, :70]), abs=1e-4)
    page = Path("report.html").read_text()
    assert "&lt;b&gt;mine" in page
    assert page.count("<circle") == 6


def test_flat_ground_has_no_roughness_to_measure(refused):
    refused("it is flat", "measureroughness", INPUT=write_dem("dem.tif", np.ones((50, 50))))


@pytest.mark.parametrize("hurst", [0.2, 0.5, 0.8])
def test_refining_continues_the_roughness_without_a_block_pattern(hurst):
    truth = exact_fractal(hurst, 800, 3)
    fine = refined(block_means(truth, 8), 8)
    assert hurst_of(fine, (1, 2, 4)) == pytest.approx(hurst, abs=0.08)
    np.testing.assert_allclose(np.sqrt(mean_squares(fine) / mean_squares(truth)), 1, atol=0.2)
    by_place_in_block = np.mean(np.diff(fine[:, 7:-7], 2).reshape(-1, 8) ** 2, axis=0)
    np.testing.assert_allclose(by_place_in_block / by_place_in_block.mean(), 1, atol=0.05)


@pytest.mark.parametrize("factor", [2, 3, 16])
def test_refining_keeps_means_nodata_lakes_and_plains(factor):
    coarse = np.maximum(hills((120, 110)) * 20, 1950)
    coarse[:, 70:] = 2000 + 0.25 * centres((120, 40))[0]
    coarse[30:40, 20:35] = np.nan
    fine = refined(coarse, factor)
    np.testing.assert_allclose(block_means(fine, factor), coarse, rtol=0, atol=1e-3)
    assert np.isnan(fine).sum() == 150 * factor**2
    open_water = np.all(
        [np.roll(coarse, (a, b), (0, 1)) == 1950 for a in (-1, 0, 1) for b in (-1, 0, 1)], axis=0
    )
    assert np.all(fine[open_water.repeat(factor, 0).repeat(factor, 1)] == 1950)
    assert np.abs(np.diff(fine[:, 85 * factor :], 2)).max() < 0.005


def test_refined_tiles_meet_without_a_seam():
    bends = np.mean(np.diff(refined(exact_fractal(0.9, 200, 1)[:40], 16), 2) ** 2, axis=0)
    assert bends.max() < 3 * np.median(bends)


@pytest.mark.parametrize("method", ["diamond_square", "fourier"])
def test_refining_generated_terrain_finds_the_roughness_that_it_was_given(method):
    generated(500, 500, METHOD=method, HURST=0.7)
    run("refinedem", INPUT="out.tif", FACTOR=4, OUTPUT="fine.tif")
    assert float(gdal.Open("fine.tif").GetMetadataItem("HURST")) == pytest.approx(0.7, abs=0.08)
