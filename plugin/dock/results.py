"""The foot of the dock: ways to see what the edits do, their volumes, and Export."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsProject, QgsRasterLayer
from qgis.gui import QgisInterface
from qgis.PyQt.QtCore import QSignalBlocker, QTimer
from qgis.PyQt.QtWidgets import QFileDialog, QProgressBar, QWidget

from ...processing_algorithms.engine.translation import some_of, tr
from ...processing_algorithms.layers.loading import files_of
from ..live.design.edit_set import EditSet
from ..live.ground import ShownGround
from ..live.notices import Notices
from ..live.storage.folders import unused_name
from ..live.tasks import RasterTask
from .controls import Rows, note, row, tool_button
from .figures import volumes_text
from .section import Section

_BRIEF = 400  # milliseconds; work that is done sooner shows no progress bar


class Results(QWidget):
    def __init__(
        self, iface: QgisInterface, edit_set: EditSet, ground: ShownGround, notices: Notices
    ) -> None:
        super().__init__()
        self._edit_set, self._ground, self._notices = edit_set, ground, notices
        self._pending_export = ""
        self._before = tool_button(
            "mActionUndo", tr("Show the ground without the edits"), text=tr("Before")
        )
        self._changes = tool_button(
            "mActionLocalHistogramStretch",
            tr("Show cut in red and fill in blue"),
            text=tr("Cut/fill"),
        )
        for name, button in (("beforeButton", self._before), ("cutFillButton", self._changes)):
            button.setObjectName(name)
            button.setCheckable(True)
            button.toggled.connect(self._switch)
        self.section = Section(iface, ground, notices)
        self.open_3d = tool_button("mActionNew3DMap", tr("Open the 3D view"), text=tr("3D view"))
        self.open_3d.setObjectName("open3dButton")
        self._export = tool_button(
            "mActionFileSaveAs", tr("Save the edited DEM"), self._ask_to_export, text=tr("Export…")
        )
        self._export.setObjectName("exportButton")
        self._resume = tool_button(
            "mActionRefresh", "", self._start_here, text=tr("Show the preview")
        )
        self._volumes, self._progress = note(), QProgressBar(maximum=100)
        self._volumes.setObjectName("volumesLabel")
        self._volumes.setStyleSheet("font-weight: bold")
        cancel = tool_button("mTaskCancel", tr("Cancel"), ground.stop)
        cancel.setObjectName("cancelButton")
        self._busy = row(self._progress, cancel)
        self._slow = QTimer(self, singleShot=True, interval=_BRIEF, timeout=self._show_busy)
        self.task = RasterTask(notices, self, under=lambda: ground.heights[0])
        self.task.running_changed.connect(self._export.setDisabled)
        self.task.loaded.connect(self._announce)

        rows = Rows(self)
        for widget in (self._busy, self._resume, self._volumes):
            rows.add(widget)
        rows.add(row(self._before, self._changes, self.section.button))
        rows.add(row(self.open_3d, self._export))
        ground.progressed.connect(lambda done: self._progress.setValue(round(100 * done)))
        ground.changed.connect(self._show_state)
        ground.closing.connect(self._forget_export)
        ground.updated.connect(lambda _: self._show_state())
        edit_set.changed.connect(lambda _: self._slow.start())
        self._show_state()

    def export(self, path: str) -> None:
        """As soon as the preview is up to date, since that says which edits apply."""
        with self._notices.reporting():
            self._edit_set.catch_up()
            session = self._ground.start()
            self._pending_export = "" if session.is_current else path
            if session.latest and session.is_current:
                from ..live.export import Export  # which needs the engine

                files = [file for layer in self._edit_set.layers for file in files_of(layer)]
                export = Export(
                    self._ground.rasters(), session.latest.edits, session.latest.earthworks, files
                )
                self.task.run(export, {"OUTPUT": path}, Path(path).stem)

    def _ask_to_export(self) -> None:
        dem, project = self._ground.dem, QgsProject.instance()
        name = tr("{name} edited").format(name=dem.name() if dem else "")
        suggestion = unused_name(Path(project.absolutePath() or Path.home()), name, ".tif")
        formats = tr(
            "GeoTIFF (*.tif);;Changed tiles over the source (*.vrt);;Other GDAL formats (*)"
        )
        dialog = QFileDialog(self, tr("Export the edited DEM"), str(suggestion), formats)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix("tif")  # so that it asks before replacing the file that is meant
        dialog.filterSelected.connect(
            lambda chosen: dialog.setDefaultSuffix("vrt" if "*.vrt" in chosen else "tif")
        )
        dialog.fileSelected.connect(self.export)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _forget_export(self) -> None:
        self._pending_export = ""

    def _announce(self, layer: QgsRasterLayer) -> None:
        self._notices.success(tr("Exported to {path}").format(path=layer.source()))
        if (session := self._ground.session) and session.latest:
            left_out = session.problems.keys() - session.latest.edits.id.tolist()
            items = [n for n, key in enumerate(self._edit_set.sequence(), 1) if key in left_out]
            if items:
                self._notices.warning(
                    tr("Left out, as in the preview, are the marked items {items}.").format(
                        items=some_of(items)
                    )
                )

    def _switch(self) -> None:
        self._ground.show(edits=not self._before.isChecked(), changes=self._changes.isChecked())

    def _start_here(self) -> None:
        with self._notices.reporting():
            self._ground.start_here()

    def _show_busy(self) -> None:
        session = self._ground.session
        self._busy.setVisible(session is not None and not session.is_current)

    def _show_state(self) -> None:
        ground, session = self._ground, self._ground.session
        update = session and session.latest
        is_partial = session is not None and session.area != session.summary.grid.window
        if session is None or session.is_current:
            self._busy.hide()
            self._progress.reset()
        elif not self._slow.isActive():
            self._slow.start()
        self._resume.setVisible(is_partial or (session is None and bool(self._edit_set.layers)))
        self._resume.setText(
            tr("Move the work area to this view") if is_partial else tr("Show the preview")
        )
        self._volumes.setVisible(bool(update))
        if session and update:
            scope = tr("Work area: {volumes}") if is_partial else "{volumes}"
            text = scope.format(volumes=volumes_text(update.volumes, session.summary.units))
            self._volumes.setText(f"{text}\n{update.advice}".strip())
        with QSignalBlocker(self._before), QSignalBlocker(self._changes):
            self._before.setChecked(not ground.shows_edits)
            self._changes.setChecked(ground.shows_changes)
        for button in (self._before, self._changes, self.section.button):
            button.setEnabled(session is not None)
        if self._pending_export and session is not None and session.is_current:
            self.export(self._pending_export)
