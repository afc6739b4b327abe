"""Follows the tutorial in the desktop, and then builds the README's scene."""

import sys
from pathlib import Path

import numpy as np
import qgis._3d  # noqa: F401
from osgeo import gdal
from qgis.core import QgsFillSymbol, QgsVector3D, QgsVectorLayer, QgsVectorLayerUtils
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QPainter
from qgis.PyQt.QtWidgets import QAction, QDockWidget
from qgis.utils import iface
from support.files import EAST, NORTH, extent, run
from support.shapes import shore
from support.user import User, pause
from terrain_smith.plugin.view3d.canvas import view_window

images, scratch = map(Path, sys.argv[1:])
user = User(patience=240)


def select(name):
    edit_set = user.workspace.edit_set
    edit_set.select(key for key, own in edit_set.names().items() if own == name)


def shoot(name, dialog=None):
    user.preview()
    iface.messageBar().clearWidgets()
    user.map_picture()
    picture = iface.mainWindow().grab()
    if dialog is not None:
        painter = QPainter(picture)
        painter.drawPixmap(250, iface.mainWindow().height() - dialog.height() - 50, dialog)
        painter.end()
    picture.save(str(images / f"{name}.jpg"), quality=86)


def shoot_3d(name, size, target=None, *pose):
    view = user.open_3d()
    view_window().setGeometry(0, 0, *size)
    pause(0.5)
    if target:
        view.canvas.cameraController().setLookingAtMapPoint(QgsVector3D(*target), *pose)
    picture = user.picture_3d()
    picture.copy(picture.rect().adjusted(0, 0, 0, -2)).save(str(images / f"{name}.jpg"), quality=88)


def blob(x, y, across, up, turn=0):
    angle = np.linspace(0, 2 * np.pi, 28, endpoint=False)
    radius = 1 + 0.16 * np.sin(2 * angle + turn) + 0.1 * np.sin(3 * angle + 2 * turn)
    return zip(x + across * radius * np.cos(angle), y + up * radius * np.sin(angle), strict=True)


def painted(shapes, colour):
    layer = QgsVectorLayer("Polygon?crs=EPSG:32633", colour, "memory")
    layer.dataProvider().addFeatures([QgsVectorLayerUtils.createFeature(layer, s) for s in shapes])
    layer.renderer().setSymbol(QgsFillSymbol.createSimple({"color": colour, "outline_style": "no"}))
    return user.project.addMapLayer(layer)


def tutorial():
    user.start_afresh()
    user.dock.findChild(QAction, "openSampleAction").trigger()
    docks = [user.dock.parent(), iface.mainWindow().findChild(QDockWidget, "Layers")]
    iface.mainWindow().resizeDocks(docks, [340, 230], Qt.Orientation.Horizontal)
    user.preview()
    user.map_picture()
    iface.zoomFull()
    select("Access road")
    shoot("dock")
    heights = user.workspace.ground.session.layers.heights.source()
    gdal.Translate(str(scratch / "Valley.tif"), heights)
    user.trigger("duplicateDesign")
    user.draw((0.14, 0.76), (0.3, 0.78), (0.29, 0.87), (0.13, 0.85), button="platformButton")
    user.draw((0.4, 0.695), (0.36, 0.8), (0.28, 0.82), button="roadButton")
    user.press("roadButton")
    user.press("cutFillButton")
    select("Platform 1")
    user.preview()
    user.trigger("compareDesigns")
    pause(2)
    table = user.widget("comparison").grab()
    user.widget("comparison").close()
    shoot("alternative", table)
    user.press("cutFillButton")
    user.widget("designComboBox").setCurrentIndex(0)
    user.preview()
    user.set(EXAGGERATION=1.3)
    shoot_3d("tutorial-3d", (1100, 620))


def showpiece():
    user.start_afresh()
    size = {"EXTENT": extent(3000, 3000), "PIXEL_SIZE": 1.5, "MAX_HEIGHT": 170}
    look = {"METHOD": "fourier", "HURST": 0.95, "SEED": 12}
    user.open_dem(run("fractaldem", **size, **look, OUTPUT=str(scratch / "dem.tif"))["OUTPUT"])
    for place, height in (((0.27, 0.72, 0.36, 0.24), 420), ((0.76, 0.76, 0.3, 0.22, 2), 520)):
        user.draw(*np.clip([*blob(*place)], 0.01, 0.99))
        user.set(TARGET="fractal_relief", HEIGHT=height)
    user.draw(*shore(np.random.default_rng(3), 0.6, 0.41, 0.075, 70).exterior.coords[:-1])
    user.set(TARGET="rim_min", HEIGHT=8, TRANSITION="smooth", WIDTH=90)
    for step in range(3):
        corners = np.array([(0.38, 0.465), (0.46, 0.48), (0.456, 0.502), (0.376, 0.487)])
        user.draw(*(corners + step * np.array([-0.007, 0.04])))
        user.set(TARGET="balance", TRANSITION="slope", CUT_SLOPE=1, FILL_SLOPE=1.5)
    along = np.linspace(0, 1, 50)
    road = 0.5 - 0.08 * along + 0.035 * np.sin(3 * np.pi * along), 0.12 + 0.365 * along
    user.draw(*zip(*road, strict=True), button="lineButton")
    user.set(
        TARGET="interpolate", FOOTPRINT_WIDTH=14, TRANSITION="slope", CUT_SLOPE=1, FILL_SLOPE=1.5
    )
    user.preview()

    areas, roads = (
        [feature.geometry() for feature in sorted(layer.getFeatures(), key=lambda f: f["ts_order"])]
        for layer in user.workspace.edit_set.layers
    )
    shown = {
        painted(areas[2:3], "#5b9ccc"),
        painted([*areas[3:], roads[0].buffer(7, 4)], "#e9dcc0"),
        user.workspace.ground.session.layers.heights,
    }
    for node in user.project.layerTreeRoot().findLayers():
        node.setItemVisibilityChecked(node.layer() in shown)
    root = user.project.layerTreeRoot()
    root.setHasCustomLayerOrder(True)
    root.setCustomLayerOrder(sorted(shown, key=lambda layer: layer.providerType() != "memory"))
    pause(0.3)
    user.set(TEXTURE="map", FOG=40, SUN_DIRECTION=243, SUN_HEIGHT=30, SCREEN_ERROR=1.4)
    user.widget("SHADOWS").setChecked(True)
    shoot_3d("view3d", (1500, 760), (EAST + 1540, NORTH + 1450, 185), 1230, 75, 2)


tutorial()
showpiece()
