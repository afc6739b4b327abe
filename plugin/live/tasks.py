"""Running the algorithms for the dock, in QGIS's task manager."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsRasterLayer,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ...processing_algorithms.layers.loading import below_vectors
from ...processing_algorithms.layers.styles import style_as_relief
from .workspace import Workspace

# A task that was cancelled runs on for a while, and Python must not collect what it uses.
_unfinished: dict[QgsProcessingAlgRunnerTask, object] = {}


class _Errors(QgsProcessingFeedback):
    def __init__(self) -> None:
        super().__init__(False)
        self.errors: list[str] = []

    def reportError(self, error: str, fatalError: bool = False) -> None:
        self.errors.append(error)


class RasterTask(QObject):
    """One algorithm at a time, whose output is added to the project as shaded relief."""

    running_changed = pyqtSignal(bool)
    loaded = pyqtSignal(object)

    def __init__(
        self, workspace: Workspace, parent: QObject, *, stays_under_preview: bool = False
    ) -> None:
        super().__init__(parent)
        self._workspace, self._stays_under_preview = workspace, stays_under_preview
        self._task: QgsProcessingAlgRunnerTask | None = None
        workspace.project.aboutToBeCleared.connect(self.cancel)

    def run(self, algorithm: str, parameters: Mapping[str, Any], name: str) -> None:
        self.cancel()
        found = QgsApplication.processingRegistry().algorithmById(f"terrainsmith:{algorithm}")
        context, feedback = QgsProcessingContext(), _Errors()
        context.setProject(self._workspace.project)
        task = QgsProcessingAlgRunnerTask(found, dict(parameters), context, feedback)

        def finish(succeeded: bool, results: Mapping[str, Any]) -> None:
            _unfinished.pop(task, None)
            if sip.isdeleted(self) or self._task is not task:
                return
            self._task = None
            self.running_changed.emit(False)
            if succeeded and results:
                self._load(results["OUTPUT"], name)
            elif feedback.errors:
                self._workspace.tell(feedback.errors[0], Qgis.MessageLevel.Critical)

        task.executed.connect(finish)
        self._task, _unfinished[task] = task, (context, feedback)
        self.running_changed.emit(True)
        QgsApplication.taskManager().addTask(task)

    def cancel(self) -> None:
        task, self._task = self._task, None
        if task is not None and not sip.isdeleted(task):
            task.cancel()
            self.running_changed.emit(False)

    def _load(self, path: str, name: str) -> None:
        project = self._workspace.project
        layer = next((each for each in project.mapLayers().values() if each.source() == path), None)
        if layer is None:
            layer = QgsRasterLayer(path, name)
            project.addMapLayer(layer, False)
            root, (shown, _) = project.layerTreeRoot(), self._workspace.shown_heights
            group, place = root, below_vectors(root)
            if self._stays_under_preview and shown and (node := root.findLayer(shown)):
                group, place = node.parent(), node.parent().children().index(node) + 1
            group.insertLayer(place, layer).setExpanded(False)
            style_as_relief(layer)
        self.loaded.emit(layer)
