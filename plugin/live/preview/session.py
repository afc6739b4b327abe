"""A live preview of one DEM: passes changed edits to its worker, and shows what comes back."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from qgis.core import (
    QgsFeature,
    QgsProject,
    QgsRasterLayer,
    QgsRectangle,
    QgsVectorLayer,
)
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ....processing_algorithms.engine.editing.earthworks import Earthworks
from ....processing_algorithms.engine.editing.figures import Figures
from ....processing_algorithms.engine.jobs.preview import work_area
from ....processing_algorithms.engine.units import HEIGHT_UNITS
from ....processing_algorithms.layers.edit_reader import EditReader
from ....processing_algorithms.layers.rasters import RasterSnapshot
from ..connections import Connections
from ..design.edit import Edit
from ..design.edit_set import EditSet
from ..storage.folders import held_folder, previews_folder
from ..storage.stored import Stored
from .layers import PreviewLayers
from .worker import Update, Worker


class Session(QObject):
    progressed = pyqtSignal(float)
    updated = pyqtSignal(object)  # the rectangles that changed, in the DEM's CRS
    inspected = pyqtSignal()
    remarked = pyqtSignal(str)
    failed = pyqtSignal(str)

    def __init__(
        self,
        iface: QgisInterface,
        layer: QgsRasterLayer,
        rasters: tuple[RasterSnapshot, RasterSnapshot | None],
        edit_set: EditSet,
        stored: Stored,
    ) -> None:
        super().__init__()
        self._edit_set, self.summary = edit_set, rasters[0].summary()
        self._stored, grid = stored, self.summary.grid
        self.area = work_area(
            grid.window, *map(float, grid.to_cells(*np.array(stored.work_centre)))
        )
        self.latest: Update | None = None
        self.figures: Figures | None = None  # of the selected edit
        self._asked, self._shows_changes, self._is_closed = 0, False, False

        self.layers = PreviewLayers(iface, layer, self.summary.units.z_factor)
        self.worker = Worker(*rasters, self.area, held_folder(previews_folder()))
        self._connections = Connections()
        link = self._connections.link
        link(self._send, edit_set.changed)
        link(self._inspect_selected, edit_set.selection_changed)
        link(self._show, self.worker.updated)
        link(self._keep_figures, self.worker.inspected)
        link(self.progressed, self.worker.progressed)
        link(self.remarked, self.worker.remarked)
        link(self.failed, self.worker.failed)
        self.count_as(stored)
        self._send(edit_set.edits)
        self.worker.start()

    @property
    def is_current(self) -> bool:
        """Whether the preview's file has all that was asked for."""
        return self.latest is not None and self.latest.number == self._asked

    @property
    def problems(self) -> Mapping[int, str]:
        return self.latest.problems if self.latest else {}

    def show(self, *, edits: bool, changes: bool) -> None:
        self._shows_changes = changes
        self._asked = self.worker.ask(shows_edits=edits, shows_changes=changes)

    def count_as(self, stored: Stored) -> None:
        earthworks = Earthworks(stored.topsoil, stored.fill_factor, stored.balance)
        self._asked = self.worker.ask(earthworks=earthworks)

    def close(self, *, keeps_layers: bool) -> None:
        self._is_closed = True
        self._connections.undo()
        self.layers.close(keeps_layers=keeps_layers)
        self.worker.stop()

    def _send(self, changes: Mapping[int, Edit | None]) -> None:
        readers: dict[QgsVectorLayer, EditReader] = {}
        features: dict[int, tuple[EditReader, QgsFeature] | None] = dict.fromkeys(changes)
        for key, edit in changes.items():
            if edit is None:
                continue
            if (layer := edit.layer) not in readers:
                context = QgsProject.instance().transformContext()
                readers[layer] = EditReader(
                    edit.feature.fields(),
                    layer.crs3D(),
                    context,
                    {setting.name: value for setting, value in edit.defaults.items()},
                    closed_lines_are_areas=self._stored.closed_lines == "areas",
                    z_unit=HEIGHT_UNITS.get(self._stored.edits_z_unit),
                )
            feature = QgsFeature(edit.feature)
            feature.setId(key)
            features[key] = readers[layer], feature
        self._asked = self.worker.ask(features=features, inspected=self._selected())

    def _selected(self) -> int | None:
        keys = self._edit_set.selected()
        return keys[0] if len(keys) == 1 else None

    def _inspect_selected(self) -> None:
        self.figures = None
        self._asked = self.worker.ask(inspected=self._selected())

    def _keep_figures(self, key: int, figures: Figures | None) -> None:
        if not self._is_closed and key == self._selected():
            self.figures = figures
            self.inspected.emit()

    def _show(self, update: Update) -> None:
        if self._is_closed:  # it was already on its way
            return
        self.latest = update
        self.layers.show(update, shows_changes=self._shows_changes)
        self.updated.emit([QgsRectangle(*self.summary.grid.extent(w)) for w in update.windows])
