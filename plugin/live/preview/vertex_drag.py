"""Previewing a vertex while QGIS's vertex tool drags it, which changes no layer until the drop."""

from __future__ import annotations

from dataclasses import replace

from qgis.core import Qgis, QgsFeature, QgsGeometry, QgsPoint, QgsPointXY, QgsRectangle
from qgis.gui import QgsMapCanvas, QgsRubberBand
from qgis.PyQt.QtCore import QEvent, QObject, QTimer, pyqtSignal

from ..design.edit import Edit, key_of
from ..design.edit_set import EditSet

_NEAR = 20  # in pixels
_EVENTS = QEvent.Type.MouseMove, QEvent.Type.MouseButtonRelease, QEvent.Type.KeyRelease


class VertexDrag(QObject):
    """The tool is private to QGIS. Its state is read from the bands that it draws."""

    moved = pyqtSignal(object)  # by key, the edit as it would be, or as it is again

    def __init__(self, canvas: QgsMapCanvas, edit_set: EditSet) -> None:
        super().__init__()
        self._canvas, self._edit_set = canvas, edit_set
        self._clicked = self._pointer = QgsPointXY()
        self._key: int | None = None
        self._soon = QTimer(self, singleShot=True, interval=0, timeout=self._follow)
        for widget in (canvas, canvas.viewport()):
            widget.installEventFilter(self)
        canvas.mapToolSet.connect(self._follow)

    def close(self) -> None:
        self._soon.stop()
        self._canvas.mapToolSet.disconnect(self._follow)
        for widget in (self._canvas, self._canvas.viewport()):
            widget.removeEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in _EVENTS and self._is_tool_in_use():
            if event.type() != QEvent.Type.KeyRelease:
                self._pointer = self._canvas.getCoordinateTransform().toMapCoordinates(event.pos())
            if event.type() == QEvent.Type.MouseButtonRelease:
                self._clicked = self._pointer
            self._soon.start()  # once the tool has had the event
        return False

    def _is_tool_in_use(self) -> bool:
        tool = self._canvas.mapTool()
        return tool is not None and tool.inherits("QgsVertexTool")

    def _follow(self, *_: object) -> None:
        found = self._dragged() if self._is_tool_in_use() else {}
        self._edit_set.catch_up()
        dropped = {
            key: self._edit_set.edits.get(key)
            for key in {self._key} - {None, *found}
            if key is not None
        }
        self._key = next(iter(found), None)
        if dropped or found:
            self.moved.emit(dropped | found)

    def _dragged(self) -> dict[int, Edit | None]:
        canvas, settings = self._canvas, self._canvas.mapSettings()
        bands = [
            sorted((item.getPoint(0, n) for n in (0, 1)), key=self._pointer.distance)
            for item in canvas.scene().items()
            if isinstance(item, QgsRubberBand) and item.isVisible() and item.partSize(0) == 2
        ]
        near = _NEAR * canvas.mapUnitsPerPixel()
        bands = [band for band in bands if band[0].distance(self._pointer) < near]
        if not bands or self._clicked.isEmpty():
            return {}
        around = QgsRectangle.fromCenterAndSize(self._clicked, near, near)
        for layer in (layer for layer in self._edit_set.layers if layer.isEditable()):
            clicked, place, *fixed = (
                settings.mapToLayerCoordinates(layer, point)
                for point in (self._clicked, bands[0][0], *(band[1] for band in bands))
            )
            for feature in layer.getFeatures(settings.mapToLayerCoordinates(layer, around)):
                edit = self._edit_set.edits.get(key := key_of(layer, feature.id()))
                if edit and (shape := _reshaped(feature.geometry(), clicked, place, fixed)):
                    moved = QgsFeature(edit.feature)
                    moved.setGeometry(shape)
                    return {key: replace(edit, feature=moved)}
        return {}


def _reshaped(
    geometry: QgsGeometry, clicked: QgsPointXY, place: QgsPointXY, fixed: list[QgsPointXY]
) -> QgsGeometry | None:
    """With a vertex moved or added, whichever gives it neighbours that the bands are fixed to."""
    if geometry.type() == Qgis.GeometryType.Point:
        return None
    tolerance = 1e-6 * max(geometry.boundingBox().width(), geometry.boundingBox().height())

    def is_banded(*vertices: int) -> bool:
        points = [QgsPointXY(geometry.vertexAt(vertex)) for vertex in vertices if vertex >= 0]
        return all(min(map(point.distance, fixed)) <= tolerance for point in points)

    _, vertex, before, after, _ = geometry.closestVertex(clicked)
    _, _, ahead, _ = geometry.closestSegmentWithContext(clicked)
    shape = QgsGeometry(geometry)
    if is_banded(before, after):
        shape.moveVertex(place.x(), place.y(), vertex)
    elif is_banded(ahead - 1, ahead):
        shape.insertVertex(QgsPoint(place.x(), place.y(), geometry.vertexAt(ahead).z()), ahead)
    else:
        return None
    return shape
