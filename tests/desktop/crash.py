"""Two starts of QGIS: one draws and is killed, and the next gets the edits back."""

import os
import signal
import sys
from pathlib import Path

from qgis.PyQt.QtWidgets import QPushButton
from qgis.utils import iface
from support.arrays import hills
from support.files import write_dem
from support.user import User, pause
from terrain_smith.plugin.live.storage.folders import previews_folder

step, folder = sys.argv[1], Path(sys.argv[2])
user = User()
if step == "draw":
    user.start_afresh()
    user.open_dem(write_dem(folder / "dem.tif", hills((200, 200))))
    user.draw_box()
    user.set(HEIGHT=7)
    user.workspace.edit_set.layers[0].setName("#2 (old): areas")
    user.preview()
    pause(1.5)
    print("drawn")
    os.kill(os.getpid(), signal.SIGKILL)

offer = next(item for item in iface.messageBar().items() if "unsaved" in item.text())
offer.findChild(QPushButton).click()
(layer,) = user.project.mapLayers().values()
assert [feature["ts_height"] for feature in layer.getFeatures()] == [7]
user.open_dem(folder / "dem.tif")
user.widget("editsComboBox").setLayer(layer)
assert user.preview().max() > 105
assert sum(path.is_dir() for path in previews_folder().iterdir()) == 1
