"""The benchmarks that run inside the QGIS desktop."""

import os
import sys
import time
from statistics import median

import numpy as np
import qgis.utils
import shapely
from qgis.core import QgsRectangle, QgsVector, QgsVector3D, QgsVectorLayer
from qgis.PyQt.QtCore import Qt
from qgis.utils import iface
from support.files import EAST, NORTH, placed, read_dem, write_edits
from support.shapes import pad
from support.user import User, pause, wait_for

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
    return previewed(layer, 1)


def previewed(layer, selected):
    """How long that took."""
    start = time.perf_counter()
    user.widget("editsComboBox").setLayer(user.project.addMapLayer(layer))
    wait_for(lambda: user.workspace.ground.session.is_current, 300)
    prepared = time.perf_counter() - start
    layer.selectByIds([selected])
    user.map_picture()
    return prepared


def reach_of_a_network(**settings):
    """Selects one of 10,000 connected lines."""
    user.start_afresh()
    dem = "8192.tif" if os.path.exists("8192.tif") else terrain("8192.tif")
    user.open_dem(dem)
    columns = {name: [value] * 10_000 for name, value in settings.items()}
    layer = QgsVectorLayer(draped_network(f"{time.time()}.gpkg", read_dem(dem), **columns))
    user.canvas.setExtent(layer.getFeature(5000).geometry().boundingBox().buffered(500))
    return previewed(layer, 5000)


def changing(name, prepared, setting):
    user.will_answer("Change This Layer")
    user.set(**{setting: 4.5})
    wait_for(lambda: user.workspace.ground.session.is_current)
    user.map_picture()
    written, repainted, stamps, drawn = [], [], [], []
    user.workspace.ground.session.worker.updated.connect(
        lambda _: stamps.append(time.perf_counter()), Qt.ConnectionType.DirectConnection
    )
    link = user.canvas.mapCanvasRefreshed.connect(lambda: drawn.append(time.perf_counter()))
    for step in range(1, 22):
        stamps.clear()
        drawn.clear()
        start = time.perf_counter()
        user.widget(setting).box.setValue(step / 10 + 5)
        pause(0.7)
        written.append(stamps[0] - start)
        # Of the two repaints, the second only guards against a race.
        repainted.append(drawn[-2 if len(drawn) > 1 else -1] - start)
    user.canvas.mapCanvasRefreshed.disconnect(link)
    times = " | ".join(f"{1000 * median(each):.1f} ms" for each in (written, repainted))
    print(f"| {name} | {prepared:.1f} s | {times} |")


def live():
    print("| Edit | Prepared | Written | Map repainted |")
    for side, others in ((1024, 0), (16384, 1000)):
        changing(f"500 × 500 on {side}², with {others} others", edit_among(side, others), "HEIGHT")


def live_network():
    for target in ("offset", "vertex_z"):
        prepared = reach_of_a_network(ts_target=target, ts_height=-2.0, ts_width=10.0, ts_size=4.0)
        changing(f"One of 10,000 connected lines, `{target}`", prepared, "FOOTPRINT_WIDTH")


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
