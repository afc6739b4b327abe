"""The edits in the order in which they apply, and marks on the map for those at fault."""

from __future__ import annotations

from collections.abc import Mapping
from html import escape
from itertools import islice
from typing import Any

from qgis.core import Qgis, QgsApplication
from qgis.gui import QgisInterface, QgsRubberBand
from qgis.PyQt.QtCore import (
    QAbstractListModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QSize,
    Qt,
)
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QAbstractItemView, QListView

from ...processing_algorithms.engine.editing.settings import ORDER, SWITCH_FIELD, TARGET
from ...processing_algorithms.engine.translation import tr
from ..live.design.edit import Edit
from ..live.design.edit_set import EditSet
from ..live.notices import Notices

_ICONS = {
    Qgis.GeometryType.Polygon: "/mIconPolygonLayer.svg",
    Qgis.GeometryType.Line: "/mIconLineLayer.svg",
}
_MOST_MARKS = 200


class _Model(QAbstractListModel):
    def __init__(self, edit_set: EditSet, notices: Notices) -> None:
        super().__init__()
        self._edit_set, self._notices = edit_set, notices
        self.keys: list[int] = []
        self.problems: Mapping[int, str] = {}

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.keys)

    def flags(self, index: QModelIndex) -> Any:
        return super().flags(index) | Qt.ItemFlag.ItemIsUserCheckable

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        key = self.keys[index.row()]
        if (edit := self._edit_set.edits.get(key)) is None:
            return None
        if role == Qt.ItemDataRole.DisplayRole:
            return f"{index.row() + 1}. {edit.raw('name') or TARGET.options[edit.value(TARGET)]}"
        if role == Qt.ItemDataRole.CheckStateRole:
            return Qt.CheckState.Checked if edit.is_on else Qt.CheckState.Unchecked
        if role == Qt.ItemDataRole.DecorationRole:
            icon = _ICONS.get(edit.feature.geometry().type(), "/mIconPointLayer.svg")
            return QgsApplication.getThemeIcon(
                "/mIconWarning.svg" if key in self.problems else icon
            )
        if role == Qt.ItemDataRole.ToolTipRole and key in self.problems:
            return f"<p>{escape(self.problems[key])}</p>"
        return None

    def setData(self, index: QModelIndex, value: Any, role: int = Qt.ItemDataRole.EditRole) -> bool:
        is_on = Qt.CheckState(value) == Qt.CheckState.Checked
        with self._notices.reporting():
            self._edit_set.change(
                {self.keys[index.row()]: {SWITCH_FIELD: is_on}}, tr("Switch edit")
            )
        return True


class EditList(QListView):
    def __init__(self, iface: QgisInterface, edit_set: EditSet, notices: Notices) -> None:
        super().__init__(objectName="editList", uniformItemSizes=True)
        self._iface, self._edit_set, self._model = iface, edit_set, _Model(edit_set, notices)
        self._orders: dict[int, float | None] = {}
        self._marks: list[QgsRubberBand] = []
        self._is_following = False
        self.setModel(self._model)
        self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.selectionModel().selectionChanged.connect(self._select_on_map)
        self._edit_set.changed.connect(self._follow_edits)
        self._edit_set.selection_changed.connect(self._follow_selection)
        self._follow_edits(self._edit_set.edits)

    def sizeHint(self) -> QSize:
        return QSize(100, 5 * self.fontMetrics().lineSpacing())

    def _follow_edits(self, changes: Mapping[int, Edit | None]) -> None:
        orders = {key: edit.value(ORDER) for key, edit in changes.items() if edit}
        if len(orders) < len(changes) or not orders.items() <= self._orders.items():
            self._is_following = True
            self._model.beginResetModel()
            self._model.keys = self._edit_set.sequence()
            self._model.endResetModel()
            self._orders = {key: orders.get(key, self._orders.get(key)) for key in self._model.keys}
            self._follow_selection()
        elif len(changes) == 1:  # painting every row would hold up the preview's thread
            self.update(self._model.index(self._model.keys.index(*changes)))
        else:
            self.viewport().update()

    def _follow_selection(self) -> None:
        selected, selection = set(self._edit_set.selected()), QItemSelection()
        for place, key in enumerate(self._model.keys):
            if key in selected:
                selection.select(self._model.index(place), self._model.index(place))
        self._is_following = True
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._is_following = False
        if len(selected) == 1 and selection:
            self.scrollTo(selection.indexes()[0])

    def _select_on_map(self) -> None:
        if not self._is_following:
            keys = [self._model.keys[index.row()] for index in self.selectedIndexes()]
            self._edit_set.select(keys)
            if keys:
                self._iface.setActiveLayer(self._edit_set.edits[keys[0]].layer)

    def mark(self, problems: Mapping[int, str]) -> None:
        canvas = self._iface.mapCanvas()
        if problems != self._model.problems:
            self._model.problems = problems
            self.viewport().update()
        for mark in self._marks:
            canvas.scene().removeItem(mark)
        self._marks = []
        edits = filter(None, map(self._edit_set.edits.get, self._model.problems))
        for edit in islice(edits, _MOST_MARKS):
            mark = QgsRubberBand(canvas)
            mark.setToGeometry(edit.feature.geometry(), edit.layer)
            mark.setStrokeColor(QColor("#e03131"))
            mark.setWidth(2)
            self._marks.append(mark)
