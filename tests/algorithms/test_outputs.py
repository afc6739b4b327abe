import shutil
from pathlib import Path

import numpy as np
import shapely
from osgeo import gdal
from qgis.core import QgsProcessingException, QgsProject, QgsRasterFileWriter, QgsRasterLayer
from support.files import EAST, NORTH, edit, read_dem, run, write_dem, write_edits
from terrain_smith.processing_algorithms.algorithm import Algorithm


def test_every_format_that_qgis_offers_holds_the_heights_or_is_refused(ground, pad, tmp_path):
    ground[:9, :9] = np.nan
    dem, written = write_dem("dem.tif", ground), set()
    expected = edit(dem, pad, HEIGHT=-3.3)
    for extension in QgsRasterFileWriter.supportedFormatExtensions():
        folder = tmp_path / f"as {extension}"
        folder.mkdir()
        try:
            result = edit(dem, pad, HEIGHT=-3.3, OUTPUT=str(folder / f"out.{extension}"))
        except QgsProcessingException as error:
            assert "cannot" in str(error)
            assert "Traceback" not in str(error)
            assert not list(folder.iterdir())
        else:
            np.testing.assert_allclose(result, expected, rtol=0, atol=5e-4, err_msg=extension)
            written.add(extension)
    assert written >= {"tif", "img", "gpkg", "nc", "bil", "sdat", "vrt", "ers", "rst"}


def test_creation_options_are_passed_on(dem, pad):
    expected = edit(dem, pad, HEIGHT=1)
    result = edit(dem, pad, HEIGHT=1, CREATION_OPTIONS="COMPRESS=DEFLATE|PREDICTOR=3 TILED=NO")
    assert np.array_equal(result, expected)
    assert gdal.Info("out.tif", format="json")["metadata"]["IMAGE_STRUCTURE"]["PREDICTOR"] == "3"


def test_writing_over_a_loaded_layer_leaves_no_stale_statistics_or_overviews(dem, pad, tmp_path):
    path = str(tmp_path / "out.tif")
    edit(dem, pad, HEIGHT=500, OUTPUT=path)
    with gdal.Open(path) as dataset:
        dataset.BuildOverviews("AVERAGE", [2])
    layer = QgsProject.instance().addMapLayer(QgsRasterLayer(path))
    assert layer.dataProvider().bandStatistics(1).maximumValue == 500

    edit(dem, pad, HEIGHT=900, OUTPUT=path)

    assert not list(tmp_path.glob("out.tif.*"))
    assert layer.dataProvider().block(1, layer.extent(), 50, 40).value(22, 22) == 900
    assert layer.dataProvider().bandStatistics(1).maximumValue == 900


def test_an_output_does_not_take_the_projection_file_of_a_shapefile_of_its_name(refused, dem):
    edits = write_edits(
        "site.shp", [shapely.box(15, 45.153, 15.001, 45.154)], "EPSG:4326", "ESRI Shapefile"
    )
    refused("would overwrite.*site.prj", INPUT=dem, EDITS=edits, HEIGHT=1, OUTPUT="site.asc")


def test_a_virtual_output_moves_with_its_source_and_can_be_edited_again(tmp_path, ground, pad):
    (tmp_path / "job" / "results").mkdir(parents=True)
    dem = write_dem(tmp_path / "job" / "dem.tif", ground)
    once = edit(dem, pad, HEIGHT=1, OUTPUT="once.tif", DIFFERENCE="change.tif")
    edit(dem, pad, HEIGHT=5, OUTPUT="job/results/a.vrt")
    edit(dem, pad, HEIGHT=1, OUTPUT="job/results/a.vrt", DIFFERENCE="job/results/change.vrt")
    shutil.move("job", "moved")
    assert np.array_equal(read_dem("moved/results/a.vrt"), once)
    assert np.array_equal(read_dem("moved/results/change.vrt"), read_dem("change.tif"))
    again = {"EDITS": pad, "TARGET": "offset", "HEIGHT": 2}
    run("editdem", INPUT="moved/results/a.vrt", **again, OUTPUT="moved/b.vrt")
    assert np.array_equal(read_dem("moved/b.vrt"), edit("once.tif", pad, **again))


def test_a_virtual_output_of_a_vast_mosaic_stores_only_what_changed(dem, ground, pad):
    gdal.BuildVRT(
        "vast.vrt", [dem], outputBounds=(EAST, NORTH, EAST + 200_000, NORTH + 200_000)
    ).Close()
    run("editdem", INPUT="vast.vrt", EDITS=pad, HEIGHT=1, WIDTH=5, OUTPUT="out.vrt")
    assert sum(path.stat().st_size for path in Path("out.vrt.patches").iterdir()) < 600_000
    with gdal.Open("out.vrt") as result:
        assert np.array_equal(
            result.ReadAsArray(0, 199_920, 100, 80), edit(dem, pad, HEIGHT=1, WIDTH=5)
        )


def test_a_cog_that_qgis_4_chooses_apart_from_the_path_is_written(dem, pad, monkeypatch):
    monkeypatch.setattr(Algorithm, "parameterAsOutputRasterFormat", lambda *_: "COG", raising=False)
    edit(dem, pad, HEIGHT=1)
    assert gdal.Info("out.tif", format="json")["metadata"]["IMAGE_STRUCTURE"]["LAYOUT"] == "COG"
