"""Readable labels in Processing's dialogs for options that scripts name by static strings."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingParameterDefinition
from qgis.gui import QgsGui, QgsProcessingParameterWidgetFactoryInterface
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QApplication, QComboBox

from .parameters import LABELLED_OPTIONS


class LabelledOptions(QgsProcessingParameterWidgetFactoryInterface):
    """Gives QGIS's own widget, and renames its items once the dialog has made it.

    QGIS shows a static string as its own label, but reads the value from the item's data. Python
    loses hold of a wrapper that it returns here, so the boxes are found by their tooltips.
    """

    def __init__(self) -> None:
        super().__init__()
        self._labels: dict[str, dict[str, str]] = {}  # by tooltip
        self._soon = QTimer(singleShot=True, interval=0, timeout=self._rename)

    def parameterType(self) -> str:
        return LABELLED_OPTIONS

    def createWidgetWrapper(self, parameter: QgsProcessingParameterDefinition, kind: Any) -> Any:
        metadata = parameter.metadata()
        self._labels[parameter.toolTip()] = metadata["labels"]
        self._soon.start()
        parameter.setMetadata({})  # or the registry would come back here
        try:
            return QgsGui.processingGuiRegistry().createParameterWidgetWrapper(parameter, kind)
        finally:
            parameter.setMetadata(metadata)

    def _rename(self) -> None:
        for box in QApplication.allWidgets():
            if isinstance(box, QComboBox) and (labels := self._labels.get(box.toolTip())):
                for index in range(box.count()):
                    box.setItemText(index, labels.get(box.itemData(index), box.itemText(index)))
