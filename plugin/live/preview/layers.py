"""The layers that show a preview. A saved project keeps the layers, but not their files."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from qgis.core import (
    QgsMapLayer,
    QgsProject,
    QgsRasterLayer,
)
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QObject, QTimer
from qgis.PyQt.QtXml import QDomDocument, QDomElement

from ....processing_algorithms.engine.translation import tr
from ....processing_algorithms.layers import styles
from ....processing_algorithms.layers.loading import BLANK_RASTER, below_vectors, write_source
from ..connections import Connections
from .worker import Update

HEIGHTS, SHADING, CHANGES = ROLES = "preview", "preview shading", "preview changes"
_SETTLING_TIME = 150  # in milliseconds
_RESTYLING_SHARE = 0.1  # by which a range must move before its colours follow


class PreviewLayers(QObject):
    def __init__(self, iface: QgisInterface, dem: QgsRasterLayer, z_factor: float) -> None:
        super().__init__()
        self._iface, self._project = iface, QgsProject.instance()
        self._dem, self._z_factor = dem, z_factor
        self._shown: dict[str, QgsRasterLayer] = {}  # by role
        self._going: set[str] = set()
        self._range, self._depth = (0.0, 0.0), 0.0
        self._is_behind = False
        self._settle = QTimer(self, singleShot=True, interval=_SETTLING_TIME, timeout=self._settled)
        self._connections = Connections()
        self._connections.link(self._blank_out, self._project.writeMapLayer)
        self._connections.link(self._catch_up, iface.mapCanvas().mapCanvasRefreshed)

    @property
    def heights(self) -> QgsRasterLayer | None:
        return self._shown.get(HEIGHTS)

    def show(self, update: Update, *, shows_changes: bool) -> None:
        with QgsProject.blockDirtying(self._project):
            if HEIGHTS not in self._shown:
                name = tr("{name} (preview)").format(name=self._dem.name())
                self._add(HEIGHTS, update.heights_path, name)
                styles.shade(
                    self._add(SHADING, update.heights_path, tr("Shading")), 1, self._z_factor
                )
            if shows_changes and CHANGES not in self._shown and update.changes_path:
                self._add(CHANGES, update.changes_path, tr("Cut and fill"))
                self._depth = 0
            if not shows_changes and CHANGES in self._shown:
                self._remove([CHANGES])
            self._restyle(update)
        if update.windows:
            self._is_behind = True
            self._catch_up()
            self._settle.start()

    def forget(self, ids: Sequence[str]) -> bool:
        """Of layers that QGIS is removing, and would crash on if we removed them too.

        Returns whether the heights are among them.
        """
        self._going.update(ids)
        had_heights = HEIGHTS in self._shown
        self._shown = {role: layer for role, layer in self._shown.items() if layer.id() not in ids}
        return had_heights and HEIGHTS not in self._shown

    def close(self, *, keeps_layers: bool) -> None:
        """Layers that are kept, blank, serve the next preview and leave the project unchanged."""
        self._connections.undo()
        self._settle.stop()
        with QgsProject.blockDirtying(self._project):
            for layer in self._shown.values() if keeps_layers else ():
                layer.setDataSource(BLANK_RASTER, layer.name(), "gdal")
            if not keeps_layers:
                self._remove(ROLES)

    def _restyle(self, update: Update) -> None:
        (low, high), (old_low, old_high) = update.height_range, self._range
        if max(abs(low - old_low), abs(high - old_high)) > (high - low) * _RESTYLING_SHARE:
            self._range = low, high
            styles.colour_by_height(self._shown[HEIGHTS], self._range)
        depth = update.deepest_change or 1e-3
        if CHANGES in self._shown and abs(depth - self._depth) > depth * _RESTYLING_SHARE:
            self._depth = depth
            styles.colour_by_depth(self._shown[CHANGES], depth)

    def _catch_up(self) -> None:
        """A repaint would cancel the one under way, so during a drag none would ever finish."""
        if self._is_behind and not self._iface.mapCanvas().isDrawing():
            self._is_behind = False
            self._repaint()

    def _settled(self) -> None:
        """A repaint that overlapped a write may have drawn, and cached, blocks from before it."""
        if self._iface.mapCanvas().isDrawing():
            self._settle.start()
        else:
            self._repaint()

    def _repaint(self) -> None:
        for layer in self._shown.values():
            layer.dataProvider().reloadData()
            layer.triggerRepaint()

    def _in_project(self, roles: Sequence[str]) -> list[QgsRasterLayer]:
        layers = (each for id_, each in self._project.mapLayers().items() if id_ not in self._going)
        return [layer for layer in layers if layer.customProperty(styles.ROLE_PROPERTY) in roles]

    def _add(self, role: str, path: Path, name: str) -> QgsRasterLayer:
        """A layer that the project was saved with keeps its place, and its part in layouts."""
        if saved := self._in_project([role]):
            layer = saved[0]
            layer.setDataSource(str(path), layer.name(), "gdal")
        else:
            layer = styles.open_unstyled(str(path), name)
            layer.setCustomProperty(styles.ROLE_PROPERTY, role)
            layer.setCrs(self._dem.crs())
            self._insert(layer)
        layer.setCrs(self._dem.crs())
        self._shown[role] = layer
        return layer

    def _insert(self, layer: QgsRasterLayer) -> None:
        """Above the DEM and all that shows it."""
        root, active = self._project.layerTreeRoot(), self._iface.activeLayer()
        sources = {each.source() for each in (self._dem, *self._shown.values())}
        showing = [n for n in root.findLayers() if n.layer() and n.layer().source() in sources]
        if showing and (parent := showing[0].parent()).isVisible():
            place = parent.children().index(showing[0])
        else:
            parent, place = root, below_vectors(root)
        self._project.addMapLayer(layer, False)
        parent.insertLayer(place, layer).setExpanded(False)
        if active is not None:
            self._iface.setActiveLayer(active)

    def _remove(self, roles: Sequence[str]) -> None:
        self._shown = {role: layer for role, layer in self._shown.items() if role not in roles}
        self._project.removeMapLayers([layer.id() for layer in self._in_project(roles)])
        self._iface.mapCanvas().refresh()

    def _blank_out(self, layer: QgsMapLayer, element: QDomElement, _: QDomDocument) -> None:
        if layer.customProperty(styles.ROLE_PROPERTY) in ROLES:
            write_source(element, BLANK_RASTER)
