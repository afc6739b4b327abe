import sys

import numpy as np
import pytest
import qgis._3d
import shapely
from qgis.core import QgsCoordinateReferenceSystem, QgsVector3D, QgsVectorLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest
from qgis.utils import iface
from support.files import EAST, NORTH, write_dem, write_edits
from support.user import RIGHT, messages, pause, pixels_of, wait_for
from terrain_smith.plugin.view3d import atmosphere, tiles


def tiles_of(view):
    loaded = tiles.loaded_tiles(view.canvas.scene())
    return {
        (round(t.box.xMinimum()), round(t.box.yMinimum()), round(t.box.width())): t.vertices[
            1:-1, 1:-1
        ]
        for t in loaded
    }


def highest(view):
    return max(vertices[..., 2].max() for vertices in tiles_of(view).values())


def share_of_land(user):
    """Sky and haze are bluer than they are red or green; the land is not."""
    picture = pixels_of(user.picture_3d())
    return (picture[..., 2] < picture[..., :2].max(axis=2)).mean()


def differs(picture, other):
    return (np.abs(picture - other).max(axis=2) > 8).mean() > 0.002


def steady_picture(user):
    old, picture = (pixels_of(user.picture_3d()) for _ in range(2))
    while differs(picture, old):
        old, picture = picture, pixels_of(user.picture_3d())
    return picture


def eye(view):
    camera = view.canvas.cameraController()
    target, yaw, pitch = camera.lookingAtMapPoint(), *np.radians([camera.yaw(), camera.pitch()])
    back = np.array([np.sin(yaw) * np.sin(pitch), -np.cos(yaw) * np.sin(pitch), np.cos(pitch)])
    return np.array([target.x(), target.y(), target.z()]) + camera.distance() * back


def test_one_button_opens_one_view_with_the_dems_heights(user, dem, ground):
    other = iface.createNewMapCanvas3D("mine")
    view = user.open_3d()
    assert user.open_3d() is view
    assert len(iface.mapCanvases3D()) == 2
    assert highest(view) == pytest.approx(ground.max(), abs=0.5)
    assert other.mapSettings().terrainSettings().type() == "flat"
    assert user.project.elevationProperties().terrainProvider().type() == "flat"
    iface.closeMapCanvas3D("mine")
    assert 0.15 < share_of_land(user) < 0.7


def test_tiles_that_load_after_an_edit_have_its_heights(user, dem):
    user.draw_box()
    user.preview()
    user.open_3d()
    user.set(TARGET="level", HEIGHT=135)
    user.preview()
    user.settled_view().rebuild()
    assert highest(user.settled_view()) == 135


def test_an_edit_patches_only_its_tiles_to_what_a_rebuild_would_give(user, dem):
    user.draw_box(0.1, 0.1, 0.2, 0.2)
    user.preview()
    view = user.open_3d()
    camera, before, picture = eye(view), tiles_of(view), pixels_of(user.picture_3d())
    user.set(HEIGHT=25)
    user.preview()
    patched = tiles_of(user.settled_view())
    assert view.rebuilt == 0
    assert (
        0 < sum(not np.array_equal(patched[key], before[key]) for key in before) < len(before) / 2
    )
    assert np.array_equal(eye(view), camera)
    assert (np.abs(pixels_of(user.picture_3d()) - picture).max(axis=2) > 30).sum() > 500
    view.rebuild()
    for key, vertices in tiles_of(user.settled_view()).items():
        if key in patched:
            np.testing.assert_allclose(patched[key][..., :5], vertices[..., :5], atol=1e-3)
            np.testing.assert_allclose(patched[key][..., 5:], vertices[..., 5:], atol=0.02)


def test_close_up_a_narrow_edit_made_from_afar_shows_at_full_height(user, tmp_path):
    user.open_dem(write_dem(tmp_path / "dem.tif", np.zeros((1500, 1500), "f4")))
    view = user.open_3d()
    user.draw((0.4, 0.5), (0.6, 0.5), button="lineButton")
    user.set(TARGET="offset", HEIGHT=4, FOOTPRINT_WIDTH=2, WIDTH=0)
    user.preview()
    user.settled_view()
    view.canvas.cameraController().setLookingAtMapPoint(
        QgsVector3D(EAST + 750, NORTH + 750, 0), 40, 30, 0
    )
    finest = min(tiles_of(user.settled_view()).items(), key=lambda item: item[0][2])
    assert finest[0][2] / (len(finest[1]) - 1) <= 1
    assert highest(view) == pytest.approx(4)


def test_where_qgiss_insides_differ_edits_are_rebuilt_and_sky_and_fog_say_why_not(
    user, dem, monkeypatch
):
    user.draw_box()
    user.preview()
    monkeypatch.setattr(atmosphere, "PROGRAM_CLASS", "Renamed")
    view = user.open_3d()
    assert not user.widget("FOG").isEnabled()
    assert "differently" in user.widget("atmosphereNote").text()
    with monkeypatch.context() as patch:
        patch.setattr(tiles, "BUFFER_CLASS", "Renamed")
        user.set(TARGET="level", HEIGHT=140)
        user.preview()
        user.settled_view()
    assert (view.patched, highest(view)) == (0, 140)


def test_heights_far_outside_a_tiles_old_box_are_rebuilt(user, dem):
    user.draw_box()
    user.preview()
    view = user.open_3d()
    user.set(TARGET="level", HEIGHT=400)
    user.preview()
    assert highest(user.settled_view()) == 400
    assert view.rebuilt == 1


def test_level_ground_has_about_the_colour_that_it_has_on_the_map(user, tmp_path):
    user.open_dem(write_dem(tmp_path / "dem.tif", np.zeros((100, 100), "f4")))
    user.set(FOG=0)
    user.open_3d()
    picture = pixels_of(user.picture_3d())
    middle = picture[len(picture) // 2, picture.shape[1] // 2]
    np.testing.assert_allclose(middle, (0x78, 0xAF, 0x77), rtol=0.15)


def test_each_setting_changes_the_picture(user, dem):
    view = user.open_3d()
    wait_for(lambda: share_of_land(user) > 0.1, 120)
    picture = steady_picture(user)
    for change in (
        lambda: user.set(SUN_DIRECTION=90, SUN_HEIGHT=12),
        lambda: user.set(EXAGGERATION=3),
        user.widget("SHADOWS").toggle,
        lambda: user.set(TEXTURE="map"),
        lambda: user.set(FOG=90),
        user.widget("SKY").toggle,
        user.widget("TILES").toggle,
    ):
        change()
        wait_for(lambda old=picture: differs(pixels_of(user.picture_3d()), old), 120)
        picture = steady_picture(user)
        assert highest(view) > 100
    assert highest(view) > 300


@pytest.mark.parametrize(
    "case", ["degrees", "nodata", "no crs", "other crs", "high", "below the sea", "world", "band 2"]
)
def test_the_view_is_never_blank_and_follows_edits(user, tmp_path, ground, case):
    heights = ground + {"high": 4000, "below the sea": -600}.get(case, 0)
    if case == "nodata":
        heights[:80, :150] = heights[150:170, 120:140] = np.nan
    place = {
        "degrees": {"transform": (15, 2e-5, 0, 60, 0, -1e-5), "crs": "EPSG:4326"},
        "no crs": {"crs": ""},
    }
    if case == "world":
        user.project.addMapLayer(
            QgsVectorLayer(
                write_edits(tmp_path / "w.gpkg", [shapely.box(-180, -85, 180, 85)], "EPSG:4326")
            )
        )
        pause(0.1)
    stored = np.array([heights * 0, heights]) if case == "band 2" else heights
    layer = user.open_dem(write_dem(tmp_path / "dem.tif", stored, **place.get(case, {})))
    if case == "band 2":
        user.workspace.ground.choose(band=2)
    if case == "other crs":
        user.project.setCrs(QgsCoordinateReferenceSystem("EPSG:4326"))
        user.canvas.zoomToFullExtent()
    assert layer is user.workspace.ground.dem
    user.open_3d()
    assert share_of_land(user) > 0.1
    user.draw_box()
    user.set(TARGET="level", HEIGHT=round(float(np.nanmax(heights))) + 9)
    top = np.nanmax(user.preview())
    assert highest(user.settled_view()) == pytest.approx(top, abs=0.01)
    assert share_of_land(user) > 0.1
    assert not messages()


@pytest.mark.parametrize("is_edited", [False, True])
def test_nodata_is_not_mixed_into_the_heights_of_coarse_tiles(user, tmp_path, ground, is_edited):
    heights = np.tile(ground, (4, 4)).astype("i2")
    heights[500:700:9, 500:700:7] = -32767
    user.open_dem(write_dem(tmp_path / "dem.tif", heights, NoDataValue=-32767))
    if is_edited:
        user.draw_box(0.1, 0.1, 0.2, 0.2)
        user.preview()
    lowest = min(vertices[..., 2].min() for vertices in tiles_of(user.open_3d()).values())
    assert lowest > -100  # QGIS puts the unused vertices of voids near 0


def test_a_route_drawn_with_the_view_closed_opens_it_and_flies(user, dem):
    user.dock.tabs.setCurrentIndex(2)
    user.press("routeButton")
    for point in ((0.1, 0.5), (0.9, 0.5), (0.9, 0.5, RIGHT)):
        user.click_map(*point)
    wait_for(lambda: user.dock.view.roaming and user.dock.view.roaming.flown > 0)
    assert not messages()


def test_an_open_view_follows_the_choice_of_another_band(user, tmp_path, ground):
    user.open_dem(write_dem(tmp_path / "dem.tif", np.array([ground, ground + 50])))
    user.open_3d()
    user.workspace.ground.choose(band=2)
    pause(1)
    user.preview()
    assert highest(user.settled_view()) == pytest.approx(ground.max() + 50, abs=0.5)


def test_a_name_that_qgiss_3d_module_lacks_gets_a_message(user, dem, monkeypatch):
    monkeypatch.delattr(qgis._3d, "Qgs3DMapScene")
    for module in ("view", "canvas"):
        monkeypatch.delitem(sys.modules, f"terrain_smith.plugin.view3d.{module}", raising=False)
    user.press("open3dButton")
    assert "this QGIS lacks" in messages()[0]


def test_the_view_can_be_closed_during_an_update(user, dem):
    user.draw_box()
    user.preview()
    user.open_3d()
    user.press("walkButton")
    user.set(HEIGHT=5)
    iface.closeMapCanvas3D("Terrain Smith 3D")
    user.set(HEIGHT=30)
    top = user.preview().max()
    pause(0.6)
    assert highest(user.open_3d()) == top


def test_the_view_can_be_closed_while_its_tiles_load(user, dem):
    for seconds in np.linspace(0.03, 0.3, 10):
        user.press("open3dButton")
        pause(seconds)
        iface.closeMapCanvas3D("Terrain Smith 3D")
        wait_for(lambda: pause() or not iface.mapCanvases3D())
    assert highest(user.open_3d()) > 100


def test_a_project_saved_with_the_view_open_reopens_with_it(user, dem, tmp_path):
    user.draw_box()
    user.set(HEIGHT=30, EXAGGERATION=2)
    top = user.preview().max()
    camera = eye(user.open_3d())
    user.project.write(str(tmp_path / "job" / "site.qgz"))
    user.start_afresh()
    iface.addProject(str(tmp_path / "job" / "site.qgz"))
    user.preview()
    view = user.settled_view()
    assert len(iface.mapCanvases3D()) == 1
    assert highest(view) == pytest.approx(2 * top)
    np.testing.assert_allclose(eye(view), camera, atol=1, rtol=0)
    assert share_of_land(user) > 0.1


@pytest.fixture
def ramp(user, tmp_path):
    """Rising one in ten to the east."""
    user.open_dem(write_dem(tmp_path / "ramp.tif", np.tile((np.arange(300) + 0.5) / 10, (300, 1))))
    user.dock.tabs.setCurrentIndex(2)
    return user.open_3d()


def test_walking_follows_the_ground_at_eye_height(user, ramp):
    user.press("walkButton")
    start = eye(ramp)
    QTest.keyPress(ramp.canvas, Qt.Key.Key_W)
    wait_for(lambda: np.hypot(*(eye(ramp) - start)[:2]) > 5)
    QTest.keyRelease(ramp.canvas, Qt.Key.Key_W)
    x, y, z = eye(ramp)
    assert y > start[1] + 4
    assert z == pytest.approx((x - EAST) / 10 + 1.7, abs=0.03)
    picture = pixels_of(user.picture_3d())
    assert picture[5, :, 2].mean() > picture[5, :, 1].mean()
    assert picture[-60, :, 2].mean() < picture[-60, :, 1].mean()
    QTest.keyClick(ramp.canvas, Qt.Key.Key_Escape)
    assert not user.widget("walkButton").isChecked()


def test_a_flight_keeps_to_its_line_and_height_and_can_be_paused_and_stopped(user, ramp):
    overview = eye(ramp)
    user.set(FLYING_HEIGHT=20)
    user.press("routeButton")
    user.click_map(0.1, 0.5)
    user.click_map(0.9, 0.5)
    user.click_map(0.9, 0.5, RIGHT)
    wait_for(lambda: eye(ramp)[0] > EAST + 45)
    user.press("pauseButton")
    x, y, z = paused = eye(ramp)
    assert (y - NORTH, z - (x - EAST) / 10) == pytest.approx((150, 20), abs=0.5)
    pause(0.3)
    assert np.array_equal(eye(ramp), paused)
    user.press("playButton")
    wait_for(lambda: eye(ramp)[0] > x + 5)
    user.press("stopButton")
    np.testing.assert_allclose(eye(ramp), overview, atol=0.1, rtol=0)


def test_the_view_opens_on_the_edits(user, dem):
    user.draw_box(0.7, 0.1, 0.85, 0.25)
    user.preview()
    camera, box = user.open_3d().canvas.cameraController(), dem.extent()
    target = camera.lookingAtMapPoint()
    assert (target.x() - box.xMinimum(), target.y() - box.yMinimum()) == pytest.approx(
        (232, 52), abs=8
    )
    assert camera.distance() < 200


def test_a_dem_in_degrees_is_patched_in_place_to_what_a_rebuild_would_give(user, tmp_path, ground):
    user.open_dem(write_dem(tmp_path / "dem.tif", ground, (15, 2e-5, 0, 60, 0, -1e-5), "EPSG:4326"))
    user.draw_box()
    user.preview()
    view = user.open_3d()
    user.set(HEIGHT=6)
    user.preview()
    patched = tiles_of(user.settled_view())
    assert (view.patched > 0, view.rebuilt) == (True, 0)
    view.rebuild()
    rebuilt = tiles_of(user.settled_view())
    assert patched.keys() & rebuilt.keys()
    for place in patched.keys() & rebuilt.keys():
        np.testing.assert_allclose(patched[place][..., 2], rebuilt[place][..., 2], atol=1e-3)
