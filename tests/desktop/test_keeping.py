"""Nothing is lost, and nothing is left behind."""

import json
import shutil

import numpy as np
import pytest
import qgis.utils
from osgeo import gdal
from qgis.core import QgsRasterRange, QgsVectorLayer
from qgis.PyQt.QtWidgets import QDockWidget
from qgis.utils import iface
from support.arrays import hills
from support.files import EAST, NORTH, write_dem
from support.user import messages, pause
from terrain_smith.plugin.live.storage.folders import previews_folder, profile_folder


@pytest.fixture
def large(user, tmp_path):
    return user.open_dem(write_dem(tmp_path / "large.tif", np.tile(hills((500, 500)), (12, 12))))


def test_a_project_can_be_saved_closed_moved_and_reopened(user, dem, tmp_path):
    user.draw_box()
    user.draw((0.1, 0.1), (0.9, 0.2), button="drawLineButton")
    heights = user.preview()
    assert user.project.write(str(tmp_path / "job" / "site.qgs"))
    assert not user.project.isDirty()
    assert np.array_equal(user.preview(), heights)
    user.start_afresh()
    assert not list(previews_folder().iterdir())
    shutil.move(tmp_path / "job", tmp_path / "moved")

    assert iface.addProject(str(tmp_path / "moved" / "site.qgs"))

    assert np.array_equal(user.preview(), heights)
    assert all(
        str(tmp_path / "moved") in layer.source() for layer in user.workspace.edit_set.layers
    )
    assert user.widget("demComboBox").currentLayer().name() == "dem"
    assert len(user.project.layerTreeRoot().findLayers()) == 5
    assert json.loads(user.project.readEntry("TerrainSmith", "workspace")[0])["version"] == 1
    assert not user.project.isDirty()
    assert not messages()


def test_saving_the_project_saves_edits_that_are_no_longer_the_chosen_ones(user, dem, tmp_path):
    user.draw_box()
    (layer,) = user.workspace.edit_set.layers
    user.widget("editsComboBox").setLayer(None)
    pause(0.6)
    assert list(profile_folder("unsaved").glob("*/*.gpkg"))
    user.project.write(str(tmp_path / "job" / "site.qgs"))
    assert layer.source().startswith(str(tmp_path / "job"))
    assert QgsVectorLayer(layer.source()).featureCount() == 1


def test_settings_of_a_newer_format_are_left_as_they_are(user, dem, tmp_path):
    user.project.writeEntry("TerrainSmith", "workspace", '{"version": 99}')
    user.project.write(str(tmp_path / "new.qgs"))
    iface.addProject(str(tmp_path / "new.qgs"))
    assert "newer Terrain Smith" in messages()[0]
    assert user.project.readEntry("TerrainSmith", "workspace")[0] == '{"version": 99}'


def test_a_project_that_does_not_use_the_plugin_gets_nothing_from_it(user, dem):
    assert not user.project.readEntry("TerrainSmith", "workspace")[1]
    assert user.project.count() == 1


def test_the_preview_follows_what_is_set_on_the_dems_layer(user, dem):
    user.draw_box()
    assert not np.isnan(user.preview()).any()
    dem.dataProvider().setUserNoDataValue(1, [QgsRasterRange(112, 999)])
    dem.triggerRepaint()
    assert np.isnan(user.preview()).any()


@pytest.mark.parametrize(
    "way", ["cancel", "remove the dem", "remove the edits", "new project", "unload"]
)
def test_stopping_in_the_middle_of_preparing_is_safe_and_leaves_no_files(user, large, way):
    user.press("drawButton")
    assert not user.workspace.session.is_current
    if way == "cancel":
        user.widget("cancelButton").click()
    elif way == "remove the dem":
        user.project.removeMapLayer(large)
    elif way == "remove the edits":
        user.project.removeMapLayer(user.workspace.edit_set.layers[0])
        user.preview()
        user.project.removeMapLayer(user.workspace.session.layers.heights)
    elif way == "new project":
        user.project.clear()
    else:
        qgis.utils.unloadPlugin("terrain_smith")
        assert not iface.mainWindow().findChild(QDockWidget, "TerrainSmithDock")
    pause(0.5)
    assert not list(previews_folder().iterdir())
    assert not [layer for layer in user.project.mapLayers().values() if "preview" in layer.source()]
    if way == "unload":
        qgis.utils.loadPlugin("terrain_smith")
        qgis.utils.startPlugin("terrain_smith")
        assert user.preview().shape == (6000, 6000)


@pytest.mark.parametrize("kept", ["none", "the dem", "the edits"])
def test_the_preview_can_be_removed_along_with_other_layers(user, dem, kept):
    user.draw_box()
    user.preview()
    user.open_3d()
    user.workspace.edit_set.save()
    ids = {"the dem": {dem.id()}, "the edits": {*user.workspace.stored.edit_layers}}.get(
        kept, set()
    )
    user.project.removeMapLayers([*user.project.mapLayers().keys() - ids])
    pause(0.5)
    assert user.workspace.session is None
    assert user.project.mapLayers().keys() == ids
    assert not list(previews_folder().iterdir())


def test_a_dem_too_large_to_copy_gets_a_work_area_and_is_exported_whole(user, tmp_path, ground):
    part = write_dem(tmp_path / "part.tif", ground, NoDataValue=-9999)
    bounds = EAST - 30_000, NORTH - 30_000, EAST + 30_000, NORTH + 30_000
    gdal.BuildVRT(str(tmp_path / "vast.vrt"), [part], outputBounds=bounds).Close()
    user.open_dem(tmp_path / "vast.vrt")
    user.canvas.zoomByFactor(1 / 100)
    user.draw_box(0.501, 0.501, 0.504, 0.504)
    heights = user.preview()
    assert max(heights.shape) < 8400
    assert "Work area" in user.widget("volumesLabel").text()
    user.dock.results.export(str(tmp_path / "out.vrt"))
    user.wait_for_tasks()
    area = user.workspace.session.area
    with gdal.Open(tmp_path / "out.vrt") as result:
        exported = result.ReadAsArray(30_000, 29_700, 300, 300)
    assert np.array_equal(exported, heights[29_700 - area.top :, 30_000 - area.left :][:300, :300])
    assert not np.array_equal(exported, ground)
