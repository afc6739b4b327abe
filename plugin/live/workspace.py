"""What the user is working on: a DEM, its edits and their preview, kept with the project."""

from __future__ import annotations

from pathlib import Path

from qgis.core import Qgis, QgsProject, QgsVectorLayer
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ...processing_algorithms.engine.translation import tr
from ...processing_algorithms.layers.loading import path_of, valid_layer
from .connections import Connections
from .design.consent import wants_copy
from .design.draping import Draping
from .design.edit_layers import copied_edit_layer, is_own, new_edit_layer
from .design.edit_set import EditSet
from .ground import ShownGround
from .notices import Notices
from .storage.crash_copy import CrashCopy
from .storage.folders import unused_name
from .storage.project_files import bring_to_project, folder_for_new_files, save_own_layers
from .storage.stored import ProjectSettings


class Workspace(QObject):
    cleared = pyqtSignal()  # with the project
    restored = pyqtSignal()  # from a project that was opened

    def __init__(self, iface: QgisInterface) -> None:
        super().__init__()
        self.iface, self.project = iface, QgsProject.instance()
        self.notices, self.settings = Notices(iface.messageBar()), ProjectSettings(self.project)
        self.edit_set = EditSet(self, self._copy_if_wanted)
        self.ground = ShownGround(iface, self.settings, self.edit_set, self.notices)
        self.draping = Draping(self.edit_set, self.ground.level_at)
        self.edit_set.step_begun.connect(iface.setActiveLayer)  # so that undo acts on it
        self._crash_copy = CrashCopy(self.edit_set)
        self._crash_copy.failed.connect(self.notices.warning)
        self._connections = Connections()
        link = self._connections.link
        link(lambda *_: self.restore(), self.project.readProject)
        link(self._forget_project, self.project.aboutToBeCleared)
        link(self._forget_layers, self.project.layersWillBeRemoved)
        link(lambda _: self._save_edits(), self.project.writeProject)

    def use_edits(self, layers: list[QgsVectorLayer]) -> None:
        self._keep_edits(layers)
        if layers and self.ground.dem is not None:
            self.ground.start()

    def layer_to_draw(self, shape: Qgis.GeometryType) -> QgsVectorLayer:
        """Made, in the file of our other layers, if there is none of that shape yet."""
        summary, layers = self.ground.summary(), self.edit_set.layers
        if (layer := self.edit_set.layer_for(shape)) is None:
            crs = (layers[0] if layers else self.ground.required_dem()).crs()
            layer = self._added(new_edit_layer(self._own_file(), shape, crs, summary))
            self.use_edits([*layers, layer])
        layer = self.edit_set.opened(layer)
        self.ground.start()
        return layer

    def restore(self) -> None:
        with self.notices.reporting(), QgsProject.blockDirtying(self.project):
            self._forget_project()
            if not self.settings.read():
                self.notices.error(
                    tr("This project’s Terrain Smith settings are damaged. Choose the edits again.")
                )
            self.ground.follow_settings()
            self.edit_set.use([*filter(None, map(valid_layer, self.settings.stored.edit_layers))])
            if self.edit_set.layers and self.ground.dem is not None:
                self.ground.start()
            self.restored.emit()

    def close(self) -> None:
        self._connections.undo()
        self._forget_project()

    def _keep_edits(self, layers: list[QgsVectorLayer]) -> None:
        self.edit_set.use(layers)
        self.settings.remember(edit_layers=[layer.id() for layer in layers])

    def _own_file(self) -> Path:
        if own := [*filter(is_own, self.edit_set.layers)]:
            return Path(path_of(own[0]))
        name = tr("{name} edits").format(name=self.ground.required_dem().name())
        return unused_name(folder_for_new_files(self.project), name, ".gpkg")

    def _added(self, layer: QgsVectorLayer) -> QgsVectorLayer:
        self.project.addMapLayer(layer, False)
        self.project.layerTreeRoot().insertLayer(0, layer)
        return layer

    def _copy_if_wanted(self, layer: QgsVectorLayer) -> QgsVectorLayer:
        """The layer to change in place of one that is the user's own."""
        if not wants_copy(layer, self.iface.mainWindow()):
            return layer
        copy = self._added(copied_edit_layer(self._own_file(), layer, self.ground.summary()))
        if node := self.project.layerTreeRoot().findLayer(layer):
            node.setItemVisibilityChecked(False)
        self._keep_edits([copy if each is layer else each for each in self.edit_set.layers])
        return copy

    def _forget_layers(self, ids: list[str]) -> None:
        session, stored = self.ground.session, self.settings.stored
        if session is not None and session.layers.forget(ids):
            self.ground.stop()
        if stored.dem in ids:
            self.ground.choose(dem="")
            self._keep_edits([])
            return
        if any(layer.id() in ids for layer in self.edit_set.layers):
            self._keep_edits([layer for layer in self.edit_set.layers if layer.id() not in ids])
        if stored.surface in ids:
            self.ground.choose(surface="")

    def _forget_project(self) -> None:
        self.ground.stop()
        self.edit_set.use([])
        self._crash_copy.discard()
        self.settings.forget()
        self.ground.shows_edits = True
        self.cleared.emit()
        self.ground.follow_settings()

    def _save_edits(self) -> None:
        """A saved project has our layers saved too, in its own folder, so that it can be moved.

        This comes just before QGIS writes where the layers are.
        """
        with self.notices.reporting():
            save_own_layers()
            bring_to_project(self.project)
