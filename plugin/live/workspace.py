"""What the user is working on: a DEM, its edits and their preview, kept with the project."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import (
    Qgis,
    QgsMapLayer,
    QgsPointXY,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ...processing_algorithms.engine.errors import TerrainError
from ...processing_algorithms.engine.translation import tr
from ...processing_algorithms.engine.units import HEIGHT_UNITS
from ...processing_algorithms.layers.loading import path_of
from ...processing_algorithms.requirements import installation_advice
from .connections import Connections
from .design.edit_layers import OWN_PROPERTY, new_edit_layer
from .design.edit_set import EditSet
from .storage.crash_copy import CrashCopy
from .storage.folders import unused_name
from .storage.project_files import bring_to_project, folder_for_new_files
from .storage.stored import Stored

if TYPE_CHECKING:
    from ...processing_algorithms.layers.rasters import DemSummary, RasterSnapshot
    from .preview.session import Session


class Workspace(QObject):
    """Imports the engine only when first asked about a DEM, so that QGIS starts quickly."""

    changed = pyqtSignal()  # the DEM, how it is read, or whether there is a session
    cleared = pyqtSignal()  # with the project
    restored = pyqtSignal()  # from a project that was opened
    closing = pyqtSignal()  # the session is about to lose its layers and files
    progressed = pyqtSignal(float)
    updated = pyqtSignal(object)  # the rectangles that changed, in the DEM's CRS
    inspected = pyqtSignal()

    def __init__(self, iface: QgisInterface) -> None:
        super().__init__()
        self.iface, self.project = iface, QgsProject.instance()
        self.stored, self.edit_set = Stored(), EditSet(self)
        self.session: Session | None = None
        self.shows_edits = True
        self._summary: DemSummary | None = None
        self._previewed: object = None  # all that the session's copy depends on
        self._is_foreign = False  # the project's settings are of a format that we must not rewrite
        self.edit_set.step_begun.connect(iface.setActiveLayer)  # so that undo acts on it
        self._crash_copy = CrashCopy(self.edit_set)
        self._crash_copy.failed.connect(self.tell)
        self._connections, self._dem_connections = Connections(), Connections()
        link = self._connections.link
        link(lambda *_: self.restore(), self.project.readProject)
        link(self._forget_project, self.project.aboutToBeCleared)
        link(self._forget_layers, self.project.layersWillBeRemoved)
        link(self._save_edits, self.project.projectSaved)

    @property
    def dem(self) -> QgsRasterLayer | None:
        return self._valid_layer(self.stored.dem)

    @property
    def surface(self) -> QgsRasterLayer | None:
        return self._valid_layer(self.stored.surface)

    @property
    def shown_heights(self) -> tuple[QgsRasterLayer | None, int]:
        """The layer and band that have the ground as it is now."""
        preview = self.session and self.session.layers.heights
        return (preview, 1) if preview else (self.dem, self.stored.band)

    def summary(self) -> DemSummary:
        self._summary = self._summary or self._rasters()[0].summary()
        return self._summary

    def tell(self, text: str, level: Qgis.MessageLevel = Qgis.MessageLevel.Warning) -> None:
        self.iface.messageBar().pushMessage("Terrain Smith", escape(text, quote=False), level)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Sends errors to the message bar."""
        try:
            yield
        except (TerrainError, OSError) as error:
            self.tell(str(error), Qgis.MessageLevel.Critical)

    def remember(self, **values: Any) -> None:
        self.stored = replace(self.stored, **values)
        # A project in which the plugin was never used gets nothing from it.
        if (self.stored.edit_layers or self.stored.view) and not self._is_foreign:
            self.stored.write(self.project)

    def choose(self, **values: Any) -> None:
        """Changes the DEM or how it is read. A preview starts again on the new one."""
        if replace(self.stored, **values) == self.stored:
            return
        was_live = self.session is not None
        self._close_session()
        self.remember(**values)
        self._follow_dem()
        if self.dem is not None and (was_live or self.edit_set.layers):
            with self.reporting():
                self.start()
        self.changed.emit()

    def choose_dem(self, layer: QgsRasterLayer) -> None:
        if layer.id() != self.stored.dem:
            self.choose(dem=layer.id(), band=1, z_unit="auto", work_centre=[])

    def use_edits(self, layers: list[QgsVectorLayer]) -> None:
        self._keep_edits(layers)
        if layers and self.dem is not None:
            self.start()

    def layer_to_draw(self, shape: Qgis.GeometryType) -> QgsVectorLayer:
        """Made, in the file of our other layers, if there is none of that shape yet."""
        summary, layers = self.summary(), self.edit_set.layers
        if (layer := self.edit_set.layer_for(shape)) is None:
            dem = self._required_dem()
            own = [Path(path_of(each)) for each in layers if each.customProperty(OWN_PROPERTY)]
            name = tr("{name} edits").format(name=dem.name())
            path = own[0] if own else unused_name(folder_for_new_files(self.project), name, ".gpkg")
            layer = new_edit_layer(path, shape, (layers[0] if layers else dem).crs(), summary)
            self.project.addMapLayer(layer, False)
            self.project.layerTreeRoot().insertLayer(0, layer)
            self.use_edits([*layers, layer])
        self.edit_set.open(layer)
        self.start()
        return layer

    def start(self) -> Session:
        if self.session is None:
            dem, rasters = self._required_dem(), self._rasters()
            from .preview.session import Session

            if not self.stored.work_centre:
                self.remember(work_centre=self.view_centre())
            centre = QgsPointXY(*self.stored.work_centre)
            self.session = Session(self.iface, dem, rasters, self.edit_set, centre)
            self._previewed = self._fingerprint()
            self.session.progressed.connect(self.progressed)
            self.session.updated.connect(self.updated)
            self.session.inspected.connect(self.inspected)
            self.session.failed.connect(self._fail)
            self.session.show(edits=self.shows_edits, changes=self.stored.shows_changes)
            self.changed.emit()
        return self.session

    def stop(self) -> None:
        self._close_session()
        self.changed.emit()

    def show(self, *, edits: bool, changes: bool) -> None:
        self.shows_edits = edits
        self.remember(shows_changes=changes)
        if self.session is not None:
            self.session.show(edits=edits, changes=changes)

    def view_centre(self) -> list[float]:
        """In the DEM's CRS."""
        canvas = self.iface.mapCanvas()
        centre = canvas.mapSettings().mapToLayerCoordinates(self.dem, canvas.center())
        return [centre.x(), centre.y()]

    def restore(self) -> None:
        with self.reporting(), QgsProject.blockDirtying(self.project):
            self._forget_project()
            self._is_foreign = True
            self.stored = Stored.read(self.project)
            self._is_foreign = False
            self._follow_dem()
            self.edit_set.use([*filter(None, map(self._valid_layer, self.stored.edit_layers))])
            if self.edit_set.layers and self.dem is not None:
                self.start()
            self.changed.emit()
            self.restored.emit()

    def close(self) -> None:
        self._connections.undo()
        self._forget_project()

    def _keep_edits(self, layers: list[QgsVectorLayer]) -> None:
        self.edit_set.use(layers)
        self.stored.edit_layers = [layer.id() for layer in layers]
        if not self._is_foreign:
            self.stored.write(self.project)

    def _required_dem(self) -> QgsRasterLayer:
        if advice := installation_advice():
            raise TerrainError(advice)
        if self.dem is None:
            raise TerrainError(tr("Choose a DEM first, or generate one."))
        return self.dem

    def _rasters(self) -> tuple[RasterSnapshot, RasterSnapshot | None]:
        dem = self._required_dem()
        from ...processing_algorithms.layers.rasters import RasterSnapshot

        snapshot = RasterSnapshot(dem, self.stored.band, HEIGHT_UNITS.get(self.stored.z_unit))
        return snapshot, self.surface and RasterSnapshot(self.surface)

    def _valid_layer(self, id_: str) -> QgsMapLayer | None:
        layer = self.project.mapLayer(id_)
        return layer if layer is not None and layer.isValid() else None

    def _fingerprint(self) -> object:
        paths = [path_of(layer) for layer in (self.dem, self.surface) if layer is not None]
        times = [os.path.getmtime(path) for path in paths if os.path.exists(path)]
        return times, [raster and raster.source for raster in self._rasters()]

    def _follow_dem(self) -> None:
        self._summary = None
        self._dem_connections.undo()
        for layer in filter(None, (self.dem, self.surface)):
            signals = layer.crsChanged, layer.dataSourceChanged, layer.repaintRequested
            self._dem_connections.link(self._check_dem, *signals)

    def _check_dem(self, *_: object) -> None:
        """The layer's CRS, nodata or file may have changed."""
        self._summary = None
        if self.session is not None:
            with self.reporting():
                if self._fingerprint() != self._previewed:
                    self._close_session()
                    self.start()

    def _close_session(self) -> None:
        if self.session is not None:
            self.closing.emit()
            session, self.session = self.session, None
            session.close()

    def _fail(self, reason: str) -> None:
        self.tell(reason, Qgis.MessageLevel.Critical)
        self.stop()

    def _forget_layers(self, ids: list[str]) -> None:
        if self.session is not None and self.session.layers.forget(ids):
            self.stop()
        if self.stored.dem in ids:
            self.choose(dem="")
            self._keep_edits([])
            return
        if any(layer.id() in ids for layer in self.edit_set.layers):
            self._keep_edits([layer for layer in self.edit_set.layers if layer.id() not in ids])
        if self.stored.surface in ids:
            self.choose(surface="")

    def _forget_project(self) -> None:
        self._close_session()
        self.edit_set.use([])
        self._crash_copy.discard()
        self.stored, self.shows_edits, self._is_foreign = Stored(), True, False
        self._follow_dem()
        self.cleared.emit()
        self.changed.emit()

    def _save_edits(self) -> None:
        """A saved project has its edits saved too, in its own folder, so that it can be moved."""
        with self.reporting():
            self.edit_set.save()
            if bring_to_project(self.project):
                self.project.write()
            elif self.edit_set.own_layers():
                self.project.setDirty(False)
