"""Readable labels in Processing's dialogs for options that scripts name by static strings."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from processing.gui.wrappers import WidgetWrapperFactory
from qgis.core import QgsProcessingParameterDefinition
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtWidgets import QComboBox, QWidget


class LabelledOptions:
    """Stands in for a widget wrapper, and gives QGIS's own with its items renamed.

    QGIS shows a static string as its own label, but reads the value from the item's data.
    """

    def __new__(
        cls,
        parameter: QgsProcessingParameterDefinition,
        dialog: QWidget,
        *_: int,
        labels: Mapping[str, str],
    ) -> Any:
        plain = parameter.clone()
        plain.setMetadata({})
        wrapper = WidgetWrapperFactory.create_wrapper(plain, dialog)
        wrapper.definition = plain  # the wrapper keeps a pointer to it

        def rename() -> None:
            if sip.isdeleted(wrapper):
                return
            widget = wrapper if isinstance(wrapper, QWidget) else wrapper.wrappedWidget()
            for box in (
                [widget] if isinstance(widget, QComboBox) else widget.findChildren(QComboBox)
            ):
                for index in range(box.count()):
                    if box.itemData(index) in labels:
                        box.setItemText(index, labels[box.itemData(index)])

        QTimer.singleShot(0, rename)  # the dialog has yet to ask for the widget
        return wrapper
