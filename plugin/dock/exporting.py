"""The Export button: it asks, waits for the preview, and then writes in the background."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qgis.core import QgsProject
from qgis.PyQt.QtCore import QObject
from qgis.PyQt.QtWidgets import QWidget

from ...processing_algorithms.engine.round_numbers import contour_interval, rounded
from ...processing_algorithms.engine.translation import some_of, tr
from ...processing_algorithms.layers.loading import files_of
from ..live.design.edit_set import EditSet
from ..live.designs import Designs
from ..live.ground import ShownGround
from ..live.handover import Handover
from ..live.notices import Notices
from ..live.tasks import RasterTask
from .controls import tool_button
from .export_dialog import ExportDialog

_CELLS_TO_A_TOLERANCE = 40


class Exporting(QObject):
    def __init__(
        self,
        parent: QWidget,
        edit_set: EditSet,
        designs: Designs,
        ground: ShownGround,
        notices: Notices,
    ) -> None:
        super().__init__(parent)
        self._edit_set, self._designs, self._ground, self._notices = (
            edit_set,
            designs,
            ground,
            notices,
        )
        self._pending: Handover | None = None
        self._dialog: ExportDialog | None = None
        tip = tr("Save the DEM, a report, a surface and a drawing")
        self.button = tool_button("mActionFileSaveAs", tip, self._ask, text=tr("Export…"))
        self.button.setObjectName("exportButton")
        self.task = RasterTask(notices, self, under=lambda: ground.heights[0])
        self.task.running_changed.connect(self.button.setDisabled)
        self.task.succeeded.connect(self._announce)
        ground.closing.connect(self._forget)
        ground.updated.connect(self._resume)

    def export(self, handover: Handover) -> None:
        """As soon as the preview is up to date, since that says which edits apply."""
        with self._notices.reporting():
            self._edit_set.catch_up()
            session = self._ground.start()
            self._pending = None if session.is_current else handover
            if session.latest and session.is_current:
                from ..live.export import Export, Previewed  # which need the engine

                Path(handover.paths[0]).parent.mkdir(parents=True, exist_ok=True)
                design = Previewed(
                    self._designs.current.name,
                    self._ground.rasters(),
                    session.latest.plan,
                    self._edit_set.names(),
                    session.problems,
                    [file for layer in self._edit_set.layers for file in files_of(layer)],
                )
                rasters = {
                    "OUTPUT": handover.dem or None,
                    "DIFFERENCE": handover.difference or None,
                }
                self.task.run(Export(design, handover), rasters, Path(handover.dem).stem)

    def _ask(self) -> None:
        with self._notices.reporting():
            ground, dem = self._ground, self._ground.required_dem()
            summary, latest = ground.summary(), ground.session and ground.session.latest
            if self._dialog is None:
                self._dialog = ExportDialog(self.parent())
                self._dialog.chosen.connect(self.export)
            cell = summary.cell / summary.units.z_factor
            interval = contour_interval(*latest.height_range) if latest else rounded(cell)
            self._dialog.ask(
                Path(QgsProject.instance().absolutePath() or Path.home()),
                f"{dem.name()} {self._designs.current.name}",
                summary.units.height.symbol,
                (rounded(cell / _CELLS_TO_A_TOLERANCE), interval),
            )

    def _forget(self) -> None:
        self._pending = None

    def _resume(self, *_: object) -> None:
        if self._pending and self._ground.session and self._ground.session.is_current:
            self.export(self._pending)

    def _announce(self, results: Mapping[str, Any]) -> None:
        self._notices.written(tr("Exported to {path}"), Path(results["FILES"][0]).parent)
        if (session := self._ground.session) and session.latest:
            left_out = session.problems.keys() - session.latest.plan.applied_edits.id.tolist()
            if names := [name for key, name in self._edit_set.names().items() if key in left_out]:
                text = tr("Left out, as in the preview: {names}.")
                self._notices.warning(text.format(names=some_of(names)))
