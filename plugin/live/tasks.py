"""Running the algorithms for the dock, in QGIS's task manager."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsApplication,
    QgsProcessingAlgorithm,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProject,
    QgsRasterLayer,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, pyqtSignal

from ...processing_algorithms.layers.loading import below_vectors, path_of
from ...processing_algorithms.layers.styles import style_as_relief
from .notices import Notices

# A task that was cancelled runs on for a while, and Python must not collect what it uses.
_unfinished: dict[QgsProcessingAlgRunnerTask, object] = {}


class _Errors(QgsProcessingFeedback):
    def __init__(self) -> None:
        super().__init__(False)
        self.errors: list[str] = []

    def reportError(self, error: str, fatalError: bool = False) -> None:
        self.errors.append(error)


class RasterTask(QObject):
    """One algorithm at a time, whose OUTPUT, if any, is added to the project as shaded relief."""

    running_changed = pyqtSignal(bool)
    loaded = pyqtSignal(object)
    succeeded = pyqtSignal(object)  # with its results

    def __init__(
        self,
        notices: Notices,
        parent: QObject,
        under: Callable[[], QgsRasterLayer | None] = lambda: None,
    ) -> None:
        """`under` gives a layer that the output must not hide."""
        super().__init__(parent)
        self._notices, self._under, self._project = notices, under, QgsProject.instance()
        self._task: QgsProcessingAlgRunnerTask | None = None
        self._project.aboutToBeCleared.connect(self.cancel)

    def run(
        self, algorithm: QgsProcessingAlgorithm, parameters: Mapping[str, Any], name: str
    ) -> None:
        self.cancel()
        context, feedback = QgsProcessingContext(), _Errors()
        context.setProject(self._project)
        task = QgsProcessingAlgRunnerTask(algorithm, dict(parameters), context, feedback)

        def finish(succeeded: bool, results: Mapping[str, Any]) -> None:
            _unfinished.pop(task, None)
            if sip.isdeleted(self) or self._task is not task:
                return
            self._task = None
            self.running_changed.emit(False)
            if succeeded and results:
                if results.get("OUTPUT"):
                    self._load(results["OUTPUT"], name)
                self.succeeded.emit(results)
            elif feedback.errors:
                self._notices.error(feedback.errors[0])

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
        project = self._project
        layer = next(
            (each for each in project.mapLayers().values() if Path(path_of(each)) == Path(path)),
            None,
        )
        if layer is None:
            layer = QgsRasterLayer(path, name)
            project.addMapLayer(layer, False)
            root, shown = project.layerTreeRoot(), self._under()
            group, place = root, below_vectors(root)
            if shown and (node := root.findLayer(shown)):
                group, place = node.parent(), node.parent().children().index(node) + 1
            group.insertLayer(place, layer).setExpanded(False)
            style_as_relief(layer)
        self.loaded.emit(layer)
