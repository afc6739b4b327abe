"""Making, finding and safely losing the 3D canvas and the window around it."""

from __future__ import annotations

import warnings
from typing import Any

from qgis._3d import Qgs3DMapScene
from qgis.core import QgsProject
from qgis.gui import QgisInterface
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QPoint, Qt
from qgis.PyQt.QtWidgets import QApplication, QDialog, QDockWidget, QWidget

from ...processing_algorithms.engine.errors import TerrainError
from ...processing_algorithms.engine.translation import tr
from .look import VIEW_NAME

_SHARE_OF_MAIN_WINDOW = 0.6


def open_canvas(iface: QgisInterface) -> Any:
    """The canvas of the view that has our name, or None."""
    with warnings.catch_warnings():  # it is deprecated, but nothing else gives a view's name
        warnings.simplefilter("ignore", DeprecationWarning)
        scene = Qgs3DMapScene.openScenes().get(VIEW_NAME)
    return next((c for c in iface.mapCanvases3D() if scene and c.scene() is scene), None)


def new_canvas(iface: QgisInterface) -> Any:
    """In a window at the lower left, which leaves the dock in sight."""
    main = iface.mainWindow()
    had_results = main.findChild(QDockWidget, "IdentifyResultsDock") is not None
    docks = [dock for dock in main.findChildren(QDockWidget) if dock.isVisible()]
    widths, size = [dock.width() for dock in docks], main.size()
    # The project remembers a closed view, and QGIS would give the new one another name.
    QgsProject.instance().viewsManager().remove3DView(VIEW_NAME)
    canvas = iface.createNewMapCanvas3D(VIEW_NAME)
    if canvas is None:
        raise TerrainError(tr("QGIS could not open a 3D view."))
    # QGIS's first 3D view also opens this panel, empty, which would crowd the window.
    if not had_results and (results := main.findChild(QDockWidget, "IdentifyResultsDock")):
        results.hide()
        main.layout().activate()
        main.resize(size)
        main.resizeDocks(docks, widths, Qt.Orientation.Horizontal)
    if isinstance(window := view_window(), QDialog):
        # As QGIS makes it, it would go behind the main window at the first click in the dock.
        window.hide()
        window.setWindowFlag(Qt.WindowType.Dialog)
        window.windowHandle().setTransientParent(main.windowHandle())
        window.resize(main.size() * _SHARE_OF_MAIN_WINDOW)
        window.move(main.geometry().bottomLeft() + QPoint(12, -window.height() - 60))
        window.show()
    return canvas


def view_window() -> Any:
    """The dialog or dock that holds the view, or None."""
    frames = (w for w in QApplication.allWidgets() if isinstance(w, QDialog | QDockWidget))
    return next((frame for frame in frames if frame.windowTitle() == VIEW_NAME), None)


def give_keyboard_to_picture(window: QWidget) -> None:
    for child in window.findChildren(QWidget):
        if child.inherits("QWindowContainer"):
            child.setFocus()


def make_safe_to_close(canvas: Any) -> None:
    """QGIS keeps a closed view's settings for a moment after its scene. Heights that they load
    in that moment go to terrain that is gone, and crash it."""
    scene, settings = canvas.scene(), canvas.mapSettings()

    def delete_settings() -> None:
        if sip.isdeleted(scene) and not sip.isdeleted(settings):
            sip.delete(settings)

    canvas.destroyed.connect(delete_settings)
