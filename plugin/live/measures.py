"""Heights and handy lengths taken from the ground as the map shows it."""

from __future__ import annotations

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsGeometry,
    QgsPoint,
    QgsPointXY,
    QgsRectangle,
)

from ...processing_algorithms.engine.editing.settings import DEFAULT_WIDTH_IN_CELLS
from ...processing_algorithms.engine.limits import LARGEST_HEIGHT
from .workspace import Workspace

_MOST_DRAPED = 2000
_VIEW_IN_WIDTHS = 40


def height_at(
    workspace: Workspace, point: QgsPointXY, crs: QgsCoordinateReferenceSystem
) -> float | None:
    """Of the ground as it is shown."""
    layer, band = workspace.shown_heights
    if layer is None:
        return None
    try:
        point = QgsCoordinateTransform(crs, layer.crs(), workspace.project).transform(point)
    except QgsCsException:
        return None
    height, is_known = layer.dataProvider().sample(point, band)
    return height if is_known and abs(height) < LARGEST_HEIGHT else None


def drape(workspace: Workspace, geometry: QgsGeometry, crs: QgsCoordinateReferenceSystem) -> None:
    """Puts a shape's vertices on the ground, if it has Z. A snapped vertex keeps its own."""
    if geometry.constGet().is3D() and geometry.constGet().nCoordinates() <= _MOST_DRAPED:
        for index, vertex in enumerate([*geometry.vertices()]):
            height = height_at(workspace, QgsPointXY(vertex), crs)
            if height is not None and not vertex.z():
                geometry.moveVertex(QgsPoint(vertex.x(), vertex.y(), height), index)


def visible_width(workspace: Workspace) -> float:
    """A width on the ground that is easy to see at the map's present scale."""
    dem, canvas = workspace.summary(), workspace.iface.mapCanvas()
    whole = canvas.mapSettings().layerExtentToOutputExtent(
        workspace.dem, QgsRectangle(*dem.grid.extent())
    )
    share = min(1, canvas.extent().width() / whole.width()) if whole.width() > 0 else 1
    cells = max(dem.grid.window.shape) * share / _VIEW_IN_WIDTHS
    return float(max(DEFAULT_WIDTH_IN_CELLS, cells) * dem.cell)
