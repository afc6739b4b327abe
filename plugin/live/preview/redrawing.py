"""Keeping the map in step with a preview: overpainted at once, and redrawn by QGIS at a pause."""

from __future__ import annotations

from qgis.core import QgsRasterLayer
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QObject, QTimer

from ....processing_algorithms.layers.rasters import DemSummary
from ..connections import Connections
from .layers import PreviewLayers
from .overpaint import Overpaint, palette_of
from .picture import Look, Picture

_SETTLING_TIME = 150  # in milliseconds


class Redrawing(QObject):
    def __init__(
        self, canvas: QgsMapCanvas, layers: PreviewLayers, dem: QgsRasterLayer, summary: DemSummary
    ) -> None:
        super().__init__()
        self._canvas, self._layers, self.overpaint = canvas, layers, Overpaint(canvas, dem, summary)
        self.look: Look | None = None  # while overpainting would match the map
        self._is_behind = self._is_last_repaint = False
        self._settle = QTimer(self, singleShot=True, interval=_SETTLING_TIME, timeout=self._settled)
        self._connections = Connections()
        self._connections.link(self._follow_map, canvas, "mapCanvasRefreshed")
        self._connections.link(self._leave_view, canvas, "extentsChanged", "layersChanged")

    def show(self, picture: Picture) -> None:
        self._is_last_repaint = False
        if self.look is not None:
            self.overpaint.add(picture)
            self._settle.start()

    def written(self) -> None:
        self._is_behind, self._is_last_repaint = True, False
        self._settle.start()
        self._catch_up()

    def close(self) -> None:
        self._connections.undo()
        self._settle.stop()
        self.overpaint.remove()

    def _leave_view(self) -> None:
        self.look = None
        self.overpaint.clear()
        self._catch_up()

    def _follow_map(self) -> None:
        if self._is_last_repaint:
            self.overpaint.clear()
        shown = self._layers.shown
        self.look = self.overpaint.look(shown, palette_of(shown, self._canvas.layers()))
        self._catch_up()

    def _catch_up(self) -> None:
        """A repaint would cancel the one under way, so during a drag none would ever finish."""
        if self._is_behind and self.look is None and not self._canvas.isDrawing():
            self._repaint()

    def _settled(self) -> None:
        """A repaint that overlapped a write may have drawn, and cached, blocks from before it."""
        if self._canvas.isDrawing():
            self._settle.start()
        else:
            self._repaint()
            self._is_last_repaint = True

    def _repaint(self) -> None:
        self._is_behind = False
        for layer in self._layers.rasters:
            layer.dataProvider().reloadData()
            layer.triggerRepaint()
