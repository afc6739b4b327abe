"""Asking before the dock changes a layer that it did not make."""

from __future__ import annotations

from qgis.core import QgsVectorLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QMessageBox, QWidget

from ....processing_algorithms.engine.errors import CancelledError
from ....processing_algorithms.engine.translation import tr
from .edit_layers import is_own

_CONSENT_PROPERTY = "terrain_smith/may_change"


def may_change(layer: QgsVectorLayer) -> bool:
    return is_own(layer) or bool(layer.customProperty(_CONSENT_PROPERTY))


def wants_copy(layer: QgsVectorLayer, parent: QWidget) -> bool:
    """If not, the layer itself may be changed from now on. The user may also call it all off."""
    box, roles = QMessageBox(parent), QMessageBox.ButtonRole
    box.setWindowTitle("Terrain Smith")
    box.setIcon(QMessageBox.Icon.Question)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(
        tr(
            "Work on a copy of “{name}”?\n\nSettings are kept in fields whose names start with "
            "ts_. A copy leaves your layer as it is, and is saved with the project. If you change "
            "the layer itself, saving it is up to you."
        ).format(name=layer.name())
    )
    copy = box.addButton(tr("Work on a Copy"), roles.AcceptRole)
    itself = box.addButton(tr("Change This Layer"), roles.DestructiveRole)
    itself.setEnabled(layer.supportsEditing())
    box.addButton(QMessageBox.StandardButton.Cancel)
    box.setDefaultButton(copy)
    box.exec()
    box.deleteLater()
    if box.clickedButton() is itself:
        layer.setCustomProperty(_CONSENT_PROPERTY, True)
    elif box.clickedButton() is not copy:
        raise CancelledError
    return box.clickedButton() is copy
