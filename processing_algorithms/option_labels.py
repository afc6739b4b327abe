"""Readable labels in Processing's dialogs for options that scripts name by static strings."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingParameterDefinition
from qgis.gui import QgsGui, QgsProcessingParameterWidgetFactoryInterface
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QComboBox

from .parameters import LABELLED_OPTIONS


class LabelledOptions(QgsProcessingParameterWidgetFactoryInterface):
    """Gives QGIS's own widget with its items renamed.

    QGIS shows a static string as its own label, but reads the value from the item's data.
    """

    def __init__(self) -> None:
        super().__init__()
        self._plain: dict[tuple[str, str], Any] = {}  # a wrapper keeps only a pointer to its own

    def parameterType(self) -> str:
        return LABELLED_OPTIONS

    def createWidgetWrapper(self, parameter: QgsProcessingParameterDefinition, kind: Any) -> Any:
        labels, plain = parameter.metadata()["labels"], parameter.clone()
        plain.setMetadata({})
        plain = self._plain.setdefault((plain.name(), plain.asPythonString()), plain)
        wrapper = QgsGui.processingGuiRegistry().createParameterWidgetWrapper(plain, kind)

        def rename() -> None:
            widget = None if sip.isdeleted(wrapper) else wrapper.wrappedWidget()
            boxes = [] if widget is None else [widget, *widget.findChildren(QComboBox)]
            for box in (box for box in boxes if isinstance(box, QComboBox)):
                for index in range(box.count()):
                    box.setItemText(index, labels.get(box.itemData(index), box.itemText(index)))

        QTimer.singleShot(0, rename)  # the dialog has yet to ask for the widget
        return wrapper
