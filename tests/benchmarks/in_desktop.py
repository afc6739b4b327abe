"""The benchmarks that run inside the QGIS desktop."""

import os
import sys
import time
from functools import partial
from statistics import median

import numpy as np
import qgis.utils
import shapely
from qgis.core import QgsRectangle, QgsVector, QgsVector3D, QgsVectorLayer
from qgis.PyQt.QtCore import QEvent, QObject, QPoint, QTimer
from qgis.PyQt.QtTest import QTest
from qgis.utils import iface
from support.files import EAST, NORTH, placed, read_dem, write_edits
from support.shapes import pad
from support.user import LEFT, RIGHT, User, pause, wait_for

from .workloads import draped_network, terrain

user = User()


def warm_up():
    """Leaves compiled modules for the next start."""


def start_up():
    seconds = float(qgis.utils.plugin_times["terrain_smith"].rstrip("s"))
    print(f"| Loading the plugin | {1000 * seconds:.0f} ms | goal: under 50 ms |")
    user.dock.parent().hide()
    qgis.utils.unloadPlugin("terrain_smith")
    iface.mainWindow().hide()
    qgis.utils.loadPlugin("terrain_smith")
    qgis.utils.startPlugin("terrain_smith")
    start = time.perf_counter()
    user.dock.show()
    print(f"| Filling the dock when first shown | {1000 * (time.perf_counter() - start):.0f} ms |")


def edit_among(side, others):
    """Selects an edit whose buffer's bounds are 500 cells each way, in the middle of a DEM."""
    user.start_afresh()
    user.open_dem(f"{side}.tif" if os.path.exists(f"{side}.tif") else terrain(f"{side}.tif", side))
    random, middle = np.random.default_rng(0), side / 2 + 13
    shapes = [shapely.Point(middle, middle).buffer(230, 8)]
    while len(shapes) <= others:
        place = random.uniform(0, side, 2)
        if np.abs(place - middle).max() > 400:
            shapes.append(pad(random, *place, 30, 20))
    settings = {"ts_target": ["mean"], "ts_height": [0.0], "ts_width": [20.0]}
    columns = {name: value * len(shapes) for name, value in settings.items()}
    layer = QgsVectorLayer(
        write_edits(f"{side}-{time.time()}.gpkg", [*map(placed, shapes)], **columns)
    )
    view = QgsRectangle(middle - 500, middle - 500, middle + 500, middle + 500)
    user.canvas.setExtent(view + QgsVector(EAST, NORTH))
    previewed(layer, 1)


def previewed(layer, selected):
    user.widget("editsComboBox").setLayer(user.project.addMapLayer(layer))
    wait_for(lambda: user.workspace.ground.session.is_current, 300)
    layer.selectByIds([selected])
    user.map_picture()


def reach_of_a_network(**settings):
    """Selects one of 10,000 connected lines."""
    user.start_afresh()
    dem = "8192.tif" if os.path.exists("8192.tif") else terrain("8192.tif")
    user.open_dem(dem)
    columns = {name: [value] * 10_000 for name, value in settings.items()}
    layer = QgsVectorLayer(draped_network(f"{time.time()}.gpkg", read_dem(dem), **columns))
    user.canvas.setExtent(layer.getFeature(5000).geometry().boundingBox().buffered(500))
    previewed(layer, 5000)


class Painted(QObject):
    """Notes when the map's window has been painted with a new picture of the ground on it."""

    def __init__(self):
        super().__init__()
        self.times, self._is_due = [], False
        user.workspace.ground.session.worker.painted.connect(self._expect)
        user.canvas.viewport().installEventFilter(self)

    def _expect(self, _):
        self._is_due = True

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint and self._is_due:
            self._is_due = False
            QTimer.singleShot(0, lambda: self.times.append(time.perf_counter()))
        return False


def dragging(name, steps):
    """Each step is an action. They come every tenth of a second, or as the last is shown."""
    user.preview()
    user.map_picture()
    painted, delays = Painted(), []
    for step in steps:
        painted.times.clear()
        start = time.perf_counter()
        step()
        pause(0.1)
        wait_for(lambda: painted.times and user.workspace.ground.session.is_current)
        delays.append(painted.times[-1] - start)
    user.canvas.viewport().removeEventFilter(painted)
    print(f"| {name} | {1000 * median(delays):.0f} ms | {1000 * max(delays):.0f} ms |")


def sliding(name, setting, first=5):
    user.will_answer("Change This Layer")
    user.set(**{setting: first})
    user.preview()
    amount = user.widget(setting)
    amount.slider.setSliderDown(True)
    dragging(name, [partial(amount.box.setValue, first + step / 10) for step in range(1, 22)])
    amount.slider.setSliderDown(False)


def moving_a_vertex(name, across, up):
    iface.actionVertexTool().trigger()
    user.map_picture()
    place = user.pixel_at(across, up)
    for step in (3, 0):
        user.hover(place + QPoint(step, 0))
    QTest.mouseClick(user.canvas.viewport(), LEFT, pos=place)
    dragging(name, [partial(user.hover, place + QPoint(2 * n, n), 0) for n in range(1, 22)])
    QTest.mouseClick(user.canvas.viewport(), RIGHT, pos=place)


def live():
    print("| Dragging | On screen, median | At worst |")
    for side, others in ((1024, 0), (16384, 1000)):
        edit_among(side, others)
        sliding(f"The height of 500 × 500 cells on {side}², with {others} other edits", "HEIGHT")


def site():
    """Of 20 edits on a square kilometre."""
    user.start_afresh()
    user.open_dem(terrain("site.tif", 1000, 90, HURST=0.9))
    for row, column in np.ndindex(4, 4):
        x, y = 0.3 + 0.12 * column, 0.3 + 0.06 * row
        user.draw(
            (x, y), (x + 0.1, y), (x + 0.1, y + 0.045), (x, y + 0.045), button="platformButton"
        )
    user.draw(
        (0.02, 0.02), (0.98, 0.02), (0.765, 0.3), (0.765, 0.98), (0.02, 0.98), button="keepButton"
    )
    user.draw(
        (0.05, 0.05), (0.6, 0.12), (0.62, 0.17), (0.15, 0.22), (0.31, 0.32), button="roadButton"
    )
    user.draw((0.55, 0.9), (0.3, 0.85), (0.28, 0.9), (0.1, 0.87), button="roadButton")
    user.draw((0.5, 0.7), (0.65, 0.7), (0.66, 0.8), (0.52, 0.82), button="pondButton")
    sliding("A pond’s depth", "HEIGHT", 2)
    moving_a_vertex("A vertex of a 450 m road", 0.3, 0.85)
    moving_a_vertex("A vertex of a 1.1 km road", 0.15, 0.22)
    moving_a_vertex("A vertex of one of 16 terraces", 0.42, 0.36)
    user.set(TOPSOIL=0.3, BALANCE="site")
    user.workspace.edit_set.select(user.workspace.edit_set.sequence()[-1:])
    sliding("A pond’s depth, with the site rebalanced", "HEIGHT", 2)
    moving_a_vertex("A terrace’s vertex, with the site rebalanced", 0.42, 0.36)


def live_network():
    for target in ("offset", "vertex_z"):
        reach_of_a_network(ts_target=target, ts_height=-2.0, ts_width=10.0, ts_size=4.0)
        sliding(f"The width of one of 10,000 connected lines, `{target}`", "FOOTPRINT_WIDTH")


def view3d():
    from terrain_smith.plugin.view3d.tiles import loaded_tiles

    def until_loaded(action):
        start = time.perf_counter()
        action()
        scene = user.dock.view.view.canvas.scene()
        wait_for(scene.totalPendingJobsCount)
        while True:  # each level of tiles is asked for only when the one above is in
            wait_for(lambda: user.dock.view.view.is_settled, 300)
            end = time.perf_counter()
            pause(0.1)
            if user.dock.view.view.is_settled:
                return end - start

    for side in (1024, 1024, 16384):
        edit_among(side, 0)
        opening = until_loaded(lambda: user.press("open3dButton"))
        print(f"| 3D view of {side}² loaded | {opening:.1f} s |")
    view, middle = user.settled_view(), 16384 / 2
    user.set(SCREEN_ERROR=1)
    target = QgsVector3D(EAST + middle, NORTH + middle, 330)
    view.canvas.cameraController().setLookingAtMapPoint(target, 4000, 60, 0)
    loaded, patches = len(loaded_tiles(user.settled_view().canvas.scene())), []
    for _ in range(5):
        before, start = view.patched, time.perf_counter()
        view.patch([QgsRectangle(-250, -250, 250, 250) + QgsVector(target.x(), target.y())])
        patches.append(time.perf_counter() - start)
        pause(0.5)
    count, rebuilding = view.patched - before, until_loaded(view.rebuild)
    print(
        f"| {count} of {loaded} tiles patched | {1000 * median(patches):.0f} ms "
        f"| rebuilt in {rebuilding:.1f} s | {rebuilding / median(patches):.0f}x | goal: 10x |"
    )


os.chdir(sys.argv[2])
globals()[sys.argv[1]]()
